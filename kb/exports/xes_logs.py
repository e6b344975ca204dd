"""A home as the three XES logs of Salguero et al. (§4.1): its readings, its labels, and a trace for each window."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from kb.data.home import Home
from kb.data.residents import residents
from kb.learning.training import Training
from kb.support.files import write_whole
from kb.support.times import local
from perception.errors import InputError
from perception.logs.xes import Attributes, xes_text
from reasoning import spans
from reasoning.arrays import Ints
from reasoning.homes.event_state import State
from reasoning.learning.labels import UNCOVERED

LOGS = ("sensors", "activities", "windows")
Trace = tuple[Attributes, list[Attributes]]


def export_xes(home: Home, log: str, span: tuple[int, int], training: Training, actor: str | None, path: Path) -> Path:
    """The path of a new log of the rows that start in the span and in no excluded time, without imputed ones."""
    if log not in LOGS:
        raise InputError(f"{log} is no log. Choose from {', '.join(LOGS)}.")
    home.axis.require_clock(f"the recordings of {home.name} count frames, and XES needs times. Export RDF.")
    time = spans.without(span, home.excluded)
    if log == "windows":
        traces = list(_windows(home.real, time, training, actor))
    else:
        rows = home.readings if log == "sensors" else home.labels
        rows = rows.filter(spans.contain(time, rows["time"].to_physical().to_numpy()))
        rows = rows.filter(actor=actor) if actor else rows
        events = _readings(rows, home.zone) if log == "sensors" else _labels(rows, home.zone)
        traces = [({"source": home.name}, events)]
    if not any(events for _, events in traces):
        raise InputError(f"that time has nothing for a log of {log}. Widen --from and --to.")
    content = xes_text(traces).encode()
    return write_whole(path, gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content)


def _readings(rows: pl.DataFrame, zone: str) -> list[Attributes]:
    """An event for each reading, in order of time."""
    rows = rows.sort("time", maintain_order=True).with_columns(pl.col("time", "end").dt.convert_time_zone(zone))
    return [
        {name: row[name] for name in ("source", "time", "end", "actor")}
        | {"value": row["number" if row["word"] is None else "word"]}
        | {"certainty": row["certainty"] if row["certainty"] < 1 else None}
        for row in rows.iter_rows(named=True)
    ]


def _labels(rows: pl.DataFrame, zone: str) -> list[Attributes]:
    """A start and a completion for each label, which share an instance's number."""
    rows = rows.sort("time", maintain_order=True).with_row_index("instance", 1)
    steps = pl.concat(
        rows.select("instance", "actor", source="activity", transition=pl.lit(transition), time=column)
        for transition, column in (("start", "time"), ("complete", "end"))
    ).sort("time", "instance", maintain_order=True)
    steps = steps.with_columns(pl.col("instance").cast(pl.String), pl.col("time").dt.convert_time_zone(zone))
    return list(steps.iter_rows(named=True))


def _windows(home: Home, time: Ints, training: Training, actor: str | None) -> Iterator[Trace]:
    """A trace for each window, with the labelled `activity` at its middle. A reading that lasts is two events."""
    people = residents([home], spans.ALWAYS, actor) if home.labels.height else []
    if actor and not people:
        raise InputError(f"no label of {home.name} is of {actor}. Check the name, or leave out --actor.")
    if len(people) > 1:
        raise InputError(f"{home.name} has several residents. Choose one with --actor.")
    labels = people[0].labels if people else None
    if labels is None and str(training.window).lower() in ("activity", "statistical"):
        raise InputError(f"--window {training.window} needs labels. Ingest some, or give seconds.")
    segmentation = (training.with_statistical_window(labels) if labels else training).description.segmentation
    for recording in home.recordings:
        windows = (segmentation.at(labels.start, labels.end) if labels else segmentation).cut(recording)
        truth = labels.at(windows.middle) if labels else np.full(len(windows), UNCOVERED)
        stream = recording.stream[np.flatnonzero(recording.stream.time >= recording.start)].reported
        ended = pl.col("end").is_not_null() & pl.Series(stream.state == State.OFF)
        rows = home.readings[stream.row].with_columns(
            word=pl.when(ended).then(pl.lit("off")).otherwise("word"),
            time=pl.Series(stream.time).cast(home.readings.schema["time"]),
            end=pl.lit(None, home.readings.schema["end"]),
        )
        events = _readings(rows, home.zone)
        bounds = np.searchsorted(stream.time, [windows.start, windows.end]).T
        for index in np.flatnonzero(spans.contain(time, windows.middle)):
            start, end = (local(edge[index], home.zone) for edge in (windows.start, windows.end))
            name = labels.names[truth[index]] if labels and truth[index] != UNCOVERED else None
            spelled = name and home.spellings.get(name, name)
            yield (
                {"source": start.isoformat(), "start": start, "end": end, "activity": spelled},
                events[slice(*bounds[index])],
            )
