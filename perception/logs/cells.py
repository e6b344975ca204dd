"""Delimited text as cells, each row with its line."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import polars as pl

from perception.errors import InputError, Place
from perception.logs import columns as naming
from perception.text import pieces

SEPARATORS = ",;\t|"
HEADER_WITHIN = 100  # Lines.
MAX_LINE = 100_000
BATCH = 200_000  # Rows.
SURPLUS = pl.lit("more cells than the header has; put quotation marks around text with a separator in it")


class Header(NamedTuple):
    """A table's header, and the field that each of its columns holds."""

    skipped: int  # The lines before the first row.
    separator: str
    cells: list[str]
    columns: naming.Columns
    told: bool  # The user named the columns, now or for an earlier file.

    @property
    def key(self) -> str:
        """What a mapping of these columns is remembered by."""
        return "|".join(map(naming.plain, self.cells))


class CellTable(NamedTuple):
    """A table whose cells are still text."""

    header: Header
    pieces: list[pl.DataFrame]  # Trimmed text under the columns' numbers, with `line` and perhaps `problem`.
    above: str = ""  # Title lines.


def header_lines(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """The number, separator and cells of each line that could be the header."""
    for number, line in enumerate(text[: 10 * MAX_LINE].split("\n", HEADER_WITHIN)[:HEADER_WITHIN], 1):
        separator = max(SEPARATORS, key=line.count)
        if separator in line and len(line) <= MAX_LINE and "\0" not in line:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            yield number, separator, [cell.strip() for cell in cells]


def cells_under(header: Header, text: str, file: str) -> pl.DataFrame:
    """Trimmed text under the columns' numbers, with `line` and `problem`. Blank rows are left out."""
    return joined(header, cell_pieces(header, text, file))


def cell_pieces(header: Header, text: str, file: str) -> list[pl.DataFrame]:
    """The cells under the header, in pieces. Joining them takes memory, so let a large text go before."""
    names = [str(index) for index in range(len(header.cells) + 1)]  # The last is for surplus cells.
    start = 0
    for _ in range(header.skipped):
        start = text.find("\n", start) + 1 or len(text)
    frames = [pl.DataFrame(schema={"line": pl.UInt32})]
    split = _quoted if text.find('"', start) >= 0 else _plain
    for frame in split(pieces(text, start), header, names, file):
        frame = (
            frame.lazy()
            .with_columns(pl.col(name).str.strip_chars() for name in names)
            .with_columns(pl.when(pl.col(name) != "").then(name) for name in names)
            .filter(pl.any_horizontal(pl.col(names).is_not_null()))
            .with_columns(problem=pl.when(pl.col(names[-1]).is_not_null()).then(SURPLUS))
            .collect()
        )
        frames.append(frame.select(column.name for column in frame if column.count()))
    return frames


def joined(header: Header, frames: list[pl.DataFrame]) -> pl.DataFrame:
    """The pieces as one table with every column. The list is emptied, to free their memory."""
    cells = pl.concat(frames, how="diagonal")
    columns = ["line", *map(str, range(len(header.cells) + 1)), "problem"]
    frames.clear()
    # In one piece, a column is not copied when others join it. As a constant, an empty one takes no memory.
    return pl.select(
        pl.lit(cells.drop_in_place(name).rechunk()) if name in cells else pl.lit(None, pl.String).alias(name)
        for name in columns
    )


def _plain(body: Iterator[str], header: Header, names: list[str], file: str) -> Iterator[pl.DataFrame]:
    """The cells of text that has no quotation marks."""
    line = header.skipped + 1
    for piece in body:
        yield pl.read_csv(
            (piece if piece.endswith("\n") else piece + "\n").encode(), has_header=False, separator=header.separator,
            schema=dict.fromkeys(names, pl.String), quote_char=None, missing_columns="insert", extra_columns="ignore",
            truncate_ragged_lines=True, raise_if_empty=False,
        ).with_row_index("line", line)  # fmt: skip
        line += piece.count("\n")


def _quoted(body: Iterator[str], header: Header, names: list[str], file: str) -> Iterator[pl.DataFrame]:
    """The cells of text that has quotation marks. This slower reader knows the line of a row that spans several."""
    source = (line for piece in body for line in io.StringIO(piece))
    reader = csv.reader(source, delimiter=header.separator, skipinitialspace=True, strict=True)
    while True:
        lines = [header.skipped + reader.line_num + 1]
        rows = []
        try:
            for row in islice(reader, BATCH):
                rows.append("\x1f".join(row))
                lines.append(header.skipped + reader.line_num + 1)
        except csv.Error:
            message = 'a quotation mark is not closed, or text follows it. Write a quotation mark in text as "".'
            raise InputError(message, Place(file, lines[-1])) from None
        if not rows:
            return
        cells = pl.Series(rows, dtype=pl.String).str.split_exact("\x1f", len(names) - 1).struct.rename_fields(names)
        yield cells.struct.unnest().with_columns(line=pl.Series(lines[:-1], dtype=pl.UInt32))
