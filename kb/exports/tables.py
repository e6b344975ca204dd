"""Result tables as CSV and as JSON rows."""

from pathlib import Path
from typing import Any

import polars as pl

from kb.support.files import replacing
from perception.logs.log import INSTANT_FORMAT

ROWS = 100_000  # Written at a time.


def csv_text(table: pl.DataFrame, header: bool = True) -> str:
    """The table as CSV. Text that a spreadsheet would run as a formula gets an apostrophe, which keeps it text."""
    harmless = table.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1"))
    return harmless.write_csv(datetime_format=INSTANT_FORMAT, include_header=header)


def write_csv(path: Path, table: pl.DataFrame) -> Path:
    """The path, once it holds the table as CSV."""
    with replacing(path) as stream:
        for first in range(0, table.height or 1, ROWS):
            stream.write(csv_text(table.slice(first, ROWS), header=not first).encode())
    return path


def json_rows(table: pl.DataFrame) -> list[dict[str, Any]]:
    """The rows, with times and dates in ISO 8601."""
    times = pl.col(pl.Datetime(time_zone="*")).dt.to_string(INSTANT_FORMAT)
    return table.with_columns(times, pl.col(pl.Date).dt.to_string()).to_dicts()
