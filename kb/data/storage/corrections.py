"""What a person says happened in some time. Each correction is an entry of the store, laid over the other labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from kb.data.storage.manifest import Entry
from perception.logs.log import INSTANT, shaped
from reasoning import spans
from reasoning.arrays import Ints

CORRECTIONS = "corrections"  # Their format, and the file by which kb forget knows them.


@dataclass(frozen=True)
class Correction:
    """One label that a person gave by hand.

    `time` has several spans once its middle is forgotten. Without an actor it speaks of everyone.
    """

    id: str
    home: str
    activity: str
    actor: str | None
    time: list[list[int]]


def corrections(entries: Sequence[Entry]) -> list[Correction]:
    """The corrections among the entries, the oldest first."""
    return [
        Correction(entry.id, entry.home, entry.activities[0], next(iter(entry.actors), None), entry.covers)
        for entry in entries
        if entry.format == CORRECTIONS
    ]


def corrected(labels: pl.DataFrame, made: Sequence[Correction]) -> pl.DataFrame:
    """The labels with each correction in place of whatever was said of its time before."""
    # The store gives equal rows once, so the corrections' own rows would not tell which came last.
    files = labels.filter(pl.col("file") != CORRECTIONS).with_columns(pl.col("time", "end").to_physical())
    parts = []
    for actor in dict.fromkeys(
        [*files["actor"].unique(maintain_order=True), *(correction.actor for correction in made)]
    ):
        start, end, latest = _latest(made, actor)
        rows = [
            (index + 1, *span, made[index].activity, actor)
            for *span, index in zip(start.tolist(), end.tolist(), latest.tolist(), strict=True)
            if made[index].actor == actor
        ]
        marked = pl.DataFrame(rows, ["line", "time", "end", "activity", "actor"], orient="row")
        parts += [
            _outside(files.filter(pl.col("actor").eq_missing(actor)), np.column_stack([start, end])),
            shaped(marked.with_columns(file=pl.lit(CORRECTIONS)).head(len(rows)), files.schema),
        ]
    return pl.concat(parts).with_columns(pl.col("time", "end").cast(INSTANT)).sort("time", maintain_order=True)


def _latest(made: Sequence[Correction], actor: str | None) -> tuple[Ints, Ints, Ints]:
    """The starts and ends of the spans in which corrections speak of the actor, and the index of the last that does."""
    numbered_spans = [
        (index, *span)
        for index, correction in enumerate(made)
        if actor is None or correction.actor in (None, actor)
        for span in correction.time
    ]
    rows = np.array(numbered_spans, np.int64).reshape(-1, 3)
    bounds = np.unique(rows[:, 1:])
    latest = np.full(len(bounds), -1)  # From each bound to the next.
    for index, (first, last) in zip(rows[:, 0], np.searchsorted(bounds, rows[:, 1:]), strict=True):
        latest[first:last] = index
    changes = np.flatnonzero(np.diff(latest, prepend=-1))
    begins = np.flatnonzero(latest[changes] >= 0)
    return bounds[changes[begins]], bounds[changes[begins + 1]], latest[changes[begins]]


def _outside(rows: pl.DataFrame, time: Ints) -> pl.DataFrame:
    """The pieces of the labels that lie outside that time."""
    free = spans.complement(time)
    start = rows["time"].to_numpy()
    end = rows["end"].to_numpy()
    first = np.searchsorted(free[:, 1], start, side="right")
    row, span = spans.ranges(first, np.maximum(first, np.searchsorted(free[:, 0], end)))
    return rows[row].with_columns(time=np.maximum(start[row], free[span, 0]), end=np.minimum(end[row], free[span, 1]))
