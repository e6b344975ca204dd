"""Windows of time, and the recording that they cut up."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from perception.logs.log import INSTANT
from reasoning.arrays import Ints
from reasoning.homes.stream import Stream
from reasoning.spans import DAY, SECOND


@dataclass(frozen=True)
class Windows:
    """Half-open stretches of time, in order and not overlapping."""

    start: Ints
    end: Ints

    @classmethod
    def by_clock(cls, first: int, last: int, length: int) -> "Windows":
        """The windows that touch the time from `first` up to `last`. They align to the clock, not to the data."""
        start = np.arange(first - first % length, last, length)
        return cls(start, start + length)

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def middle(self) -> Ints:
        return (self.start + self.end) // 2


@dataclass(frozen=True)
class Recording:
    """An unbroken stretch of data from one home. No state, role or window reaches outside it."""

    stream: Stream
    start: int
    end: int
    zone: str


def wall_clock(times: Ints, zone: str) -> Ints:
    """The instants as microseconds on the zone's clock."""
    # Clocks never change twice in a week, and a few times are not worth polars' start-up.
    if len(times) and np.ptp(times) < 7 * DAY:
        first_offset = _utc_offset(times.min(), zone)
        if first_offset == _utc_offset(times.max(), zone):
            return times + first_offset
    instants = pl.Series(times).cast(INSTANT)
    return instants.dt.convert_time_zone(zone).dt.replace_time_zone(None).to_physical().to_numpy()


def _utc_offset(time: int, zone: str) -> int:
    offset = datetime.fromtimestamp(int(time) // SECOND, ZoneInfo(zone)).utcoffset()
    return round(offset.total_seconds()) * SECOND if offset else 0
