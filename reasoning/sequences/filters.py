"""The settings of the filters."""

from dataclasses import dataclass, fields

from perception.errors import InputError


@dataclass(frozen=True)
class Filters:
    """Each filter keeps the activities that are no further behind its best than this; 1 turns it off.

    Whatever the others do, an activity with a share under `least` of its pairs in order is out.
    """

    least: float = 0.6
    position: float = 0.25
    pairs: float = 0.5
    order: float = 0.5
    subsequences: float = 0.02
    draw: float = 0.05

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self) if not 0 <= getattr(self, each.name) <= 1):
            raise InputError(f"{name} must be from 0 to 1.")
