"""Opportunity runs: a line of 250 numbers for each sample, or a list of the events in one."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from perception.errors import InputError, Place, suggestion
from perception.logs.cells import Header, cells_under, header_lines
from perception.logs.columns import fits, plain
from perception.logs.headless import GAPS, first_line, lines
from perception.logs.log import Log, Options
from perception.logs.rows import add_labels, add_readings, changes, runs, typed
from perception.logs.values import number
from perception.text import read_text

WIDTH = 250
ROW = rf"(?i)^[{GAPS}]*\d+(?:\.\d+)?(?:[{GAPS}]+(?:[-+]?\d+(?:\.\d+)?|nan)){{{WIDTH - 1}}}[{GAPS}]*$"
LIST = ("level", "time s", "name", "certainty")
ACTIVITIES, OBJECTS = "HL_Activity", "_Object"
UNITS = SHAKING, PLACED, SWITCHED = "milli g", "millimetres", "logical"
FIRST_DAY = datetime(2000, 1, 1)  # The files have no dates.


def is_opportunity(text: str) -> bool:
    return re.match(ROW, first_line(text)) is not None or _list_header(text) is not None


def _list_header(text: str) -> Header | None:
    for line, separator, cells in header_lines(text):
        if fits(cells, LIST):
            return Header(line, separator, cells, {}, False)
    return None


def read_opportunity(text: str, options: Options, file: str) -> Log:
    header, run = _list_header(text), re.search(r"(?i)S(\d{1,2})\W?(?:ADL(\d)|drill)", Path(file).name)
    if not header and not run:
        raise InputError("an Opportunity file's name must give its run, as S1-ADL2.dat does. Rename it.", Place(file))
    day = FIRST_DAY + timedelta(10 * int(run[1]) + int(run[2] or 0) if run else 0)
    log = Log("opportunity", scripted=True, notes=[f"Opportunity has no dates: this run is read as {day:%Y-%m-%d}."])
    log.notes += ["a name such as S1-ADL2.csv gives a run a day of its own."] * (not run)
    if header:
        _read_list(cells_under(header, text, file), header, day, log, options, file)
    else:
        _read_samples(text, day, log, options, file)
    return log


def _after(day: datetime, seconds: pl.Expr) -> pl.Expr:
    within = pl.when(seconds.is_between(0, 86400, "left")).then(seconds)
    return pl.lit(day) + pl.duration(microseconds=(within * 1e6).round().cast(pl.Int64))


def _read_list(cells: pl.DataFrame, header: Header, day: datetime, log: Log, options: Options, file: str) -> None:
    level, seconds, name, certainty = (pl.col(str(list(map(plain, header.cells)).index(each))) for each in LIST)
    rows = cells.filter(level.str.to_lowercase().ne_missing("action"))
    if actions := cells.height - rows.height:
        log.notes.append(f"left out {actions:,} actions, which a program inferred; rules derive them from the events.")
    time = _after(day, number(seconds))
    problem = pl.coalesce("problem", pl.when(time.is_null()).then(pl.lit("expected seconds from 0 to 86400")))
    rows = rows.select("line", time=time, source=name, certainty=certainty, problem=problem)
    add_readings(log, typed(rows, log, options, file))


def _read_samples(text: str, day: datetime, log: Log, options: Options, file: str) -> None:
    described, legend = _explanations(file)
    cells = pl.col("text").str.extract_all(rf"[^{GAPS}]+").cast(pl.List(pl.Float64), strict=False)
    rows = (
        lines(text)
        .select("line", cells=cells)
        .with_columns(
            pl.col("cells").list.get(index, null_on_oob=True).fill_nan(None).alias(str(index + 1))
            for index in range(WIDTH)
        )
    )
    time, cells = _after(day, pl.col("1") / 1000), pl.col("cells")
    broken = (cells.list.len() != WIDTH) | (cells.list.drop_nulls().list.len() != WIDTH) | time.is_null()
    problem = pl.when(broken).then(pl.lit(f"expected milliseconds and {WIDTH - 1} numbers"))
    rows = typed(rows.with_columns(time=time, problem=problem, source=pl.lit("")).drop("cells"), log, options, file)

    columns = {name: pl.col(column) for column, name, _ in described}
    tracks = {
        track: _named(columns[track], {code: name for code, own, name in legend if own == track})
        for track in dict.fromkeys(track for _, track, _ in legend)
    }
    if ACTIVITIES in tracks:
        add_labels(log, runs(rows.select("line", "time", activity=tracks.pop(ACTIVITIES)), sampled=True))
    pieces = [typed(_sensors(rows, described), log, options, file)]
    for track, label in tracks.items():
        if not track.endswith(OBJECTS):
            used = pl.concat_str(
                pl.lit(track),
                label,
                tracks.get(track + OBJECTS, pl.lit(None, pl.String)),
                separator=" ",
                ignore_nulls=True,
            )
            held = runs(rows.select("line", "time", activity=pl.when(label.is_not_null()).then(used)), sampled=True)
            pieces.append(held.select("line", "time", "end", source="activity", word=pl.lit("on")))
    add_readings(log, pl.concat(pieces, how="diagonal_relaxed").sort("time", maintain_order=True))
    log.notes.append("acceleration is kept as each device's deviation in a second, and location as its mean.")
    log.notes.append(f"label tracks other than {ACTIVITIES} become readings; they are annotations, not measurements.")


def _named(code: pl.Expr, names: dict[str, str]) -> pl.Expr:
    """Code 0 is no label, and one that the legend lacks keeps its number."""
    return pl.when(code != 0).then(code.cast(pl.Int64, strict=False).cast(pl.String).replace(names))


def _sensors(rows: pl.DataFrame, described: list[tuple[str, str, str]]) -> pl.DataFrame:
    """Thirty samples a second tell a rule nothing; a switch's changes, how much a thing shakes and where it is, do."""
    axes: dict[str, list[pl.Expr]] = {}
    for column, name, unit in described:
        if unit.startswith(SHAKING):
            axes.setdefault(name.rpartition(" ")[0], []).append(pl.col(column).var(ddof=0))
    shakes = {name: pl.sum_horizontal(own, ignore_nulls=False).sqrt() for name, own in axes.items()}
    places = {name: pl.col(column).mean() for column, name, unit in described if unit.startswith(PLACED)}
    switches = {name: pl.col(column) for column, name, unit in described if unit.startswith(SWITCHED)}
    seconds = rows.group_by(pl.col("time").dt.truncate("1s"), maintain_order=True)
    pieces = []
    for kind, sensors in (("contact", switches), ("accelerometer", shakes), ("sampled sensor", places)):
        # Columns go by number, since a sensor may have any name.
        values = {str(index): value.round() for index, value in enumerate(sensors.values())}
        if values:
            own = (
                rows.select("line", "time", **values)
                if sensors is switches
                else seconds.agg(pl.first("line"), **values)
            )
            changed = changes(own, dict(zip(values, sensors, strict=True)))
            pieces.append(changed.with_columns(pl.col("value").cast(pl.String), type=pl.lit(kind)))
    return pl.concat(pieces)


