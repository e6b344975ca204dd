"""XES event logs (IEEE 1849). An event with a `value` is a reading; a start and its completion are a label."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

import polars as pl

from perception.errors import InputError, Place
from perception.logs.columns import identity
from perception.logs.conflicts import is_interleaved
from perception.logs.fields import named_apart
from perception.logs.homes import by_home
from perception.logs.log import INSTANT, LABELS, REFUSED, Log, Options, UnknownFormat
from perception.logs.own_outputs import TIMELINE
from perception.logs.rows import add_labels, add_readings, refuse, timed, valued

MAX_NESTING, MAX_EXPANSION = 200, 10
KEYS = {
    "source": "concept:name", "time": "time:timestamp", "transition": "lifecycle:transition",
    "instance": "concept:instance", "actor": "org:resource",
} | {name: name for name in ("value", "end", "certainty", "type", "object", "room")}  # fmt: skip
# Interval logs give an event its start under one of these keys, and its end as its time.
STARTS = ("start_timestamp", "start:timestamp", "time:start", "time:start_timestamp", "start_time")
FIELDS = {key: field for field, key in KEYS.items()} | dict.fromkeys(STARTS, "start")
# The transitions of the standard's life cycle.
BEGINNINGS = ("start", "resume")
ENDINGS = {"complete": "completes", "suspend": "is suspended"} | dict.fromkeys(
    ("ate_abort", "pi_abort", "abort", "abort_activity", "abort_case"), "is aborted"
)
PLANNING = ("schedule", "assign", "reassign", "withdraw", "autoskip", "manualskip")
EXTENSIONS = {"Concept": "concept", "Time": "time", "Lifecycle": "lifecycle", "Organizational": "org"}
Attributes = Mapping[str, str | float | datetime | None]


def is_xes(text: str) -> bool:
    return text[:1000].lstrip().startswith("<") and re.search(r"<(\w+:)?log[\s>]", text[:100_000]) is not None


def read_xes(text: str, options: Options, file: str) -> Iterator[Log]:
    """One log for each home that the traces or events name."""
    rows, keys = _events(text, file)
    if rows.is_empty():
        raise InputError("this XES log has no event. Export it again.", Place(file))
    if "degree" in keys["event"]:
        raise UnknownFormat(TIMELINE, Place(file))
    if {"start", "end"} <= keys["trace"] and rows["value"].count():
        message = (
            "windows that kb cut, which repeat and add readings. Export the logs of sensors and activities instead."
        )
        raise UnknownFormat(message, Place(file))
    rows = rows.with_columns(pl.col("transition").str.to_lowercase().fill_null("complete"))
    for home, events in by_home(rows, file):
        log = Log("xes", home=home)
        known = {key: field for key in sorted(keys["event"] | keys["trace"]) if (field := _field(key))}
        log.columns = {field: [key] for key, field in known.items() if rows[field].count()}
        log.left_out = sorted((keys["event"] | keys["trace"]) - known.keys())
        _add_events(log, events, options, file)
        yield log


def _add_events(log: Log, rows: pl.DataFrame, options: Options, file: str) -> None:
    lasts = pl.col("start").is_not_null() & ~pl.col("transition").is_in(BEGINNINGS)
    rows = rows.with_columns(
        time=pl.when(lasts).then("start").otherwise("time"), end=pl.when(lasts).then("time").otherwise("end")
    )
    rows = timed(rows if rows["end"].count() else rows.drop("end"), log, options, file)
    if is_interleaved(rows, "trace"):
        message = "its traces run side by side, as those of several homes or people would. Give each trace"
        raise InputError(f"{message} an attribute home_id or, if they share a home, org:resource.", Place(file))
    if "end" not in rows:
        rows = rows.with_columns(end=pl.lit(None, INSTANT))
    readings = rows.filter(pl.col("value").is_not_null())
    steps = rows.filter(pl.col("value").is_null())
    if idle := steps["transition"].is_in(PLANNING).sum():
        log.notes.append(f"left out {idle:,} events that only plan, assign or skip an activity.")
        steps = steps.filter(~pl.col("transition").is_in(PLANNING))
    if steps["transition"].is_in(BEGINNINGS).any() or steps["start"].count():
        steps = valued(steps.drop("value", "certainty").rename({"source": "activity"}), log, file)
        _add_paired(log, steps.filter(~lasts))
        add_labels(log, steps.filter(lasts))
        log.labels = log.labels.sort("time", "line")
    elif readings.is_empty():
        log.notes.append("no event has a value or starts an activity, so each is read as a sensor's activation.")
        done = pl.col("transition") == "complete"
        refuse(log, steps.filter(~done).with_columns(reason="the transition " + pl.col("transition") + " ends nothing"))
        add_readings(log, valued(named_apart(steps.filter(done))[0].drop("value", "end"), log, file))
    else:
        readings = rows
    if readings.height:
        add_readings(log, valued(named_apart(readings)[0], log, file))


@lru_cache(4096)
def _field(key: str) -> str | None:
    """The field that an attribute gives. A flat log repeats those of its trace, after case:."""
    if identity(key.removeprefix("case:")) in ("home", "followed"):
        return "home"
    return FIELDS.get(key.lower())


def _events(text: str, file: str) -> tuple[pl.DataFrame, dict[str, set[str]]]:
    """A row of text for each event, and the keys that traces and events have.

    Global attributes are left out: exporters fill them with placeholders.
    """
    parser = expat.ParserCreate()
    keys: dict[str, set[str]] = {"trace": set(), "event": set()}
    inherited: dict[str, dict[int, str]] = {"home": {}, "actor": {}}  # By trace.
    rows, path, traces, room = list[dict[str, str | int | None]](), list[str](), 0, MAX_EXPANSION * len(text)
    skipped = text[: len(text) - len(text.lstrip())].count("\n")

    def spend(*parts: str) -> None:
        nonlocal room
        if (room := room - sum(map(len, parts))) < 0:
            raise InputError(f"its entities expand it over {MAX_EXPANSION} times. Write them out.", Place(file))

    def enter(tag: str, attributes: dict[str, str]) -> None:
        nonlocal traces
        spend(tag, *attributes.values())
        path.append(tag := tag.rpartition(":")[2])
        line = parser.CurrentLineNumber + skipped
        if len(path) > MAX_NESTING:
            raise InputError(f"is nested over {MAX_NESTING} deep. Leave out nested attributes.", Place(file, line))
        traces += tag == "trace"
        if tag == "event":
            rows.append({"line": line, "trace": traces})
        elif len(path) > 1 and path[-2] in keys and (key := attributes.get("key")):
            keys[path[-2]].add(key)
            field, value = _field(key), attributes.get("value", "").strip()
            if field and value and path[-2] == "event":
                rows[-1][field] = value
            elif field in inherited and value:
                inherited[field][traces] = value

    parser.StartElementHandler, parser.CharacterDataHandler = enter, spend
    parser.EndElementHandler = lambda tag: path.pop()
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        message = f"XML: {expat.ErrorString(error.code)}. Mend this line, or export the log again."
        raise InputError(message, Place(file, error.lineno + skipped)) from None
    fields = dict.fromkeys([*FIELDS.values(), "home"], pl.String)
    events = pl.DataFrame(rows, {"line": pl.UInt32, "trace": pl.UInt32} | fields).with_columns(
        pl.col(field).fill_null(pl.col("trace").replace_strict(values, default=None, return_dtype=pl.String))
        for field, values in inherited.items()
        if values
    )
    return events, keys


def _add_paired(log: Log, rows: pl.DataFrame) -> None:
    """Within a trace, an ending closes the earliest open beginning of its activity, actor and instance."""
    begun: dict[tuple[str, ...], deque[tuple[int, datetime]]] = defaultdict(deque)
    suspended: Counter[tuple[str, ...]] = Counter()
    labels, unmatched = [], []
    columns = "line", "time", "transition", "activity", "actor", "trace", "instance"
    for line, time, transition, *parts in rows.select(columns).sort("time", maintain_order=True).iter_rows():
        key = tuple(parts)
        if transition in BEGINNINGS:
            begun[key].append((line, time))
            if transition == "resume" and suspended[key]:
                suspended[key] -= 1
        elif transition not in ENDINGS:
            unmatched.append((line, f"the transition {transition} is none of the standard's"))
        elif begun[key]:
            labels.append((*begun[key].popleft(), time, *key[:2]))
            if transition == "suspend":
                suspended[key] += 1
        elif suspended[key]:
            suspended[key] -= 1
        else:
            unmatched.append((line, f"{key[0]} {ENDINGS[transition]} without having started"))
    unmatched += [(line, f"{key[0]} never completes") for key, waiting in begun.items() for line, _ in waiting]
    add_labels(log, pl.DataFrame(labels, LABELS, orient="row"))
    refuse(log, pl.DataFrame(unmatched, REFUSED, orient="row"))


def xes_text(traces: Iterable[tuple[Attributes, Iterable[Attributes]]]) -> str:
    """A log of traces, each with its attributes and events. Attributes go by the names in `KEYS`, or by their own."""
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<log xes.version="1.0" xmlns="http://www.xes-standard.org/">']
    lines += [
        f'<extension name="{name}" prefix="{prefix}" uri="http://www.xes-standard.org/{prefix}.xesext"/>'
        for name, prefix in EXTENSIONS.items()
    ]
    for own, events in traces:
        lines += [f"<trace>{_written(own)}", *(f"  <event>{_written(each)}</event>" for each in events), "</trace>"]
    return "\n".join([*lines, "</log>\n"])


def _written(attributes: Attributes) -> str:
    def element(key: str, value: str | float | datetime) -> str:
        if isinstance(value, datetime):
            return f'<date key="{key}" value="{value.isoformat()}"/>'
        return f'<{"string" if isinstance(value, str) else "float"} key="{key}" value={quoteattr(str(value))}/>'

    return "".join(element(KEYS.get(name, name), value) for name, value in attributes.items() if value is not None)
