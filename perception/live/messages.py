"""The cells of one message: a JSON object, or a row of a table under the header that came before it."""

import csv
import json
import re
from collections.abc import Iterator
from typing import Any

from perception.live.readings import Refused
from perception.live.row import HAS_TIME, Header, Message, Row
from perception.live.tables import LiveTables
from perception.logs.cells import header_lines
from perception.logs.columns import INSIDE, Columns, leaf_names
from perception.logs.json_logs import DEPTH, HOME_ASSISTANT
from perception.logs.values import NUMBER
from perception.logs.zones import IN_NAME, zone_in_title

MAX_MESSAGE = 2**16
TOO_LONG = f"a message is over {MAX_MESSAGE:,} characters. Send one reading in each."
UNKNOWN_HEADER = "it is taken for a header, but names no time. Give --columns time=When,sensor=Device,value=State."
USUAL_HEADER = ("time", "sensor", "value", "certainty")
STARTS_WITH_DIGIT = re.compile(r'"?\d').match


def json_row(message: Message) -> Row | Refused:
    """A JSON object as a row under its keys. Numbers keep their text."""
    if len(message.text) > MAX_MESSAGE:
        return message.refused(TOO_LONG)
    try:
        content = json.loads(message.text, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        return message.refused('it is no JSON object. Send {"time": …, "sensor": …, "value": …}.')
    header = tuple(content)
    if dict in map(type, content.values()):
        if HOME_ASSISTANT.issubset(content):  # A player's attribute `source` is no sensor.
            content = {key: value for key, value in content.items() if key not in ("attributes", "context")}
        content = dict(_leaves(content, DEPTH))
        header = tuple(leaf_names(content))
    cells = [str(value).strip() if isinstance(value, str | bool) else "" for value in content.values()]
    return Row(message, header, cells)


def _leaves(content: dict[str, Any], depth: int) -> Iterator[tuple[str, Any]]:
    """Each value with its path, such as payload › state."""
    for key, value in content.items():
        if depth and isinstance(value, dict):
            yield from ((f"{key}{INSIDE}{path}", leaf) for path, leaf in _leaves(value, depth - 1))
        else:
            yield key, value


class LineMessages:
    """The lines of one file or pipe."""

    def __init__(self, tables: LiveTables) -> None:
        self._tables = tables
        self._separator = ","
        self._header: Header = USUAL_HEADER
        self._zone: str | None = None  # As a title states it.
        self._begun = False  # Whether a row or a known header has come.

    def row(self, message: Message) -> Row | Refused | None:
        """None for a blank line, a title or a header."""
        text = message.text
        if len(text) > MAX_MESSAGE:
            return message.refused(TOO_LONG)
        if not (self._begun and STARTS_WITH_DIGIT(text)):
            if not text.strip(",;\t| "):
                return None
            if text.lstrip()[0] in "{[":
                self._begun = True
                return json_row(message)
            if self._took_as_heading(text):
                is_known = self._begun or self._zone or "time" in self._columns(self._header)
                return None if is_known else message.refused(UNKNOWN_HEADER)
            self._begun |= self._separator in text
        try:
            cells = self._cells(text)
        except csv.Error:
            return message.refused('a quotation mark is not closed, or text follows it. Write one in text as "".')
        missing = len(self._header) - len(cells)
        if missing < 0 and any(cells[missing:]):
            return message.refused("there are more cells than the header has. Put quotation marks around text.")
        cells = cells[:missing] if missing < 0 else cells + [""] * missing
        if self._zone:
            return Row(message, (*self._header, "time zone"), [*cells, self._zone])
        return Row(message, self._header, cells)

    def _columns(self, header: Header) -> Columns:
        return self._tables.shown(header).columns

    def _could_be_row(self, cells: list[str]) -> bool:
        states = self._tables.options.states
        return not cells[0] or any(cell.lower() in states or re.match(NUMBER, cell) for cell in cells)

    def _cells(self, text: str) -> list[str]:
        if '"' not in text:
            return list(map(str.strip, text.split(self._separator)))
        reader = csv.reader([text], delimiter=self._separator, skipinitialspace=True, strict=True)
        return list(map(str.strip, next(reader)))

    def _took_as_heading(self, text: str) -> bool:
        """Before the first row, any words are a header: rows under an unknown one are refused, and not misread."""
        if HAS_TIME(IN_NAME.sub("", text)) and (self._begun or not zone_in_title(text)):
            return False
        _, separator, cells = next(header_lines(text.replace("\r", " ")), (0, "", [""]))
        columns = self._columns(tuple(cells)) if separator else {}
        if not self._begun and "time" not in columns and (zone := zone_in_title(text)):
            self._zone = zone
            return True
        known = "sensor" in columns and ("time" in columns or "value" in columns)
        # A row can have a sensor called start, but not in the place of its time.
        known |= "time" in columns and self._is_in_place_of_time(cells)
        is_first = not self._begun and ("time" in columns or not self._could_be_row(cells))
        if not separator or not (known or is_first):
            return False
        self._separator = separator
        self._header = tuple(cells)
        self._begun |= known
        return True

    def _is_in_place_of_time(self, cells: list[str]) -> bool:
        """Whether the present header has a time, and these cells, which hold none, have something there."""
        places = self._columns(self._header).get("time", ())
        return any(cells[index] for index in places if index < len(cells))
