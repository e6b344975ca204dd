"""Rows that give no time, and so happened when they arrived."""

from perception.live.repeated_hour import EPOCH, MICROSECOND
from perception.live.row import HAS_TIME, Row
from perception.logs.columns import Columns


def objection_to_arrival(row: Row, columns: Columns) -> str | None:
    """Why a row without a known time cannot be taken to have happened when it arrived."""
    if "sensor" not in columns:
        return (
            f"cannot tell which of {', '.join(row.header[:12])[:300]} are the time and the sensor. "
            "Name them as in --columns time=When,sensor=Device,value=State."
        )
    taken = {index for indices in columns.values() for index in indices}
    times = [name for index, name in enumerate(row.header) if index not in taken and HAS_TIME(row.cells[index])]
    return f"{times[0]} may be its time. Give --columns 'time={times[0]}' or 'ignore={times[0]}'." if times else None


def at_arrival(row: Row, columns: Columns) -> Row:
    """The row with the time of its arrival, since the reader of tables needs a time."""
    arrival = (EPOCH + row.message.arrived * MICROSECOND).isoformat()
    if "time" not in columns:
        return Row(row.message, (*row.header, "time"), [*row.cells, arrival])
    cells = list(row.cells)
    cells[columns["time"][-1]] = arrival
    return row._replace(cells=cells)
