"""Opportunity runs: a line of 250 numbers for each sample, or a list of the events in one."""

import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import polars as pl

from perception.errors import InputError, Place, suggestion
from perception.logs.cells import Header, cells_under, header_lines
from perception.logs.columns import fits, plain
from perception.logs.document import LogFile
from perception.logs.headless import GAPS, first_line, lines
from perception.logs.log import Log, Options
from perception.logs.rows import add_labels, add_readings, changes, runs, typed
from perception.logs.values import number
from perception.text import read_text

WIDTH = 250
ROW = rf"(?i)^[{GAPS}]*\d+(?:\.\d+)?(?:[{GAPS}]+(?:[-+]?\d+(?:\.\d+)?|nan)){{{WIDTH - 1}}}[{GAPS}]*$"
LIST = ("level", "time s", "name", "certainty")
ACTIVITIES = "HL_Activity"  # The track that gives labels.
OBJECTS = "_Object"  # After the name of an arm's track, that of the objects which the arm uses.
ACCELERATION = "milli g"
LOCATION = "millimetres"
SWITCH = "logical"
UNITS = (ACCELERATION, LOCATION, SWITCH)
FIRST_DAY = datetime(2000, 1, 1)  # The files have no dates.


class Column(NamedTuple):
    """A line of column_names.txt."""

    number: str
    name: str
    unit: str


class Label(NamedTuple):
    """A line of label_legend.txt. A track is a column of labels."""

    code: str
    track: str
    name: str


def is_opportunity(document: LogFile, options: Options) -> bool:
    """Whether the first line is 250 numbers, or the file is a list of events."""
    return re.match(ROW, first_line(document.text)) is not None or _list_header(document.text) is not None


def _list_header(text: str) -> Header | None:
    """The header of a list of events, if the text is one."""
    for line, separator, cells in header_lines(text):
        if fits([plain(cell) for cell in cells], LIST):
            return Header(line, separator, cells, {}, False)
    return None


def read_opportunity(document: LogFile, options: Options) -> list[Log]:
    """The readings and labels of one run, on the day that the file's name gives it."""
    file = document.file
    header = _list_header(document.text)
    run = re.search(r"(?i)S(?P<subject>\d{1,2})\W?(?:ADL(?P<number>\d)|drill)", Path(file).name)
    if not header and not run:
        raise InputError("an Opportunity file's name must give its run, as S1-ADL2.dat does. Rename it.", Place(file))
    day = FIRST_DAY
    if run:
        day += timedelta(10 * int(run["subject"]) + int(run["number"] or 0))
    log = Log("opportunity", scripted=True, notes=[f"Opportunity has no dates: this run is read as {day:%Y-%m-%d}."])
    if not run:
        log.notes.append("a name such as S1-ADL2.csv gives a run a day of its own.")
    if header:
        _read_list(cells_under(header, document.text, file), header, day, log, options, file)
    else:
        _read_samples(document.text, day, log, options, file)
    return [log]


def _after(day: datetime, seconds: pl.Expr) -> pl.Expr:
    """The time so many seconds into the day; null outside it."""
    within = pl.when(seconds.is_between(0, 86400, "left")).then(seconds)
    return pl.lit(day) + pl.duration(microseconds=(within * 1e6).round().cast(pl.Int64))


def _read_list(cells: pl.DataFrame, header: Header, day: datetime, log: Log, options: Options, file: str) -> None:
    """Adds a list's events to the log."""
    names = [plain(cell) for cell in header.cells]
    level, seconds, name, certainty = (pl.col(str(names.index(column))) for column in LIST)
    rows = cells.filter(level.str.to_lowercase().ne_missing("action"))
    if actions := cells.height - rows.height:
        log.notes.append(f"left out {actions:,} actions, which a program inferred; rules derive them from the events.")
    time = _after(day, number(seconds))
    problem = pl.coalesce("problem", pl.when(time.is_null()).then(pl.lit("expected seconds from 0 to 86400")))
    rows = rows.select("line", time=time, source=name, certainty=certainty, problem=problem)
    add_readings(log, typed(rows, log, options, file))


def _read_samples(text: str, day: datetime, log: Log, options: Options, file: str) -> None:
    """Adds the readings and labels of a .dat file to the log."""
    columns = _columns(file)
    tracks = _tracks(columns, _legend(file, columns))
    rows = typed(_samples(text, day), log, options, file)
    if ACTIVITIES in tracks:
        add_labels(log, runs(rows.select("line", "time", activity=tracks.pop(ACTIVITIES)), sampled=True))
    readings = [typed(_sensors(rows, columns), log, options, file)]
    readings += [_annotations(rows, track, tracks) for track in tracks if not track.endswith(OBJECTS)]
    add_readings(log, pl.concat(readings, how="diagonal_relaxed").sort("time", maintain_order=True))
    log.notes.append("acceleration is kept as each device's deviation in a second, and location as its mean.")
    log.notes.append(f"label tracks other than {ACTIVITIES} become readings; they are annotations, not measurements.")


