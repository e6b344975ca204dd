"""Runs shapes on one home's tables. It needs no ontology, and so can be sent to a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl
from rdflib import RDFS, SH, Graph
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
        graph: Graph = ontology.graph
        classes = {
            shape: {
                str(kind)
                for target in shapes.graph.objects(shape, SH.targetClass)
                for kind in graph.transitive_subjects(RDFS.subClassOf, target)
            }
            for shape in shapes.targeted
        }
        return cls(shapes, classes)

    def check(self, tables: Sequence[Table]) -> Checked:
        columns, general = ColumnChecks(self.shapes, self.verdicts), set()
        kinds = [(each, set(each.rows["class"].unique().cast(pl.String))) for each in tables if each.rows.height]
        for shape, wanted in self.classes.items():
            focus = [_of_classes(table, own, wanted) for table, own in kinds if own & wanted]
            if any(self._reaches(shape, each) for each, _ in kinds) or not all(
                columns.can_check(shape, each) for each in focus
            ):
                general.add(shape)
                continue
            for each in focus:
                columns.check(shape, each)
        return Checked(columns.failures, columns.probes, general)

    def _reaches(self, shape: Node, table: Table) -> bool:
        """Whether the shape depends on the rows otherwise than by targeting their class."""
        shapes, mapped = self.shapes, {each.predicate for each in table.mapping}
        said = list(shapes.reachable([shape]))
        return (
            not shapes.is_local(said)
            or any(
                name in (SH.targetSubjectsOf, SH.targetObjectsOf) and value in mapped
                for name, value in shapes.graph.predicate_objects(shape)
            )
            or any(str(node).startswith(table.prefix) for _, node in said)
        )


def _of_classes(table: Table, present: set[str], wanted: set[str]) -> Table:
    return (
        table
        if present <= wanted
        else replace(table, rows=table.rows.filter(pl.col("class").is_in(list(present & wanted))))
    )
