"""One reading from one message: a JSON object, a row of a table, or a state of Home Assistant's statestream."""

import csv
import json
import math
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from perception.errors import InputError
from perception.logs.cells import header_lines
from perception.logs.clock import YEARS, instants
from perception.logs.columns import Columns, by_name
from perception.logs.log import Options
from perception.logs.values import MAX_NAME, NUMBER

MAX_MESSAGE = 2**16
EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
IS_NUMBER, PLAIN = re.compile(NUMBER).match, str.maketrans(",−", ".-")


class Reading(NamedTuple):
    """Without a time of its own, it happened when it arrived. `line` is a line's number, or a message's."""

    line: int
    time: int | None
    source: str
    word: str | None
    number: float | None
    certainty: float = 1.0
    restated: bool = False  # It may only say again what the sensor last said.
    resent: bool = False


class Refused(NamedTuple):
    origin: str
    reason: str
    text: str


Group = list[Reading | Refused]


class Messages:
    """A table's header is kept for the rows that follow. Each method raises `InputError` for a bad message."""

    def __init__(self, options: Options) -> None:
        self.options, self.zone = options, ZoneInfo(options.zone)
        self.separator = ","
        self.header: tuple[str, ...] = ("time", "sensor", "value", "certainty")

    def of_line(self, text: str, line: int) -> Reading | None:
        if len(text) > MAX_MESSAGE:
            raise InputError(f"a message is over {MAX_MESSAGE:,} characters. Send one reading in each.")
        if not (text := text.strip().lstrip("\ufeff")).strip(",;\t| "):
            return None
        if text[0] in "{[":
            return self.of_json(text, line)
        if not re.search(r"\d\d", text) and (
            headers := [each for each in header_lines(text) if "sensor" in _columns(tuple(each[2]))]
        ):
            self.separator, self.header = headers[0][1], tuple(headers[0][2])
            return None
        cells = (
            text.split(self.separator)
            if '"' not in text
            else next(csv.reader([text], delimiter=self.separator, skipinitialspace=True))
        )
        if any(cells[len(self.header) :]):
            raise InputError("there are more cells than the header has. Put quotation marks around text.")
        return self._reading(self.header, [*cells, *[""] * len(self.header)], line)

    def of_json(self, text: str, line: int) -> Reading:
        try:
            content = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict):
            raise InputError('it is no JSON object. Send {"time": …, "sensor": …, "value": …}.')
        return self._reading(
            tuple(content), [str(each) if isinstance(each, str | bool) else "" for each in content.values()], line
        )

    def of_topic(self, topic: str, text: str, number: int) -> Reading | None:
        """Statestream's other topics hold attributes and timestamps."""
        if len(text) > MAX_MESSAGE:
            return self.of_line(text, number)
        *levels, last = topic.split("/")
        if last == "state" and len(levels) > 2 and text[:1] != "{":
            value = text.strip().removeprefix('"').removesuffix('"') or "unavailable"
            return self._reading(("sensor", "value"), [".".join(levels[-2:]), value], number)._replace(restated=True)
        return None if len(levels) > 2 and text.lstrip()[:1] != "{" else self.of_json(text, number)

    def _reading(self, header: tuple[str, ...], cells: Sequence[str], line: int) -> Reading:
        columns = _columns(header)
        time, source, value, certainty = (
            " ".join(cells[index].strip() for index in columns.get(field, ()))
            for field in ("time", "sensor", "value", "certainty")
        )
        if "end" in columns:
            raise InputError("an interval is known only when it is over. Send its on and its off, or use --replay.")
        if (
            not source
            or not (value or "value" not in columns)
            or max(len(source.encode(errors="replace")), len(value)) > MAX_NAME
        ):
            raise InputError(f"it needs a sensor and a value, of {MAX_NAME} bytes at most.")
        if not (source + value).isprintable():
            raise InputError("its sensor or value holds a character that cannot be printed. Remove it.")
        sure, number = _number(certainty or "1"), _number(value)
        if sure is None or not 0 <= sure <= 1:
            raise InputError("the certainty is no number from 0 to 1.")
        source, word = " ".join(unicodedata.normalize("NFC", source).split()), (value or "on").lower()
        return Reading(
            line, self._instant(time) if time else None, source, word if number is None else None, number, sure
        )

    def _instant(self, text: str) -> int:
        """ISO 8601 and Unix seconds are read at once. The reader of logs takes the rest, and is slower."""
        try:
            read = (
                datetime.fromtimestamp(float(text), UTC)
                if text[:10].isdecimal() and text[10:11] in ".,"
                else datetime.fromisoformat(text)
            )
            if YEARS[0] <= read.year < YEARS[1] and len(text) >= 10 + 6 * (text[4] == "-"):
                return ((read if read.tzinfo else read.replace(tzinfo=self.zone)) - EPOCH) // MICROSECOND
        except (ValueError, OverflowError):
            pass
        found = instants(pl.Series([text]), pl.Series([0]), self.options, "")
        if problem := found["problem"][0]:
            raise InputError(f"{problem}.")
        return int(found["instant"].to_physical()[0])


@lru_cache(256)
def _columns(header: tuple[str, ...]) -> Columns:
    return by_name(list(header))


def _number(text: str) -> float | None:
    return number if IS_NUMBER(text) and math.isfinite(number := float(text.translate(PLAIN))) else None
