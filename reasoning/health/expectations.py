"""What the ontology says is plausible for a sensor, and what a home's own history adds to that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reasoning.arrays import Ints
from reasoning.spans import DAY

REMEMBERED_DAYS = 28
FIRST_DAYS = 5  # These have too little past, and are judged by each other.
UNUSUAL = 2  # Times the usual length.


@dataclass(frozen=True)
class Expectation:
    """One sensor's plausible behaviour. Durations are in microseconds."""

    shows_presence: Literal["by states", "by any reading", "never"] = "by states"
    longest_use: int = DAY  # Of its object.
    longest_stay: int = DAY  # At its object or in its room, without another reading.
    longest_stay_anywhere: int = DAY
    longest_absence: int = 0  # Only a sensor on a way out has one.
    on_only_in_use: bool = False
    most_changes_per_hour: float | None = None
    longest_quiet: int | None = None


Expectations = Sequence[Expectation]  # By the sensor's number.


class History:
    """The longest of some stretches on each day, such as the home's silences or the times that a sensor was on."""

    def __init__(self, start: Ints, end: Ints) -> None:
        self._days, day = np.unique(end // DAY, return_inverse=True)
        self._longest = np.zeros(len(self._days), np.int64)
        np.maximum.at(self._longest, day, end - start)

    def is_settled(self, time: int) -> bool:
        """Whether this time has enough days before it."""
        return bool(np.searchsorted(self._days, time // DAY) >= FIRST_DAYS)

    def unusual_length(self, time: int) -> int:
        """The length above which a stretch is unusual, judged by the days before this time; 0 without two days.

        The upper quartile stands for what is usual, so that a few outages do not excuse the next.
        """
        earlier = max(int(np.searchsorted(self._days, time // DAY)), FIRST_DAYS)
        longest = np.sort(self._longest[:earlier][-REMEMBERED_DAYS:])
        if len(longest) < 2:
            return 0
        return UNUSUAL * int(longest[(len(longest) - 1) * 3 // 4])
