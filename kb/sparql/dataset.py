"""A workspace as three graphs, made piece by piece and only of the parts that are asked for."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain

import polars as pl
from pyoxigraph import RdfFormat, parse
from rdflib import RDF, URIRef

from kb.data import rdf_view
from kb.data.deduced import deduced
from kb.data.home import Home
from kb.data.rdf_view import Property, Table, tables
from kb.models.model import all_models, chosen_models
from kb.ontology.terms import ACTION, ASSERTED, BASE, IMPUTED, INFERRED, KERNEL, UNCERTAINTY, VALUES
from kb.sparql import certainty, derived
from kb.sparql.knowledge import Knowledge
from kb.sparql.scope import Scope
from kb.support.starters import artefacts
from perception.logs.log import INSTANT

BLOCK = 20_000  # Rows.
WINDOWS = f"{BASE}windows#"  # The part for rule queries. It is large, and so there only when it is asked for.
# The properties and classes that each part can say something with. The ontologies are always there.
PARTS = {
    "readings": ((*rdf_view.READINGS, *rdf_view.IMPUTED, *derived.ENDINGS), (KERNEL.Event, UNCERTAINTY.ImputedEvent)),
    "labels": (rdf_view.LABELLED, (KERNEL.Activity,)),
    "recordings": ((*derived.RECORDINGS, *derived.SOURCES), (KERNEL.Recording,)),
    "states": ((*derived.STATES, *derived.HOURS), (VALUES.SensorState,)),
    "events": (derived.STREAM, (VALUES.Activated, VALUES.Deactivated)),
    "deductions": (
        (*certainty.EVENTS, *certainty.PREMISES, *certainty.RULES),
        (UNCERTAINTY.DerivedEvent, UNCERTAINTY.DerivedAction, UNCERTAINTY.EventRule),
    ),
    "statements": (
        (*certainty.SUBJECTS, *certainty.STATEMENTS, *certainty.SOURCES, *certainty.TIMES),
        (UNCERTAINTY.UncertainStatement, UNCERTAINTY.Time),
    ),
    "activities": ((*derived.ACTIVITIES, *derived.MODELS), (KERNEL.Activity, KERNEL.Model)),
}


def everything(windows: bool) -> list[str]:
    """The names of all parts, with or without that of the windows."""
    return [*PARTS, WINDOWS] if windows else list(PARTS)


def parts_for(iris: set[str] | None, knowledge: Knowledge) -> list[str]:
    """The parts that a query with these terms can match; all of them if it may match terms that it does not name."""
    if iris is None:
        return list(PARTS)
    activities = [kind for kind, above in knowledge.above.items() if str(KERNEL.Activity) in above]
    parts = []
    for part, (mapping, classes) in PARTS.items():
        terms: list[str] = [column.predicate for column in mapping if column.predicate != RDF.type]
        terms += classes
        if KERNEL.Activity in classes:
            terms += activities
        if iris & knowledge.with_ancestors(terms):
            parts.append(part)
    return parts


def pieces(scope: Scope, parts: Collection[str], quads: bool = False) -> Iterator[tuple[str, bytes]]:
    """Pairs of a graph's IRI and whole lines of N-Triples or N-Quads. No triple is in two graphs."""
    knowledge = scope.knowledge
    homes = scope.homes()
    for graph, text in ((ASSERTED, knowledge.asserted + _declarations(parts)), (INFERRED, knowledge.inferred)):
        yield graph, (text.replace(" .\n", f" <{graph}> .\n") if quads else text).encode()
    for home in homes:
        for graph, table in _tables(scope, home, parts):
            # With the local offset, so that HOURS() and DAY() are the home's.
            local = table.rows.with_columns(pl.col(INSTANT).dt.convert_time_zone(scope.zone))
            for rows in local.iter_slices(BLOCK):
                block = replace(table, rows=rows)
                yield graph, block.triples(graph if quads else "")
                for entailed in _entailed(block, knowledge):
                    yield INFERRED, entailed.triples(INFERRED if quads else "")


