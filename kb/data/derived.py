"""Rows that follow from a home's data, kept in build/ until what they follow from changes."""

import io
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

import polars as pl

from kb.files import inside, private_folder, write_whole
from perception.logs.log import shaped


def kept(
    root: Path, kind: str, home: str, grounds: object, schema: pl.Schema, make: Callable[[], pl.DataFrame]
) -> pl.DataFrame:
    path = inside(private_folder(root, "build"), kind, home, f"{sha256(repr(grounds).encode()).hexdigest()}.parquet")
    try:
        return pl.read_parquet(path, glob=False, hive_partitioning=False, schema=schema)
    except (OSError, pl.exceptions.PolarsError):
        discard(root, kind, home)
    (rows := shaped(make(), schema)).write_parquet(content := io.BytesIO())
    write_whole(path, content.getvalue())
    return rows


def discard(root: Path, kind: str, home: str) -> None:
    for old in inside(root, "build", kind, home).glob("*.parquet"):
        old.unlink(missing_ok=True)
