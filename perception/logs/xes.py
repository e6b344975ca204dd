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
from perception.logs.document import LogFile
from perception.logs.fields import named_apart
from perception.logs.homes import by_home
from perception.logs.log import INSTANT, LABELS, REFUSED, Log, Options, UnknownFormat
from perception.logs.own_outputs import TIMELINE
from perception.logs.rows import add_labels, add_readings, refuse, timed, valued

MAX_NESTING = 200
MAX_EXPANSION = 10  # How many times its own size entities may make a file.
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


def is_xes(document: LogFile, options: Options) -> bool:
    """Whether the file is XML with a `log` element near its start."""
    text = document.text
    return text[:1000].lstrip().startswith("<") and re.search(r"<(\w+:)?log[\s>]", text[:100_000]) is not None


def read_xes(document: LogFile, options: Options) -> Iterator[Log]:
    """One log for each home that the traces or events name."""
    file = document.file
    rows, keys = _EventParser(document.text, file).events()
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
    fields = {key: _field(key) for key in sorted(keys["event"] | keys["trace"])}
    for home, events in by_home(rows, file):
        log = Log("xes", home=home)
        log.columns = {field: [key] for key, field in fields.items() if field and rows[field].count()}
        log.left_out = [key for key, field in fields.items() if not field]
        _add_events(log, events, options, file)
        yield log


def _add_events(log: Log, rows: pl.DataFrame, options: Options, file: str) -> None:
    """Adds one home's events to the log, as readings, labels or activations."""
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
    if planned := steps["transition"].is_in(PLANNING).sum():
        log.notes.append(f"left out {planned:,} events that only plan, assign or skip an activity.")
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


class _EventParser:
    """Collects the attributes of events and traces. Global ones are left out: exporters fill them with placeholders."""

    def __init__(self, text: str, file: str) -> None:
        self._xml = text.lstrip()
        self._file = file
        self._blank_lines = text.count("\n", 0, len(text) - len(self._xml))
        self._characters_left = MAX_EXPANSION * len(text)
        self._open_tags: list[str] = []
        self._trace = 0  # The number of the latest.
        self._rows: list[dict[str, str | int | None]] = []
        self._keys: dict[str, set[str]] = {"trace": set(), "event": set()}
        self._of_traces: dict[str, dict[int, str]] = {"home": {}, "actor": {}}  # Their events inherit these.

    def events(self) -> tuple[pl.DataFrame, dict[str, set[str]]]:
        """A row of text for each event, and the keys that a `trace` and an `event` have."""
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._enter
        self._parser.CharacterDataHandler = self._count
        self._parser.EndElementHandler = lambda tag: self._open_tags.pop()
        try:
            self._parser.Parse(self._xml, True)
        except expat.ExpatError as error:
            message = f"XML: {expat.ErrorString(error.code)}. Mend this line, or export the log again."
            raise InputError(message, Place(self._file, error.lineno + self._blank_lines)) from None
        finally:
            del self._parser  # Its handlers refer back to this object, and would keep the rows in memory.
        fields = dict.fromkeys([*FIELDS.values(), "home"], pl.String)
        events = pl.DataFrame(self._rows, {"line": pl.UInt32, "trace": pl.UInt32} | fields)
        for field, by_trace in self._of_traces.items():
            if by_trace:
                inherited = pl.col("trace").replace_strict(by_trace, default=None, return_dtype=pl.String)
                events = events.with_columns(pl.col(field).fill_null(inherited))
        return events, self._keys

    def _count(self, *texts: str) -> None:
        self._characters_left -= sum(map(len, texts))
        if self._characters_left < 0:
            raise InputError(f"its entities expand it over {MAX_EXPANSION} times. Write them out.", Place(self._file))

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        self._count(tag, *attributes.values())
        tag = tag.rpartition(":")[2]
        parent = self._open_tags[-1] if self._open_tags else ""
        self._open_tags.append(tag)
        line = self._parser.CurrentLineNumber + self._blank_lines
        if len(self._open_tags) > MAX_NESTING:
            message = f"is nested over {MAX_NESTING} deep. Leave out nested attributes."
            raise InputError(message, Place(self._file, line))
        if tag == "trace":
            self._trace += 1
        if tag == "event":
            self._rows.append({"line": line, "trace": self._trace})
        elif parent in self._keys and attributes.get("key"):
            self._keep(parent, attributes["key"], attributes.get("value", "").strip())

    def _keep(self, parent: str, key: str, value: str) -> None:
        self._keys[parent].add(key)
        field = _field(key)
        if not field or not value:
            return
        if parent == "event":
            self._rows[-1][field] = value
        elif field in self._of_traces:
            self._of_traces[field][self._trace] = value


def _add_paired(log: Log, rows: pl.DataFrame) -> None:
    """Adds labels from transitions.

    Within a trace, an ending closes the earliest open beginning of its activity, actor and instance.
    """
    begun: dict[tuple[str, ...], deque[tuple[int, datetime]]] = defaultdict(deque)
    suspended: Counter[tuple[str, ...]] = Counter()
    labels = []
    unmatched = []
    columns = "line", "time", "transition", "activity", "actor", "trace", "instance"
    events = rows.select(columns).sort("time", maintain_order=True)
    for line, time, transition, activity, actor, trace, instance in events.iter_rows():
        key = (activity, actor, trace, instance)
        if transition in BEGINNINGS:
            begun[key].append((line, time))
            if transition == "resume" and suspended[key]:
                suspended[key] -= 1
        elif transition not in ENDINGS:
            unmatched.append((line, f"the transition {transition} is none of the standard's"))
        elif begun[key]:
            first_line, start = begun[key].popleft()
            labels.append((first_line, start, time, activity, actor))
            if transition == "suspend":
                suspended[key] += 1
        elif suspended[key]:
            suspended[key] -= 1
        else:
            unmatched.append((line, f"{activity} {ENDINGS[transition]} without having started"))
    for (activity, *_), waiting in begun.items():
        unmatched += [(line, f"{activity} never completes") for line, _ in waiting]
    add_labels(log, pl.DataFrame(labels, LABELS, orient="row"))
    refuse(log, pl.DataFrame(unmatched, REFUSED, orient="row"))


def xes_text(traces: Iterable[tuple[Attributes, Iterable[Attributes]]]) -> str:
    """A log of traces, each with its attributes and events. Attributes go by the names in `KEYS`, or by their own."""
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<log xes.version="1.0" xmlns="http://www.xes-standard.org/">']
    lines += [
        f'<extension name="{name}" prefix="{prefix}" uri="http://www.xes-standard.org/{prefix}.xesext"/>'
        for name, prefix in EXTENSIONS.items()
    ]
    for attributes, events in traces:
        lines.append(f"<trace>{_written(attributes)}")
        lines += [f"  <event>{_written(event)}</event>" for event in events]
        lines.append("</trace>")
    return "\n".join([*lines, "</log>\n"])


def _written(attributes: Attributes) -> str:
    """The attributes as XML elements, without those that are None."""

    def element(key: str, value: str | float | datetime) -> str:
        if isinstance(value, datetime):
            return f'<date key="{key}" value="{value.isoformat()}"/>'
        tag = "string" if isinstance(value, str) else "float"
        return f'<{tag} key="{key}" value={quoteattr(str(value))}/>'

    return "".join(element(KEYS.get(name, name), value) for name, value in attributes.items() if value is not None)