def _declarations(parts: Collection[str]) -> str:
    """The ontology of the windows as N-Triples, if their facts are among the parts."""
    if WINDOWS not in parts:
        return ""
    quads = parse(path=artefacts() / "ontologies/windows.owl", format=RdfFormat.RDF_XML)
    return "".join(f"{quad.triple} .\n" for quad in quads)


def _tables(scope: Scope, home: Home, parts: Collection[str]) -> Iterator[tuple[str, Table]]:
    """The home's tables for these parts, each with its graph."""
    yield from _stored_tables(scope, home, parts)
    if home.readings.height:
        for table in chain(_stream_tables(scope, home, parts), _model_tables(scope, home, parts)):
            yield INFERRED, table


def _stored_tables(scope: Scope, home: Home, parts: Collection[str]) -> Iterator[tuple[str, Table]]:
    """Readings and labels, the things that they mention, and the statements about uncertain readings."""
    (readings, imputed, labels), mentioned = tables(home, scope.knowledge)
    for predicate in (RDF.type, ACTION.usesObject):
        pairs = sorted((str(subject), str(value)) for subject, value in mentioned.subject_objects(predicate))
        rows = pl.DataFrame(pairs, {"row": pl.String, "class": pl.String}, orient="row")
        yield ASSERTED, Table("", rows, (Property("class", predicate),))
    first, last = scope.span
    time = pl.col("time").to_physical()
    end = pl.col("end").to_physical()
    touches_span = (time < last) & ((time >= first) | (end > first))
    stored = [("readings", ASSERTED, readings), ("readings", IMPUTED, imputed), ("labels", ASSERTED, labels)]
    for part, graph, table in stored:
        in_span = replace(table, rows=table.rows.filter(touches_span))
        if part in parts:
            yield graph, in_span
        if part == "readings" and "statements" in parts:
            for statements in certainty.of_readings(in_span):
                yield INFERRED, statements


def _stream_tables(scope: Scope, home: Home, parts: Collection[str]) -> Iterator[Table]:
    """What follows from the readings without any rule."""
    if "readings" in parts:
        yield from derived.endings(home, scope.span)
    if "recordings" in parts:
        yield from derived.recordings(home, scope.span)
    if "states" in parts:
        yield from derived.states(home, scope.span)
    if "events" in parts:
        yield from derived.events(home, scope.span)
    if WINDOWS in parts:
        from kb.sparql.rules_facts import rule_facts

        for seconds in sorted({model.description.window_seconds for model in all_models(scope.root)}):
            yield from rule_facts(home, seconds, scope.span)


def _model_tables(scope: Scope, home: Home, parts: Collection[str]) -> Iterator[Table]:
    """What the home's models derive and recognise."""
    if {"deductions", "statements", "activities"}.isdisjoint(parts):
        return
    events = "deductions" in parts
    statements = "statements" in parts
    for model in chosen_models(all_models(scope.root), home.settings, home.name, "rules", scope.model):
        if events or statements:
            with_deductions = deduced(home, home.vocabulary.resolved(model.rules))
            yield from certainty.deductions(with_deductions, model, scope.span, events, statements)
        if "activities" in parts:
            from kb.recognition.run import Recognition

            yield from derived.activities(Recognition(home, model, scope.span), scope.knowledge)


def _entailed(table: Table, knowledge: Knowledge) -> Iterator[Table]:
    """What the hierarchies of classes and properties add to the table."""
    # The stream says more of events whose classes the readings have already given.
    given = knowledge.with_ancestors([KERNEL.Event]) if table.mapping == derived.STREAM else set()
    for column in table.mapping:
        for superproperty in knowledge.above.get(str(column.predicate), ()):
            yield replace(table, mapping=(column._replace(predicate=URIRef(superproperty)),))
        if column.predicate == RDF.type:
            for (kind,), rows in table.rows.select("row", "class").partition_by("class", as_dict=True).items():
                for superclass in sorted(set(knowledge.above.get(str(kind), ())) - given):
                    yield Table(table.prefix, derived.of_class(rows, superclass), (column,))
