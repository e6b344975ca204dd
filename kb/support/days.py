"""Local days, which last 23 or 25 hours when clocks change."""

from datetime import date, datetime, time, timedelta

import numpy as np

from kb.support.times import local, micros
from reasoning.arrays import Ints


def days_between(first: int, last: int, zone: str, begin: time = time()) -> tuple[list[date], Ints]:
    """The days that hold the instants from `first` to `last`, and their bounds, which are one more."""
    start = local(first, zone).date() - timedelta(1)
    dates = [start + timedelta(n) for n in range((local(last, zone).date() - start).days + 2)]
    bounds = np.array([micros(datetime.combine(day, begin), zone) for day in dates])
    low, high = np.searchsorted(bounds, [first, last], side="right")
    return dates[low - 1 : high], bounds[low - 1 : high + 1]
