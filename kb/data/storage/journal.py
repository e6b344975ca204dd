"""Live readings, on disk before they are acknowledged. Whoever opens the store next moves them into Parquet."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from perception.logs.log import READINGS, shaped

ROWS = pl.Schema(
    {
        name: pl.Int64() if name == "time" else READINGS[name]
        for name in ("line", "time", "source", "word", "number", "certainty")
    }
)


class Page(NamedTuple):
    """One group of readings. `observes` is the time that was watched since the group before."""

    home: str
    origin: str
    observes: list[int]
    rows: Sequence[Sequence[Any]]
    wall_clock: Sequence[Sequence[int]] = ()  # The first and last position of each run of rows with no offset.
    zone: str | None = None  # The workspace's, in which those and the days were read.


def readings_of(rows: Sequence[Sequence[Any]]) -> pl.DataFrame:
    """The table of readings for rows whose cells are those of `ROWS`."""
    cells_by_column = zip(*rows, strict=True)
    columns = [pl.Series(name, cells, ROWS[name]) for name, cells in zip(ROWS, cells_by_column, strict=False)]
    return shaped(pl.DataFrame(columns), READINGS)


def append(path: Path, page: Page) -> None:
    """Adds the page to the journal, and returns once it is on disk."""
    new = not path.exists()
    with path.open("ab") as stream:
        stream.write(json.dumps(page).encode() + b"\n")
        stream.flush()
        os.fsync(stream.fileno())
    # Or a power cut could lose the file's name. Windows opens no folder, and has no such need.
    if new and sys.platform != "win32":
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)


def pages(path: Path) -> Iterator[Page]:
    """The journal's whole pages. A last line that was cut short was never acknowledged."""
    for line in path.read_bytes().split(b"\n")[:-1]:
        with suppress(ValueError, TypeError, RecursionError):
            yield Page(*json.loads(line))
