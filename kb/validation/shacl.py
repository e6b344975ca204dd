"""Runs shapes on an ontology and on the rows of homes, and joins the results in one report."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from rdflib import RDF, SH, BNode, Graph, Literal, URIRef
from rdflib.term import Node

from kb.data.rdf_view import Table
from kb.ontology.loading import Ontology
from kb.validation.columns import Failure, Probe, Verdicts
from kb.validation.findings import Validation
from kb.validation.messages import UNLISTED, worded
from kb.validation.rows import Checked, RowShapes
from kb.validation.shapes import Shapes, ntriples
from perception.errors import Place


class Homes(Protocol):
    """Homes whose rows have been checked once."""

    rows: RowShapes
    checked: dict[str, Checked]
    mentioned: bytes  # N-Triples about the sensors and actors that only rows name.

    def again(self, rows: RowShapes, names: list[str]) -> Iterable[Checked]: ...
    def tables(self) -> list[Table]: ...


def check_shapes(ontology: Ontology, shapes: Shapes, homes: Homes | None = None) -> Validation:
    """The findings of all shapes. Each runs on columns if it can, and otherwise on the triples of all homes at once."""
    checked = dict(homes.checked) if homes else {}
    ontology_triples = ntriples(ontology.graph) + (homes.mentioned if homes else b"")
    general = {shape for home in checked.values() for shape in home.general}
    report, verdicts = _probed(shapes, ontology_triples, set(shapes.targeted) - general, checked.values())
    # The homes that have a value which the engine failed are checked again, to find the rows with that value.
    failing = [name for name, home in checked.items() if _fails(home.probes, verdicts)]
    if homes and failing:
        checked.update(zip(failing, homes.again(replace(homes.rows, verdicts=verdicts), failing), strict=True))
    failures = [failure for home in checked.values() for failure in home.failures if failure.shape not in general]
    places: dict[Node, Place] = {failure.focus: failure.place for failure in failures}
    for failure in failures:
        result = BNode()
        report += ((result, predicate, value) for predicate, value in _said(failure, shapes.graph))
    if homes and general:
        tables = homes.tables()
        on_rows = shapes.run(ontology_triples + b"".join(table.triples() for table in tables), general, Graph())
        places |= _places(set(on_rows.objects(None, SH.focusNode)), tables)
        report += on_rows
    findings = worded(report, ontology, shapes, places)
    report.remove((None, UNLISTED, None))
    return Validation(findings, report=report)


def _probed(shapes: Shapes, data: bytes, active: set[Node], checked: Iterable[Checked]) -> tuple[Graph, Verdicts]:
    """The results of the active shapes on the data and, from the same run of the engine, the verdicts on the probes."""
    values: dict[Probe, set[str]] = defaultdict(set)
    for home in checked:
        for probe, home_values in home.probes.items():
            values[probe] |= home_values
    # Each probe becomes a shape that targets its column's distinct values.
    nodes = {probe: URIRef(f"urn:activity-kb:probe:{index}") for index, probe in enumerate(values)}
    probe_shapes = Graph()
    for probe, node in nodes.items():
        probe_shapes.add((node, RDF.type, SH.NodeShape))
        probe_shapes += ((node, SH.targetNode, probe.mapped.term(lexical)) for lexical in values[probe])
        probe_shapes += ((node, name, parameter) for name, parameter in probe.constraints)
    report = shapes.run(data, active, probe_shapes)
    verdicts: Verdicts = {}
    for probe, node in nodes.items():
        for result in list(report.subjects(SH.sourceShape, node)):
            for component in report.objects(result, SH.sourceConstraintComponent):
                failed = verdicts.setdefault(probe, {}).setdefault(component, Counter())
                failed.update(map(str, report.objects(result, SH.focusNode)))
            report.remove((result, None, None))
    return report, verdicts


def _fails(probes: Mapping[Probe, set[str]], verdicts: Verdicts) -> bool:
    """Whether the engine has failed one of the values of these probes."""
    return any(
        values & failed.keys() for probe, values in probes.items() for failed in verdicts.get(probe, {}).values()
    )


def _said(failure: Failure, shapes: Graph) -> Iterator[tuple[Node, Node]]:
    """The properties and values of the failure as a SHACL result."""
    shape = failure.shape
    name = str(failure.constraint).removeprefix(str(SH)).removesuffix("ConstraintComponent")
    yield RDF.type, SH.ValidationResult
    yield SH.focusNode, failure.focus
    yield SH.sourceShape, shape
    yield SH.sourceConstraintComponent, SH[f"{name[0].upper()}{name[1:]}ConstraintComponent"]
    yield SH.resultSeverity, shapes.value(shape, SH.severity) or SH.Violation
    yield from ((SH.resultPath, path) for path in shapes.objects(shape, SH.path))
    yield from ((SH.resultMessage, message) for message in shapes.objects(shape, SH.message))
    if failure.value:
        mapped, text = failure.value
        yield SH.value, mapped.term(text)
    if failure.unlisted:
        yield UNLISTED, Literal(failure.unlisted)


def _places(nodes: set[Node], tables: Sequence[Table]) -> dict[Node, Place]:
    """The file and line of each node that is a row."""
    by_prefix = {table.prefix: table for table in tables}
    places = {}
    for node in nodes:
        prefix, slash, row = str(node).rpartition("/")
        table = by_prefix.get(prefix + slash)
        if table and row.isdecimal() and int(row) < table.rows.height:
            places[node] = table.place(int(row))
    return places
