"""The fast path for a row that can mean only one thing. Whatever it declines is left to the reader of tables."""

import re
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from perception.live.repeated_hour import EPOCH, MICROSECOND
from perception.logs.clock import YEARS
from perception.logs.columns import ALIASES, plain

FIELDS = ("time", "sensor", "value", "certainty")
IS_ISO = re.compile(
    r"\d{4}-\d\d-\d\d[T ]([01]\d|2[0-3]):\d\d(:\d\d(\.\d{1,6})?)?(Z|[+-]\d\d:?[0-5]\d)?", re.ASCII
).fullmatch
IS_UNIX = re.compile(r"[1-4]\d{9}(\.\d+|\d{3})?", re.ASCII).fullmatch  # Seconds, or milliseconds.
IS_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,20})?", re.ASCII).fullmatch
IS_WORD = re.compile(r"[A-Za-z][\w.-]{0,63}( [\w.-]{1,32}){0,4}", re.ASCII).fullmatch


def positions(header: tuple[str, ...]) -> tuple[int | None, ...] | None:
    """Where each of `FIELDS` stands. None unless there are a sensor and a value, and no column but these."""
    fields = [next((field for field in FIELDS if plain(cell) in ALIASES[field]), None) for cell in header]
    if None in fields or len(set(fields)) < len(fields) or not {"sensor", "value"} <= set(fields):
        return None
    return tuple(fields.index(field) if field in fields else None for field in FIELDS)


def instant(text: str, zone: ZoneInfo) -> tuple[int, bool] | None:
    """The time, and whether it was read in the zone. None unless it is plain, and clocks showed it just once."""
    if not IS_ISO(text):
        if not IS_UNIX(text):
            return None
        count = float(text)
        return round(count * (1e6 if count < 1e10 else 1e3)), False
    try:
        written = datetime.fromisoformat(text)
    except ValueError:
        return None
    if not YEARS[0] < written.year < YEARS[1] - 1:
        return None
    if written.tzinfo:
        return (written - EPOCH) // MICROSECOND, False
    if zone.utcoffset(written) != zone.utcoffset(written.replace(fold=1)):
        return None
    return (written.replace(tzinfo=zone) - EPOCH) // MICROSECOND, True


@lru_cache(4096)
def is_word(text: str) -> bool:
    """Whether the text is a name or a state that needs no tidying."""
    return bool(IS_WORD(text))


@lru_cache(4096)
def value(text: str) -> tuple[str | None, float | None] | None:
    """The word or else the number. None unless it is plain."""
    if IS_NUMBER(text):
        return None, float(text)
    return (text.lower(), None) if IS_WORD(text) else None


@lru_cache(256)
def certainty(text: str) -> float | None:
    """A plain share from 0 to 1, or None."""
    if not text:
        return 1.0
    return float(text) if IS_NUMBER(text) and 0 <= float(text) <= 1 else None
