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


def is_plain(path: Path, start: str) -> bool:
    """Whether the file has the header of a table of tracks, steps or activities."""
    return table_in(start) is not None


def read_plain(path: Path) -> MotionLog:
    """The tracks, steps or activities in a table, whichever its header says."""
    text = read_text(path)
    table = table_in(text)
    if table is None:
        headers = " or ".join(",".join(needed) for needed, _ in TABLES.values())
        raise InputError(f"no table of motion. It needs the header {headers}.", Place(str(path)))
    kind, header = table
    log = MotionLog(kind)
    rows = _named_cells(log, header, text, str(path))
    if kind == "tracks":
        log.tracks = _tracks(log, rows, str(path))
    elif kind == "steps":
        log.add_steps(rows.with_columns(pl.col("objects").str.extract_all(r"[^+;,| ](?:[^+;,|]*[^+;,| ])?")))
    else:
        log.activities = _activities(log, rows)
    return log


def _named_cells(log: MotionLog, header: Header, text: str, file: str) -> pl.DataFrame:
    """Tidy text under each column that the log's kind of table can have."""
    needed, optional = TABLES[log.format]
    columns = {}
    for name in needed + optional:
        count = header.cells.count(name)
        if count > 1 or (name in needed and not count):
            message = f"needs one column {name}. A table of {log.format} has the header {','.join(needed)}."
            raise InputError(message, Place(file, header.skipped))
        columns[name] = tidy(pl.col(str(header.cells.index(name))) if count else pl.lit(None, pl.String))
    if unread := [name for name in header.cells if name and name not in columns]:
        log.notes.append(f"Columns that were not read: {', '.join(unread)[:300]}.")
    rows = cells_under(header, text, file).select("line", "problem", **columns)
    return rows.with_columns(one_spelling(name) for name in ("recording", "step", "activity", "actor") if name in rows)


def _activities(log: MotionLog, rows: pl.DataFrame) -> pl.DataFrame:
    named = pl.col("recording").is_not_null() & pl.col("activity").is_not_null()
    rows = log.usable(rows, {"no recording or no activity is named": named})
    rows = rows.unique(["recording", "activity"], keep="first", maintain_order=True)
    rows = log.usable(rows, {"the recording already has an activity": pl.col("recording").is_first_distinct()})
    return shaped(rows, ACTIVITIES)


def _part(name: str) -> str:
    """The usual name of a part: `HandLeft` and `left_hand` are the left hand; `box1` and `box_1` are box 1."""
    letters = plain(name).replace(" ", "")
    joints = [joint for joint in JOINTS if letters in ("".join(joint.split()), "".join(joint.split()[::-1]))]
    return joints[0] if joints else re.sub(r"(?<=[^\W\d_])[ _-]?([0-9]+)$", r" \1", name)


def _check_marks(rows: pl.DataFrame, file: str) -> None:
    """Raises for 1,234 unless other numbers show a decimal comma, and for 1.234 once they do."""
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
    placed = pl.col("x").is_not_null() & pl.col("y").is_not_null()
    needs = {
        "no recording or no part is named": pl.col("recording").is_not_null() & pl.col("part").is_not_null(),
        "the frame must be a whole number": pl.col("frame").is_not_null(),
        "positions and sizes must be numbers, without thousands separators": numeric & placed,
    }
    rows = log.usable(rows, needs)
    is_first = pl.struct("recording", "frame", "part").is_first_distinct()
    rows = log.usable(rows, {"the part already has a position in this frame": is_first})
    measures = [decimal(pl.col(name)) for name in MEASURES]
    return shaped(rows.with_columns(measures, joint=pl.col("part").is_in(JOINTS)), TRACKS)
