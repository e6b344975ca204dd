"""Finds a column that would be left out, though it tells apart rows that otherwise contradict each other.

Such a column names a home, a device or a quantity in words that `columns.py` does not know.
"""

import re
from collections.abc import Mapping

import polars as pl

from perception.logs.columns import NUMBERED, plain

SAMPLE = 20_000  # The earliest rows.
IDENTIFIER = re.compile(rf".*(?:\b{NUMBERED}|\b(?:mac|serial|address|gateway|hub))")
# A counter that starts again, or a part of a second, tells any rows apart and names nothing.
COUNTER = re.compile(
    r"(?:\w+ )?(?:seq|seqno|sequence|counter|f ?cnt|uptime|ms|msec|millis|milliseconds?|microseconds?)(?: \w+)?"
)


def telling_column(rows: pl.DataFrame, candidates: Mapping[str, str], share: float = 0.05) -> str | None:
    """The first of the candidates, each a column of the timed rows and its name, that parts them into sound series.

    At least this share of the rows must be in conflict without it.
    """
    candidates = {column: name for column, name in candidates.items() if not COUNTER.fullmatch(plain(name))}
    if not candidates or rows.height < 2:
        return None
    keys = [name for name in ("source", "owner", "actor") if name in rows]
    if "source" not in rows:
        # What only follows from the activity, such as its kind, tells nested labels apart too.
        activities = rows["activity"].n_unique()
        candidates = {
            column: name for column, name in candidates.items() if rows.n_unique(["activity", column]) > activities
        }
    wanted = {*keys, *candidates, "line", "time", "end", "word"}
    rows = rows.select(name for name in rows.columns if name in wanted)
    if rows.height > SAMPLE:
        rows = rows.filter(pl.col("time") <= pl.col("time").gather_every(97).quantile(SAMPLE / rows.height))
    # The constant gives labels without an actor something to be grouped by.
    rows = rows.with_columns(series=pl.struct(*keys, pl.lit(0)).rank("dense"))
    series = rows["series"].n_unique()
    together = None
    for column, name in candidates.items():
        added = rows.n_unique(["series", column]) - series
        # A column that has something else in most rows is a counter, a measurement or a remark.
        if not added or rows[column].n_unique() > max(2, rows.height / 2):
            continue
        together = together or _conflicts(rows, ["series"])
        apart = _conflicts(rows, ["series", column])
        needed = {"overlaps": max(added, share * rows.height), "repeats": max(added + 2, rows.height / 5)}
        needed["returns"] = added
        if any(together[kind] >= least and 10 * apart[kind] <= together[kind] for kind, least in needed.items()):
            return name
        # An id that most rows lack, such as that of whoever pressed a button, is not the sensor's or the home's.
        is_usual = 2 * rows[column].count() > rows.height
        if is_usual and IDENTIFIER.fullmatch(plain(name)) and _switches(rows, column) > added:
            return name
    return None


def is_interleaved(rows: pl.DataFrame, column: str) -> bool:
    """Whether the timed rows of one name and actor keep passing back and forth between the column's values."""
    rows = rows.with_columns(series=pl.struct("source", "actor").rank("dense"))
    added = rows.n_unique(["series", column]) - rows["series"].n_unique()
    return _switches(rows, column) > 2 * added


def _conflicts(rows: pl.DataFrame, keys: list[str]) -> dict[str, int]:
    """How many rows overlap the one before in their series, repeat its state, or go back to before its time."""
    time = pl.col("time")
    same = pl.all_horizontal(pl.col(key).eq_missing(pl.col(key).shift(1)) for key in keys)
    overlap = time == time.shift(1)
    if "end" in rows:
        overlap |= time < pl.col("end").shift(1)
    repeat = pl.col("word") == pl.col("word").shift(1) if "word" in rows else pl.lit(False)
    by_time = rows.sort(*keys, "time", "line").select(overlaps=(same & overlap).sum(), repeats=(same & repeat).sum())
    as_written = rows.sort(*keys, "line").select(returns=(same & (time < time.shift(1))).sum())
    return by_time.row(0, named=True) | as_written.row(0, named=True)


def _switches(rows: pl.DataFrame, column: str) -> int:
    """How often the column changes from one row of a series to the next."""
    changed = (pl.col("series") == pl.col("series").shift(1)) & (pl.col(column) != pl.col(column).shift(1))
    return int(rows.sort("series", "time", "line").select(changed.sum()).item())
