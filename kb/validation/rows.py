"""Runs shapes on one home's tables. It needs no ontology, and so can be sent to a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl
from rdflib import RDFS, SH
from rdflib.term import Node

from kb.data.rdf_view import Table
from kb.ontology.loading import Ontology
from kb.validation.columns import ColumnChecks, Failure, Probe, Verdicts
from kb.validation.shapes import Shapes


class Checked(NamedTuple):
    failures: list[Failure]
    probes: dict[Probe, set[str]]
    general: set[Node]  # The shapes that columns cannot check.


@dataclass(frozen=True)
class RowShapes:
    shapes: Shapes
    classes: dict[Node, set[str]]  # For each shape to run, the classes that it targets, with their subclasses.
    verdicts: Verdicts = field(default_factory=dict)

    @classmethod
    def of(cls, ontology: Ontology, shapes: Shapes) -> "RowShapes":
        """The shapes that have targets, ready to run on any home's rows."""
        classes = {
            shape: {
                str(kind)
                for target in shapes.graph.objects(shape, SH.targetClass)
                for kind in ontology.graph.transitive_subjects(RDFS.subClassOf, target)
            }
            for shape in shapes.targeted
        }
        return cls(shapes, classes)

    def check(self, tables: Sequence[Table]) -> Checked:
        """The failures of the shapes that columns can check, and the other shapes."""
        columns = ColumnChecks(self.shapes, self.verdicts)
        general = set()
        filled = [table for table in tables if table.rows.height]
        classes_present = [set(table.rows["class"].unique().cast(pl.String)) for table in filled]
        for shape, wanted in self.classes.items():
            focus = [
                _of_classes(table, present, wanted)
                for table, present in zip(filled, classes_present, strict=True)
                if present & wanted
            ]
            reaches_rows = any(self._reaches(shape, table) for table in filled)
            if reaches_rows or not all(columns.can_check(shape, table) for table in focus):
                general.add(shape)
            else:
                for table in focus:
                    columns.check(shape, table)
        return Checked(columns.failures, columns.probes, general)

    def _reaches(self, shape: Node, table: Table) -> bool:
        """Whether the shape depends on the rows otherwise than by targeting their class."""
        said = list(self.shapes.reachable([shape]))
        targeted = set(self.shapes.graph.objects(shape, SH.targetSubjectsOf | SH.targetObjectsOf))
        targets_a_column = any(mapped.predicate in targeted for mapped in table.mapping)
        names_a_row = any(str(value).startswith(table.prefix) for _, value in said)
        return targets_a_column or names_a_row or not self.shapes.is_local(said)


def _of_classes(table: Table, present: set[str], wanted: set[str]) -> Table:
    """The table with only the rows of the wanted classes."""
    if present <= wanted:
        return table
    return replace(table, rows=table.rows.filter(pl.col("class").is_in(list(present & wanted))))