def _samples(text: str, day: datetime) -> pl.DataFrame:
    """A row for each line, with its time and its numbers under those of their columns, from 1."""
    numbers = pl.col("text").str.extract_all(rf"[^{GAPS}]+").cast(pl.List(pl.Float64), strict=False)
    rows = lines(text).select("line", cells=numbers)
    cells = pl.col("cells")
    rows = rows.with_columns(
        cells.list.get(index, null_on_oob=True).fill_nan(None).alias(str(index + 1)) for index in range(WIDTH)
    )
    time = _after(day, pl.col("1") / 1000)
    broken = (cells.list.len() != WIDTH) | (cells.list.drop_nulls().list.len() != WIDTH) | time.is_null()
    problem = pl.when(broken).then(pl.lit(f"expected milliseconds and {WIDTH - 1} numbers"))
    return rows.with_columns(time=time, problem=problem, source=pl.lit("")).drop("cells")


def _tracks(columns: list[Column], legend: list[Label]) -> dict[str, pl.Expr]:
    """For each track, the name of its label in each sample."""
    numbers = {column.name: column.number for column in columns}
    names: dict[str, dict[str, str]] = {}
    for label in legend:
        names.setdefault(label.track, {})[label.code] = label.name
    return {track: _named(pl.col(numbers[track]), by_code) for track, by_code in names.items()}


def _annotations(rows: pl.DataFrame, track: str, tracks: dict[str, pl.Expr]) -> pl.DataFrame:
    """A reading that lasts for each run of one label in the track, such as `LL_Left_Arm reach Cup`."""
    label = tracks[track]
    used_object = tracks.get(track + OBJECTS, pl.lit(None, pl.String))
    name = pl.concat_str(pl.lit(track), label, used_object, separator=" ", ignore_nulls=True)
    samples = rows.select("line", "time", activity=pl.when(label.is_not_null()).then(name))
    return runs(samples, sampled=True).select("line", "time", "end", source="activity", word=pl.lit("on"))


def _named(code: pl.Expr, names: dict[str, str]) -> pl.Expr:
    """The label that each code stands for. Code 0 is no label, and one that the legend lacks keeps its number."""
    return pl.when(code != 0).then(code.cast(pl.Int64, strict=False).cast(pl.String).replace(names))


def _sensors(rows: pl.DataFrame, columns: list[Column]) -> pl.DataFrame:
    """A reading for each change of a switch and, by the second, of how much a device shakes and where a tag is.

    Thirty samples a second would tell a rule nothing.
    """
    variances: dict[str, list[pl.Expr]] = {}
    for column in columns:
        if column.unit.startswith(ACCELERATION):
            device = column.name.rpartition(" ")[0]
            variances.setdefault(device, []).append(pl.col(column.number).var(ddof=0))
    shakes = {device: pl.sum_horizontal(axes, ignore_nulls=False).sqrt() for device, axes in variances.items()}
    places = {column.name: pl.col(column.number).mean() for column in columns if column.unit.startswith(LOCATION)}
    switches = {column.name: pl.col(column.number) for column in columns if column.unit.startswith(SWITCH)}

    seconds = rows.group_by(pl.col("time").dt.truncate("1s"), maintain_order=True)
    readings = []
    for kind, sensors in (("contact", switches), ("accelerometer", shakes), ("sampled sensor", places)):
        if not sensors:
            continue
        # Columns go by number, since a sensor may have any name.
        values = {str(index): value.round() for index, value in enumerate(sensors.values())}
        table = rows.select("line", "time", **values) if kind == "contact" else seconds.agg(pl.first("line"), **values)
        changed = changes(table, dict(zip(values, sensors, strict=True)))
        readings.append(changed.with_columns(pl.col("value").cast(pl.String), type=pl.lit(kind)))
    return pl.concat(readings)


def _columns(file: str) -> list[Column]:
    """The columns of a run, as column_names.txt describes them."""
    place, text = _beside(file, "column_names")
    columns = [Column(*parts) for parts in re.findall(r"(?m)^Column: ?([0-9]+) ([^;\n]+?) ?(?:;.*unit = (.+))?$", text)]
    if [column.number for column in columns] != [str(index + 1) for index in range(WIDTH)]:
        raise InputError(f"must name {WIDTH} columns, as in Column: 1 MILLISEC. Use the data set's file.", place)
    if not any(column.unit.startswith(UNITS) for column in columns):
        raise InputError(f"gives no column in {' or '.join(UNITS)}. Use the data set's file.", place)
    return columns


def _legend(file: str, columns: list[Column]) -> list[Label]:
    """The labels that label_legend.txt lists. Each must be of one of the columns."""
    place, text = _beside(file, "label_legend")
    legend = [Label(*parts) for parts in re.findall(r"(?m)^([0-9]+) - (\S+) - (.+)$", text)]
    if not legend:
        raise InputError("must list labels, as in 101 - HL_Activity - Relaxing. Use the data set's file.", place)
    names = [column.name for column in columns]
    unknown = next((label.track for label in legend if label.track not in names), None)
    if unknown:
        line = text.count("\n", 0, text.index(f" - {unknown} - ")) + 1
        hint = suggestion(unknown, names) or " Use the data set's files."
        raise InputError(f"column_names.txt has no column {unknown}.{hint}", place._replace(line=line))
    return legend


def _beside(file: str, stem: str) -> tuple[Place, str]:
    """A file of the data set, and its text with single spaces."""
    for folder in Path(file).resolve().parents[:3]:
        for path in (folder / f"{stem}.txt", folder / "dataset" / f"{stem}.txt"):
            if path.is_file():
                return Place(str(path)), "\n".join(" ".join(line.split()) for line in read_text(path).split("\n"))
    raise InputError(f"has no {stem}.txt beside or above it. Copy that from the data set.", Place(file))
