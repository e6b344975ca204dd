"""XES event logs (IEEE 1849). An event with a `value` is a reading; a start and its completion are a label."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from datetime import datetime
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

import polars as pl

from perception.errors import InputError, Place
from perception.logs.log import LABELS, REFUSED, Log, Options
from perception.logs.rows import add_labels, add_readings, refuse, typed

MAX_NESTING, MAX_EXPANSION = 200, 10
KEYS = {
    "source": "concept:name", "time": "time:timestamp", "transition": "lifecycle:transition",
    "instance": "concept:instance", "actor": "org:resource",
} | {name: name for name in ("value", "end", "certainty", "type", "object", "room")}  # fmt: skip
EXTENSIONS = {"Concept": "concept", "Time": "time", "Lifecycle": "lifecycle", "Organizational": "org"}
Attributes = Mapping[str, str | float | datetime | None]


def is_xes(text: str) -> bool:
    return text[:1000].lstrip().startswith("<") and re.search(r"<(\w+:)?log[\s>]", text[:100_000]) is not None


def read_xes(text: str, options: Options, file: str) -> Log:
    log, rows = Log("xes"), _events(text, file)
    if rows.is_empty():
        raise InputError("this XES log has no event. Export it again.", Place(file))
    valued, others = rows.filter(pl.col("value").is_not_null()), rows.filter(pl.col("value").is_null())
    others = others.with_columns(pl.col("transition").str.to_lowercase().fill_null("complete"))
    if (others["transition"] == "start").any():
        steps = others.select("line", "time", "transition", "trace", "instance", "actor", activity="source")
        _add_paired(log, typed(steps, log, options, file))
    elif valued.is_empty():
        log.notes.append("no event has a value or starts an activity, so each is read as a sensor's activation.")
        add_readings(log, typed(others.drop("value", "end"), log, options, file))
    else:
        valued = rows
    if valued.height:
        add_readings(log, typed(valued if valued["end"].count() else valued.drop("end"), log, options, file))
    return log


def _events(text: str, file: str) -> pl.DataFrame:
    """A row of text for each event. Global attributes are left out: exporters fill them with placeholders."""
    parser, columns = expat.ParserCreate(), {key: name for name, key in KEYS.items()}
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
        elif path[-2:-1] == ["event"] and (column := columns.get(attributes.get("key", "").lower())):
            rows[-1][column] = attributes.get("value", "").strip() or None

    parser.StartElementHandler, parser.CharacterDataHandler = enter, spend
    parser.EndElementHandler = lambda tag: path.pop()
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        message = f"XML: {expat.ErrorString(error.code)}. Mend this line, or export the log again."
        raise InputError(message, Place(file, error.lineno + skipped)) from None
    return pl.DataFrame(rows, {"line": pl.UInt32, "trace": pl.UInt32} | dict.fromkeys(KEYS, pl.String))


def _add_paired(log: Log, rows: pl.DataFrame) -> None:
    """Within a trace, a completion ends the earliest open start of its activity, actor and instance."""
    begun: dict[tuple[str, ...], deque[tuple[int, datetime]]] = defaultdict(deque)
    labels, unmatched = [], []
    columns = "line", "time", "transition", "activity", "actor", "trace", "instance"
    for line, time, transition, *key in rows.select(columns).sort("time", maintain_order=True).iter_rows():
        if transition == "start":
            begun[tuple(key)].append((line, time))
        elif transition != "complete":
            unmatched.append((line, f"the transition {transition} is neither start nor complete"))
        elif waiting := begun[tuple(key)]:
            labels.append((*waiting.popleft(), time, *key[:2]))
        else:
            unmatched.append((line, f"{key[0]} completes without having started"))
    unmatched += [(line, f"{key[0]} never completes") for key, waiting in begun.items() for line, _ in waiting]
    add_labels(log, pl.DataFrame(labels, LABELS, orient="row").sort("time", "line"))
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
