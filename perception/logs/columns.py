"""Which column of a table holds what: by its usual names, or as `--columns` says."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from unicodedata import normalize

from perception.errors import InputError, suggestion
from perception.logs.zones import IN_NAME, zone_in_name

Columns = dict[str, list[int]]  # A field's text is that of these columns, joined.
MOMENTS = (
    "time, timestamp, time stamp, datetime, date time, date and time, last changed, last updated, ts, epoch, "
    "event time, time fired, recorded at, created at"
)
STARTS = "start, start time, starttime, start datetime, start timestamp, started, started at, begin, date begin, from"
# For each field, the names of its column, the most telling first.
NAMES = {
    "time": f"{MOMENTS}, {STARTS}",
    "end": "end, end time, endtime, end datetime, end timestamp, ended, ended at, date end, stop, finish, to, until",
    "sensor": "sensor, sensor id, sensorid, sensor name, entity id, entity, device, device id, device name, source",
    "value": "value, state, status, reading, val, sensor value, sensor state, message",
    "certainty": "certainty, confidence",
    "activity": "activity, label, activity name, activity label, activity type, adl",
    "actor": "actor, resident, person, inhabitant, habitant, occupant",
    "type": "type, sensor type, device class, device type",
    "object": "object",
    "room": "room, place, area, location, room name, location name, area name, sensor room, sensor location, "
    "device location, room id, roomid, area id, location id, room no, room nr, room number",
    "title": "friendly name",
    "device": "device, device id, deviceid, device name, node, node id, domain, measurement",
    "quantity": "field, attribute, property, metric, quantity, parameter, variable, capability",
    "unit": "unit, units, unit of measurement, uom",
    "zone": "timezone, time zone, tz, utc offset, gmt offset, tz offset, timezone offset, time zone offset, tzid",
    "ampm": "am pm, ampm, meridiem",
}
ALIASES = {field: names.split(", ") for field, names in NAMES.items()}
DATES = {"time": ("start date", "date", "day"), "end": ("end date", "date", "day")}
NUMBERED = r"(?: ?(?:id|ids|no|nr|num|number|code|name|key|ref|uuid|identifier))"
HOMES = (
    "home|house|household|hh|dwelling|flat|apartment|apt|residence|testbed|installation|site|building|facility"
    "|haus|haushalt|wohnung|woning|vivienda|hogar|casa|logement|maison"
)
# These may hold several homes.
SITES = re.compile(rf"(?:id )?(?:site|building|facility)|(?:\w+ )*(?:site|building|facility){NUMBERED}")
# Whoever is followed in a study has a home of their own, unless the table names homes too.
FOLLOWED = "patient|participant|paciente|participante|teilnehmer|proband"
# These may share a home or not.
PEOPLE = "subject|subj|user|volunteer|customer|client|pid|mrn|pseudonym"
IDENTITIES = {
    "home": re.compile(rf"(?:id )?(?:{HOMES})|(?:\w+ )*(?:{HOMES}){NUMBERED}"),
    "followed": re.compile(rf"(?:id )?(?:{FOLLOWED})|(?:\w+ )*(?:{FOLLOWED})(?: study| record)?{NUMBERED}"),
    "person": re.compile(
        rf"(?:id )?(?:{PEOPLE})|(?:{PEOPLE}|resident|person|occupant|inhabitant|study|case){NUMBERED}"
    ),
}
INSIDE = " › "  # Between the names of nested fields. A name such as sensor.bed has a point of its own.
FIELDS = (*NAMES, "home", "start", "sensors", "ignore")


@lru_cache(4096)  # Each format looks for its header in the same lines.
def plain(cell: str) -> str:
    """A column's name in lower-case words: `HouseID` and `house_id` are both `house id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize("NFKC", cell)).casefold()))


@lru_cache(4096)
def unzoned(cell: str) -> str:
    """The plain name of a column; that of a time without its zone, so that Time (UTC) is time."""
    bare = re.sub(r"^local\b ?| ?\blocal$", "", plain(IN_NAME.sub(" ", cell)))
    if plain(cell) in ("utc", "gmt"):
        return "time"
    return bare if bare in (*ALIASES["time"], *ALIASES["end"], *DATES["time"], "end date") else plain(cell)


def leaf_names(paths: Iterable[str]) -> list[str]:
    """Names for nested fields: payload › state is state, unless another field is, and sensor › id is sensor.id."""
    paths = list(paths)
    leaves = [path.rpartition(INSIDE)[2] for path in paths]
    counts = Counter(leaves)
    return [
        leaf if counts[leaf] == 1 and not re.fullmatch(NUMBERED, leaf) else ".".join(path.split(INSIDE)[-2:])
        for path, leaf in zip(paths, leaves, strict=True)
    ]


def identity(cell: str) -> str | None:
    """Whether a column of this name tells a `home`, someone `followed` or some other `person`."""
    return next((kind for kind, pattern in IDENTITIES.items() if pattern.fullmatch(plain(cell))), None)


