"""Readings from rows as they arrive. Plain ones take a fast path, and all others that of `kb ingest`."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from perception.live import plain
from perception.live.precedents import Precedents
from perception.live.readings import Group, Reading, Refused
from perception.live.repeated_hour import RepeatedHour
from perception.live.row import Row
from perception.live.tables import IS_THOUSANDS, LiveTables, Outcome


class Rows:
    """Takes the rows of one source, in their order."""

    def __init__(self, tables: LiveTables, repeated_hour: RepeatedHour) -> None:
        self.tables = tables
        self._repeated_hour = repeated_hour
        self._precedents = Precedents()
        self._sampled: dict[str, tuple[str | None, float | None]] = {}  # The last value in each column of sensors.

    def read(self, rows: Sequence[Row | Refused]) -> Group:
        """The readings and refusals, in the order of the rows."""
        zone = ZoneInfo(self.tables.options.zone)
        quick = [self._plain(row, zone) if isinstance(row, Row) else row for row in rows]
        others = [row for row, item in zip(rows, quick, strict=True) if item is None and isinstance(row, Row)]
        outcomes = self._outcomes(others, zone)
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
        """The reading of a row that has only plain cells under the usual names."""
        positions = self.tables.shown(row.header).plain
        reading = self._parsed(row, positions, zone) if positions else None
        return reading if reading and plain.is_word(reading.source) else None

    def _outcomes(self, rows: list[Row], zone: ZoneInfo) -> dict[int, list[Outcome | Refused]]:
        """What each row gives, by its line. Several rows are always read together, since they may conflict."""
        if len(rows) != 1:
            return self.tables.read(rows) if rows else {}
        (row,) = rows
        line = row.message.line
        if reading := self._by_precedent(row, zone):
            return {line: [Outcome(reading, None, False, {})]}
        outcomes = self.tables.read(rows)
        match outcomes[line]:
            case [Outcome(reading=reading, sampled=False, columns=columns)]:
                self._precedents.add(row, columns, reading)
        return outcomes

    def _by_precedent(self, row: Row, zone: ZoneInfo) -> Reading | None:
        """The reading of a row that is like an earlier one, and whose time, value and certainty are plain."""
        precedent = self._precedents.of(row)
        if precedent is None:
            return None
        layout, earlier = precedent
        reading = self._parsed(row, layout.positions, zone)
        return reading and reading._replace(source=earlier.source, description=earlier.description)

    def _parsed(self, row: Row, positions: tuple[int | None, ...], zone: ZoneInfo) -> Reading | None:
        """The reading in the cells at these positions, if its time, value and certainty are plain."""
        message, _, cells = row
        time, source, value, certainty = ["" if index is None else cells[index] for index in positions]
        said = plain.value(value)
        share = plain.certainty(certainty)
        instant = plain.instant(time, zone) if time else (None, False)
        if not said or share is None or not instant:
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
