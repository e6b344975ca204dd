"""SHACL core constraints on the rows of a table, as operations on its columns.

Counts, datatypes, ranges and order are computed here. Any other constraint on single values is put to the general
engine once for each distinct value. A shape with anything else is not taken at all.
"""

import operator
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import polars as pl
from rdflib import SH, XSD, Literal, URIRef
from rdflib.term import Node

from kb.data.rdf_view import Property, Table
from kb.ontology.expressions import literal_value
from kb.validation.shapes import TARGETS, Shapes
from perception.errors import Place

MOST_LISTED = 1000  # Rows for each constraint; the others are counted.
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


class Probe(NamedTuple):
    """Constraints of a shape on a column, which the engine must try on each distinct value."""

    shape: Node
    mapped: Property
    constraints: frozenset[tuple[Node, Node]]


class Failure(NamedTuple):
    shape: Node
    constraint: Node
    focus: URIRef
    place: Place
    value: tuple[Property, str] | None
    unlisted: int  # Further rows that fail alike.


Verdicts = dict[Probe, dict[Node, Counter[str]]]  # For each constraint component, how often each value failed.


@dataclass
class ColumnChecks:
    """Collects failures, and `probes`. Where the engine fails a probe, check again with its `verdicts`."""

    shapes: Shapes
    verdicts: Verdicts
    failures: list[Failure] = field(default_factory=list)
    probes: dict[Probe, set[str]] = field(default_factory=dict)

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
            if constraints := frozenset((name, value) for mapped, name, value in asked if mapped == each):
                self._probe(table, Probe(shape, each, constraints))

    def _probe(self, table: Table, probe: Probe) -> None:
        shape, mapped, _ = probe
        distinct = table.rows.select(pl.col(mapped.column).drop_nulls().unique()).select(mapped.lexical).to_series()
        self.probes.setdefault(probe, set()).update(distinct)
        for component, values in self.verdicts.get(probe, {}).items():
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
        rows = table.rows.lazy().filter(failing).select("row", *[mapped.column] if mapped else []).collect()
        listed = rows.head(MOST_LISTED).select("row", *[mapped.lexical] if mapped else [])
        for count, (row, *value) in enumerate(listed.iter_rows(), 1):
            focus, unlisted = URIRef(f"{table.prefix}{row}"), (rows.height - count) * (count == MOST_LISTED)
            said = (mapped, value[0]) if mapped else None
            self.failures.append(Failure(shape, constraint, focus, table.place(row), said, unlisted))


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
