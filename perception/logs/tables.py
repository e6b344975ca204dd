"""Tables of readings, of labels, of one column a sensor, or of sensors. Text, sheets, Parquet and JSON all end here."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

import polars as pl

from perception.errors import InputError, Place
from perception.logs import columns as naming
from perception.logs.cells import MAX_LINE, SURPLUS, CellTable, Header, cell_pieces, joined
from perception.logs.clock import instants
from perception.logs.conflicts import telling_column
from perception.logs.content import holds_states, holds_values, is_bookkeeping, settled, unplaced
from perception.logs.document import LogFile
from perception.logs.fields import long_names, named_apart, refuse_mixed_units, with_fields
from perception.logs.headers import find_header, lists_sensors, named, unmapped, without_repeats
from perception.logs.home_assistant import without_attributes, without_statistics
from perception.logs.homes import by_home, refuse_titled_homes
from perception.logs.log import SENSORS, Log, Options, shaped
from perception.logs.own_outputs import refuse_own_header, refuse_own_terms
from perception.logs.rows import add_labels, add_readings, refuse, runs, typed
from perception.logs.wide import read_wide, sensor_columns

LEGEND = re.compile(r"^\W*(\d+)\]?[\s:]*'(.+?)'\s*$", re.MULTILINE)
RULE = re.compile(r"^-{2,}[- \t]*$", re.MULTILINE)
FOOTER = re.compile(r"^Length:\s+\d+\s*\Z", re.MULTILINE)
ANNOTATION = re.compile(r'^"?#(?:group|datatype|default)\b.*', re.MULTILINE)
LABEL_FIELDS = ("time", "end", "ampm", "zone", "activity", "actor", "home")
# What the name of a file may say that is not the name of its sensor.
NO_NAME = re.compile(r"(?i)[\W_]*(?:\d{4}-?\d\d(?:-?\d\d)?|\(\d+\))")
GENERIC = re.compile(r"logs?|data|dataset|export|readings?|events?|sensors?|history|values?|sheet\d*|\d+")


def is_delimited(document: LogFile, options: Options) -> bool:
    """True: text of no other format is read as a table, whose reader says what it lacks."""
    return True


def read_delimited(document: LogFile, options: Options) -> Iterator[Log]:
    """One log for each home in a table of text, such as a CSV file."""
    table = table_in(document.text, options, document.file)
    document.release()
    return read_table(table, options, document.file)


def table_in(text: str, options: Options, file: str) -> CellTable:
    """The table in delimited text."""
    if RULE.search(text, 0, 5000) and "\t" in text:
        # Ordóñez and Kasteren align their columns under a rule of dashes, with as many tabs as it takes.
        text = RULE.sub("", re.sub(r" *\t[ \t]*| {2,}", "\t", FOOTER.sub("", text)))
    if ANNOTATION.search(text, 0, 5000):
        text = ANNOTATION.sub("", text)  # InfluxDB writes these above each of its tables.
    header = find_header(text, options, file)
    above = "\n".join(text[: 10 * MAX_LINE].split("\n")[: max(0, header.skipped - 1)])
    return CellTable(header, cell_pieces(header, text, file), above)


def table_of(names: Sequence[str], cells: pl.DataFrame, lines: pl.Series, options: Options, file: str) -> CellTable:
    """The table of cells that are already split, with a column of text for each name."""
    refuse_own_header(names, Place(file))
    header = named([name.strip() for name in names], options)
    if "time" not in header.columns and not lists_sensors(header):
        raise unmapped(header, options, file)
    trimmed = cells.select(pl.nth(i).str.strip_chars().replace("", None).alias(str(i)) for i in range(len(names)))
    filled = pl.any_horizontal(pl.exclude("line").is_not_null())
    return CellTable(header, [trimmed.with_columns(line=lines.cast(pl.UInt32)).filter(filled)])


def read_rows(header: Sequence[str], rows: Sequence[Sequence[str]], options: Options, file: str = "") -> list[Log]:
    """One log for each home, from cells that are already split. The first row is line 1."""
    width = len(header)
    padded = [[*row, *[""] * width][:width] for row in rows]
    cells = pl.DataFrame(padded, dict.fromkeys(map(str, range(width)), pl.String), orient="row")
    table = table_of(header, cells, pl.int_range(1, len(rows) + 1, eager=True), options, file)
    surplus = [line for line, row in enumerate(rows, 1) if any(cell.strip() for cell in row[width:])]
    if surplus:
        table.pieces[0] = table.pieces[0].with_columns(problem=pl.when(pl.col("line").is_in(surplus)).then(SURPLUS))
    return list(read_table(table, options, file))


def read_table(table: CellTable, options: Options, file: str) -> Iterator[Log]:
    """One log for each home. Each is read as if it were a file of its own, and only when it is asked for."""
    header = table.header
    cells = without_repeats(header, joined(header, table.pieces), file)
    refuse_own_terms(cells, Place(file))
    refuse_titled_homes(header, cells, table.above, file)
    legend = dict(LEGEND.findall(table.above))
    names = [naming.plain(cell) for cell in header.cells]
    if legend and "id" in names:
        # Kasteren: numbers stand for names that are listed above the table.
        index = names.index("id")
        header.columns.setdefault("sensor" if "value" in header.columns else "activity", [index])
        cells = cells.with_columns(pl.col(str(index)).replace(legend))
    header = settled(header, cells, options, file)
    columns = header.columns
    if _is_series(header, cells, options) and (name := sensor_named_by(file)):
        cells = cells.with_columns(source=pl.lit(name))
    is_long = "sensor" in columns or "source" in cells or {"end", "activity"} <= columns.keys()
    if "time" in columns and ("sensors" in columns or not is_long):
        columns["sensors"] = sensor_columns(header, cells, options, file)
        columns.pop("value", None)
    for home, rows in by_home(with_fields(header, cells, table.above), file):
        yield _log(rows, Log("table", header=header.key, home=home), header, options, file)


def _is_series(header: Header, cells: pl.DataFrame, options: Options) -> bool:
    """Whether the table gives times and values, and nothing that could name their sensor."""
    columns = header.columns
    if "value" not in columns or columns.keys() & {"sensor", "sensors", "end"} or unplaced(header, cells):
        return False
    return holds_values(cells[str(columns["value"][0])], options)


def sensor_named_by(file: str) -> str | None:
    """The sensor that a file of times and values is named after, without the date of the export."""
    stem = re.sub(r"(\.[a-z]{2,7})+$", "", PurePath(file).name, flags=re.IGNORECASE)
    name = NO_NAME.sub("", stem).strip("_- ")
    return None if all(map(GENERIC.fullmatch, naming.plain(name).split())) else name


def _log(rows: pl.DataFrame, log: Log, header: Header, options: Options, file: str) -> Log:
    """The log, filled from one home's rows, with the columns that were used and left out."""
    fields = set(header.columns) - {"ignore"}
    if "sensors" in fields:
        usable = read_wide(rows, header, log, options, file)
        fields -= {"title", "unit"}
    elif "source" in rows:
        rows, telling = _with_sensors_apart(without_attributes(rows, header, log), log, options, file)
        log.long_names = long_names(rows)
        fields -= {"device", "unit"} - set(telling)
        usable = _read_long(rows, header, log, options, file)
    else:
        usable = typed(rows.drop("value", "certainty", strict=False), log, options, file)
        add_labels(log, usable)
        fields &= set(LABEL_FIELDS)
    taken = {field: indices for field, indices in header.columns.items() if field in fields}
    log.columns = {field: [_name(header, index) for index in indices] for field, indices in taken.items()}
    if "source" in rows and not fields & {"sensor", "sensors"}:
        log.notes.append(f"no column names a sensor, so it is named after the file: {rows['source'].first()!s}.")
    unused = sorted(set(range(len(header.cells))).difference(*taken.values()))
    log.left_out = [_name(header, index) for index in unused if header.cells[index] or rows[str(index)].count()]
    if "time" in fields:
        _refuse_telling_column(usable, unused, header, options, file)
    return log