def by_name(header: list[str]) -> Columns:
    """The fields of the columns that have usual names."""
    names = [unzoned(cell) for cell in header]
    if "_time" in header:
        # InfluxDB: these are the range of the query.
        names = ["" if cell in ("_start", "_stop") else name for cell, name in zip(header, names, strict=True)]
    # A time that names its zone is preferred to one that does not.
    order = sorted(range(len(names)), key=lambda index: zone_in_name(header[index]) is None)
    places = {names[index]: index for index in reversed(order)}
    columns: Columns = {}
    for field, aliases in ALIASES.items():
        indices = [places[alias] for alias in aliases if alias in places and [places[alias]] not in columns.values()]
        if indices:
            columns[field] = indices[:1]
    if {"activity", "end", "sensor"} <= columns.keys() and names[columns["sensor"][0]] == "source":
        del columns["sensor"]  # In a list of labels, that is where they come from.
    if "sensor" not in columns and {"location", "type", "place"} <= set(names):
        # Ordóñez: Location is really the object, and one name can be a sensor in each of several rooms.
        columns["object"] = [places["location"]]
        columns["sensor"] = [places[name] for name in ("location", "type", "place")]
    return columns | _times(columns, places) | _identities(header, columns)


def _times(columns: Columns, places: dict[str, int]) -> Columns:
    """The columns of the time and the end, each after its date if that is apart."""
    times = {field: columns[field] for field in DATES if field in columns}
    starts = [places[name] for name in STARTS.split(", ") if name in places]
    if starts and "end" in times and "value" not in columns and places.get("to") != times["end"][0]:
        times["time"] = starts[:1]  # Beside a start and an end, a timestamp says when the row was written.
    for field, dates in DATES.items():
        date = next((name for name in dates if name in places), None)
        if date and (field in times or field == "time" or date == "end date"):
            times[field] = [places[date], *times.get(field, [])]
    return times


def _identities(header: list[str], columns: Columns) -> Columns:
    """The columns of the home and of the actor; that of a `person` if it could be either."""
    kinds = [identity(cell) for cell in header]
    homes = [index for index, kind in enumerate(kinds) if kind == "home"]
    followed = [index for index, kind in enumerate(kinds) if kind == "followed"]
    people = [index for index, kind in enumerate(kinds) if kind == "person"]
    sites = [index for index in homes if SITES.fullmatch(plain(header[index]))]
    flats = [index for index in homes if index not in sites]
    homes = sites + flats if flats else followed + sites
    identities = {"home": sorted(homes, key=lambda index: plain(header[index]) not in ("home", "house", "household"))}
    if "actor" not in columns:
        residents = followed + people if flats else people
        identities["actor" if flats or followed else "person"] = residents[:1]
    return {field: indices for field, indices in identities.items() if indices}


def fits(names: list[str], needed: Sequence[str]) -> bool:
    """Whether a header's `plain` names have each needed one once, and no other that a table would be read by."""
    if any(names.count(name) != 1 for name in needed):
        return False
    return not by_name([name for name in names if name not in needed])


def as_told(header: list[str], told: str) -> Columns | None:
    """The columns that `told` names, such as `time=Day+Hour,sensor=3`; None unless the header has them all."""
    # A number is a column's place if there are so many columns, and otherwise a name.
    known = {plain(cell): index for index, cell in reversed(list(enumerate(header)))}
    known |= {str(index + 1): index for index in range(len(header))}
    named: Columns = {}
    for field, wanted in _pairs(told):
        if wanted == "*" and field == "sensors":
            named[field] = []
            continue
        parts = [wanted] if wanted in header else wanted.split("+")
        if not all(plain(part) in known for part in parts):
            return None
        named.setdefault(field, []).extend(known[plain(part)] for part in parts)
    taken = {index for indices in named.values() for index in indices}
    free = {index for field, indices in named.items() if field not in DATES for index in indices}
    usual = by_name(["" if index in free else cell for index, cell in enumerate(header)])
    columns = {field: indices for field, indices in usual.items() if taken.isdisjoint(indices)} | named
    if "person" in columns and "home" in columns:
        columns.setdefault("actor", columns.pop("person"))
    return columns


def _pairs(told: str) -> list[tuple[str, str]]:
    """The field and the column in each pair of `--columns`."""
    pairs = []
    for pair in told.split(","):
        field, _, wanted = (part.strip() for part in pair.partition("="))
        if field.lower() not in FIELDS or not wanted:
            hint = suggestion(field, FIELDS) or f" The fields are {', '.join(FIELDS)}."
            raise InputError(
                f"--columns takes field=column pairs such as time=Day+Hour,sensor=Device, not {pair}.{hint}"
            )
        pairs.append(({"start": "time"}.get(field.lower(), field.lower()), wanted))
    return pairs
