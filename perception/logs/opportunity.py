"""Opportunity runs: a line of 250 numbers for each sample, or a list of the events in one."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from perception.errors import InputError, Place
from perception.logs.columns import plain
from perception.logs.log import Log, Options
from perception.logs.rows import add_labels, add_readings, changes, number, runs, typed
from perception.logs.tables import Header, cells_under, header_lines
from perception.text import read_text

WIDTH = 250
SEPARATOR = r"[ \t,;]+"
ROW = rf"(?i)^\d+(?:\.\d+)?(?:{SEPARATOR}(?:[-+]?\d+(?:\.\d+)?|nan)){{{WIDTH - 1}}}[ \t,;]*$"
LIST = ("level", "time s", "name", "certainty")
ACTIVITIES, OBJECTS = "HL_Activity", "_Object"
FIRST_DAY = datetime(2000, 1, 1)  # The files have no dates.


def is_opportunity(text: str) -> bool:
    first = text[:20_000].lstrip().partition("\n")[0].strip()
    return re.match(ROW, first) is not None or _list_header(text) is not None


def _list_header(text: str) -> Header | None:
    for line, separator, cells in header_lines(text):
        if sorted(filter(None, map(plain, cells))) == sorted(LIST):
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
    described = re.findall(r"(?m)^Column: *(\d+) +([^;\n]+?)\s*(?:;.*unit = (.+?))?\s*$", _beside(file, "column_names"))
    legend = re.findall(r"(?m)^(\d+)\s+-\s+(\S+)\s+-\s+(.+?)\s*$", _beside(file, "label_legend"))
    if [int(column) for column, *_ in described] != list(range(1, WIDTH + 1)) or not legend:
        message = f"column_names.txt must name {WIDTH} columns, and label_legend.txt the labels. Use the data set's."
        raise InputError(message, Place(file))
    line = pl.col("text").str.strip_chars()
    rows = pl.DataFrame({"text": text.split("\n")}).with_row_index("line", 1).filter(line != "")
    cells = line.str.extract_all(r"[^ \t,;]+").cast(pl.List(pl.Float64), strict=False)
    rows = rows.select("line", cells=cells).with_columns(
        pl.col("cells").list.get(index, null_on_oob=True).fill_nan(None).alias(str(index + 1)) for index in range(WIDTH)
    )
    time, cells = _after(day, pl.col("1") / 1000), pl.col("cells")
    broken = (cells.list.len() != WIDTH) | (cells.list.drop_nulls().list.len() != WIDTH) | time.is_null()
    problem = pl.when(broken).then(pl.lit(f"expected milliseconds and {WIDTH - 1} numbers"))
    rows = typed(rows.with_columns(time=time, problem=problem, source=pl.lit("")).drop("cells"), log, options, file)

    columns = {name: pl.col(column) for column, name, _ in described}
    tracks = {
        track: _named(columns[track], {code: name for code, own, name in legend if own == track})
        for track in dict.fromkeys(track for _, track, _ in legend if track in columns)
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
        if unit == "milli g":
            axes.setdefault(name.rpartition(" ")[0], []).append(pl.col(column).var(ddof=0))
    shakes = {name: pl.sum_horizontal(own, ignore_nulls=False).sqrt() for name, own in axes.items()}
    places = {name: pl.col(column).mean() for column, name, unit in described if unit == "millimetres"}
    switches = {name: pl.col(column) for column, name, unit in described if unit.startswith("logical")}
    seconds = rows.group_by(pl.col("time").dt.truncate("1s"), maintain_order=True)
    means = seconds.agg(pl.col("line").first(), **shakes, **places)
    kinds = [("contact", rows.select("line", "time", **switches), switches)]
    kinds += [("accelerometer", means, shakes), ("sampled sensor", means, places)]
    return pl.concat(
        changes(frame.with_columns(pl.col(*names).round()), dict(zip(names, names, strict=True))).with_columns(
            pl.col("value").cast(pl.String), type=pl.lit(kind)
        )
        for kind, frame, names in kinds
        if names
    )


def _beside(file: str, stem: str) -> str:
    for folder in Path(file).resolve().parents[:3]:
        for path in (folder / f"{stem}.txt", folder / "dataset" / f"{stem}.txt"):
            if path.is_file():
                return read_text(path)
    raise InputError(f"has no {stem}.txt beside or above it. Copy that from the data set.", Place(file))
