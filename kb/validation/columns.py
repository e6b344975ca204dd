"""SHACL core constraints on the rows of a table, as operations on its columns.

Counts, datatypes, ranges and order are computed here. Any other constraint on single values is put to the general
engine once for each distinct value. A shape with anything else is not taken at all.
"""

import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import uuid4

import polars as pl
from rdflib import RDF, SH, XSD, BNode, Graph, Literal, URIRef
from rdflib.term import Node

from kb.ontology.expressions import literal_value
from kb.rdf_view import Property, Table
from kb.validation.shapes import TARGETS, Shapes

MOST_LISTED = 1000  # Rows for each constraint; the others are counted.
UNLISTED = URIRef("urn:activity-kb:unlisted")
Test = Callable[[pl.Expr, Any], pl.Expr]
RANGES: dict[Node, Test] = {
    SH.minInclusive: operator.ge,
    SH.minExclusive: operator.gt,
    SH.maxInclusive: operator.le,
    SH.maxExclusive: operator.lt,
}
ORDERS: dict[Node, Test] = {SH.lessThan: operator.lt, SH.lessThanOrEquals: operator.le}
COUNTS: dict[Node, Test] = {SH.minCount: operator.ge, SH.maxCount: operator.le}
ON_VALUES = {
    SH["class"], SH.datatype, SH.nodeKind, SH["in"], SH.pattern, SH.flags, SH.minLength, SH.maxLength, SH.languageIn,
    SH.node, SH["not"], SH["and"], SH["or"], SH.xone, *RANGES,
}  # fmt: skip
DESCRIPTIVE = {SH.name, SH.description, SH.order, SH.group, SH.defaultValue, SH.message, SH.severity, SH.path, *TARGETS}


