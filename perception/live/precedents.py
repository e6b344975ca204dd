"""Lone rows that the reader of tables has read, so that their like can take the fast path.

That reader needs several milliseconds for a group, however small. Nothing here decides what a column means: a row is
read as an earlier one was if they differ only in their time, value and certainty, or in digits that were left out.
"""

from typing import NamedTuple

from perception.live.plain import FIELDS
from perception.live.readings import Reading
from perception.live.row import Header, Row
from perception.logs.columns import Columns
from perception.logs.zones import zone_in_name

MAX_PRECEDENTS = 10_000
MAX_TEXT = 2000  # Characters in a row that is remembered.
ZEROED = str.maketrans("123456789", "0" * 9)


class Layout(NamedTuple):
    """What the reader of tables made of a header's columns."""

    positions: tuple[int | None, ...]  # Of the fast path's `FIELDS`.
    naming: frozenset[int]  # The columns that say whose reading it is: its sensor, home, room and the like.

    def likeness(self, row: Row) -> tuple[str, ...]:
        """What rows have in common if the reader of tables treats them alike."""
        parts = []
        for index, cell in enumerate(row.cells):
            if index in self.naming:
                parts.append(cell)
            elif index in self.positions:
                parts.append("filled" if cell else "")
            else:
                parts.append(cell.translate(ZEROED))
        return tuple(parts)


class Precedents:
    """The readings that lone rows gave."""

    def __init__(self) -> None:
        self._layouts: dict[Header, Layout] = {}
        self._readings: dict[tuple[Header, Layout, tuple[str, ...]], Reading] = {}

    def of(self, row: Row) -> tuple[Layout, Reading] | None:
        """The layout and the reading of an earlier row like this one, if there was any."""
        layout = self._layouts.get(row.header)
        if layout is None:
            return None
        reading = self._readings.get((row.header, layout, layout.likeness(row)))
        return (layout, reading) if reading else None

    def add(self, row: Row, columns: Columns, reading: Reading) -> None:
        """Remembers that the row gave this reading from these columns, unless its time or value needs several."""
        layout = _layout(row.header, columns)
        if layout is None or len(row.message.text) > MAX_TEXT:
            return
        if len(self._readings) >= MAX_PRECEDENTS:
            self._layouts.clear()
            self._readings.clear()
        self._layouts[row.header] = layout
        self._readings[row.header, layout, layout.likeness(row)] = reading


def _layout(header: Header, columns: Columns) -> Layout | None:
    """None unless the time, the value and the certainty are each in one cell, and mean what they do in a plain row."""
    if "value" not in columns or columns.keys() & {"zone", "ampm"}:
        return None
    # A row without a time was read with one more column, that of its arrival.
    own_columns = {field: [index for index in indices if index < len(header)] for field, indices in columns.items()}
    if any(len(own_columns.get(field, ())) > 1 for field in ("time", "value", "certainty")):
        return None
    if any(zone_in_name(header[index]) for index in own_columns["time"]):
        return None
    positions = tuple(next(iter(own_columns.get(field, ())), None) for field in FIELDS)
    naming_fields = own_columns.keys() - {"time", "value", "certainty", "ignore"}
    return Layout(positions, frozenset(index for field in naming_fields for index in own_columns[field]))
