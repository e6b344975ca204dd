"""The time of which a file speaks."""

import numpy as np
import polars as pl

from kb.data.storage.manifest import Entry
from kb.support.days import days_between
from reasoning import spans


def observed(entry: Entry, readings: pl.DataFrame, zone: str) -> list[list[int]]:
    """The days from the first reading to the last. A staged session observes only its own time."""
    times = pl.concat([readings["time"], readings["end"].drop_nulls()]).to_physical().to_numpy()
    if not len(times):
        return []
    first = int(times.min())
    last = int(times.max())
    return [[first, last + 1]] if entry.scripted else [whole_days(first, last, zone)]


def covered(entry: Entry, readings: pl.DataFrame, labels: pl.DataFrame, zone: str) -> list[list[int]]:
    """The labels' own time and, unless they are partial, the days on which they start or their staged session."""
    time = labels.select(pl.col("time", "end").to_physical()).to_numpy()
    if len(time) and not entry.partial:
        if entry.scripted:
            return observed(entry, readings, zone) or [[int(time.min()), int(time.max())]]
        bounds = days_between(time[:, 0].min(), time[:, 0].max(), zone)[1]
        day = np.searchsorted(bounds, time[:, 0], side="right")
        time = np.concatenate([time, np.column_stack([bounds[day - 1], bounds[day]])])
    united: list[list[int]] = spans.united(time).tolist()
    return united


def whole_days(first: int, last: int, zone: str) -> list[int]:
    """The span from the midnight before the first time to the midnight after the last."""
    bounds = days_between(first, last, zone)[1]
    return [int(bounds[0]), int(bounds[-1])]
