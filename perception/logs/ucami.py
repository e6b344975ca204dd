"""The five kinds of file of a UCAmI Cup session: activities, binary sensors, beacons, floor and acceleration."""

import re

import polars as pl

from perception.errors import Place
from perception.logs.cells import Header, cells_under, header_lines
from perception.logs.columns import fits, plain
from perception.logs.document import LogFile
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
        header = Header(line, separator, cells, {}, False)
        names = [plain(cell) for cell in cells]
        for needed, kind in KINDS.items():
            # Beside other columns, x, y and z are sensors like them.
            if fits(names, needed) and (kind != "acceleration" or set(names) <= {*needed, ""}):
                return header, kind, [str(names.index(name)) for name in needed]
        if SLOTS.fullmatch(" ".join(names).strip()):
            return header, "slots", []
    return None


def is_ucami(document: LogFile, options: Options) -> bool:
    """Whether the file has one of the Cup's headers."""
    return _header(document.text) is not None


def read_ucami(document: LogFile, options: Options) -> list[Log]:
    """The labels or the readings of one file of a session."""
    file = document.file
    recognised = _header(document.text)
    if recognised is None:
        raise UnknownFormat("has none of the UCAmI Cup's headers, such as TIMESTAMP;X;Y;Z.", Place(file))
    header, kind, order = recognised
    if kind == "slots":
        raise UnknownFormat("the Cup's answers by slot. Ingest the sessions' activity files instead.", Place(file))
    log = Log("ucami", scripted=True)
    used = [header.cells[int(index)] for index in order]
    log.columns = {plain(cell): [cell] for cell in used}
    log.left_out = [cell for index, cell in enumerate(header.cells) if cell and str(index) not in order]

    # After the time, the columns are 1, 2 and 3, in the Cup's order.
    columns = dict(zip(("time", "1", "2", "3"), order, strict=False))
    rows = cells_under(header, document.text, file).select("line", "problem", **columns)
    if kind == "activity":
        add_labels(log, typed(rows.with_columns(end="1", activity="2", actor="3"), log, options, file))
    elif kind == "acceleration":
        add_readings(log, _by_second(rows, log, options, file))
    elif kind == "floor":
        add_readings(log, typed(_floor(rows), log, options, file))
        log.notes.append("a floor module's reading is the greatest of its eight capacitances.")
    elif kind == "proximity":
        beacons = rows.with_columns(source=pl.col("2") + " beacon", value="3", type=pl.lit("beacon"))
        add_readings(log, typed(beacons, log, options, file))
    else:
        sensor_type = pl.col("2").str.to_lowercase().str.strip_prefix("no ").replace_strict(TYPES, default=None)
        sensors = rows.with_columns(source="1", value="2", type=sensor_type, actor="3")
        add_readings(log, typed(sensors, log, options, file))
    return [log]


def _floor(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows as readings of floor modules, each with the greatest of its capacitances."""
    module = pl.col("1")
    capacitances = pl.col("2").str.split(",").list.eval(number(pl.element().str.strip_chars()))
    # A spreadsheet takes the module 01,10 for a number and saves 1,1.
    intact = module.str.contains(r"^\w\w,\w\w$") & (capacitances.list.drop_nulls().list.len() == 8)
    reason = pl.lit("expected a module such as 01,07 and 8 capacitances with decimal points")
    return rows.with_columns(
        problem=pl.coalesce("problem", pl.when(~intact).then(reason)),
        source="floor " + module,
        value=capacitances.list.max().cast(pl.String),
        type=pl.lit("floor module"),
    )


def _by_second(rows: pl.DataFrame, log: Log, options: Options, file: str) -> pl.DataFrame:
    """Four readings for each second: the mean of each axis, and their deviation as `shake`.

    One sample of 50 a second tells a rule nothing; the watch's posture, and how much it shakes, do.
    """
    axes = {axis: number(pl.col(str(index))) for index, axis in enumerate("xyz", 1)}
    incomplete = pl.any_horizontal(value.is_null() for value in axes.values())
    unread = pl.when(incomplete).then(pl.lit("expected 3 numbers"))
    rows = rows.with_columns(problem=pl.coalesce("problem", unread), source=pl.lit(""), **axes)
    shake = pl.sum_horizontal(pl.col(axis).var(ddof=0) for axis in axes).sqrt()
    seconds = typed(rows, log, options, file).group_by(pl.col("time").dt.truncate("1s"), maintain_order=True)
    means = seconds.agg(pl.col("line").first(), pl.col(*axes).mean(), shake=shake)
    log.notes.append("acceleration is kept by the second: the mean of x, y and z, and their deviation as shake.")
    readings = means.unpivot(index=["line", "time"], variable_name="source", value_name="number").sort("time", "source")
    return readings.with_columns(
        pl.col("number").round(3), source="acceleration " + pl.col("source"), value=None, type=pl.lit("accelerometer")
    )
