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
    skipped: int  # The lines before the first row.
    separator: str
    cells: list[str]
    columns: naming.Columns
    told: bool

    @property
    def key(self) -> str:
        """What a mapping of these columns is remembered by."""
        return "|".join(map(naming.plain, self.cells))


class CellTable(NamedTuple):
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
    """Joining them takes memory, so a large text is best let go before."""
    start, names = 0, [str(index) for index in range(len(header.cells) + 1)]
    for _ in range(header.skipped):
        start = text.find("\n", start) + 1 or len(text)
    frames = [pl.DataFrame(schema={"line": pl.UInt32})]
    for frame in (_quoted if text.find('"', start) >= 0 else _plain)(pieces(text, start), header, names, file):
        frame = (
            frame.lazy()
            .with_columns(pl.col(name).str.strip_chars() for name in names)
            .with_columns(pl.when(pl.col(name) != "").then(name) for name in names)
            .filter(pl.any_horizontal(pl.col(names).is_not_null()))
            .with_columns(problem=pl.when(pl.col(names[-1]).is_not_null()).then(SURPLUS))
            .collect()
        )
        frames.append(frame.select(each.name for each in frame if each.count()))
    return frames


def joined(header: Header, frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Empties the list."""
    cells, columns = pl.concat(frames, how="diagonal"), ["line", *map(str, range(len(header.cells) + 1)), "problem"]
    frames.clear()
    # In one piece, a column is not copied when others join it. As a constant, an empty one takes no memory.
    return pl.select(
        pl.lit(cells.drop_in_place(name).rechunk()) if name in cells else pl.lit(None, pl.String).alias(name)
        for name in columns
    )


def _plain(body: Iterator[str], header: Header, names: list[str], file: str) -> Iterator[pl.DataFrame]:
    line = header.skipped + 1
    for piece in body:
        yield pl.read_csv(
            (piece if piece.endswith("\n") else piece + "\n").encode(), has_header=False, separator=header.separator,
            schema=dict.fromkeys(names, pl.String), quote_char=None, missing_columns="insert", extra_columns="ignore",
            truncate_ragged_lines=True, raise_if_empty=False,
        ).with_row_index("line", line)  # fmt: skip
        line += piece.count("\n")


def _quoted(body: Iterator[str], header: Header, names: list[str], file: str) -> Iterator[pl.DataFrame]:
    """The slower reader, which knows the line of a row that spans several and of a quotation mark left open."""
    source = (line for piece in body for line in io.StringIO(piece))
    reader = csv.reader(source, delimiter=header.separator, skipinitialspace=True, strict=True)
    while True:
        lines, rows = [header.skipped + reader.line_num + 1], []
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
