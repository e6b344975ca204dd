"""A few rows, read by the code that reads a file. What a file's other rows would tell, earlier rows do."""

import re
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from perception.errors import InputError
from perception.live import plain
from perception.live.readings import Reading, Refused
from perception.live.repeated_hour import EPOCH, MICROSECOND
from perception.live.row import Header, Row, tidied
from perception.live.sensor_names import TELLING, SensorNames
from perception.live.untimed import at_arrival, objection_to_arrival
from perception.live.wide import cell_by_cell, narrow_columns
from perception.logs.columns import Columns, by_name
from perception.logs.headers import named
from perception.logs.homes import MAX_HOMES
from perception.logs.log import Log, Options, home_name
from perception.logs.tables import read_rows
from perception.logs.values import MAX_NAME, NUMBER, THOUSANDS
from perception.logs.zones import zone_in_name

IS_THOUSANDS = re.compile(THOUSANDS).match
HAS_OFFSET = re.compile(r"(?i)(z|utc|gmt|:\d\d[.\d]*\s?[+-]\d\d(:?\d\d)?)$|^\d{9}").search
MAX_HEADERS = 256
INTERVAL = "an interval is known only when it is over. Send its on and its off, or use --replay."


class Outcome(NamedTuple):
    reading: Reading
    zone: ZoneInfo | None  # That in which its time was read, if it had no offset.
    sampled: bool  # It is a cell of a wide table, whether that has changed or not.
    columns: Columns  # Those that it was read from.


@dataclass
class Shown:
    """What a header, and the rows under it so far, have shown."""

    columns: Columns
    told: bool
    plain: tuple[int | None, ...] | None
    wide: Columns | None = None
    names_homes: bool = False
    decimal_comma: Row | None = None
    late_dates: deque[Row] = field(default_factory=lambda: deque(maxlen=2))  # Their day cannot be a month.


