"""Names that differ only in how they were typed."""

import polars as pl


def tidy(name: pl.Expr) -> pl.Expr:
    """With composed accents and single spaces; null if nothing is left."""
    spaced = name.str.normalize("NFC").str.replace_all(r"[\s\p{Cc}\x{FFFE}\x{FFFF}]+", " ")
    return spaced.str.strip_chars().replace("", None)


def one_spelling(column: str) -> pl.Expr:
    """Each name in the letter case in which it first appears."""
    return pl.col(column).first().over(pl.col(column).str.to_lowercase())
