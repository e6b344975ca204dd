"""A table's cells under the standard names of their fields, with each time whole and each sensor named apart."""

from collections.abc import Callable
from datetime import timedelta

import polars as pl

from perception.errors import InputError, Place
from perception.logs.cells import Header
from perception.logs.content import HALF_DAY
from perception.logs.names import unspaced
from perception.logs.values import NUMBER
from perception.logs.zones import zone_in_name, zone_in_title

TIMES = ("time", "end")
# What tells sensors of one name apart, and stands before or after that name.
BEFORE = ("device", "room")
KINDS = ("object", "type")  # These may as well describe the event as the sensor.
AFTER = (*KINDS, "unit")
OWN_VALUES = ("value", "state")  # A quantity of this name is the sensor's own reading.
NOT_GIVEN = ("", "na", "n/a", "#n/a", "nan", "null", "\\n", "none", "unknown", "unassigned", "undefined", "?")
NO_STATE = ("unavailable", "unknown")
PREFIXED_UNIT = r"^[mµμchkMG]?(W|Wh|VA|V|A|J|Pa|bar|g|m|[lL]|s|lx)$"
LONG_ENOUGH = timedelta(days=1)  # For two devices that are both in use to have taken turns.


def with_fields(header: Header, cells: pl.DataFrame, above: str) -> pl.DataFrame:
    """The cells, and a column for each field. The sensor's is `source`."""
    columns = header.columns
    simple = {field: indices for field, indices in columns.items() if field not in (*TIMES, "sensors", "ignore")}
    rows = cells.with_columns(_joined(indices, field).alias(field) for field, indices in simple.items())
    for field in (field for field in TIMES if field in columns):
        rows = rows.with_columns(_time(header, field).alias(field))
        if (zone := _zone(header, field, above)) is not None:
            rows = rows.with_columns(zone.alias(f"{field} zone"))
    if len(columns.get("end", [])) > 1 and columns["end"][0] == columns.get("time", [None])[0]:
        rows = rows.with_columns(same_date=True)
    return rows.rename({"sensor": "source"}, strict=False)


def _joined(indices: list[int], field: str) -> pl.Expr:
    """The field's text from its columns: for a value the first that is filled, otherwise all of them."""
    names = list(map(str, indices))
    if len(names) == 1:
        return pl.col(names[0])
    return pl.coalesce(names) if field == "value" else pl.concat_str(names, separator="_")


def _belonging(header: Header, field: str, part: str) -> pl.Expr:
    """The column of AM and PM, or of the zone: of two, the first is the start's."""
    return pl.col(str(header.columns[part][0 if field == "time" else -1]))


def _time(header: Header, field: str) -> pl.Expr:
    """The text of a time, with its date and its AM or PM where those have columns of their own."""
    indices = header.columns[field]
    time = pl.col(str(indices[-1]))
    if len(indices) > 1:
        dated = time.str.contains(r"[0-9][-/.]\w+[-/.][0-9]+[ T]+[0-9]|^[0-9]{9}")
        time = pl.when(dated).then(time).otherwise(pl.concat_str(map(str, indices), separator=" "))
    if "ampm" not in header.columns:
        return time
    half = _belonging(header, field, "ampm")
    bare = time.str.contains(r"[ T][0-9]{1,2}[:.][0-9:.,]+$")
    # Without its AM or PM, a time cannot be read.
    whole = pl.when(half.str.contains(HALF_DAY)).then(time + " " + half.str.replace_all("[. ]", ""))
    return pl.when(bare).then(whole).otherwise(time)


def _zone(header: Header, field: str, above: str) -> pl.Expr | None:
    """The zone in the name of the time's column, else in its row, else in the other time's name or a title."""

    def stated(field: str) -> str | None:
        zones = (zone_in_name(header.cells[index]) for index in header.columns.get(field, []))
        return next(filter(None, zones), None)

    if zone := stated(field):
        return pl.lit(zone)
    general = stated("time") or stated("end") or zone_in_title(above)
    if "zone" in header.columns:
        return _belonging(header, field, "zone").fill_null(pl.lit(general, pl.String))
    return pl.lit(general) if general else None


def named_apart(
    rows: pl.DataFrame, read_times: Callable[[], pl.Series] | None = None
) -> tuple[pl.DataFrame, list[str]]:
    """The rows with a name for each sensor alone, and the fields that this took.

    The `motion` of the kitchen and that of the hall become `kitchen_motion` and `hall_motion`. A sensor stays whole
    where a field only follows its state, where its states make sense only together, or where the rows' times show
    that one device replaced another.
    """
    used = []
    source = pl.col("source")
    if "quantity" in rows:
        quantity = pl.when(~pl.col("quantity").str.to_lowercase().is_in(OWN_VALUES)).then("quantity")
        rows = rows.with_columns(source=_compound(source, quantity))
        used.append("quantity")
    for field in (field for field in (*BEFORE, *AFTER) if field in rows):
        rows = rows.with_columns(as_first_spelled(rows[field]))
        shared = _shared_names(rows, field)
        if shared and field in KINDS and "value" in rows:
            shared -= _names_where_it_follows_the_state(rows, field) | _names_of_one_switch(rows, field)
        if shared and field == "device" and read_times:
            shared -= _names_of_replaced_devices(rows.with_columns(time=read_times()))
        if shared:
            rows = rows.with_columns(source=pl.when(source.is_in(shared)).then(_long_name(field)).otherwise(source))
            used.append(field)
    return rows, used


