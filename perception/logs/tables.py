"""Delimited tables: readings, labels, one column a sensor, or a list of sensors."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from perception.errors import InputError, Place
from perception.logs import columns as naming
from perception.logs.cells import MAX_LINE, Header, cell_pieces, header_lines, joined
from perception.logs.log import SENSORS, Log, Options, UnknownFormat, home_name, shaped
from perception.logs.rows import add_labels, add_readings, changes, refuse, runs, typed
from perception.logs.values import NUMBER

MAX_HOMES = 10_000
DATED = re.compile(r"\d\d:\d\d|\d{4}-\d\d|\d[./]\d\d?[./]\d{4}")
LEGEND = re.compile(r"^\W*(\d+)\]?[\s:]*'(.+?)'\s*$", re.MULTILINE)
RULE = re.compile(r"^-{2,}[- \t]*$", re.MULTILINE)
FOOTER = re.compile(r"^Length:\s+\d+\s*\Z", re.MULTILINE)


class Table(NamedTuple):
    header: Header
    pieces: list[pl.DataFrame]
    legend: dict[str, str]


def table_in(text: str, options: Options, file: str) -> Table:
    if RULE.search(text, 0, 5000) and "\t" in text:
        # Ordóñez and Kasteren align their columns under a rule of dashes, with as many tabs as it takes.
        text = RULE.sub("", re.sub(r" *\t[ \t]*| {2,}", "\t", FOOTER.sub("", text)))
    header = _header(text, options, file)
    legend = dict(LEGEND.findall("\n".join(text[: 10 * MAX_LINE].split("\n")[: header.skipped])))
    return Table(header, cell_pieces(header, text, file), legend)


def read_table(table: Table, options: Options, file: str) -> Iterable[Log]:
    """One log for each home. Each is read as if it were a file of its own, and only when it is asked for."""
    header, pieces, legend = table
    cells, columns = _without_repeats(header, joined(header, pieces), file), dict(header.columns)
    if legend and "id" in (names := [naming.plain(cell) for cell in header.cells]):
        # Kasteren: numbers stand for names that are listed above the table.
        index = names.index("id")
        columns.setdefault("sensor" if "value" in columns else "activity", [index])
        cells = cells.with_columns(pl.col(str(index)).replace(legend))
    if "time" in columns and not header.told:
        columns |= _unnamed(cells, header, columns, options, file)
    rows = cells.with_columns(_field(indices, field) for field, indices in columns.items() if field != "sensors")
    rows = rows.rename({"sensor": "source"}, strict=False)
    homes = _homes(rows, file)
    logs = (_log(rows if own is None else rows[own], home, header, columns, options, file) for home, own in homes)
    return logs if len(homes) > 1 else list(logs)


def read_rows(header: Sequence[str], rows: Sequence[Sequence[str]], options: Options, file: str = "") -> list[Log]:
    """One log for each home, from cells that are already split. The first row is line 1."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    table = table_in(text.getvalue(), options, file)
    pieces = [piece.with_columns(pl.col("line") - 1) for piece in table.pieces]
    return list(read_table(table._replace(pieces=pieces), options, file))


def _without_repeats(header: Header, cells: pl.DataFrame, file: str) -> pl.DataFrame:
    """Exports that were joined repeat their header. Under another header, rows would be misread."""
    if "time" not in header.columns:
        return cells
    time, own = pl.col(str(index := header.columns["time"][-1])), list(map(naming.plain, header.cells))
    repeats = []
    for line, *row in cells.filter(time >= "A").filter(~time.str.contains("[0-9]")).head(MAX_HOMES).iter_rows():
        names = [naming.plain(cell or "") for cell in row[: len(own)]]
        if names == own:
            repeats.append(line)
        elif _is_header(names, own, index):
            raise InputError("a second header has other columns. Save each table as its own file.", Place(file, line))
    return cells.filter(~pl.col("line").is_in(repeats)) if repeats else cells


