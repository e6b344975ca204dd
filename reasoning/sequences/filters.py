"""The settings of the filters."""

from dataclasses import dataclass, fields

from perception.errors import InputError


@dataclass(frozen=True)
class Filters:
    """For each filter, how far an activity's ratio may be behind the best and still pass. 1 turns a filter off.

    `least` differs: it is the share of its required steps that an activity must have in order, whatever others have.
    """

    least: float = 0.6
    position: float = 0.25
    pairs: float = 0.5
    order: float = 0.5
    subsequences: float = 0.02
    draw: float = 0.05

    def __post_init__(self) -> None:
        for setting in fields(self):
            if not 0 <= getattr(self, setting.name) <= 1:
                raise InputError(f"{setting.name} must be from 0 to 1.")
