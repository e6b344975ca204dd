"""The five kinds of file of a UCAmI Cup session: activities, binary sensors, beacons, floor and acceleration."""

import re

import polars as pl

from perception.errors import Place
from perception.logs.cells import Header, cells_under, header_lines
from perception.logs.columns import fits, plain
from perception.logs.log import Log, Options, UnknownFormat
from perception.logs.rows import add_labels, add_readings, typed
from perception.logs.values import number

KINDS = {
    ("date begin", "date end", "activity", "habitant"): "activity",
    ("timestamp", "object", "state", "habitant"): "sensors",
    ("date", "object", "state", "habitant"): "sensors",
    ("timestamp", "id", "object", "rssi"): "proximity",
    ("timestamp", "device", "capacitance"): "floor",
    ("timestamp", "x", "y", "z"): "acceleration",
}
SLOTS = re.compile(r"time ?stamp( act\d\d)+")  # Read as one column a sensor, these would leak the labels.
# The ids say nothing of a sensor's type, or mislead: M01 is a contact.
TYPES = {"open": "contact", "close": "contact", "movement": "motion", "pressure": "pressure", "present": "item"}


def _header(text: str) -> tuple[Header, str, list[str]] | None:
    """The header, the kind of file, and the numbers of its columns in the Cup's order."""
    for line, separator, cells in header_lines(text):
        header, names = Header(line, separator, cells, {}, False), [plain(cell) for cell in cells]
        for needed, kind in KINDS.items():
            # Beside other columns, x, y and z are sensors like them.
            if fits(cells, needed) and (kind != "acceleration" or set(names) <= {*needed, ""}):
                return header, kind, [str(names.index(name)) for name in needed]
        if SLOTS.fullmatch(" ".join(names).strip()):
            return header, "slots", []
    return None


def is_ucami(text: str) -> bool:
    return _header(text) is not None


def read_ucami(text: str, options: Options, file: str) -> Log:
    if (found := _header(text)) is None:
        raise UnknownFormat("has none of the UCAmI Cup's headers, such as TIMESTAMP;X;Y;Z.", Place(file))
    header, kind, order = found
    if kind == "slots":
        raise UnknownFormat("the Cup's answers by slot. Ingest the sessions' activity files instead.", Place(file))
    log = Log("ucami", scripted=True)
    log.columns = {plain(header.cells[int(index)]): [header.cells[int(index)]] for index in order}
    log.left_out = [cell for index, cell in enumerate(header.cells) if cell and str(index) not in order]
    ordered = {str(index or "time"): column for index, column in enumerate(order)}
    rows = cells_under(header, text, file).select("line", "problem", **ordered)
    first, second, third = (pl.col(str(index)) for index in (1, 2, 3))
    if kind == "activity":
        add_labels(log, typed(rows.with_columns(end=first, activity=second, actor=third), log, options, file))
        return log
    if kind == "acceleration":
        add_readings(log, _by_second(rows, log, options, file))
        return log
    capacitances = second.str.split(",").list.eval(number(pl.element().str.strip_chars()))
    if kind == "floor":
        # A spreadsheet takes the module 01,10 for a number and saves 1,1.
        intact = first.str.contains(r"^\w\w,\w\w$") & (capacitances.list.drop_nulls().list.len() == 8)
        reason = pl.lit("expected a module such as 01,07 and 8 capacitances with decimal points")
        rows = rows.with_columns(problem=pl.coalesce("problem", pl.when(~intact).then(reason)))
    word = second.str.to_lowercase().str.strip_prefix("no ")
    columns = {
        "sensors": {"source": first, "value": second, "type": word.replace_strict(TYPES, default=None), "actor": third},
        "proximity": {"source": second + " beacon", "value": third, "type": pl.lit("beacon")},
        "floor": {
            "source": "floor " + first,
            "value": capacitances.list.max().cast(pl.String),
            "type": pl.lit("floor module"),
        },
    }
    add_readings(log, typed(rows.with_columns(**columns[kind]), log, options, file))
    log.notes += ["a floor module's reading is the greatest of its eight capacitances."] * (kind == "floor")
    return log


def _by_second(rows: pl.DataFrame, log: Log, options: Options, file: str) -> pl.DataFrame:
    """One sample of 50 a second tells a rule nothing: the watch's posture, and how much it shakes, do."""
    axes = {axis: number(pl.col(str(index))) for index, axis in enumerate("xyz", 1)}
    unread = pl.when(pl.any_horizontal(each.is_null() for each in axes.values())).then(pl.lit("expected 3 numbers"))
    rows = rows.with_columns(problem=pl.coalesce("problem", unread), source=pl.lit(""), **axes)
    shake = pl.sum_horizontal(pl.col(axis).var(ddof=0) for axis in axes).sqrt()
    seconds = typed(rows, log, options, file).group_by(pl.col("time").dt.truncate("1s"), maintain_order=True)
    means = seconds.agg(pl.col("line").first(), pl.col(*axes).mean(), shake=shake)
    log.notes.append("acceleration is kept by the second: the mean of x, y and z, and their deviation as shake.")
    readings = means.unpivot(index=["line", "time"], variable_name="source", value_name="number").sort("time", "source")
    return readings.with_columns(
        pl.col("number").round(3), source="acceleration " + pl.col("source"), value=None, type=pl.lit("accelerometer")
    )