def _is_header(names: list[str], first: list[str], time: int) -> bool:
    """As opposed to a row of units, or a footer."""
    if names[time] == first[time]:
        return sum(map(bool, names)) > 1
    columns = naming.by_name(names)
    return "time" in columns and (len(columns) > 1 or bool(set(names) & set(first) - {""}))


def _homes(rows: pl.DataFrame, file: str) -> list[tuple[str | None, pl.Series | None]]:
    """Each home with the numbers of its rows, or None for all."""
    spellings = rows["home"].drop_nulls().unique(maintain_order=True).to_list() if "home" in rows else []
    first = {home_name(each).casefold(): home_name(each) for each in reversed(spellings)}
    if len(first) < 2:
        return [(next(iter(first.values()), None), None)]
    if len(first) > MAX_HOMES:
        raise InputError(f"{len(first):,} homes are over the limit of {MAX_HOMES:,}. Check the columns.", Place(file))
    if rows["home"].has_nulls():
        line = rows["line"].filter(rows["home"].is_null())[0]
        raise InputError("names no home, though other rows name several. Fill in the home.", Place(file, line))
    names = {each: first[home_name(each).casefold()] for each in spellings}
    homes = rows.select(pl.col("home").replace_strict(names, return_dtype=pl.Enum(sorted(first.values()))))
    return list(zip(*homes.with_row_index().group_by("home").agg("index").sort("home"), strict=True))


def _log(
    rows: pl.DataFrame, home: str | None, header: Header, columns: naming.Columns, options: Options, file: str
) -> Log:
    log = Log("table", header="|".join(map(naming.plain, header.cells)), home=home)
    if len(columns.get("end", [])) > 1 and columns["end"][0] == columns.get("time", [None])[0]:
        rows = rows.with_columns(same_date=True)
    if "time" not in columns:
        log.format, log.sensors = "sensor list", shaped(rows.drop_nulls("source"), SENSORS)
        refuse(log, rows.filter(pl.col("source").is_null()).with_columns(reason=pl.lit("no sensor is named")))
    elif "sensor" in columns and "sensors" not in columns:
        add_readings(log, usable := typed(rows, log, options, file))
        if "activity" in columns:
            add_labels(log, runs(usable))
    elif "end" in columns and "activity" in columns:
        add_labels(log, typed(rows, log, options, file))
    else:
        _read_wide(rows, header, log, options, file)
    return log


def _field(indices: list[int], field: str) -> pl.Expr:
    if len(indices) == 1:
        return pl.col(str(indices[0])).alias(field)
    if field not in ("time", "end"):
        return pl.concat_str(map(str, indices), separator="_").alias(field)
    last = pl.col(str(indices[-1]))
    dated = last.str.contains(r"[0-9][-/.]\w+[-/.][0-9]+[ T]|^[0-9]{9}")
    return pl.when(dated).then(last).otherwise(pl.concat_str(map(str, indices), separator=" ")).alias(field)


def _holds_states(cells: pl.Series, options: Options) -> bool:
    values = cells.drop_nulls().str.to_lowercase()
    return (values.str.contains(NUMBER) | values.is_in(options.states)).sum() >= 0.9 * len(values)


def _unnamed(
    cells: pl.DataFrame, header: Header, columns: naming.Columns, options: Options, file: str
) -> naming.Columns:
    """Without a value or an end, each row would be a moment's activation: no other column may say otherwise."""
    taken = {index for indices in columns.values() for index in indices}
    others = {i: naming.plain(cell) for i, cell in enumerate(header.cells) if i not in taken and cells[str(i)].count()}
    if (
        "end" not in columns
        and any(re.search(r"\b(duration|length|minutes|seconds)\b", name) for name in others.values())
        and "value" not in columns
    ):
        raise InputError(
            "gives durations. Add an end column with the date and time instead.", Place(file, header.skipped)
        )
    if "sensor" not in columns or "value" in columns or "end" in columns or not others:
        return {}
    states = [i for i in others if cells[str(i)].drop_nulls().str.to_lowercase().is_in(options.states).all()]
    if len(states) != 1:
        raise _unmapped(header.cells, Place(file, header.skipped))
    return {"value": states}


