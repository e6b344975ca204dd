"""What a live source gives: readings, refusals, and word that readings are missing."""

from collections.abc import Mapping
from typing import NamedTuple

Key = tuple[int | None, str, str | None, float | None]


class Reading(NamedTuple):
    """Without a time of its own, it happened when it arrived. `line` is a line's number, or a message's."""

    line: int
    time: int | None
    source: str
    word: str | None
    number: float | None
    certainty: float = 1.0
    arrived: int | None = None
    wall_clock: bool = False  # Its time named no zone.
    restated: bool = False  # It may only say again what the sensor last said.
    still_holds: bool = False  # Its sensor was in this state when it arrived, whatever its time.
    isolated: bool = False  # It is true, but others of its time may be missing.
    description: Mapping[str, str | None] | None = None  # The sensor's type, object and room, where columns give them.

    @property
    def key(self) -> Key:
        """What makes two readings the same."""
        return self[1:5]

    @property
    def value(self) -> tuple[str | None, float | None]:
        return self[3:5]


class Refused(NamedTuple):
    origin: str
    reason: str
    text: str


class Gap(NamedTuple):
    """Readings may be missing between the one before this and the one after."""

    reason: str
    at_start: bool = False  # It goes without saying if the source has never been watched.


Group = list[Reading | Refused | Gap]
