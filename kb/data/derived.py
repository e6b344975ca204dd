"""Rows that follow from a home's data, kept in build/ until what they follow from changes."""

import io
from collections.abc import Callable
from hashlib import sha256

import polars as pl

from kb.support.build import Build
from perception.logs.log import shaped


def cached_rows(
    build: Build, kind: str, home: str, grounds: object, schema: pl.Schema, make: Callable[[], pl.DataFrame]
) -> pl.DataFrame:
    """The rows that `make` gives, read from build/ if they were made there from the same `grounds`."""
    path = build.path(kind, home, f"{sha256(repr(grounds).encode()).hexdigest()}.parquet")
    try:
        return pl.read_parquet(path, glob=False, hive_partitioning=False, schema=schema)
    except (OSError, pl.exceptions.PolarsError):
        discard(build, kind, home)
    rows = shaped(make(), schema)
    content = io.BytesIO()
    rows.write_parquet(content)
    build.cache(path, content.getvalue())
    return rows


def discard(build: Build, kind: str, home: str) -> None:
    """Deletes a home's kept rows of this kind."""
    for old in build.path(kind, home).glob("*.parquet"):
        old.unlink(missing_ok=True)
