"""Finds the header of a table, and says what is wrong when there is none."""

import re

import polars as pl

from perception.errors import InputError, Place
from perception.logs import columns as naming
from perception.logs.cells import Header, header_lines
from perception.logs.log import Options, UnknownFormat
from perception.logs.own_outputs import refuse_own_header
from perception.logs.zones import IN_NAME

MAX_REPEATS = 10_000
DATED = re.compile(r"\d\d:\d\d|\d{4}-\d\d|\d[./]\d\d?[./]\d{4}")


def named(cells: list[str], options: Options, line: int = 0, separator: str = ",") -> Header:
    """The header of these cells, with its columns as told, as remembered or by their names."""
    header = Header(line, separator, cells, {}, False)
    told = options.columns or options.remembered.get(header.key)
    columns = naming.as_told(cells, told) if told else naming.by_name(cells)
    return header._replace(columns=columns or {}, told=bool(told))


def find_header(text: str, options: Options, file: str) -> Header:
    """The line that names a time and something else, or else a sensor and what it is.

    A line such as Day,Monday is a title if a wider header follows at once.
    """
    candidates = []
    doubtful = None
    for number, separator, cells in header_lines(text):
        refuse_own_header(cells, Place(file, number))
        header = named(cells, options, number, separator)
        columns = header.columns
        headless = "time" in columns and bool(re.search(r"\d:\d\d|^\d{9}", IN_NAME.sub("", cells[columns["time"][-1]])))
        if headless:  # The columns were named by number, and this line is already a row.
            header = header._replace(skipped=number - 1)
        dated = any(DATED.search(IN_NAME.sub("", cell)) for cell in cells)
        timed = "time" in columns and _width(header) > 1 and (headless or not dated)
        if doubtful:
            return header if timed and _width(header) > _width(doubtful) else doubtful
        if timed and (header.told or len(columns) > 1):
            return header
        doubtful = header if timed else None
        candidates.append(header)
    if header_found := doubtful or next(filter(lists_sensors, candidates), None):
        return header_found
    if not candidates:
        raise UnknownFormat("no table or known log. A table needs a header such as time,sensor,value.", Place(file))
    raise unmapped(max(candidates, key=lambda header: len(header.cells)), options, file)


def lists_sensors(header: Header) -> bool:
    """Whether this is the header of a list of sensors, which says what each is and gives no readings."""
    fields = header.columns.keys() - {"unit", "device", "home"}
    return {"sensor"} < fields <= {"sensor", "type", "object", "room", "title"} and len(fields) > len(header.cells) / 2


def _width(header: Header) -> int:
    return sum(map(bool, header.cells))


def unmapped(header: Header, options: Options, file: str) -> UnknownFormat:
    """The error for a header that does not say enough."""
    cells = ", ".join(header.cells[:12])[:300]
    if options.columns and "time" not in header.columns:
        message = (
            f"--columns {options.columns} names a column that is not among {cells}. "
            "Check its spelling, and that it gives the time."
        )
    else:
        message = (
            f"cannot tell what the columns {cells} hold. Name them as in "
            "--columns time=When,sensor=Device,value=State; labels need start, end and activity; "
            "for one column a sensor, give time=When,sensors=*."
        )
    return UnknownFormat(message, Place(file, header.skipped))


def without_repeats(header: Header, cells: pl.DataFrame, file: str) -> pl.DataFrame:
    """The rows without the header that joined exports repeat. Under another header, they would be misread."""
    if "time" not in header.columns:
        return cells
    index = header.columns["time"][-1]
    time = pl.col(str(index))
    first = [naming.plain(cell) for cell in header.cells]
    wordy = cells.filter(time >= "A").filter(~time.str.contains("[0-9]") | (time == header.cells[index]))
    repeats = []
    for line, *row in wordy.head(MAX_REPEATS).iter_rows():
        names = [naming.plain(cell or "") for cell in row[: len(first)]]
        if names == first:
            repeats.append(line)
        elif _is_header(names, first, index):
            raise InputError("a second header has other columns. Save each table as its own file.", Place(file, line))
    return cells.filter(~pl.col("line").is_in(repeats)) if repeats else cells


def _is_header(names: list[str], first: list[str], time: int) -> bool:
    """Whether the row is a header, as opposed to a row of units or a footer."""
    if names[time] == first[time]:
        return sum(map(bool, names)) > 1
    columns = naming.by_name(names)
    return "time" in columns and (len(columns) > 1 or bool(set(names) & set(first) - {""}))
