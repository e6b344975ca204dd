"""A home's stored readings, a slice at a time, so that memory does not depend on how many there are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePath

import numpy as np
import polars as pl

from kb.data.store import Entry, Store
from reasoning import spans

SLICE, LONGEST = 50_000, 15 * spans.DAY  # Readings; and time, since each window takes memory too.
TIME = pl.col("time").to_physical()


def between(store: Store, entries: Sequence[Entry], first: int, last: int) -> pl.DataFrame:
    """The readings from the first time to the last, in order. Only the parts that can hold them are read."""
    low, high = (str(np.datetime64(each, "us").astype("M8[M]")) for each in (first, last))
    near = [
        replace(entry, parts={"readings": parts})
        for entry in entries
        if entry.extent[0] <= last and first <= entry.extent[1]
        if (parts := [part for part in entry.parts.get("readings", ()) if low <= PurePath(part).parent.name <= high])
    ]
    rows = store.rows(near, "readings").drop("file")
    return rows.filter(TIME.is_between(first, last)).sort("time", maintain_order=True)


def slices(store: Store, entries: Sequence[Entry]) -> Iterator[pl.DataFrame]:
    """All readings, in order. Each slice begins after the one before has ended, its intervals included."""
    months = {PurePath(part).parent.name for entry in entries for part in entry.parts.get("readings", ())}
    starts = {int(np.datetime64(month, "us").astype(np.int64)) for month in months}
    cuts = sorted(starts | {bound + side for entry in entries for side, bound in enumerate(entry.extent)})
    rows = between(store, [], 0, 0)
    for start, end in pairwise(cuts):
        rows = pl.concat([rows, between(store, entries, start, end - 1)])
        times, reached = rows.select(TIME, pl.max_horizontal("time", "end").to_physical().alias("end")).to_numpy().T
        breaks, done = np.flatnonzero(times[1:] > np.maximum.accumulate(reached)[:-1]) + 1, 0
        while len(breaks):
            full = min(done + SLICE, int(np.searchsorted(times, times[done] + LONGEST)))
            if len(breaks := breaks[np.searchsorted(breaks, full) :]):
                yield rows[done : (done := int(breaks[0]))]
        rows = rows[done:]
    if rows.height:
        yield rows
