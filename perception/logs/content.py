"""What the cells of a table say of its columns, where their names do not say enough."""

import re

import polars as pl

from perception.errors import InputError, Place
from perception.logs import columns as naming
from perception.logs.cells import Header
from perception.logs.columns import Columns
from perception.logs.headers import unmapped
from perception.logs.log import LOG_LEVELS, Options, UnknownFormat
from perception.logs.values import NUMBER
from perception.logs.zones import holds_zones

SAMPLE = 200  # Cells that show what a column holds.
HALF_DAY = r"(?i)^[ap]\.? ?m\.?$"
DURATION = re.compile(r"^(?!.*\b(up ?time|offset|since|ago|age|epoch)\b).*\b(duration|length|minutes|seconds)\b")
OFFSET_IN_UNITS = re.compile(r"(tz|utc|gmt|time ?zone) offset (in )?(min|mins|minutes|s|sec|secs|seconds|ms)")
HUB = re.compile(rf"(hub|gateway|controller|base station|kit){naming.NUMBERED}?")
VALIDITY = re.compile(r"(is )?(valid|invalid|deleted|simulated|excluded?)")
STATISTICS = ({"statistic id"}, {"metadata id", "mean"}, {"entity id", "mean", "min", "max"})


def settled(header: Header, cells: pl.DataFrame, options: Options, file: str) -> Header:
    """The header with every column that bears on a row's meaning in a field. Raises if one cannot be placed."""
    place = Place(file, header.skipped)
    if not header.told and any(names <= set(map(naming.plain, header.cells)) for names in STATISTICS):
        raise UnknownFormat("Home Assistant's statistics: hourly means, not events. Download its history.", place)
    header = header._replace(columns=dict(header.columns))
    if "time" not in header.columns:
        return header
    _free_sensors(header.columns, cells, options)
    _settle_end(header, cells, options)
    _settle_clock(header, cells, place)
    _settle_owner(header, cells, place)
    _settle_value(header, cells, options, file)
    _refuse_unclear_homes(header, cells, place)
    _refuse_unused(header, cells, place)
    return header


def unplaced(header: Header, cells: pl.DataFrame) -> dict[int, str]:
    """The plain name of each column that holds something and is in no field."""
    taken = {index for indices in header.columns.values() for index in indices}
    names = enumerate(map(naming.plain, header.cells))
    return {index: name for index, name in names if index not in taken and cells[str(index)].count()}


def holds_states(cells: pl.Series, options: Options) -> bool:
    """Whether there are cells, and all are words for a state."""
    words = cells.drop_nulls().unique().str.to_lowercase()
    return len(words) > 0 and words.is_in(options.states).all()


def holds_values(cells: pl.Series, options: Options) -> bool:
    """Whether nearly all cells are states or numbers."""
    distinct = cells.unique().drop_nulls()
    others = distinct.filter(~distinct.str.contains(NUMBER) & ~distinct.str.to_lowercase().is_in(options.states))
    return others.is_empty() or cells.is_in(others.implode()).sum() <= 0.1 * cells.count()


def _sample(cells: pl.Series) -> pl.Series:
    return cells.drop_nulls().head(SAMPLE)


def _free_sensors(columns: Columns, cells: pl.DataFrame, options: Options) -> None:
    """Frees columns that hold states or measurements from the fields of ids, whatever their names."""
    for field in columns.keys() & {"home", "person", "actor", "device", "quantity"}:
        sample = _sample(cells[str(columns[field][0])])
        is_worded = holds_states(sample, options) and not sample.str.contains(NUMBER).any()
        is_measured = field in ("device", "quantity") and sample.str.contains(r"^-?[0-9]+[.,][0-9]+$").any()
        if is_worded or is_measured:
            del columns[field]


