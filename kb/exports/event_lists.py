"""Windows as the kernel's lists of events, in one OWL file to look at in Protégé."""

from datetime import datetime
from itertools import pairwise

import numpy as np
import polars as pl
from rdflib import OWL, RDF, RDFS, Graph, Literal, URIRef

from kb.data.rdf_view import EVENTS, IMPUTED, LABELS, Table, tables
from kb.ontology.loading import Ontology
from kb.ontology.names import Names
from kb.ontology.terms import BASE, KERNEL, UNCERTAINTY, VALUES
from kb.recognition.run import Recognition
from kb.recognition.timeline import Timeline
from kb.support.times import local
from perception.errors import InputError
from perception.logs.log import INSTANT
from reasoning.arrays import Ints
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream

MOST_INDIVIDUALS = 100_000


def event_lists(ontology: Ontology, timeline: Timeline) -> Graph:
    """The ontology, its imports merged in, with each window as an individual of the activity recognised in it."""
    graph = Graph(store="SimpleMemory", bind_namespaces="core")
    for prefix, namespace in ontology.graph.namespaces():
        graph.bind(prefix, namespace)
    first_residents = {recognition.home.name: recognition for recognition in reversed(timeline.recognitions)}
    other_homes = {str(home) for home in ontology.graph.objects(None, KERNEL.inHome)} - first_residents.keys()
    elsewhere = tuple(f"{BASE}homes/{home}#" for home in other_homes)
    headers = set(ontology.graph.subjects(RDF.type, OWL.Ontology))
    for subject, predicate, value in ontology.graph:
        if subject not in headers and not str(subject).startswith(elsewhere):
            graph.add((subject, predicate, value))
    graph.add((URIRef(f"{BASE}export"), RDF.type, OWL.Ontology))
    names = Names(ontology.graph)
    for recognition in first_residents.values():
        _add_home(graph, recognition, names)
    if (None, KERNEL.hasID, None) not in graph:
        raise InputError("there is no data in that time. Widen --from and --to.")
    return graph


def _add_home(graph: Graph, recognition: Recognition, names: Names) -> None:
    """Adds the home's windows in the recognition's span, and their events."""
    home = recognition.home
    first, last = recognition.span
    (readings, imputed, _), mentioned = tables(home, names)
    reported = pl.concat([readings.rows, imputed.rows.drop("class", "file")], how="diagonal_relaxed")
    graph += mentioned
    classes = {name: str(term) for term, name in names.classes.items()}
    activities = pl.Series([classes.get(name, str(KERNEL.Activity)) for name in recognition.recogniser.activities])
    base = f"{BASE}homes/{home.name}/"
    for recording, windows, (path, _) in recognition.stretches:
        shown = np.flatnonzero((windows.start < last) & (windows.end > first) & (path >= 0))
        starts, ends = windows.start[shown], windows.end[shown]
        stream = recording.stream
        # Events are numbered through the whole home, so that two exports agree.
        is_reading = stream.state != State.FAULTY
        numbers = np.searchsorted(home.stream.time, recording.end) - np.cumsum(is_reading[::-1])[::-1]
        bounds = np.searchsorted(stream.time, [starts, ends]).T
        if len(shown) + np.diff(bounds).sum() > MOST_INDIVIDUALS:
            message = f"that time has over {MOST_INDIVIDUALS:,} windows and events."
            raise InputError(f"{message} Choose a day with --from and --to.")
        lists = [[event for event in range(start, end) if is_reading[event]] for start, end in bounds]
        events = np.array([event for members in lists for event in members], np.int64)
        event_rows = _event_rows(reported, stream, events).with_columns(row=numbers[events])
        imputed_rows = event_rows.drop_nulls("method").with_columns(
            pl.lit(str(UNCERTAINTY.ImputedEvent)).alias("class")
        )
        window_rows = pl.DataFrame(
            {"row": starts, "time": starts, "end": ends, "class": activities.gather(path[shown])}
        )
        window_rows = window_rows.with_columns(pl.col("time", "end").cast(INSTANT), actor=pl.lit(None, pl.String))
        for table in (
            Table(f"{base}event/", event_rows, EVENTS),
            Table(f"{base}event/", imputed_rows, IMPUTED),
            Table(f"{base}window/", window_rows, LABELS),
        ):
            graph.parse(data=table.triples(), format="nt")
        for start, members in zip(starts.tolist(), lists, strict=True):
            window = _named(graph, f"{base}window/{start}", "window", local(start, home.zone))
            listed = [
                _named(graph, f"{base}event/{numbers[event]}", "event", local(stream.time[event], home.zone))
                for event in members
            ]
            _link(graph, window, listed)


def _event_rows(reported: pl.DataFrame, stream: Stream, events: Ints) -> pl.DataFrame:
    """The readings behind these events, each at its event's time. The end of an interval is an off."""
    kinds = {State.ON.value: str(VALUES.Activated), State.OFF.value: str(VALUES.Deactivated)}
    _, changes = stream.levels_and_changes
    is_ending = pl.col("end").is_not_null() & pl.Series(stream.state[events] == State.OFF)
    return reported[stream.row[events]].with_columns(
        pl.when(is_ending).then(pl.lit("off")).otherwise("word").alias("word"),
        pl.when(~is_ending).then("number"),
        pl.Series("class", changes[events]).replace_strict(kinds, default=str(KERNEL.Event)),
        time=pl.Series(stream.time[events]).cast(INSTANT),
        end=pl.lit(None, INSTANT),
        certainty=stream.certainty[events],
    )


def _named(graph: Graph, iri: str, kind: str, time: datetime) -> URIRef:
    """A new individual, with a label by which Protégé sorts it in order of time."""
    node = URIRef(iri)
    graph.add((node, RDF.type, OWL.NamedIndividual))
    graph.add((node, KERNEL.hasID, Literal(iri)))
    graph.add((node, RDFS.label, Literal(f"{time:%Y-%m-%d %H:%M:%S} {kind}")))
    return node


def _link(graph: Graph, window: URIRef, events: list[URIRef]) -> None:
    """Makes the events the window's list."""
    graph += ((window, KERNEL.hasEvent, event) for event in events)
    graph += ((event, KERNEL.hasNextEvent, following) for event, following in pairwise(events))
    if events:
        graph.add((window, KERNEL.startsWithEvent, events[0]))
        graph.add((window, KERNEL.endsWithEvent, events[-1]))