@dataclass
class ColumnChecks:
    """Collects results. The `probes` must be run by the engine, and its report passed to `resolve`."""

    shapes: Shapes
    results: Graph = field(default_factory=Graph)
    probes: Graph = field(default_factory=Graph)
    _probed: dict[Node, tuple[Table, Node, Property]] = field(default_factory=dict)

    def can_check(self, shape: Node, table: Table) -> bool:
        graph = self.shapes.graph
        if not self.shapes.is_local(self.shapes.reachable([shape])):
            return False
        if (shape, SH.path, None) not in graph:
            return all(name == SH.property and self.can_check(value, table) for name, value in self._constraints(shape))
        own = _mapped(table, graph.value(shape, SH.path))
        return isinstance(graph.value(shape, SH.path), URIRef) and all(
            name in ON_VALUES
            or (name in COUNTS and isinstance(literal_value(value), float))
            or (
                name in ORDERS
                and all(
                    a.datatype == b.datatype in (XSD.dateTime, XSD.double) for a in own for b in _mapped(table, value)
                )
            )
            for name, value in self._constraints(shape)
        )

    def check(self, shape: Node, table: Table) -> None:
        """Checks all of the table's rows, which are the shape's focus nodes."""
        own, asked = _mapped(table, self.shapes.graph.value(shape, SH.path)), list[tuple[Property, Node, Node]]()
        for name, value in self._constraints(shape):
            if name == SH.property:
                self.check(value, table)
            elif name in COUNTS:
                count = pl.sum_horizontal(pl.col("row") * 0, *(pl.col(each.column).is_not_null() for each in own))
                self._fail(table, shape, name, ~COUNTS[name](count, literal_value(value)), None)
            elif name in ORDERS:
                for each, other in ((each, other) for each in own for other in _mapped(table, value)):
                    self._fail(table, shape, name, ~ORDERS[name](pl.col(each.column), pl.col(other.column)), each)
            else:
                for each in own:
                    if (passes := _direct(each, name, value)) is None:
                        asked.append((each, name, value))
                    else:
                        self._fail(table, shape, name, pl.col(each.column).is_not_null() & ~passes, each)
        for each in own:
            if constraints := [(name, value) for mapped, name, value in asked if mapped == each]:
                probe = URIRef(f"urn:uuid:{uuid4()}")
                self._probed[probe] = table, shape, each
                distinct = table.rows.select(pl.col(each.column).drop_nulls().unique()).select(each.lexical).to_series()
                self.probes += ((probe, SH.targetNode, each.term(lexical)) for lexical in distinct)
                self.probes += ((probe, *pair) for pair in (*constraints, (RDF.type, SH.NodeShape)))

    def resolve(self, report: Graph) -> None:
        """Takes the results about probed values out of the engine's report, and fails the rows that hold them."""
        for probe, (table, shape, mapped) in self._probed.items():
            failed: dict[Node, Counter[str]] = defaultdict(Counter)
            for result in list(report.subjects(SH.sourceShape, probe)):
                for component in report.objects(result, SH.sourceConstraintComponent):
                    failed[component].update(map(str, report.objects(result, SH.focusNode)))
                report.remove((result, None, None))
            for component, values in failed.items():
                # A value fails twice where a shape has two constraints of one kind.
                for repeat in range(max(values.values())):
                    again = [lexical for lexical, count in values.items() if count > repeat]
                    self._fail(table, shape, component, mapped.lexical.is_in(again), mapped)

    def _constraints(self, shape: Node) -> Iterator[tuple[Node, Node]]:
        if (shape, SH.deactivated, Literal(True)) not in self.shapes.graph:
            for name, value in self.shapes.graph.predicate_objects(shape):
                if str(name).startswith(str(SH)) and name not in (*DESCRIPTIVE, SH.deactivated):
                    yield name, value

    def _fail(self, table: Table, shape: Node, constraint: Node, failing: pl.Expr, mapped: Property | None) -> None:
        rows, graph = (
            table.rows.lazy().filter(failing).select("row", *[mapped.column] if mapped else []).collect(),
            self.shapes.graph,
        )
        name = str(constraint).removeprefix(str(SH)).removesuffix("ConstraintComponent")
        shared = [
            (RDF.type, SH.ValidationResult),
            (SH.sourceShape, shape),
            (SH.sourceConstraintComponent, SH[f"{name[0].upper()}{name[1:]}ConstraintComponent"]),
            (SH.resultSeverity, graph.value(shape, SH.severity) or SH.Violation),
            *((SH.resultPath, path) for path in graph.objects(shape, SH.path)),
            *((SH.resultMessage, message) for message in graph.objects(shape, SH.message)),
        ]
        listed = rows.head(MOST_LISTED).select("row", *[mapped.lexical] if mapped else [])
        for row, *value in listed.iter_rows():
            result = BNode()
            self.results += ((result, *pair) for pair in (*shared, (SH.focusNode, URIRef(f"{table.prefix}{row}"))))
            if mapped:
                self.results.add((result, SH.value, mapped.term(value[0])))
        if rows.height > listed.height:
            self.results.add((result, UNLISTED, Literal(rows.height - listed.height)))


def _mapped(table: Table, predicate: Node | None) -> list[Property]:
    return [each for each in table.mapping if each.predicate == predicate]


def _direct(mapped: Property, name: Node, parameter: Node) -> pl.Expr | None:
    """The test that a value passes, for the constraints that would be slow to ask of each distinct time or number."""
    if name == SH.datatype:
        return pl.lit(parameter == mapped.datatype)
    if name in RANGES and isinstance(parameter, Literal):
        if mapped.datatype == XSD.double and isinstance(bound := literal_value(parameter), float):
            return RANGES[name](pl.col(mapped.column), bound)
        if mapped.datatype == XSD.dateTime and isinstance(moment := parameter.toPython(), datetime) and moment.tzinfo:
            return RANGES[name](pl.col(mapped.column).to_physical(), round(moment.timestamp() * 1e6))
    return None