def _with_sensors_apart(rows: pl.DataFrame, log: Log, options: Options, file: str) -> tuple[pl.DataFrame, list[str]]:
    def read_times() -> pl.Series:
        return instants(rows["time"], rows["line"], options, file, log=log)["instant"]

    refuse_mixed_units(rows, file)
    return named_apart(rows, read_times if "time" in rows else None)


def _read_long(rows: pl.DataFrame, header: Header, log: Log, options: Options, file: str) -> pl.DataFrame:
    """The usable rows of a table with a sensor in each row. They are added to the log."""
    if "time" not in rows:
        log.format = "sensor list"
        log.sensors = shaped(rows.drop_nulls("source"), SENSORS)
        refuse(log, rows.filter(pl.col("source").is_null()).with_columns(reason=pl.lit("no sensor is named")))
        return rows
    usable = without_statistics(typed(rows, log, options, file), header, log, file)
    add_readings(log, usable)
    if "activity" in rows:
        add_labels(log, runs(usable))
    return usable


def _name(header: Header, index: int) -> str:
    return header.cells[index] or str(index + 1)


def _refuse_telling_column(rows: pl.DataFrame, unused: list[int], header: Header, options: Options, file: str) -> None:
    """Raises if a column that was left out tells apart rows that would otherwise be merged."""
    columns = header.columns
    ignored = columns.get("ignore", [])
    suspects = [index for index in unused if index not in ignored and not is_bookkeeping(header, index)]
    if "sensors" in columns and rows["time"].sort().rle_id().last() != rows.height - 1:
        suspects += columns["sensors"]
    # The state before a change tells the change apart too.
    names = {str(i): _name(header, i) for i in suspects if not holds_states(rows[str(i)].head(1000), options)}
    if name := telling_column(rows, names, share=1 / 3 if "sensors" in columns else 0.05):
        part = "actor" if "source" not in rows else "device"
        message = (
            f"the column {name} tells apart rows that would otherwise be merged. Say what it names, with "
            f"--columns 'home={name}' or '{part}={name}', or leave it out with 'ignore={name}'."
        )
        raise InputError(message, Place(file, header.skipped))