def _explanations(file: str) -> tuple[list[tuple[str, str, str]], list[tuple[str, str, str]]]:
    """The number, name and unit of each column, and the code, track and name of each label."""
    place, text = _beside(file, "column_names")
    described = re.findall(r"(?m)^Column: ?([0-9]+) ([^;\n]+?) ?(?:;.*unit = (.+))?$", text)
    if [column for column, *_ in described] != [str(column) for column in range(1, WIDTH + 1)]:
        raise InputError(f"must name {WIDTH} columns, as in Column: 1 MILLISEC. Use the data set's file.", place)
    if not any(unit.startswith(UNITS) for *_, unit in described):
        raise InputError(f"gives no column in {' or '.join(UNITS)}. Use the data set's file.", place)
    place, text = _beside(file, "label_legend")
    legend = re.findall(r"(?m)^([0-9]+) - (\S+) - (.+)$", text)
    if not legend:
        raise InputError("must list labels, as in 101 - HL_Activity - Relaxing. Use the data set's file.", place)
    tracks = [name for _, name, _ in described]
    for track in (track for _, track, _ in legend if track not in tracks):
        line = text.count("\n", 0, text.index(f" - {track} - ")) + 1
        hint = suggestion(track, tracks) or " Use the data set's files."
        raise InputError(f"column_names.txt has no column {track}.{hint}", place._replace(line=line))
    return described, legend


def _beside(file: str, stem: str) -> tuple[Place, str]:
    """A file of the data set, and its text with single spaces."""
    for folder in Path(file).resolve().parents[:3]:
        for path in (folder / f"{stem}.txt", folder / "dataset" / f"{stem}.txt"):
            if path.is_file():
                return Place(str(path)), "\n".join(" ".join(line.split()) for line in read_text(path).split("\n"))
    raise InputError(f"has no {stem}.txt beside or above it. Copy that from the data set.", Place(file))
