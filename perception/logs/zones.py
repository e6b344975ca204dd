"""Time zones as a table states them: in a column, in a column's name or in a title."""

import re
from datetime import timedelta
from functools import cache
from zoneinfo import available_timezones

import polars as pl

from perception.errors import InputError, Place
from perception.logs.log import INSTANT
from perception.logs.values import local_time

MAX_ZONES = 100
# A place that keeps each of these times. Others, such as CST, IST and BST, mean several.
ABBREVIATIONS = {
    "CET": "Europe/Paris", "CEST": "Europe/Paris", "EET": "Europe/Athens", "EEST": "Europe/Athens",
    "WET": "Europe/Lisbon", "WEST": "Europe/Lisbon", "EST": "America/New_York", "EDT": "America/New_York",
    "MST": "America/Denver", "MDT": "America/Denver", "PST": "America/Los_Angeles", "PDT": "America/Los_Angeles",
    "JST": "Asia/Tokyo", "KST": "Asia/Seoul", "AEST": "Australia/Sydney", "AEDT": "Australia/Sydney",
}  # fmt: skip
UNCLEAR = r"[ABCI]ST|CDT|[ECMP]T|MSK|SGT|HKT|NZ[SD]T|Z|(?i:(?:eastern|central|mountain|pacific)(?: \w+){0,2} time)"
AREAS = "Africa|America|Antarctica|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US|Canada"
OFFSET = r"[+−-] ?[0-9]{1,2}(?::?[0-9]{2})?"
NAMED = rf"(?i:(?:{AREAS})(?:/[\w+-]+)+|(?:utc|gmt|zulu)(?: ?{OFFSET})?)"
ZONE = rf"{NAMED}|[+−-][0-9]{{2}}:?[0-9]{{2}}|(?i:{'|'.join(ABBREVIATIONS)})|{UNCLEAR}"
# Under a name that says nothing of zones, West may be a wing, Z an axis and -1200 a number.
EVIDENT = rf"{NAMED}|[+−-][0-9]{{2}}:[0-9]{{2}}|(?!WE)[A-Z]{{3,4}}|.+ [Tt]ime"
IN_NAME = re.compile(rf"(?:(?<![^\W_])|(?<=[a-z])(?=[A-Z]))(?:{ZONE})(?![^\W_])")
IN_TITLE = re.compile(rf"(?i:time ?zone|times?(?:tamps)?(?: are)? in)\W+({ZONE})(?!\w)")


def zone_in_name(name: str) -> str | None:
    """The zone in a column's name, such as Time (UTC+2)."""
    match = IN_NAME.search(name)
    return match[0] if match else None


def zone_in_title(text: str) -> str | None:
    """The zone in a line such as Time zone: UTC."""
    match = IN_TITLE.search(text)
    return match[1] if match else None


def holds_zones(cells: pl.Series, name: str) -> bool:
    """Whether each of these cells, of which none is empty, names a zone."""
    distinct = cells.unique().head(MAX_ZONES)
    hinted = re.search(r"zone|\btz|offset", name)
    return all(re.fullmatch(ZONE, cell) and (hinted or re.fullmatch(EVIDENT, cell)) for cell in distinct)


def in_stated_zones(times: pl.DataFrame, file: str) -> pl.DataFrame:
    """The times, with `early`, `late` and `local` set anew for each `wall` time that has a `zone`."""
    stated = pl.col("zone").is_not_null() & pl.col("local")
    zones = times.filter(stated).unique("zone", keep="first", maintain_order=True).select("zone", "line")
    if zones.height > MAX_ZONES:
        raise InputError(f"gives over {MAX_ZONES} time zones. Check the columns.", Place(file))
    for zone, line in zones.iter_rows():
        chosen = stated & (pl.col("zone") == zone)
        early, late = _passes(pl.when(chosen).then("wall"), zone, Place(file, line))
        times = times.with_columns(
            early=pl.when(chosen).then(early).otherwise("early"), late=pl.when(chosen).then(late).otherwise("late")
        )
        if zone.upper() in ABBREVIATIONS and (wrong := times.filter(chosen, pl.col("early").is_null())).height:
            message = f"{zone} was not in force at this time, so it may or may not follow summer time."
            raise InputError(f"{message} Write a zone such as Europe/Paris or +01:00.", Place(file, wrong["line"][0]))
    return times.with_columns(local=pl.col("local") & ~stated)


def _passes(wall: pl.Expr, zone: str, place: Place) -> tuple[pl.Expr, pl.Expr]:
    """The earliest and the latest instant that the time can mean in this zone."""
    if (offset := _offset(zone)) is not None:
        instant = (wall - offset).dt.replace_time_zone("UTC").cast(INSTANT)
        return instant, instant
    region = ABBREVIATIONS.get(zone.upper()) or _regions().get(zone.casefold())
    if region is None:
        raise InputError(f"{zone} is no time zone, or could be several. Write it as Europe/Paris or +01:00.", place)
    passes = local_time(wall, region, "earliest"), local_time(wall, region, "latest")
    if zone.upper() not in ABBREVIATIONS:
        return passes
    instant = pl.coalesce(
        pl.when(instant.dt.convert_time_zone(region).dt.to_string("%Z") == zone.upper()).then(instant)
        for instant in passes
    )
    return instant, instant


def _offset(zone: str) -> timedelta | None:
    """The lead over UTC of a zone such as UTC, GMT-5, +05:30 or 5.5. Minutes alone are written with either sign."""
    text = re.sub(r"(?i)^(utc|gmt|zulu|z)|\s", "", zone).replace("−", "-").replace(",", ".")
    if clock := re.fullmatch(r"([+-]?)([0-9]{1,2}(?=:)|[0-9]{2}):?([0-5][0-9])(?::00)?", text):
        hours = (int(clock[2]) + int(clock[3]) / 60) * (-1 if clock[1] == "-" else 1)
    elif re.fullmatch(r"([+-]?[0-9]{1,2}(\.(0+|50?|75))?)?", text):
        hours = float(text or 0)
    else:
        return None
    return timedelta(hours=hours) if abs(hours) <= 14 else None


@cache
def _regions() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones() if re.match(f"(?:{AREAS})/", name)}
