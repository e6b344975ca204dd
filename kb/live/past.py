"""A home's stored readings, a slice at a time, so that memory does not depend on how many there are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePath

import numpy as np
import polars as pl

from kb.data.storage.parts import TIME
from kb.data.storage.store import Entry, Store
from reasoning import spans

SLICE = 50_000  # Readings.
LONGEST = 15 * spans.DAY  # Of a slice, since each window takes memory too.


def between(store: Store, entries: Sequence[Entry], first: int, last: int) -> pl.DataFrame:
    """The readings from the first time to the last, in order. Only the parts that can hold them are read."""
    first_month, last_month = (str(np.datetime64(time, "us").astype("M8[M]")) for time in (first, last))
    near = []
    for entry in entries:
        if entry.extent[0] <= last and first <= entry.extent[1]:
            parts = [part for part in entry.parts.get("readings", ()) if first_month <= _month(part) <= last_month]
            if parts:
                near.append(replace(entry, parts={"readings": parts}))
    rows = store.rows(near, "readings").drop("file")
    return rows.filter(TIME.is_between(first, last)).sort("time", maintain_order=True)


def slices(store: Store, entries: Sequence[Entry]) -> Iterator[pl.DataFrame]:
    """All readings, in order. Each slice begins after the one before has ended, its intervals included."""
    months = {_month(part) for entry in entries for part in entry.parts.get("readings", ())}
    bounds = {int(np.datetime64(month, "us").astype(np.int64)) for month in months}
    for entry in entries:
        bounds |= {entry.extent[0], entry.extent[1] + 1}
    waiting = between(store, [], 0, 0)
    for start, end in pairwise(sorted(bounds)):
        waiting = pl.concat([waiting, between(store, entries, start, end - 1)])
        done = 0
        for cut in _cuts(waiting):
            yield waiting[done:cut]
            done = cut
        waiting = waiting[done:]
    if waiting.height:
        yield waiting


def _cuts(rows: pl.DataFrame) -> Iterator[int]:
    """The position after each full slice. A cut never parts an interval, or the readings of one instant."""
    times, ends = rows.select(TIME, pl.max_horizontal("time", "end").to_physical().alias("end")).to_numpy().T
    possible = np.flatnonzero(times[1:] > np.maximum.accumulate(ends)[:-1]) + 1
    cut = 0
    while len(possible):
        full = min(cut + SLICE, int(np.searchsorted(times, times[cut] + LONGEST)))
        possible = possible[np.searchsorted(possible, full) :]
        if len(possible):
            cut = int(possible[0])
            yield cut


def _month(part: str) -> str:
    """The month of a part, as 2024-03, which is the name of its folder."""
    return PurePath(part).parent.name
