"""SHACL core constraints on the rows of a table, as operations on its columns.

Counts, datatypes, ranges and order are computed here. Any other constraint on single values is put to the general
engine once for each distinct value. A shape with anything else is not taken at all.
"""

import operator
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import product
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
# The constraints that each value passes or fails on its own.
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
    """A row that fails a constraint."""

    shape: Node
    constraint: Node
    focus: URIRef
    place: Place
    value: tuple[Property, str] | None  # The failing column and its text, unless the row fails as a whole.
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
        """Whether all of the shape's constraints can be checked on the table's columns."""
        if not self.shapes.is_local(self.shapes.reachable([shape])):
            return False
        path = self.shapes.graph.value(shape, SH.path)
        constraints = self._constraints(shape)
        if path is None:
            return all(name == SH.property and self.can_check(parameter, table) for name, parameter in constraints)
        return isinstance(path, URIRef) and all(
            _fits_columns(table, path, name, parameter) for name, parameter in constraints
        )

    def check(self, shape: Node, table: Table) -> None:
        """Checks all of the table's rows, which are the shape's focus nodes."""
        columns = _mapped(table, self.shapes.graph.value(shape, SH.path))
        for_engine: dict[Property, set[tuple[Node, Node]]] = {mapped: set() for mapped in columns}
        for name, parameter in self._constraints(shape):
            if name == SH.property:
                self.check(parameter, table)
            elif name in COUNTS:
                zeros = pl.col("row") * 0  # For a path that no column is mapped to.
                count = pl.sum_horizontal(zeros, *(pl.col(mapped.column).is_not_null() for mapped in columns))
                self._fail(table, shape, name, ~COUNTS[name](count, literal_value(parameter)), None)
            elif name in ORDERS:
                for mapped, other in product(columns, _mapped(table, parameter)):
                    self._fail(table, shape, name, ~ORDERS[name](pl.col(mapped.column), pl.col(other.column)), mapped)
            else:
                for mapped in columns:
                    passes = _direct(mapped, name, parameter)
                    if passes is None:
                        for_engine[mapped].add((name, parameter))
                    else:
                        self._fail(table, shape, name, pl.col(mapped.column).is_not_null() & ~passes, mapped)
        for mapped, constraints in for_engine.items():
            if constraints:
                self._probe(table, Probe(shape, mapped, frozenset(constraints)))

    def _probe(self, table: Table, probe: Probe) -> None:
        """Collects the column's distinct values, and fails the rows whose values the engine has failed."""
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
        """Records the rows for which `failing` holds. The last of those listed counts the others."""
        value_column = [mapped.column] if mapped else []
        value_text = [mapped.lexical] if mapped else []
        rows = table.rows.lazy().filter(failing).select("row", *value_column).collect()
        listed = rows.head(MOST_LISTED).select("row", *value_text)
        for count, (row, *text) in enumerate(listed.iter_rows(), 1):
            focus = URIRef(f"{table.prefix}{row}")
            value = (mapped, text[0]) if mapped else None
            unlisted = rows.height - count if count == MOST_LISTED else 0
            self.failures.append(Failure(shape, constraint, focus, table.place(row), value, unlisted))


def _mapped(table: Table, predicate: Node | None) -> list[Property]:
    """The table's columns that give this predicate."""
    return [mapped for mapped in table.mapping if mapped.predicate == predicate]


def _fits_columns(table: Table, path: Node, name: Node, parameter: Node) -> bool:
    """Whether one constraint on a property can be checked on the table's columns."""
    if name in COUNTS:
        return isinstance(literal_value(parameter), float)
    if name in ORDERS:
        pairs = product(_mapped(table, path), _mapped(table, parameter))
        return all(first.datatype == second.datatype in (XSD.dateTime, XSD.double) for first, second in pairs)
    return name in ON_VALUES


def _direct(mapped: Property, name: Node, parameter: Node) -> pl.Expr | None:
    """The constraint as a test on the column, or None. Asking the engine about each time or number would be slow."""
    if name == SH.datatype:
        return pl.lit(parameter == mapped.datatype)
    if name in RANGES and isinstance(parameter, Literal):
        if mapped.datatype == XSD.double and isinstance(bound := literal_value(parameter), float):
            return RANGES[name](pl.col(mapped.column), bound)
        if mapped.datatype == XSD.dateTime and isinstance(moment := parameter.toPython(), datetime) and moment.tzinfo:
            return RANGES[name](pl.col(mapped.column).to_physical(), round(moment.timestamp() * 1e6))
    return None
