"""Result tables as CSV and as JSON rows."""

from typing import Any

import polars as pl

ISO = "%Y-%m-%dT%H:%M:%S%.f%:z"


def csv_text(table: pl.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which keeps it text."""
    return table.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1")).write_csv(
        datetime_format=ISO
    )


def json_rows(table: pl.DataFrame) -> list[dict[str, Any]]:
    return table.with_columns(
        pl.col(pl.Datetime(time_zone="*")).dt.to_string(ISO), pl.col(pl.Date).dt.to_string()
    ).to_dicts()