def _read_wide(rows: pl.DataFrame, header: Header, log: Log, options: Options, file: str) -> None:
    taken = {index for field, indices in header.columns.items() if field != "value" for index in indices}
    chosen = header.columns.get("sensors") or [
        i for i, cell in enumerate(header.cells) if naming.plain(cell) not in ("", "id", "index") and i not in taken
    ]
    sensors = {str(index): header.cells[index] for index in chosen}

    evident = (
        "value" not in header.columns
        and "end" not in header.columns
        and all(_holds_states(rows[each], options) for each in sensors)
    )
    # Two columns of numbers may as well be a sensor's id and its value.
    evident &= not (
        len(sensors) == 2
        and rows[min(sensors, key=int)].str.contains(r"^[0-9]+$").all()
        and rows[min(sensors, key=int)].n_unique() > 2
    )
    if not sensors or not ("sensors" in header.columns or evident):
        raise _unmapped(header.cells, Place(file, header.skipped))
    if len(set(sensors.values())) < len(sensors):
        raise InputError("two columns have the same name. Rename one.", Place(file, header.skipped))
    log.sampled = True
    rows = typed(rows.drop("value", strict=False).with_columns(source=pl.lit("")), log, options, file)
    add_readings(log, typed(changes(rows, sensors).cast({pl.Float64: pl.String}), log, options, file))
    if "activity" in rows:
        add_labels(log, runs(rows, sampled=True))


def _header(text: str, options: Options, file: str) -> Header:
    """The line that names a time and something else, or else a sensor and what it is.

    A line such as Day,Monday is a title if a wider header follows at once.
    """
    candidates, doubtful = [], None
    for number, separator, cells in header_lines(text):
        told = options.columns or options.remembered.get("|".join(map(naming.plain, cells)))
        columns = (naming.as_told(cells, told) if told else naming.by_name(cells)) or {}
        headless = "time" in columns and bool(re.search(r"\d\d:\d\d|^\d{9}", cells[columns["time"][-1]]))
        header = Header(number - headless, separator, cells, columns, bool(told))
        timed = "time" in columns and _width(header) > 1 and (headless or not any(map(DATED.search, cells)))
        if doubtful:
            return header if timed and _width(header) > _width(doubtful) else doubtful
        if timed and (told or len(columns) > 1):
            return header
        doubtful = header if timed else None
        candidates.append(header)
    if doubtful:
        return doubtful
    for header in candidates:
        named = header.columns.keys()
        if {"sensor"} < named <= {"sensor", "type", "object", "room"} and len(named) > len(header.cells) / 2:
            return header
    widest = max(candidates, key=lambda header: len(header.cells), default=None)
    if widest is None:
        raise UnknownFormat("no table or known log. A table needs a header such as time,sensor,value.", Place(file))
    if options.columns:
        message = f"--columns {options.columns} names a column that is not among {', '.join(widest.cells[:12])[:300]}."
        raise UnknownFormat(f"{message} Check its spelling, and that it gives the time.", Place(file, widest.skipped))
    raise _unmapped(widest.cells, Place(file, widest.skipped))


def _width(header: Header) -> int:
    return sum(map(bool, header.cells))


def _unmapped(cells: list[str], place: Place) -> UnknownFormat:
    return UnknownFormat(
        f"cannot tell what the columns {', '.join(cells[:12])[:300]} hold. Name them as in "
        "--columns time=When,sensor=Device,value=State; labels need start, end and activity; "
        "for one column a sensor, give time=When,sensors=*.",
        place,
    )
