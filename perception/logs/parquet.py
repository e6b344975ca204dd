"""Parquet files. A row's line is its number, from 1."""

from collections.abc import Iterator

import polars as pl

from perception.errors import InputError, Place
from perception.logs.columns import INSIDE, leaf_names
from perception.logs.document import LogFile
from perception.logs.log import MAX_CELLS, Log, Options
from perception.logs.tables import read_table, table_of


def is_parquet(document: LogFile, options: Options) -> bool:
    """Whether the file starts with Parquet's signature."""
    return document.raw.startswith(b"PAR1")


def read_parquet(document: LogFile, options: Options) -> Iterator[Log]:
    """One log for each home in the table. The fields of a struct are columns."""
    place = Place(document.file)
    try:
        scan = pl.scan_parquet(document.raw)
        if scan.select(pl.len()).collect().item() * len(scan.collect_schema()) > MAX_CELLS:
            raise InputError(f"holds over {MAX_CELLS:,} cells. Split it into smaller files.", place)
        frame = scan.collect()
        while structs := frame.select(pl.selectors.struct()).columns:
            frame = frame.unnest(structs, separator=INSIDE)
        cells = pl.DataFrame([_as_text(column) for column in frame])
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"cannot be read as Parquet: {reason}. Export it again.", place) from None
    lines = pl.int_range(1, cells.height + 1, eager=True)
    names = leaf_names(cells.columns)
    return read_table(table_of(names, cells, lines, options, document.file), options, document.file)


def _as_text(column: pl.Series) -> pl.Series:
    """The column as a CSV file would hold it. A column of lists is left empty."""
    if isinstance(column.dtype, pl.Datetime):
        return column.dt.to_string("%Y-%m-%d %H:%M:%S%.6f" + ("%:z" if column.dtype.time_zone else ""))
    if column.dtype.is_temporal():
        return column.dt.to_string("iso")
    if column.dtype.is_nested():
        return pl.Series(column.name, dtype=pl.String).clear(len(column))
    if column.dtype.is_float():
        # An id becomes a float where one is missing.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)