def long_names(rows: pl.DataFrame) -> dict[str, list[str]]:
    """For each sensor, the names that it would have beside a namesake of another device, object, type or unit."""
    names: dict[str, list[str]] = {}
    for field in (field for field in ("device", *AFTER) if field in rows):
        pairs = rows.lazy().select("source", field).unique().drop_nulls().filter(pl.len().over("source") == 1)
        for source, name in pairs.select("source", name=_long_name(field)).collect().rows():
            names.setdefault(source, []).append(name)
    return names


def _long_name(field: str) -> pl.Expr:
    source = pl.col("source")
    return _compound(pl.col(field), source) if field in BEFORE else _compound(source, pl.col(field))


def _compound(*parts: pl.Expr) -> pl.Expr:
    return pl.when(pl.col("source").is_not_null()).then(pl.concat_str(parts, separator="_", ignore_nulls=True))


def as_first_spelled(cells: pl.Series) -> pl.Series:
    """The cells with one spelling for each name, and null for those such as `NA` that only fill a gap."""
    first: dict[str, str | None] = dict.fromkeys(NOT_GIVEN)
    spellings = cells.unique(maintain_order=True).drop_nulls()
    usual = {spelling: first.setdefault(unspaced(spelling), spelling) for spelling in spellings}
    changed = {spelling: name for spelling, name in usual.items() if name != spelling}
    return cells.replace(changed) if changed else cells


def _shared_names(rows: pl.DataFrame, field: str) -> set[str]:
    """The names of sensors for which the field says several things. Letter case tells no names apart."""
    pairs = rows.lazy().select("source", field).unique().drop_nulls().collect()
    several = pl.col(field).n_unique().over(pl.col("source").str.to_lowercase()) > 1
    return set(pairs.filter(several)["source"])


def _is_state(value: pl.Expr) -> pl.Expr:
    return ~value.str.contains(NUMBER) | value.is_in(["0", "1"])


def _names_where_it_follows_the_state(rows: pl.DataFrame, field: str) -> set[str]:
    """The names for which two of the field's words each go with one state, as `activated` and `cleared` do."""
    value = pl.col("value")
    distinct = rows.lazy().select("source", field, "value").unique().drop_nulls()
    distinct = distinct.with_columns(pl.col(field, "value").str.to_lowercase())
    constant = distinct.filter(_is_state(value), value.n_unique().over("source", field) == 1)
    two_states = distinct.filter(_is_state(value), ~value.is_in(NO_STATE)).filter(value.n_unique().over("source") == 2)
    constant = constant.filter(value.n_unique().over("source") > 1).join(two_states, on="source", how="semi")
    return set(constant.collect()["source"])


def _names_of_one_switch(rows: pl.DataFrame, field: str) -> set[str]:
    """The names whose two states take turns, but would not if the field parted them.

    So it is with a lamp that is switched on by `app` and off by `hand`.
    """
    value = pl.col("value")
    states = rows.lazy().select("source", field, value.str.to_lowercase()).drop_nulls()
    states = states.filter(~value.is_in(NO_STATE))
    states = states.filter(value.n_unique().over("source") == 2).filter(_is_state(value))
    states = states.with_columns(
        together=value == value.shift(1).over("source"), apart=value == value.shift(1).over("source", field)
    )
    repeats = states.group_by("source").agg(pl.col("together", "apart").sum())
    return set(repeats.filter(10 * pl.col("together") < pl.col("apart")).collect()["source"])


def _names_of_replaced_devices(rows: pl.DataFrame) -> set[str]:
    """The names whose devices each begin after the one before has ended, and are in one room."""
    time = pl.col("time")
    timed = rows.drop_nulls(["time", "device"])
    if "room" in timed:
        timed = timed.filter(pl.col("room").n_unique().over("source") == 1)
    spans = timed.group_by("source", "device").agg(first=time.min(), last=time.max()).sort("first")
    first, last = pl.col("first"), pl.col("last")
    is_replaced = (first > last.shift(1)).all() & (last.max() - first.min() > LONG_ENOUGH) & (pl.len() > 1)
    return set(spans.group_by("source").agg(replaced=is_replaced).filter("replaced")["source"])


def refuse_mixed_units(rows: pl.DataFrame, file: str) -> None:
    """Raises if one sensor is given in multiples of one unit, such as W and kW. Its numbers would not compare."""
    if "unit" not in rows:
        return
    sensor = [field for field in ("source", "quantity", *BEFORE, "object", "type") if field in rows]
    units = rows.select("line", "unit", *sensor).unique([*sensor, "unit"], keep="first", maintain_order=True)
    units = units.with_columns(base=pl.col("unit").str.extract(PREFIXED_UNIT).str.to_lowercase()).drop_nulls("base")
    units = units.with_columns(usual=pl.col("unit").first().over(*sensor, "base"))
    mixed = units.filter(pl.col("unit").str.to_lowercase() != pl.col("usual").str.to_lowercase())
    if mixed.height:
        row = mixed.row(0, named=True)
        message = (
            f"{row['source']} is given in both {row['usual']} and {row['unit']}. "
            "Convert its values to one unit or, if these are two sensors, give each its own name."
        )
        raise InputError(message, Place(file, row["line"]))
