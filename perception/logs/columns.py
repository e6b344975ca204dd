"""Which column of a table holds what: by its usual names, or as `--columns` says."""

import re
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import normalize

from perception.errors import InputError, suggestion

Columns = dict[str, list[int]]  # A field's text is that of these columns, joined.
NAMES = {
    "time": "time, timestamp, time stamp, datetime, date time, date and time, last changed, last updated, ts, epoch, "
    "start, start time, starttime, start datetime, started, started at, begin, date begin, from",
    "end": "end, end time, endtime, end datetime, ended, ended at, date end, stop, finish, to, until",
    "sensor": "sensor, sensor id, sensorid, sensor name, entity id, entity, device, device id, device name, source",
    "value": "value, state, status, reading, val, sensor value, sensor state, message",
    "certainty": "certainty, confidence",
    "activity": "activity, label, activity name, activity label, adl",
    "actor": "actor, resident, person, subject, inhabitant, habitant",
    "type": "type, sensor type, device class",
    "home": "home, house, household",
    "object": "object",
    "room": "room, place, area, location",
}
FIELDS = (*NAMES, "start", "sensors")


@lru_cache(4096)  # Each format looks for its header in the same lines.
def plain(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize("NFKC", cell)).casefold()))


def by_name(header: list[str]) -> Columns:
    names = [plain(cell) for cell in header]
    found: Columns = {}
    for field, aliases in NAMES.items():
        if index := [names.index(alias) for alias in aliases.split(", ") if alias in names][:1]:
            found[field] = index
    if {"activity", "end", "sensor"} <= found.keys() and names[found["sensor"][0]] == "source":
        del found["sensor"]  # In a list of labels, that is where they come from.
    for field, dates in (("time", ("start date", "date", "day")), ("end", ("end date", "date", "day"))):
        if index := [names.index(date) for date in dates if date in names][:1]:
            if field in found:
                found[field] = index + found[field]
            elif field == "time" or names[index[0]] == "end date":
                found[field] = index
    if "sensor" not in found and {"location", "type", "place"} <= set(names):
        # Ordóñez: Location is really the object, and one name can be a sensor in each of several rooms.
        found |= {
            "object": [names.index("location")],
            "sensor": [names.index(n) for n in ("location", "type", "place")],
        }
    return found


def fits(header: list[str], needed: Sequence[str]) -> bool:
    """Whether the header has each needed column once, in any order, and no other that a table would be read by."""
    names = [plain(cell) for cell in header]
    return all(names.count(name) == 1 for name in needed) and not by_name([n for n in names if n not in needed])


def as_told(header: list[str], told: str) -> Columns | None:
    """The columns that `told` names, such as `time=Day+Hour,sensor=3`; None unless the header has them all."""
    names = [plain(cell) for cell in header]
    # A number is a column's place if there are so many columns, and otherwise a name.
    known = {name: names.index(name) for name in names} | {str(index + 1): index for index in range(len(names))}
    found: Columns = {}
    for field, wanted in _pairs(told):
        if wanted == ["*"] and field == "sensors":
            found[field] = []
        elif all(plain(each) in known for each in wanted):
            found[field] = [known[plain(each)] for each in wanted]
        else:
            return None
    taken = {index for indices in found.values() for index in indices}
    usual = {field: indices for field, indices in by_name(header).items() if taken.isdisjoint(indices)}
    return usual | found


def _pairs(told: str) -> list[tuple[str, list[str]]]:
    pairs = []
    for pair in told.split(","):
        field, _, wanted = (part.strip() for part in pair.partition("="))
        if field.lower() not in FIELDS or not wanted:
            hint = suggestion(field, FIELDS) or f" The fields are {', '.join(FIELDS)}."
            raise InputError(
                f"--columns takes field=column pairs such as time=Day+Hour,sensor=Device, not {pair}.{hint}"
            )
        pairs.append(
            ({"start": "time"}.get(field.lower(), field.lower()), [each.strip() for each in wanted.split("+")])
        )
    return pairs
