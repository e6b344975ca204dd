"""What the cells of a table say of its columns, where their names do not say enough."""

import re

import polars as pl

from perception.errors import InputError, Place
from perception.logs import columns as naming
from perception.logs.cells import Header
from perception.logs.columns import Columns
from perception.logs.headers import unmapped
from perception.logs.log import Options, UnknownFormat
from perception.logs.values import NUMBER
from perception.logs.zones import holds_zones

SAMPLE = 200  # Cells that show what a column holds.
HALF_DAY = r"(?i)^[ap]\.? ?m\.?$"
DURATION = re.compile(r"\b(duration|length|minutes|seconds)\b")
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
    _settle_clock(header, cells, place)
    _settle_owner(header, cells, place)
    _settle_value(header, cells, options, file)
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
    values = cells.drop_nulls().str.to_lowercase()
    return (values.str.contains(NUMBER) | values.is_in(options.states)).sum() >= 0.9 * len(values)


def _sample(cells: pl.Series) -> pl.Series:
    return cells.drop_nulls().head(SAMPLE)


def _settle_clock(header: Header, cells: pl.DataFrame, place: Place) -> None:
    """Finds AM and PM, and time zones, under any name."""
    columns = header.columns
    for index, name in unplaced(header, cells).items():
        sample = _sample(cells[str(index)])
        if sample.str.contains(HALF_DAY).all():
            columns["ampm"] = sorted([*columns.get("ampm", []), index])
        elif holds_zones(sample):
            columns["zone"] = sorted([*columns.get("zone", []), index])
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
            message = f"the column {name} names several people. If each has a home of their own, give"
            raise InputError(f"{message} --columns 'home={name}'; if they share one, --columns 'actor={name}'.", place)
        columns["actor"] = person
    # A second column, such as a site beside a house, counts if it tells homes of one name apart.
    first, *others = columns.get("home") or [0]
    if others and not header.told:
        homes = cells[str(first)].n_unique()
        columns["home"] = [first, *(index for index in others if cells.n_unique([str(first), str(index)]) > homes)]


def _settle_value(header: Header, cells: pl.DataFrame, options: Options, file: str) -> None:
    """Without a value or an end, each row would be a moment's activation: no other column may say otherwise."""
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
        _settle_sensor(columns)
    elif "sensor" in columns and "end" not in columns:
        states = [index for index in [*others, *columns.get("type", [])] if holds_states(cells[str(index)], options)]
        if len(states) == 1:
            columns["value"] = states
            if columns.get("type") == states:
                del columns["type"]
        elif others and not header.told and not any(map(DURATION.search, others.values())):
            raise unmapped(header, options, file)


def _settle_sensor(columns: Columns) -> None:
    """Without a column for the sensor, it is named by the next best."""
    field = next((field for field in ("title", "device", "quantity") if field in columns), None)
    if field and "sensor" not in columns:
        columns["sensor"] = columns.pop(field)


def _refuse_unused(header: Header, cells: pl.DataFrame, place: Place) -> None:
    """Refuses a column that bears on the rows in a way for which there is no field."""
    columns = header.columns
    if "sensors" in columns:
        return
    for index, name in unplaced(header, cells).items():
        if DURATION.search(name) and "end" not in columns and not _says_when_it_ends(columns, cells):
            message = "gives durations. Add an end column with the date and time instead"
            raise InputError(f"{message}, or give --columns 'ignore={header.cells[index]}'.", place)
        if VALIDITY.fullmatch(name) and cells[str(index)].n_unique() > 1:
            message = f"the column {header.cells[index]} marks some rows as not to be used. Delete those rows"
            raise InputError(f"{message}, or take all with --columns 'ignore={header.cells[index]}'.", place)


def _says_when_it_ends(columns: Columns, cells: pl.DataFrame) -> bool:
    return "value" in columns and cells[str(columns["value"][0])].n_unique() > 1
