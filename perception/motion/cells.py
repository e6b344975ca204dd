"""The cells of files that have no header."""

import re

import polars as pl

from perception.logs.cells import Header, cells_under
from perception.logs.headless import first_line, untitled
from perception.motion.log import MotionLog, decimal, whole

NUMBER = r"-?\d+(\.\d+)?(e[-+]?\d+)?"


def separator_in(text: str) -> str:
    """What follows the first row's first number. A space stands for any run of spaces and tabs."""
    match = re.match(r'"?[\d.]*"? *([,;|]|\t(?![\t ]))', first_line(text))
    return match[1] if match else " "


def starts_like(text: str, pattern: str) -> bool:
    """Whether the first row matches the pattern in any letter case, once it has commas and decimal points."""
    row = first_line(text).split(separator_in(text).strip(" ") or None)
    usual = ",".join(cell.strip(' "').replace(",", ".") for cell in row).rstrip(",")
    return re.match(pattern, usual, re.IGNORECASE) is not None


def cells(text: str, file: str, width: int) -> pl.DataFrame:
    """Text under the columns' numbers, with `line`."""
    separator = separator_in(text)
    text = untitled(text)
    if separator == " ":
        text = re.sub(r"(?m)^ | $", "", re.sub(r"[^\S\n]+", " ", text))
    rows = cells_under(Header(0, separator, [""] * width, {}, False), text, file)
    return rows.with_columns(problem=pl.when(pl.col("problem").is_not_null()).then(pl.lit(f"more than {width} cells")))


def numbers(log: MotionLog, rows: pl.DataFrame, width: int) -> pl.DataFrame:
    """The rows that hold a frame number and then numbers alone. Of rows with the same frame, the last."""
    names = [str(index) for index in range(width)]
    rows = rows.filter(pl.col("0").str.to_uppercase().ne_missing("END"))
    rows = rows.with_columns(whole("0"), *(decimal(pl.col(name)) for name in names[1:]))
    needs = {f"expected a frame number and {width - 1} numbers": pl.all_horizontal(pl.col(names).is_not_null())}
    return log.usable(rows, needs).unique("0", keep="last", maintain_order=True).select(names)
