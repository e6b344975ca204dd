"""Which column of a table holds what: by its usual names, or as `--columns` says."""

import re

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


def plain(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).casefold()))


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


def as_told(header: list[str], told: str) -> Columns | None:
    """The columns that `told` names, such as `time=Day+Hour,sensor=3`; None unless the header has them all."""
    names = [plain(cell) for cell in header]
    found: Columns = {}
    for field, wanted in _pairs(told):
        if wanted == ["*"] and field == "sensors":
            found[field] = []
        elif all(plain(each) in names or (each.isdecimal() and 0 < int(each) <= len(names)) for each in wanted):
            found[field] = [names.index(plain(each)) if not each.isdecimal() else int(each) - 1 for each in wanted]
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
