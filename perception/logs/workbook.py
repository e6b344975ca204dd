"""Excel workbooks. Each sheet is read as the text that it would be saved as, so rows keep their numbers."""

import re
from collections.abc import Iterator

import polars as pl

from perception.errors import InputError, Place
from perception.logs.archive import is_zip, opened, unpacking
from perception.logs.document import LogFile
from perception.logs.log import MAX_CELLS, Options

MAX_BYTES = 2**29  # Unpacked.
LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+[0-9]+:([A-Z]{1,3})([0-9]{1,7})"')
DAY = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} "


def is_workbook(document: LogFile, options: Options) -> bool:
    """Whether the file is a zip file that holds an Excel workbook."""
    return is_zip(document, options) and "xl/workbook.xml" in opened(document).namelist()


def read_workbook(document: LogFile, options: Options) -> Iterator[LogFile]:
    """Every sheet that has a cell, hidden ones too."""
    from fastexcel import FastExcelError

    _check_size(document)
    try:
        frames = pl.read_excel(
            document.raw, sheet_id=0, has_header=False, infer_schema_length=0, read_options={"skip_rows": 0},
            drop_empty_rows=False, drop_empty_cols=False, raise_if_empty=False,
        )  # fmt: skip
    except (FastExcelError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"cannot be read as a workbook: {reason}. Save it again.", Place(document.file)) from None
    for name, cells in frames.items():
        if not cells.is_empty():
            part = f"{document.part}/{name}" if document.part else name
            yield LogFile(f"{document.file}/{name}", _saved(cells).encode, "utf-8", part)


def _check_size(document: LogFile) -> None:
    """Raises if the sheets are too large. Each takes memory for every cell up to its last, filled or not."""
    archive = opened(document, MAX_BYTES)
    cells = 0
    for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
        with unpacking(document.file), archive.open(name) as stream:
            last = LAST_CELL.search(stream.read(4096))
        if last:
            cells += _column_number(last[1]) * int(last[2])
    if cells > MAX_CELLS // 2:
        message = (
            f"its sheets span over {MAX_CELLS // 2:,} cells. Delete stray cells far from the table, or save as CSV."
        )
        raise InputError(message, Place(document.file))


def _column_number(letters: bytes) -> int:
    """1 for A, 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _saved(cells: pl.DataFrame) -> str:
    """The sheet as text with tabs. Excel has only moments: a time of day is one in 1899, and a date is its midnight."""
    text = pl.all().str.replace_all(r"[\t\r\n]", " ").str.replace(r"^(1899-12-3[01]|1904-01-01) ", "")
    cells = cells.cast(pl.String).select(text)
    has_times_of_day = any(cells.select(pl.all().str.contains(r"^[0-9]{1,2}:[0-9]{2}").any()).row(0))
    if has_times_of_day:
        for column in cells:
            moments = column.filter(column.str.contains(DAY))
            if moments.str.ends_with(" 00:00:00").all():
                cells = cells.with_columns(column.str.strip_suffix(" 00:00:00"))
    return cells.write_csv(include_header=False, separator="\t")
