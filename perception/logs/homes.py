"""The homes that the rows of one file name."""

from collections.abc import Iterator

import polars as pl

from perception.errors import InputError, Place
from perception.logs.log import home_name

MAX_HOMES = 10_000


def by_home(rows: pl.DataFrame, file: str) -> Iterator[tuple[str | None, pl.DataFrame]]:
    """Each home that the column `home` names, with its rows. Those are gathered only when they are asked for."""
    spellings = rows["home"].drop_nulls().unique(maintain_order=True).to_list() if "home" in rows else []
    first = {home_name(spelling).casefold(): home_name(spelling) for spelling in reversed(spellings)}
    if len(first) < 2:
        yield next(iter(first.values()), None), rows
        return
    if len(first) > MAX_HOMES:
        raise InputError(f"{len(first):,} homes are over the limit of {MAX_HOMES:,}. Check the columns.", Place(file))
    if rows["home"].has_nulls():
        line = rows["line"].filter(rows["home"].is_null())[0]
        raise InputError("names no home, though other rows name several. Fill in the home.", Place(file, line))
    names = {spelling: first[home_name(spelling).casefold()] for spelling in spellings}
    homes = rows.select(pl.col("home").replace_strict(names, return_dtype=pl.Enum(sorted(first.values()))))
    for home, indices in zip(*homes.with_row_index().group_by("home").agg("index").sort("home"), strict=True):
        yield home, rows[indices]
