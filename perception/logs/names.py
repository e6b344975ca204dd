"""Names that differ only in how they were typed."""

import re

import polars as pl

SEPARATORS = re.compile(r"[\s_-]+")


def tidy(name: pl.Expr) -> pl.Expr:
    """The name with composed accents and single spaces; null if nothing is left."""
    return _respaced(name).replace("", None)


def tidy_names(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """The frames with composed accents and single spaces in all text, so that names compare as they look."""
    distinct = [column.unique() for frame in frames for column in frame if column.dtype == pl.String]
    names = pl.concat(distinct).unique().to_frame("typed").with_columns(tidy=_respaced(pl.col("typed")))
    changed = names.filter(pl.col("typed") != pl.col("tidy"))
    if changed.is_empty():
        return frames
    return [frame.with_columns(pl.col(pl.String).replace(changed["typed"], changed["tidy"])) for frame in frames]


def one_spelling(column: str) -> pl.Expr:
    """Each name in the letter case in which it first appears."""
    return pl.col(column).first().over(pl.col(column).str.to_lowercase())


def unspaced(name: str) -> str:
    """What `Living room`, `living_room` and `LivingRoom` have in common."""
    return SEPARATORS.sub("", name).casefold()


def _respaced(name: pl.Expr) -> pl.Expr:
    return name.str.normalize("NFC").str.replace_all(r"[\s\p{Cc}\x{FFFE}\x{FFFF}]+", " ").str.strip_chars()