def _settle_end(header: Header, cells: pl.DataFrame, options: Options) -> None:
    """Corrects an `end` that holds the state that a sensor went to, or the end of the export's range."""
    columns = header.columns
    if not {"end", "sensor"} <= columns.keys():
        return
    end = cells[str(columns["end"][-1])]
    if "value" not in columns and holds_states(_sample(end), options):
        columns["value"] = columns.pop("end")[-1:]
    elif "value" in columns:
        starts = [index for index, name in unplaced(header, cells).items() if name in naming.STARTS.split(", ")]
        is_constant = not end.has_nulls() and end.n_unique() == 1
        if is_constant and cells[str(columns["sensor"][0])].is_duplicated().any():
            del columns["end"]
        elif starts and end.count():
            columns["time"] = [*columns["time"][:-1], starts[0]]


def _settle_clock(header: Header, cells: pl.DataFrame, place: Place) -> None:
    """Finds AM and PM, and time zones, under any name."""
    columns = header.columns
    for index, name in unplaced(header, cells).items():
        sample = _sample(cells[str(index)])
        if sample.str.contains(HALF_DAY).all():
            columns["ampm"] = sorted([*columns.get("ampm", []), index])
        elif holds_zones(sample, name):
            columns["zone"] = sorted([*columns.get("zone", []), index])
        elif OFFSET_IN_UNITS.fullmatch(name):
            column = header.cells[index]
            message = (
                f"the column {column} is an offset from UTC, which programs write with either sign. "
                f"Write it as -04:00, or give the zone with --tz and --columns 'ignore={column}'."
            )
            raise InputError(message, place)
        elif name == "offset" and sample.n_unique() <= 2:
            message = "the column offset may be hours from UTC. Give --columns zone=offset or ignore=offset."
            raise InputError(message, place)
        elif name == "zone" and not sample.str.contains(r"^[+-]").any():
            columns.setdefault("room", [index])
        elif name == "zone":
            columns.setdefault("zone", [index])
    if "end" in columns and len(columns.get("ampm", [])) == 1:
        message = "one column of AM and PM cannot be of both the start and the end. Write AM or PM after each time."
        raise InputError(message, place)


def _settle_owner(header: Header, cells: pl.DataFrame, place: Place) -> None:
    """Decides which columns name the home, and whether a person's column names the home or the actor."""
    columns = header.columns
    if person := columns.pop("person", None):
        if cells[str(person[0])].drop_nulls().str.to_lowercase().n_unique() > 1:
            name = header.cells[person[0]]
            message = (
                f"the column {name} names several people. If each has a home of their own, give "
                f"--columns 'home={name}'; if they share one, --columns 'actor={name}'; "
                f"if they only entered the rows, --columns 'ignore={name}'."
            )
            raise InputError(message, place)
        columns["actor"] = person
    # A second column, such as a site beside a house, counts if it tells homes of one name apart.
    first, *others = columns.get("home") or [0]
    is_site = naming.SITES.fullmatch(naming.plain(header.cells[first]))  # That alone names none of its flats.
    if others and not header.told and not is_site:
        homes = cells[str(first)].n_unique()
        columns["home"] = [first, *(index for index in others if cells.n_unique([str(first), str(index)]) > homes)]


def _refuse_unclear_homes(header: Header, cells: pl.DataFrame, place: Place) -> None:
    """Raises for sites that may be the rooms of one home, and for hubs that may each be in a home of their own."""
    columns = header.columns
    homes = columns.get("home", [])
    if len(homes) == 1 and not header.told and naming.plain(header.cells[homes[0]]) == "site":
        sites = cells[str(homes[0])].drop_nulls().unique()
        if len(sites) > 1 and not sites.str.contains("[0-9]").any() and not _share_a_sensor(homes[0], columns, cells):
            name = header.cells[homes[0]]
            message = f"the column {name} may name homes or rooms. Give --columns 'home={name}' or 'room={name}'."
            raise InputError(message, place)
    if homes:
        return
    for index, plain_name in unplaced(header, cells).items():
        is_hub = HUB.fullmatch(plain_name) and cells[str(index)].drop_nulls().n_unique() > 1
        if is_hub and _share_a_sensor(index, columns, cells):
            name = header.cells[index]
            message = (
                f"the column {name} names several hubs with the same sensors. If each is in a home of its own, "
                f"give --columns 'home={name}'; if they are in one, --columns 'ignore={name}'."
            )
            raise InputError(message, place)


