"""The rules for a number, a value, a certainty and a local time. Files and live messages both follow them."""

import polars as pl

from perception.errors import InputError, Place
from perception.logs.log import INSTANT

NUMBER = r"^[-+−]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?$"
THOUSANDS = r"^[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
GROUPED = r"^[-+−]?[0-9]{1,3}([.,][0-9]{3})+[.,][0-9]+$"
MAX_NAME = 200  # Bytes.


def number(text: pl.Expr) -> pl.Expr:
    """The number, with a decimal point or comma; null for other text."""
    dotted = pl.when(text.str.contains(NUMBER)).then(text.str.replace_many([",", "−"], [".", "-"]))
    return dotted.cast(pl.Float64, strict=False)


def certainty(text: pl.Expr) -> pl.Expr:
    """The share from 0 to 1 that 0.8 or 80% stands for. It is 1 for an empty cell, and null for other text."""
    whole = pl.when(text.str.ends_with("%")).then(100).otherwise(1)
    share = number(text.str.strip_suffix("%").str.strip_chars()) / whole
    return pl.when(text.is_null()).then(1.0).when(share.is_between(0, 1)).then(share)


def local_time(wall: pl.Expr, zone: str, ambiguous: str) -> pl.Expr:
    """The instant at which the zone's clocks showed this time; null if they skipped it.

    In the hour that they repeat, `ambiguous` chooses the `earliest` or the `latest`.
    """
    zoned = wall.dt.replace_time_zone(zone, ambiguous=pl.lit(ambiguous), non_existent="null")
    return zoned.dt.convert_time_zone("UTC").cast(INSTANT)


def words_and_numbers(rows: pl.DataFrame, file: str) -> pl.DataFrame:
    """Columns `word` and `number` for the rows' `value`, one of which is null. Each distinct value is read once."""
    text = pl.col("value")
    values = rows.select(text.unique()).with_columns(number=number(text))
    if len(unclear := _unclear(values)):
        first = rows.filter(text.is_in(unclear.implode())).row(0, named=True)
        message = f"{first['value']} could have a decimal mark or a thousands separator. Save numbers as 1234.5."
        raise InputError(message, Place(file, first["line"]))
    values = values.with_columns(pl.when(pl.col("number").is_finite()).then("number"))
    values = values.with_columns(word=pl.when(pl.col("number").is_null()).then(text.str.to_lowercase()))
    index = rows["value"].cast(pl.Enum(values["value"].drop_nulls())).to_physical()
    return values.drop_nulls("value").drop("value").select(pl.all().gather(index))


def _unclear(values: pl.DataFrame) -> pl.Series:
    """The values that could be either of two numbers. A point is a decimal one, unless commas are."""
    unclear = values["value"].filter(values["value"].str.contains(GROUPED))
    numbers = values.drop_nulls("number")["value"]
    for mark in ",.":
        marked = numbers.filter(numbers.str.contains(mark, literal=True))
        if marked.is_empty():
            break
        if marked.str.contains(THOUSANDS).all():
            unclear = pl.concat([unclear, marked])
    return unclear
