"""Tables with one column a sensor."""

import polars as pl

from perception.errors import InputError, Place
from perception.logs import columns as naming
from perception.logs.cells import Header
from perception.logs.content import holds_values, is_bookkeeping
from perception.logs.fields import as_first_spelled
from perception.logs.headers import unmapped
from perception.logs.log import Log, Options
from perception.logs.rows import add_labels, add_readings, changes, runs, timed, valued

NO_SENSORS = ("", "id", "index", *naming.MOMENTS.split(", "))
DESCRIBING = ("device", "room", "type", "object")
LONG_STAY = 5  # Rows.


def sensor_columns(header: Header, cells: pl.DataFrame, options: Options, file: str) -> list[int]:
    """The columns that were named as sensors, or else all that are free, if they evidently are sensors."""
    columns = header.columns
    taken = {index for field, indices in columns.items() if field != "value" for index in indices}
    chosen = columns.get("sensors") or [
        index
        for index, cell in enumerate(header.cells)
        if index not in taken and naming.unzoned(cell) not in NO_SENSORS and not is_bookkeeping(header, index)
    ]
    if not chosen or not ("sensors" in columns or _are_sensors(chosen, header, cells, options)):
        raise unmapped(header, options, file)
    if len({header.cells[index] for index in chosen}) < len(chosen):
        raise InputError("two columns have the same name. Rename one.", Place(file, header.skipped))
    return chosen


def _are_sensors(chosen: list[int], header: Header, cells: pl.DataFrame, options: Options) -> bool:
    """Whether each of the chosen columns holds the states or numbers of a sensor."""
    if header.columns.keys() & {"value", "end"}:
        return False
    first = cells[str(chosen[0])]
    # Two columns of numbers may as well be a sensor's id and its value.
    if len(chosen) == 2 and first.str.contains(r"^[0-9]+$").all() and first.n_unique() > 2:
        return False
    # These would be the starts and ends of the activity.
    if "activity" in header.columns and len(chosen) == 1 and first.str.contains("(?i)^(start|begin|stop|end)$").all():
        return False
    return all(holds_values(cells[str(index)], options) for index in chosen)


def read_wide(rows: pl.DataFrame, header: Header, log: Log, options: Options, file: str) -> pl.DataFrame:
    """The timed rows. Their changes of value, and their labels, are added to the log."""
    rows = rows.with_columns(as_first_spelled(rows[field]) for field in DESCRIBING if field in rows)
    varying = [field for field in DESCRIBING if field in rows and rows[field].drop_nulls().n_unique() > 1]
    owners = varying + [field for field in ("source", "quantity") if field in rows]
    if owners:
        rows = rows.with_columns(owner=pl.concat_str(owners, separator="_", ignore_nulls=True).replace("", None))
    # The order of each owner's rows tells the passes of the repeated hour apart.
    rows = rows.drop("value", "source", strict=False).with_columns(source=pl.col("owner") if owners else pl.lit(""))
    rows = timed(rows, log, options, file)
    if "room" in varying and not header.told:
        _refuse_whereabouts(rows, header, file)
    if "type" in varying and not header.told:
        name = header.cells[header.columns["type"][0]]
        message = (
            f"the column {name} may say what kind of row it is, or what kind its sensors are. "
            f"Give --columns 'ignore={name}' for the first, or 'type={name}' for the second."
        )
        raise InputError(message, Place(file, header.skipped))
    sensors = {str(index): header.cells[index] for index in header.columns["sensors"]}
    add_readings(log, valued(changes(rows, sensors), log, file))
    if "activity" in rows:
        add_labels(log, runs(rows, sampled=True))
    log.sampled = True
    if rows.height:
        micros = pl.col("time").to_physical()
        log.sampled_span = rows.select(first=micros.min(), last=micros.max()).row(0)
    return rows


def _refuse_whereabouts(rows: pl.DataFrame, header: Header, file: str) -> None:
    """Raises if the room stays the same for many rows on end, as the resident's does. Sensors in rooms take turns."""
    stays = rows.sort("time", maintain_order=True)["room"].rle().len()
    if rows.height >= LONG_STAY * stays > 0:
        name = header.cells[header.columns["room"][0]]
        message = (
            f"the column {name} may say where the resident is, or where the row's sensors are. "
            f"Give --columns 'ignore={name}' for the first, or 'room={name}' for the second."
        )
        raise InputError(message, Place(file, header.skipped))