def _share_a_sensor(index: int, columns: Columns, cells: pl.DataFrame) -> bool:
    """Whether a sensor occurs with several of the column's values. In a table of one column a sensor, all do."""
    if "sensor" not in columns:
        return True
    sensor = list(map(str, columns["sensor"]))
    pairs = cells.select(*sensor, owner=str(index)).unique().drop_nulls()
    return bool(pairs.select(sensor).is_duplicated().any())


def _settle_value(header: Header, cells: pl.DataFrame, options: Options, file: str) -> None:
    """Finds the columns of the value, and raises if one may be hidden under an unknown name.

    Without a value or an end, each row is a moment's activation.
    """
    columns = header.columns
    if "sensors" in columns:
        return
    others = unplaced(header, cells)
    if "value" in columns:
        # Some logs keep states in one column and numbers in another.
        value = cells[str(columns["value"][0])]
        for index in (index for index, name in others.items() if name in naming.ALIASES["value"]):
            if not (value.is_not_null() & cells[str(index)].is_not_null()).any():
                columns["value"] = [*columns["value"], index]
        _settle_sensor(header, cells)
    elif "sensor" in columns and "end" not in columns:
        if not header.told:
            # These may be the value under another name.
            others |= {index: "" for field in ("device", "quantity", "unit") for index in columns.get(field, [])}
        states = [index for index in [*others, *columns.get("type", [])] if holds_states(cells[str(index)], options)]
        if len(states) == 1:
            columns["value"] = states
            for field in [field for field in columns if field != "value" and columns[field] == states]:
                del columns[field]
        elif others and not header.told and not any(map(DURATION.search, others.values())):
            raise unmapped(header, options, file)


def _settle_sensor(header: Header, cells: pl.DataFrame) -> None:
    """Names sensors by the next best column if none is theirs, unless an unknown column may name them."""
    columns = header.columns
    if columns.keys() & {"sensor", "end"} or any(
        not is_bookkeeping(header, index) for index in unplaced(header, cells)
    ):
        return
    if field := next((field for field in ("title", "device", "quantity", "type") if field in columns), None):
        columns["sensor"] = columns[field] if field == "type" else columns.pop(field)


def is_bookkeeping(header: Header, index: int) -> bool:
    """Whether it is one of the columns with which InfluxDB describes its query."""
    return "_time" in header.cells and header.cells[index] in ("result", "table", "_start", "_stop")


def _refuse_unused(header: Header, cells: pl.DataFrame, place: Place) -> None:
    """Refuses a column that bears on the rows in a way for which there is no field."""
    columns = header.columns
    if "sensors" in columns:
        return
    for index, name in unplaced(header, cells).items():
        if DURATION.search(name) and "end" not in columns and not _says_when_it_ends(columns, cells):
            message = "gives durations. Add an end column with the date and time instead"
            raise InputError(f"{message}, or give --columns 'ignore={header.cells[index]}'.", place)
        if not header.told and _sample(cells[str(index)]).str.to_lowercase().is_in(LOG_LEVELS).all():
            message = f"a program's log, by its column {header.cells[index]}. If it does hold readings, give"
            raise UnknownFormat(f"{message} --columns 'ignore={header.cells[index]}'.", place)
        if VALIDITY.fullmatch(name) and cells[str(index)].n_unique() > 1:
            message = f"the column {header.cells[index]} marks some rows as not to be used. Delete those rows"
            raise InputError(f"{message}, or take all with --columns 'ignore={header.cells[index]}'.", place)


def _says_when_it_ends(columns: Columns, cells: pl.DataFrame) -> bool:
    return "value" in columns and cells[str(columns["value"][0])].n_unique() > 1
