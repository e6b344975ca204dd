"""Plain tables of tracks, steps or activities."""

import re
from pathlib import Path

import polars as pl

from perception.errors import InputError, Place
from perception.logs.cells import Header, cells_under, header_lines
from perception.logs.columns import fits, plain
from perception.logs.log import shaped
from perception.logs.names import one_spelling, tidy
from perception.motion.log import ACTIVITIES, JOINTS, TRACKS, MotionLog, decimal, whole
from perception.text import read_text

# The columns that each table must have, and those that it may have.
TABLES = {
    "tracks": (("recording", "frame", "part", "x", "y"), ("z", "width", "height", "actor")),
    "steps": (("recording", "first", "last", "step"), ("objects", "certainty", "actor")),
    "activities": (("recording", "activity"), ("actor",)),
}
MEASURES = ("x", "y", "z", "width", "height")


def table_in(text: str) -> tuple[str, Header] | None:
    """The kind of table that the text's header starts, even if a column is missing."""
    for number, separator, cells in header_lines(text):
        names = [plain(cell) for cell in cells]
        for kind, (needed, optional) in TABLES.items():
            # With a time or a sensor beside them, a recording and an activity are a sensor log's.
            alone = kind != "activities" or fits([name for name in names if name not in optional], needed)
            if "recording" in names and alone and len(set(needed) & set(names)) >= max(2, len(needed) - 1):
                return kind, Header(number, separator, names, {}, False)
    return None


def read_plain(path: Path) -> MotionLog:
    text = read_text(path)
    if (found := table_in(text)) is None:
        headers = " or ".join(",".join(needed) for needed, _ in TABLES.values())
        raise InputError(f"no table of motion. It needs the header {headers}.", Place(str(path)))
    kind, header = found
    (needed, optional), log = TABLES[kind], MotionLog(kind)
    for name in needed + optional:
        if not (name in needed) <= header.cells.count(name) <= 1:
            message = f"needs one column {name}. A table of {kind} has the header {','.join(needed)}."
            raise InputError(message, Place(str(path), header.skipped))
    if unread := [name for name in header.cells if name and name not in needed + optional]:
        log.notes.append(f"Columns that were not read: {', '.join(unread)[:300]}.")
    given = {name: pl.col(str(index)) for index, name in enumerate(header.cells)}
    columns = {name: given.get(name, pl.lit(None, pl.String)) for name in needed + optional}
    cells = {name: tidy(cell) for name, cell in columns.items()}
    rows = cells_under(header, text, str(path)).select("line", "problem", **cells)
    rows = rows.with_columns(one_spelling(name) for name in ("recording", "step", "activity", "actor") if name in rows)
    if kind == "tracks":
        log.tracks = _tracks(log, rows, str(path))
    elif kind == "steps":
        log.add_steps(rows.with_columns(pl.col("objects").str.extract_all(r"[^+;,| ](?:[^+;,|]*[^+;,| ])?")))
    else:
        named = pl.col("recording").is_not_null() & pl.col("activity").is_not_null()
        rows = log.usable(rows, {"no recording or no activity is named": named}).unique(
            needed, keep="first", maintain_order=True
        )
        rows = log.usable(rows, {"the recording already has an activity": pl.col("recording").is_first_distinct()})
        log.activities = shaped(rows, ACTIVITIES)
    return log


def _part(name: str) -> str:
    """`HandLeft` and `left_hand` are the left hand; `box1` and `box_1` are box 1."""
    letters = plain(name).replace(" ", "")
    joints = [joint for joint in JOINTS if letters in ("".join(joint.split()), "".join(joint.split()[::-1]))]
    return joints[0] if joints else re.sub(r"(?<=[^\W\d_])[ _-]?([0-9]+)$", r" \1", name)


def _check_marks(rows: pl.DataFrame, file: str) -> None:
    """1,234 is unclear unless other numbers show a decimal comma, and so is 1.234 once they do."""
    numbers = rows.unpivot(MEASURES, index="line")
    commas = numbers.filter(pl.col("value").str.contains(r"^[-+]?[0-9]*,[0-9]+$"))
    if commas.is_empty():
        return
    points = numbers.filter(pl.col("value").str.contains(".", literal=True))
    for marked in (commas, points):
        if marked.height and marked["value"].str.contains(r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$").all():
            line, _, value = marked.sort("line").row(0)
            message = f"{value} could have a decimal mark or a thousands separator. Save numbers as 1234.5."
            raise InputError(message, Place(file, line))


def _tracks(log: MotionLog, rows: pl.DataFrame, file: str) -> pl.DataFrame:
    _check_marks(rows, file)
    names = {name: _part(name) for name in rows["part"].drop_nulls().unique()}
    numeric = pl.all_horizontal(pl.col(name).is_null() | decimal(pl.col(name)).is_not_null() for name in MEASURES)
    rows = rows.with_columns(whole("frame"), pl.col("part").replace(names)).with_columns(one_spelling("part"))
    needs = {
        "no recording or no part is named": pl.col("recording").is_not_null() & pl.col("part").is_not_null(),
        "the frame must be a whole number": pl.col("frame").is_not_null(),
        "positions and sizes must be numbers, without thousands separators": numeric
        & pl.col("x").is_not_null()
        & pl.col("y").is_not_null(),
    }
    once = {
        "the part already has a position in this frame": pl.struct("recording", "frame", "part").is_first_distinct()
    }
    rows = log.usable(log.usable(rows, needs), once)
    return shaped(
        rows.with_columns(*(decimal(pl.col(name)) for name in MEASURES), joint=pl.col("part").is_in(JOINTS)), TRACKS
    )
