"""The homes that the rows of one file name."""

import re
from collections.abc import Iterator

import polars as pl

from perception.errors import InputError, Place
from perception.logs.cells import Header
from perception.logs.columns import identity
from perception.logs.log import home_name

MAX_HOMES = 10_000
NO_NAMES = {"na", "n_a", "nan", "null", "none", "unknown", "true", "false", "yes", "no"}
WHOLE_NUMBER = re.compile(r"[0-9]{1,15}(\.0)?")
MARK_IN_A_NUMBER = re.compile(r"(?<=[0-9])[./](?=[0-9])")
TITLE = re.compile(r"(?P<key>[^:=,;|\t]{2,40})[:=,;|\t]+(?P<name>.*\w.*)|(?P<word>\D{2,40}) (?P<id>\w*\d\w*)\W*")


def by_home(rows: pl.DataFrame, file: str) -> Iterator[tuple[str | None, pl.DataFrame]]:
    """Each home that the column `home` names, with its rows. Those are gathered only when they are asked for."""
    spellings = rows["home"].drop_nulls().unique(maintain_order=True).to_list() if "home" in rows else []
    first = {home_name(spelling).casefold(): home_name(spelling) for spelling in reversed(spellings)}
    _refuse_unclear_names(rows, spellings[:MAX_HOMES], file)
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
    groups = homes.with_row_index().group_by("home").agg("index").sort("home")
    for home, indices in zip(groups["home"], groups["index"], strict=True):
        yield home, rows[indices]


def _refuse_unclear_names(rows: pl.DataFrame, spellings: list[str], file: str) -> None:
    """Raises if a value names no home, or if two may be one home or two."""
    if len(spellings) < 2:
        return
    by_number: dict[float, str] = {}
    by_name: dict[str, str] = {}
    for spelling in spellings:
        name = home_name(spelling).casefold()
        twin = by_name.setdefault(name, spelling)
        is_unclear = MARK_IN_A_NUMBER.findall(twin) != MARK_IN_A_NUMBER.findall(spelling)
        if WHOLE_NUMBER.fullmatch(spelling):
            twin = by_number.setdefault(float(spelling), spelling)
            is_unclear = twin != spelling
        if name in NO_NAMES:
            message = f"{spelling} is no home's name. Fill in the home, or leave the column out with --columns ignore=…"
        elif is_unclear:
            message = f"{twin} and {spelling} may be one home or two. Spell one home alike, and give two other names."
        else:
            continue
        raise InputError(message, Place(file, rows.filter(home=spelling)["line"][0]))


def refuse_titled_homes(header: Header, cells: pl.DataFrame, above: str, file: str) -> None:
    """Raises if titles such as `Participant: P07`, above and between the rows, name several people or homes."""
    if "time" not in header.columns:
        return
    time = pl.col(str(header.columns["time"][-1]))
    untimed = cells.filter(time.is_null() | (time >= "A"))
    if untimed.is_empty():
        return
    texts = pl.col(r"^[0-9]+$")
    short = untimed.filter(pl.col("0").is_not_null(), pl.sum_horizontal(texts.is_not_null()) <= 2)
    between = short.head(MAX_HOMES).select("line", text=pl.concat_str(texts, separator=",", ignore_nulls=True))
    first_names: dict[str, str] = {}  # By the kind of thing that is named.
    for line, text in [*enumerate(above.split("\n"), 1), *between.rows()]:
        title = TITLE.fullmatch(text[:200])
        kind = title and identity(title["key"] or title["word"])
        if not title or not kind:
            continue
        name = home_name(title["name"] or title["id"])
        first = first_names.setdefault(kind, name)
        if name.casefold() != first.casefold() and line > header.skipped:
            message = f"its titles name both {first} and {name}. Save each as its own file, or add a column home."
            raise InputError(message, Place(file, line))
