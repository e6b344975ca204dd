"""Rows as the store's Parquet parts hold them: cut by month, read back without copies, and counted once."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import polars as pl

from kb.data.wall_clock import WALL_CLOCK

LARGE = 2**24  # Bytes on disk: about two million readings.


def months(rows: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    """One at a time, since each is a copy."""
    months = rows.select(pl.col("time").dt.truncate("1mo")).with_row_index().group_by("time").agg("index").sort("time")
    for first, own in zip(*months["time", "index"], strict=True):
        yield f"{first:%Y-%m}", rows[own]


def read_parts(groups: list[list[Path]], schema: pl.Schema) -> pl.DataFrame:
    """The rows of all files, with the number of their `group`."""
    # Only some parts say which times had no offset, and only some callers ask.
    missing: Literal["insert", "raise"] = "insert" if WALL_CLOCK in schema else "raise"
    rows = pl.concat(
        pl.scan_parquet(
            files, glob=False, hive_partitioning=False, schema=schema, missing_columns=missing, extra_columns="ignore"
        ).with_columns(group=pl.lit(index, pl.UInt32))
        for index, files in enumerate(groups)
    )
    if sum(file.stat().st_size for files in groups for file in files) < LARGE:
        return rows.collect()
    # In one piece, a column is not copied when others join it. As a constant, an empty one takes no memory.
    columns = (rows.select(name).collect().to_series() for name in (*schema, "group"))
    return pl.select(
        pl.lit(each.rechunk()) if each.count() else pl.lit(None, each.dtype).alias(each.name) for each in columns
    )


def once_each(rows: pl.DataFrame) -> pl.DataFrame:
    """Without the rows that an earlier `group` has too."""
    names = [name for name in identity(rows) if name != "group"]
    rivals = identified(rows.with_row_index("index").filter(pl.col("time").is_duplicated()))
    repeats = rivals.filter(~pl.struct(*names, "rank").is_first_distinct())["index"]
    return rows.filter(pl.repeat(True, rows.height, eager=True).scatter(repeats, False)) if len(repeats) else rows


def identity(rows: pl.DataFrame) -> list[str]:
    return [name for name in rows.columns if name not in ("line", "file", "certainty", "index")]


def identified(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of one file with their rank among equal rows, so that real repeats survive the removal of overlaps."""
    return rows.with_columns(rank=pl.col("line").cum_count().over(identity(rows)))