class LiveTables:
    """Reads the rows of one home, and passes over those of others."""

    def __init__(self, options: Options, home: str, names: SensorNames) -> None:
        self.options = options
        self.has_decimal_commas = False
        self.shown = lru_cache(MAX_HEADERS)(self._shown)
        self._home = home
        self._names = names
        self._other_homes = set[str]()
        self._outcomes = defaultdict[int, list[Outcome | Refused]](list)

    def _shown(self, header: Header) -> Shown:
        placed = named(list(header), self.options)
        columns = placed.columns or by_name(list(header))
        return Shown(columns, placed.told, None if placed.told else plain.positions(header))

    def read(self, rows: list[Row]) -> dict[int, list[Outcome | Refused]]:
        """What each row gives, by its line."""
        self._outcomes = defaultdict(list)
        for row in rows:
            shown = self.shown(row.header)
            shown.names_homes |= any(row.cells[index] for index in shown.columns.get("home", ()))
        tables = defaultdict[tuple[Header, bool], list[Row]](list)
        for row in map(_tidy, rows):
            columns = self.shown(row.header).columns
            timed = any(row.cells[index] for index in columns.get("time", ()))
            if reason := self._objection(row) or (None if timed else objection_to_arrival(row, columns)):
                self._refuse(row, reason)
            elif not self._is_own(row):
                continue
            elif reason := self._objection_to_kind(row):
                self._refuse(row, reason)
            else:
                row = row if timed else at_arrival(row, columns)
                tables[row.header, timed].append(row)
        for (_, timed), table in tables.items():
            self._read_apart(table, timed)
        return self._outcomes

    def _refuse(self, row: Row, reason: str) -> None:
        outcomes = self._outcomes[row.message.line]
        if (refusal := row.message.refused(reason)) not in outcomes:
            outcomes.append(refusal)

    def _objection(self, row: Row) -> str | None:
        """Why the row cannot be taken live. Of whose it is, a file's other rows would tell more."""
        shown = self.shown(row.header)
        columns = shown.columns
        if not "".join([*row.header, *row.cells]).isprintable():
            return "it holds a character that cannot be printed. Remove it."
        if "end" in columns:
            return INTERVAL
        homes = columns.get("home", [])
        if len(homes) > 1 and not shown.told:
            first, second = (row.header[index] for index in homes[:2])
            return f"several columns may name its home. Give --columns 'home={first}' or 'home={first}+{second}'."
        if shown.names_homes and not any(row.cells[index] for index in homes):
            return "names no home, though other rows do. Fill in the home."
        for index in columns.get("person", ()):
            if home_name(row.cells[index]).casefold() != self._home.casefold():
                name = row.header[index]
                return (
                    f"the column {name} may name several people. If each has a home of their own, give "
                    f"--columns 'home={name}'; if they share one, --columns 'actor={name}'."
                )
        return None

    def _objection_to_kind(self, row: Row) -> str | None:
        """Why the row's type or object leaves open which sensor it is of."""
        columns = self.shown(row.header).columns
        if "sensor" not in columns or "value" not in columns:
            return None
        value = row.cells[columns["value"][0]].lower()
        description = _description(row, columns)
        is_state = "source" in description and (value in self.options.states or value in ("0", "1"))
        kind = self._names.unclear_kind(description) if is_state else None
        if kind is None:
            return None
        sensor = row.header[columns["sensor"][0]]
        column = row.header[columns[kind][0]]
        return (
            f"{description['source']} had another {column} before. If it is one sensor, give "
            f"--columns 'ignore={column}'; if they are two, --columns 'sensor={sensor}+{column}'."
        )

    def _read_apart(self, rows: list[Row], timed: bool) -> None:
        """An ambiguous cell would have a whole file refused. Here only the rows of its shape are."""
        pending = [rows]
        while pending:
            part = pending.pop()
            try:
                self._read_settled(part, timed)
            except Unread as error:
                shape = _shape(error.row) if error.row else None
                unlike = [row for row in part if _shape(row) != shape]
                if 0 < len(unlike) < len(part):
                    pending += [[row for row in part if _shape(row) == shape], unlike]
                else:
                    for row in part:
                        self._refuse(row, error.reason)

    def _read_settled(self, rows: list[Row], timed: bool) -> None:
        """Reads the rows after those earlier ones that show what a comma means and, if need be, the order of dates."""
        shown = self.shown(rows[0].header)
        witnesses = []
        if shown.decimal_comma and any(IS_THOUSANDS(cell) for row in rows for cell in row.cells):
            witnesses.append(shown.decimal_comma)
        try:
            self._read(witnesses, rows, timed)
        except Unread:
            if not shown.late_dates:
                raise
            self._read([*witnesses, *shown.late_dates], rows, timed)

    def _read(self, witnesses: list[Row], rows: list[Row], timed: bool) -> None:
        header = rows[0].header
        shown = self.shown(header)
        table = [*witnesses, *rows]
        skipped = len(witnesses)
        logs = []
        if not shown.wide:
            logs = _logs(table, self.options)
            shown.wide = next((_taken(log, header) for log in logs if log.sampled), None)
        if shown.wide:
            table = cell_by_cell(table, shown.wide)
            skipped = len(cell_by_cell(witnesses, shown.wide))
            logs = _logs(table, replace(self.options, columns=narrow_columns(shown.wide)[1])) if table else []
        originals = {row.message.line: row for row in rows}
        for log in logs:
            for line, reason in log.refused.select("line", "reason").rows():
                if line > skipped:
                    self._refuse(table[line - 1], f"{reason}.")
            readings = log.readings.filter(pl.col("line") > skipped)
            if readings.height:
                for reading in self._take(replace(log, readings=readings), table, timed, bool(shown.wide)):
                    self._learn(shown, originals[reading.line], reading)

    def _is_own(self, row: Row) -> bool:
        """Whether the row names this home or none. Each other home is said once."""
        cells = [row.cells[index] for index in self.shown(row.header).columns.get("home", ())]
        home = home_name("_".join(cells)) if any(cells) else self._home
        if home.casefold() == self._home.casefold():
            return True
        if home.casefold() not in self._other_homes and len(self._other_homes) < MAX_HOMES:
            self._other_homes.add(home.casefold())
            self._refuse(row, f"the rows of {home} are passed over. Follow them with kb watch --home {home}.")
        return False

    def _take(self, log: Log, table: list[Row], timed: bool, sampled: bool) -> list[Reading]:
        """Adds the log's readings to the outcomes, and returns them."""
        header = table[0].header
        columns = self.shown(header).columns | _taken(log, header)
        rows = [table[line - 1] for line in log.readings["line"]]
        sources = log.readings["source"].to_list()
        descriptions = {sensor["source"]: sensor for sensor in log.sensors.iter_rows(named=True)}
        names = sources
        if not columns.keys().isdisjoint(TELLING):
            names = self._names.named([_description(row, columns) for row in rows])
        wall_clock = {line for first, last in log.wall_clock for line in range(first, last + 1)}
        own_zone = ZoneInfo(self.options.zone)

        taken = []
        said = log.readings.select("line", pl.col("time", "end").to_physical(), "word", "number", "certainty")
        for row, source, name, fields in zip(rows, sources, names, said.iter_rows(), strict=True):
            line, time, end, word, number, certainty = fields
            if len(word or "") > MAX_NAME:
                self._refuse(row, f"its value is over {MAX_NAME} characters. Send a state or a number.")
                continue
            reading = Reading(
                row.message.line, time if timed else None, name, word, number, certainty, row.message.arrived,
                wall_clock=timed and line in wall_clock, description=descriptions.get(source),
            )  # fmt: skip
            zone = own_zone if reading.wall_clock else _stated_zone(row, columns)
            self._outcomes[reading.line].append(Outcome(reading, zone, sampled, columns))
            if end is not None:  # A row without a value is a moment's activation.
                off = reading._replace(word="off", certainty=1.0)
                self._outcomes[reading.line].append(Outcome(off, zone, False, columns))
            taken.append(reading)
        return taken

    def _learn(self, shown: Shown, row: Row, reading: Reading) -> None:
        values = shown.wide["sensors"] if shown.wide else shown.columns.get("value", [])
        if reading.number is not None and any(_has_decimal_comma(row.cells[index]) for index in values):
            shown.decimal_comma = row
            self.has_decimal_commas = True
        # In any zone, such a time is after the 12th of its month.
        if reading.time and 13 < (EPOCH + reading.time * MICROSECOND).day < 28 and row not in shown.late_dates:
            shown.late_dates.append(row)


