"""Tells another home's log from a second export of this home's: it has other readings of the same sensors and hours."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kb.data.storage.parts import TIME
from kb.data.storage.store import Entry
from reasoning import spans

PAUSE = 20 * spans.HOUR  # A log does not speak of a longer pause, so one of weekdays and one of weekends can be joined.
SAID = ["time", "source", "actor", "word", "number"]


def rival(entry: Entry, readings: pl.DataFrame, others: Sequence[Entry], stored: pl.DataFrame) -> str | None:
    """The path of a stored file that contradicts the entry's readings, if there is one."""
    readings = _comparable(readings)
    stored = _comparable(stored)
    for (path,), theirs in stored.group_by("file", maintain_order=True):
        their_time = [span for other in others if other.path == path for span in other.observes]
        if not their_time:
            continue
        mine = readings.join(theirs, on=["source", "actor"], how="semi", nulls_equal=True)
        theirs = theirs.join(mine, on=["source", "actor"], how="semi", nulls_equal=True)
        if mine.is_empty():
            continue
        checked = [
            _lacking(_during(mine, theirs, their_time), stored),
            _lacking(_during(theirs, mine, entry.observes), mine),
        ]
        sensors = pl.concat(checked).group_by("source").agg(pl.col("lacking").sum(), pl.len())
        most_rows = 2 * sensors["lacking"].sum() > sensors["len"].sum()
        differing = (2 * sensors["lacking"] > sensors["len"]).sum()
        if most_rows or 2 * differing >= sensors.height > 0:
            return str(path)
    return None


def _comparable(readings: pl.DataFrame) -> pl.DataFrame:
    """Two exports of one home may differ in fractions of a second, and in letter case."""
    return readings.with_columns(pl.col("time").dt.truncate("1s"), pl.col("source").str.to_lowercase())


def _during(rows: pl.DataFrame, other: pl.DataFrame, observed: list[list[int]]) -> pl.DataFrame:
    """The rows that the other log should have too. An export may begin by restating states, and end in mid-second."""
    times = pl.concat([other["time"], other["end"].drop_nulls()]).to_physical().sort().to_numpy()
    pauses = np.flatnonzero(np.diff(times) > PAUSE)
    logging = np.column_stack([times[np.r_[0, pauses + 1]] + 1, times[np.r_[pauses, -1]]])
    logging = spans.without(logging, spans.complement(observed))
    rows = rows.filter(TIME.min() < TIME)
    return rows.filter(spans.contain(logging, rows["time"].to_physical().to_numpy()))


def _lacking(rows: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    held = other.select(SAID).unique().with_columns(held=True)
    return rows.join(held, on=SAID, how="left", nulls_equal=True).select("source", lacking=pl.col("held").is_null())
