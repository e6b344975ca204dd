"""Rows as the store's Parquet parts hold them: cut by month, read back without copies, and counted once."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import polars as pl

from kb.data.storage.wall_clock import WALL_CLOCK
from perception.logs.log import LABELS, READINGS, REFUSED

Kind = Literal["readings", "labels", "refused", "skipped"]
SCHEMAS: dict[Kind, pl.Schema] = {
    "readings": READINGS,
    "labels": LABELS,
    "refused": pl.Schema({**REFUSED, "text": pl.String()}),
    # Readings and labels at a time that the zone's clocks skipped. They have that time as if it were UTC.
    "skipped": pl.Schema({**READINGS, **LABELS}),
}
TIME = pl.col("time").to_physical()  # In microseconds since 1970.
LARGE = 2**24  # Bytes on disk: about two million readings.


class Content(NamedTuple):
    """All the rows of one entry. Those with a time say whether it is `wall_clock`."""

    readings: pl.DataFrame
    labels: pl.DataFrame
    refused: pl.DataFrame
    skipped: pl.DataFrame


def months(rows: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each month, as 2024-03, with its rows. They come one at a time, since each is a copy."""
    first_month = f"{rows['time'].min()!s:.7}"
    if first_month == f"{rows['time'].max()!s:.7}":  # Grouping would be most of the cost of storing a small file.
        yield first_month, rows
        return
    groups = rows.select(pl.col("time").dt.truncate("1mo")).with_row_index().group_by("time").agg("index").sort("time")
    for month, indices in zip(groups["time"], groups["index"], strict=True):
        yield f"{month:%Y-%m}", rows[indices]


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
    columns = (rows.select(name).collect().to_series() for name in (*schema, "group"))
    return pl.select(map(_compact, columns))


def _compact(column: pl.Series) -> pl.Expr:
    """The column in one piece, so that it is not copied when others join it. An empty one becomes a constant."""
    return pl.lit(column.rechunk()) if column.count() else pl.lit(None, column.dtype).alias(column.name)


def once_each(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows without those that an earlier `group` has too."""
    names = [name for name in identity(rows) if name != "group"]
    simultaneous = identified(rows.with_row_index("index").filter(pl.col("time").is_duplicated()))
    repeats = simultaneous.filter(~pl.struct(*names, "rank").is_first_distinct())["index"]
    if repeats.is_empty():
        return rows
    return rows.filter(pl.repeat(True, rows.height, eager=True).scatter(repeats, False))


def identity(rows: pl.DataFrame) -> list[str]:
    """The columns in which two rows must agree to be the same reading or label."""
    return [name for name in rows.columns if name not in ("line", "file", "certainty", "index")]


def identified(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of one file with their rank among equal rows, so that real repeats survive the removal of overlaps."""
    return rows.with_columns(rank=pl.col("line").cum_count().over(identity(rows)))