class Unread(Exception):
    """The reader of tables has refused rows as a whole, because of this one if it names any."""

    def __init__(self, reason: str, row: Row | None) -> None:
        self.reason = reason
        self.row = row


def _logs(table: list[Row], options: Options) -> list[Log]:
    try:
        return read_rows(table[0].header, [row.cells for row in table], options)
    except InputError as error:
        line = error.place.line if error.place else 0
        raise Unread(error.message, table[line - 1] if line else None) from None


def _taken(log: Log, header: Header) -> Columns:
    """The columns that the log was read from. One without a name is listed by its number."""
    places = {cell.strip() or str(index + 1): index for index, cell in reversed(list(enumerate(header)))}
    return {name: [places[cell] for cell in cells] for name, cells in log.columns.items()}


def _description(row: Row, columns: Columns) -> dict[str, str]:
    """The sensor's name, and whatever may tell it from others of that name."""
    fields = {name: "_".join(row.cells[index] for index in columns[name]) for name in TELLING if name in columns}
    fields["source"] = "_".join(row.cells[index] for index in columns["sensor"])
    sensor_is = [name for name in TELLING if columns.get(name) == columns["sensor"]]
    return {name: text for name, text in fields.items() if text and name not in sensor_is}


def _stated_zone(row: Row, columns: Columns) -> ZoneInfo | None:
    """The region in which the row's time was read, if the row or its header names one."""
    stated = [zone_in_name(row.header[index]) for index in columns["time"]]
    stated += [row.cells[index] for index in columns.get("zone", ())]
    region = next(filter(None, stated), "")
    if "/" in region and not HAS_OFFSET(row.cells[columns["time"][-1]]):
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(region)
    return None


def _tidy(row: Row) -> Row:
    return row._replace(cells=list(map(tidied, row.cells)))


def _shape(row: Row) -> list[str]:
    """The cells with each digit as 0, and any words as one letter."""
    return [re.sub(r"\d", "0", re.sub(r"[^\W\d][\w ]*", "a", cell)) for cell in row.cells]


def _has_decimal_comma(cell: str) -> bool:
    return "," in cell and bool(re.match(NUMBER, cell)) and not IS_THOUSANDS(cell)
