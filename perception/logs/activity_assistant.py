"""Activity Assistant's export: numbers stand for devices and activities, and two files beside it give their names."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from perception.errors import InputError, Place
from perception.logs.cells import Header, cells_under, header_lines
from perception.logs.columns import plain
from perception.logs.document import LogFile
from perception.logs.log import Log, Options
from perception.logs.tables import read_table, table_in

HEADERS = {"time device value": "device", "start time end time activity": "activity"}


def _map_of(document: LogFile) -> tuple[str, LogFile] | None:
    """The column that holds numbers, and the file that names them."""
    for _, _, cells in header_lines(document.text):
        column = HEADERS.get(plain(" ".join(cells)))
        if column and (names := document.beside(f"{column}_map.csv")):
            return column, names
    return None


def is_activity_assistant(document: LogFile, options: Options) -> bool:
    """Whether the file has one of the export's headers, and the file of names lies beside it."""
    return _map_of(document) is not None


def read_activity_assistant(document: LogFile, options: Options) -> Iterator[Log]:
    """The file's table, with names in place of the numbers of devices or activities."""
    options = replace(options, dates=options.dates or "dmy")
    table = table_in(document.text, options, document.file)
    if mapped := _map_of(document):
        column, map_file = mapped
        names = _names(map_file, column)
        index = str([plain(cell) for cell in table.header.cells].index(column))
        unnamed = pl.col(index).str.contains("^[0-9]+$") & ~pl.col(index).is_in(list(names))
        reason = pl.when(unnamed).then(pl.lit(f"{column}_map.csv does not name this {column}"))
        problem = pl.coalesce(pl.col("^problem$"), reason)
        for position, piece in enumerate(table.pieces):
            if index in piece:
                table.pieces[position] = piece.with_columns(pl.col(index).replace(names), problem=problem)
    return read_table(table, options, document.file)


def _names(document: LogFile, column: str) -> dict[str, str]:
    """The name for each number, from `device_map.csv` or `activity_map.csv`."""
    for line, separator, cells in header_lines(document.text):
        names = [plain(cell) for cell in cells]
        if {"id", column} <= set(names):
            rows = cells_under(Header(line, separator, cells, {}, False), document.text, document.file)
            return dict(rows.select(str(names.index("id")), str(names.index(column))).drop_nulls().iter_rows())
    raise InputError(f"needs the header id,{column}. Export it again.", Place(document.file))
