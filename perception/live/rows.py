"""Readings from rows as they arrive. Plain ones take a fast path, and all others that of `kb ingest`."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from perception.live import plain
from perception.live.readings import Group, Reading, Refused
from perception.live.repeated_hour import RepeatedHour
from perception.live.row import Row
from perception.live.tables import IS_THOUSANDS, LiveTables, Outcome


class Rows:
    """Takes the rows of one source, in their order."""

    def __init__(self, tables: LiveTables, repeated_hour: RepeatedHour) -> None:
        self.tables = tables
        self._repeated_hour = repeated_hour
        self._sampled: dict[str, tuple[str | None, float | None]] = {}  # The last value in each column of sensors.

    def read(self, rows: Sequence[Row | Refused]) -> Group:
        """The readings and refusals, in the order of the rows."""
        zone = ZoneInfo(self.tables.options.zone)
        quick = [self._plain(row, zone) if isinstance(row, Row) else row for row in rows]
        others = [row for row, item in zip(rows, quick, strict=True) if item is None and isinstance(row, Row)]
        outcomes = self.tables.read(others) if others else {}
        group = Group()
        for row, item in zip(rows, quick, strict=True):
            if isinstance(item, Reading):
                self._repeated_hour.previous = item.time or item.arrived
            if item:
                group.append(item)
            elif isinstance(row, Row):
                group += self._in_turn(outcomes[row.message.line], row.message.resent)
        return group

    def _plain(self, row: Row, zone: ZoneInfo) -> Reading | None:
        message, header, cells = row
        positions = self.tables.shown(header).plain
        if not positions:
            return None
        time, source, value, certainty = ["" if index is None else cells[index] for index in positions]
        said = plain.value(value)
        share = plain.certainty(certainty)
        instant = plain.instant(time, zone) if time else (None, False)
        if not said or share is None or not instant or not plain.is_word(source):
            return None
        if self.tables.has_decimal_commas and IS_THOUSANDS(value):
            return None
        return Reading(message.line, instant[0], source, said[0], said[1], share, message.arrived, instant[1])

    def _in_turn(self, outcomes: list[Outcome | Refused], resent: bool) -> Group:
        """One row's outcomes, given the rows before it: in their pass of a repeated hour, and only what changed."""
        group = Group()
        for outcome in outcomes:
            if isinstance(outcome, Refused):
                group.append(outcome)
                continue
            reading = outcome.reading
            if outcome.zone:
                reading = self._repeated_hour.placed(reading, outcome.zone, resent)
            self._repeated_hour.previous = reading.time or reading.arrived
            if outcome.sampled:
                before = self._sampled.get(reading.source)
                self._sampled[reading.source] = reading.value
                if before == reading.value:
                    continue
                reading = reading._replace(restated=before is None)
            group.append(reading)
        return group
