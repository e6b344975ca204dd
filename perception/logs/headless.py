"""The lines of files that have no header."""

import re

import polars as pl

GAPS = r' \t\xa0,;|"'  # What may lie between cells, once a spreadsheet has saved them.
# A title has two cells at most. Unlike a row, even a damaged one, it neither starts with a number nor holds a dozen.
TITLE = rf"(?![{GAPS}]*+\d|(?:[^\d\n]*+\d++){{12}})[^,;|\t\n]*+(?:[,;|\t][^,;|\t\n]*+)?[{GAPS}]*+\n"
TITLES = re.compile(f"(?:{TITLE}){{0,100}}")
START = 20_000  # Characters that show a file's format.


def untitled(text: str) -> str:
    """The text with the lines above its first row emptied, so that the rows keep their numbers."""
    match = TITLES.match(text, 0, START)
    titles = match[0] if match else ""
    return "\n" * titles.count("\n") + text[len(titles) :] if titles else text


def first_line(text: str) -> str:
    """The first line after any titles and empty lines."""
    return untitled(text[:START]).lstrip().partition("\n")[0]


def lines(text: str) -> pl.DataFrame:
    """The `line` and `text` of each row that is not empty."""
    rows = pl.DataFrame({"text": untitled(text).split("\n")}).with_row_index("line", 1)
    return rows.filter(pl.col("text").str.contains(rf"[^\s{GAPS}]"))
