"""Times and zones as users give them in commands and settings."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

from perception.errors import InputError, suggestion

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# fromisoformat alone reads 14.05 as two o'clock, and a Unix time as a date in 1711.
ISO = re.compile(r"\d{4}-?\d\d-?\d\d([T _]\d\d(:?\d\d(:?\d\d([.,]\d+)?)?)? ?(Z|[+-][\d:]+)?)?")
NO_PLACE = re.compile(r"localtime|Factory|posix.*|right/.*")  # Among the system's zone files, but unknown to Polars.
OPEN_END = 2**62  # That of reasoning.spans.ALWAYS, whose import would load numpy for every command.
Moment = str | datetime | date


def checked_zone(name: str) -> str:
    """The name, if it is a time zone's. Raises `InputError` otherwise."""
    with suppress(KeyError, ValueError, OSError):
        if not NO_PLACE.fullmatch(name):
            return ZoneInfo(name).key
    hint = suggestion(name, (zone for zone in available_timezones() if not NO_PLACE.fullmatch(zone)))
    raise InputError(f"{name} is no time zone.{hint or ' Use a name such as Europe/Madrid or UTC.'}")


def micros(moment: Moment, zone: str) -> int:
    """Microseconds since 1970. A date is its midnight, and a time without an offset is in the zone."""
    text = str(moment).strip().upper()
    if ISO.fullmatch(text):
        with suppress(ValueError, OverflowError):
            time = datetime.fromisoformat(text)
            if time.tzinfo is None:
                time = time.replace(tzinfo=ZoneInfo(zone))
            return (time - EPOCH) // timedelta(microseconds=1)
    raise InputError(f"{moment} is no time. Write it as 2024-03-31 or 2024-03-31T14:05.")


def span(start: Moment | None, end: Moment | None, zone: str) -> tuple[int, int]:
    """The half-open span between two moments, either of which may be left open."""
    first = -OPEN_END if start is None else micros(start, zone)
    last = OPEN_END if end is None else micros(end, zone)
    if first >= last:
        raise InputError(f"there is no time from {start} up to {end}. The end is not included, so make it later.")
    return first, last


def local(microseconds: int, zone: str) -> datetime:
    """The time in the zone for microseconds since 1970."""
    return (EPOCH + timedelta(microseconds=int(microseconds))).astimezone(ZoneInfo(zone))


def to_the_minute(microseconds: int, zone: str) -> str:
    return f"{local(microseconds, zone):%Y-%m-%d %H:%M}"
