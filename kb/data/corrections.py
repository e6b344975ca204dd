"""What a person says happened in some time. Each correction is an entry of the store, laid over the other labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from kb.data.store import Entry
from perception.logs.log import INSTANT, shaped
from reasoning import spans
from reasoning.engine.interpretation import Ints

CORRECTIONS = "corrections"  # Their format, and the file by which kb forget knows them.


@dataclass(frozen=True)
class Correction:
    """`time` has several spans once its middle is forgotten. Without an actor it speaks of everyone."""

    id: str
    home: str
    activity: str
    actor: str | None
    time: list[list[int]]


def corrections(entries: Sequence[Entry]) -> list[Correction]:
    """The oldest first."""
    return [
        Correction(each.id, each.home, each.activities[0], next(iter(each.actors), None), each.covers)
        for each in entries
        if each.format == CORRECTIONS
    ]


def corrected(labels: pl.DataFrame, made: Sequence[Correction]) -> pl.DataFrame:
    """The labels with each correction in place of whatever was said of its time before."""
    # The store gives equal rows once, so the corrections' own rows would not tell which came last.
    files = labels.filter(pl.col("file") != CORRECTIONS).with_columns(pl.col("time", "end").to_physical())
    parts = []
    for actor in dict.fromkeys([*files["actor"].unique(maintain_order=True), *(each.actor for each in made)]):
        later, own = spans.united([]), []
        for line, each in reversed(list(enumerate(made, 1))):
            if each.actor == actor:
                own += [(line, *span, each.activity, actor) for span in spans.without(each.time, later).tolist()]
            if None in (actor, each.actor) or each.actor == actor:
                later = spans.united([*later.tolist(), *each.time])
        marked = pl.DataFrame(own, ["line", "time", "end", "activity", "actor"], orient="row")
        parts += [
            _outside(files.filter(pl.col("actor").eq_missing(actor)), later),
            shaped(marked.with_columns(file=pl.lit(CORRECTIONS)).head(len(own)), files.schema),
        ]
    return pl.concat(parts).with_columns(pl.col("time", "end").cast(INSTANT)).sort("time", maintain_order=True)


def _outside(rows: pl.DataFrame, time: Ints) -> pl.DataFrame:
    free, start, end = spans.complement(time), rows["time"].to_numpy(), rows["end"].to_numpy()
    first = np.searchsorted(free[:, 1], start, side="right")
    row, span = spans.ranges(first, np.maximum(first, np.searchsorted(free[:, 0], end)))
    return rows[row].with_columns(time=np.maximum(start[row], free[span, 0]), end=np.minimum(end[row], free[span, 1]))
