"""Windows as the kernel's lists of events, in one OWL file to look at in Protégé."""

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
from reasoning.homes.stream import State

MOST_INDIVIDUALS = 100_000


def event_lists(ontology: Ontology, timeline: Timeline) -> Graph:
    """The ontology, its imports merged in, with each window as an individual of the activity recognised in it."""
    graph, names, own = (
        Graph(store="SimpleMemory", bind_namespaces="core"),
        Names(ontology.graph),
        URIRef(f"{BASE}export"),
    )
    for prefix, namespace in ontology.graph.namespaces():
        graph.bind(prefix, namespace)
    homes = {each.home.name: each for each in reversed(timeline.recognitions)}
    elsewhere = tuple(
        f"{BASE}homes/{home}#" for home in ontology.graph.objects(None, KERNEL.inHome) if str(home) not in homes
    )
    headers = set(ontology.graph.subjects(RDF.type, OWL.Ontology))
    graph += (
        triple for triple in ontology.graph if triple[0] not in headers and not str(triple[0]).startswith(elsewhere)
    )
    graph.add((own, RDF.type, OWL.Ontology))
    for recognition in homes.values():
        _add_home(graph, recognition, names)
    if (None, KERNEL.hasID, None) not in graph:
        raise InputError("there is no data in that time. Widen --from and --to.")
    return graph


def _add_home(graph: Graph, recognition: Recognition, names: Names) -> None:
    home, (first, last) = recognition.home, recognition.span
    (readings, imputed, _), mentioned = tables(home, names)
    reported = pl.concat([readings.rows, imputed.rows.drop("class", "file")], how="diagonal_relaxed")
    graph += mentioned
    classes = {name: str(term) for term, name in names.classes.items()}
    kinds = pl.Series([classes.get(name, str(KERNEL.Activity)) for name in recognition.recogniser.activities])
    base, instant = f"{BASE}homes/{home.name}/", pl.Datetime("us", "UTC")
    for recording, windows, (path, _) in recognition.stretches:
        shown = np.flatnonzero((windows.start < last) & (windows.end > first) & (path >= 0))
        stream = recording.stream
        # Events are numbered through the whole home, so that two exports agree.
        is_reading = stream.state != State.FAULTY  # The mark of a fault is none.
        numbers = np.searchsorted(home.stream.time, recording.end) - np.cumsum(is_reading[::-1])[::-1]
        bounds = np.searchsorted(stream.time, [windows.start[shown], windows.end[shown]]).T
        if len(shown) + np.diff(bounds).sum() > MOST_INDIVIDUALS:
            raise InputError(
                f"that time has over {MOST_INDIVIDUALS:,} windows and events. Choose a day with --from and --to."
            )
        lists = [[event for event in range(start, end) if is_reading[event]] for start, end in bounds]
        events = np.array([event for members in lists for event in members], np.int64)
        news = pl.Series(stream.levels_and_changes[1][events]).replace_strict(
            {State.ON.value: str(VALUES.Activated), State.OFF.value: str(VALUES.Deactivated)}, default=str(KERNEL.Event)
        )
        ended = pl.col("end").is_not_null() & pl.Series(stream.state[events] == State.OFF)
        rows = reported[stream.row[events]].with_columns(
            pl.when(ended).then(pl.lit("off")).otherwise("word").alias("word"),
            pl.when(~ended).then("number"),
            news.alias("class"),
            row=numbers[events],
            time=pl.Series(stream.time[events]).cast(instant),
            end=pl.lit(None, instant),
            certainty=stream.certainty[events],
        )
        spans = pl.DataFrame(
            {
                "row": windows.start[shown],
                "time": windows.start[shown],
                "end": windows.end[shown],
                "class": kinds.gather(path[shown]),
            }
        )
        spans = spans.with_columns(pl.col("time", "end").cast(instant), actor=pl.lit(None, pl.String))
        filled = rows.drop_nulls("method").with_columns(pl.lit(str(UNCERTAINTY.ImputedEvent)).alias("class"))
        for table in (
            Table(f"{base}event/", rows, EVENTS),
            Table(f"{base}event/", filled, IMPUTED),
            Table(f"{base}window/", spans, LABELS),
        ):
            graph.parse(data=table.triples(), format="nt")
        for start, members in zip(windows.start[shown].tolist(), lists, strict=True):
            window = URIRef(f"{base}window/{start}")
            listed = [URIRef(f"{base}event/{numbers[event]}") for event in members]
            for node, moment in zip([window, *listed], [start, *stream.time[members]], strict=True):
                title = f"{local(moment, home.zone):%Y-%m-%d %H:%M:%S} {'window' if node == window else 'event'}"
                graph += [
                    (node, RDF.type, OWL.NamedIndividual),
                    (node, KERNEL.hasID, Literal(str(node))),
                    (node, RDFS.label, Literal(title)),
                ]
            graph += ((window, KERNEL.hasEvent, event) for event in listed)
            graph += ((event, KERNEL.hasNextEvent, following) for event, following in pairwise(listed))
            graph += (
                [(window, KERNEL.startsWithEvent, listed[0]), (window, KERNEL.endsWithEvent, listed[-1])]
                if listed
                else []
            )
