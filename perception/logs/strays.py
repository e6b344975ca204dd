"""Times far from the rest of their file: a logger that woke with its clock unset, or a mistyped year."""

from datetime import timedelta

import polars as pl

FAR = timedelta(days=365)
FEW = 10  # Rows.


def is_stray(rows: pl.DataFrame) -> pl.Expr:
    """A test for the rows that lie over a year from the others, and are too few or too brief to be a recording."""
    time = pl.col("time")
    stray = pl.repeat(False, pl.len())
    if rows.select(time.max() - time.min() > FAR).item():
        for first, last in _stray_groups(rows).iter_rows():
            stray |= time.is_between(first, last)
    if "end" in rows:
        stray |= pl.col("end") - time.filter(~stray).max() > FAR
    return stray


def _stray_groups(rows: pl.DataFrame) -> pl.DataFrame:
    """The first and last time of each."""
    time = pl.col("time")
    times = rows.select(time.drop_nulls().sort())
    groups = times.group_by((time.diff() > FAR).fill_null(False).cum_sum().alias("group"))
    size = pl.col("size")
    outnumbered = (4 * size <= size.max()) | ((size <= FEW) & (2 * size <= size.max()))
    slight = (size <= FEW) | (100 * size <= size.max()) | (pl.col("last") - pl.col("first") < timedelta(days=1))
    spans = groups.agg(first=time.min(), last=time.max(), size=pl.len())
    return spans.filter(outnumbered & slight).select("first", "last")
