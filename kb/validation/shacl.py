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
    """Every shape is run: on columns where it can be, and on the triples of all homes at once where it cannot."""
    checked = homes.checked if homes else {}
    static = ntriples(ontology.graph) + (homes.mentioned if homes else b"")
    general = {shape for each in checked.values() for shape in each.general}
    report, verdicts = _probed(shapes, static, set(shapes.targeted) - general, checked.values())
    places: dict[Node, Place] = {}
    if homes and (failing := [name for name, each in checked.items() if _fails(each.probes, verdicts)]):
        checked = checked | dict(
            zip(failing, homes.again(replace(homes.rows, verdicts=verdicts), failing), strict=True)
        )
    for failure in (failure for each in checked.values() for failure in each.failures if failure.shape not in general):
        result, places[failure.focus] = BNode(), failure.place
        report += ((result, *pair) for pair in _said(failure, shapes.graph))
    if homes and general:
        tables = homes.tables()
        found = shapes.run(static + b"".join(table.triples() for table in tables), general, Graph())
        places |= _places(set(found.objects(None, SH.focusNode)), tables)
        report += found
    findings = worded(report, ontology, shapes, places)
    report.remove((None, UNLISTED, None))
    return Validation(findings, report=report)


def _probed(shapes: Shapes, static: bytes, active: set[Node], checked: Iterable[Checked]) -> tuple[Graph, Verdicts]:
    """The results of the active shapes on the ontology and, from the same run of the engine, those of the probes."""
    values, probes, verdicts = defaultdict[Probe, set[str]](set), Graph(), Verdicts()
    for probe, own in (pair for each in checked for pair in each.probes.items()):
        values[probe] |= own
    nodes = {probe: URIRef(f"urn:activity-kb:probe:{index}") for index, probe in enumerate(values)}
    for probe, node in nodes.items():
        probes += ((node, SH.targetNode, probe.mapped.term(lexical)) for lexical in values[probe])
        probes += ((node, *pair) for pair in (*probe.constraints, (RDF.type, SH.NodeShape)))
    report = shapes.run(static, active, probes)
    for probe, node in nodes.items():
        for result in list(report.subjects(SH.sourceShape, node)):
            for component in report.objects(result, SH.sourceConstraintComponent):
                failed = verdicts.setdefault(probe, {}).setdefault(component, Counter())
                failed.update(map(str, report.objects(result, SH.focusNode)))
            report.remove((result, None, None))
    return report, verdicts


def _fails(probes: Mapping[Probe, set[str]], verdicts: Verdicts) -> bool:
    return any(own & failed.keys() for probe, own in probes.items() for failed in verdicts.get(probe, {}).values())


def _said(failure: Failure, shapes: Graph) -> Iterator[tuple[Node, Node]]:
    shape, name = failure.shape, str(failure.constraint).removeprefix(str(SH)).removesuffix("ConstraintComponent")
    yield RDF.type, SH.ValidationResult
    yield SH.focusNode, failure.focus
    yield SH.sourceShape, shape
    yield SH.sourceConstraintComponent, SH[f"{name[0].upper()}{name[1:]}ConstraintComponent"]
    yield SH.resultSeverity, shapes.value(shape, SH.severity) or SH.Violation
    yield from ((SH.resultPath, path) for path in shapes.objects(shape, SH.path))
    yield from ((SH.resultMessage, message) for message in shapes.objects(shape, SH.message))
    if failure.value:
        yield SH.value, failure.value[0].term(failure.value[1])
    if failure.unlisted:
        yield UNLISTED, Literal(failure.unlisted)


def _places(nodes: set[Node], tables: Sequence[Table]) -> dict[Node, Place]:
    by_prefix, found = {table.prefix: table for table in tables}, {}
    for node in nodes:
        prefix, slash, row = str(node).rpartition("/")
        if (table := by_prefix.get(prefix + slash)) and row.isdecimal() and int(row) < table.rows.height:
            found[node] = table.place(int(row))
    return found
