"""A workspace as three graphs, made piece by piece and only of the parts that are asked for."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import polars as pl
from pyoxigraph import RdfFormat, parse
from rdflib import RDF, URIRef

from kb.data import rdf_view
from kb.data.deduced import deduced
from kb.data.home import Home
from kb.data.rdf_view import Property, Table, tables
from kb.models.model import all_models, chosen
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


def parts_for(iris: set[str] | None, knowledge: Knowledge) -> list[str]:
    """The parts that a query with these terms can match; all of them if its terms are open."""
    activities = [kind for kind, above in knowledge.above.items() if str(KERNEL.Activity) in above]
    found = []
    for part, (mapping, classes) in PARTS.items():
        said = [each.predicate for each in mapping if each.predicate != RDF.type]
        if iris is None or iris & knowledge.with_ancestors(
            [*said, *classes, *activities * (KERNEL.Activity in classes)]
        ):
            found.append(part)
    return found


def pieces(scope: Scope, parts: Collection[str], quads: bool = False) -> Iterator[tuple[str, bytes]]:
    """Pairs of a graph's IRI and whole lines of N-Triples or N-Quads. No triple is in two graphs."""
    knowledge, homes = scope.knowledge, scope.homes()
    for graph, text in ((ASSERTED, knowledge.asserted + _declarations(parts)), (INFERRED, knowledge.inferred)):
        yield graph, (text.replace(" .\n", f" <{graph}> .\n") if quads else text).encode()
    for graph, table in (each for home in homes for each in _tables(scope, home, parts)):
        # With the local offset, so that HOURS() and DAY() are the home's.
        for rows in table.rows.with_columns(pl.col(INSTANT).dt.convert_time_zone(scope.zone)).iter_slices(BLOCK):
            block = replace(table, rows=rows)
            yield graph, block.triples(graph * quads)
            yield from ((INFERRED, each.triples(INFERRED * quads)) for each in _widened(block, knowledge))


def _declarations(parts: Collection[str]) -> str:
    """The terms of the windows come with their facts."""
    if WINDOWS not in parts:
        return ""
    return "".join(
        f"{each.triple} .\n" for each in parse(path=artefacts() / "ontologies/windows.owl", format=RdfFormat.RDF_XML)
    )


def everything(windows: bool) -> list[str]:
    return [*PARTS, *[WINDOWS] * windows]


def _tables(scope: Scope, home: Home, parts: Collection[str]) -> Iterator[tuple[str, Table]]:
    (readings, imputed, labels), mentioned = tables(home, scope.knowledge)
    for predicate in (RDF.type, ACTION.usesObject):
        pairs = sorted((str(subject), str(value)) for subject, value in mentioned.subject_objects(predicate))
        rows = pl.DataFrame(pairs, {"row": pl.String, "class": pl.String}, orient="row")
        yield ASSERTED, Table("", rows, (Property("class", predicate),))
    (first, last), time, end = scope.span, pl.col("time").to_physical(), pl.col("end").to_physical()
    stored = [("readings", ASSERTED, readings), ("readings", IMPUTED, imputed), ("labels", ASSERTED, labels)]
    for part, graph, table in stored:
        own = replace(table, rows=table.rows.filter(time < last, (time >= first) | (end > first)))
        if part in parts:
            yield graph, own
        if part == "readings" and "statements" in parts:
            yield from ((INFERRED, each) for each in certainty.of_readings(own))
    if not home.readings.height:
        return
    makers = {
        "readings": derived.endings,
        "recordings": derived.recordings,
        "states": derived.states,
        "events": derived.events,
    }
    yield from ((INFERRED, each) for part, make in makers.items() if part in parts for each in make(home, scope.span))
    if WINDOWS in parts:
        from kb.sparql.rules_facts import rule_facts

        for seconds in sorted({each.description.window_seconds for each in all_models(scope.root)}):
            yield from ((INFERRED, each) for each in rule_facts(home, seconds, scope.span))
    if {"deductions", "statements", "activities"}.isdisjoint(parts):
        return
    for model in chosen(all_models(scope.root), home.settings, home.name, "rules", scope.model):
        if any(wanted := ("deductions" in parts, "statements" in parts)):
            ruled = deduced(home, home.vocabulary.resolved(model.rules))
            yield from ((INFERRED, each) for each in certainty.deductions(ruled, model, scope.span, *wanted))
        if "activities" in parts:
            from kb.recognition.run import Recognition

            recognition = Recognition(home, model, scope.span)
            yield from ((INFERRED, each) for each in derived.activities(recognition, scope.knowledge))


def _widened(table: Table, knowledge: Knowledge) -> Iterator[Table]:
    """What the hierarchies of classes and properties add to the table."""
    for each in table.mapping:
        for wider in knowledge.above.get(str(each.predicate), ()):
            yield replace(table, mapping=(each._replace(predicate=URIRef(wider)),))
        if each.predicate == RDF.type:
            for (kind,), rows in table.rows.select("row", "class").partition_by("class", as_dict=True).items():
                # The stream says more of events whose classes the readings have already given.
                known = knowledge.with_ancestors([KERNEL.Event]) if table.mapping == derived.STREAM else set()
                for wider in sorted(set(knowledge.above.get(str(kind), ())) - known):
                    yield Table(table.prefix, rows.with_columns(pl.lit(wider).alias("class")), (each,))
