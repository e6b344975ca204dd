"""Named individuals with graded classes, edges and feature values: an interpretation of one sort."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from reasoning.arrays import Floats
from reasoning.engine.interpretation import Column, Edges, Interpretation
from reasoning.engine.opcodes import EPSILON
from reasoning.engine.program import Program
from reasoning.language.concepts import Role
from reasoning.language.theory import RoleInclusion, RoleTrait, Theory

THING = "thing"


class Structure:
    """Individuals that are added one by one, with degrees that only rise.

    Edges are kept closed under the theory's role axioms as they are added. `changes` counts everything that was added
    or raised, so that a caller can tell when nothing more follows.
    """

    def __init__(self, theory: Theory) -> None:
        self.names: list[str] = []
        self.concepts: dict[str, dict[int, float]] = defaultdict(dict)
        self.values: dict[str, dict[int, float]] = defaultdict(dict)
        self.fillers: dict[Role, dict[int, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
        self.changes = 0
        self._lukasiewicz = theory.logic == "lukasiewicz"
        self._crisp = theory.logic == "classical"
        self._traits = {(axiom.trait, axiom.role.name) for axiom in theory.of(RoleTrait)}
        self._supers: dict[str, list[RoleInclusion]] = defaultdict(list)
        for inclusion in theory.of(RoleInclusion):
            self._supers[inclusion.sub.name].append(inclusion)

    def add(self, name: str) -> int:
        """The number of a new individual with this name."""
        individual = len(self.names)
        self.names.append(name)
        self.changes += 1
        for trait, role in sorted(self._traits):
            if trait == "reflexive":
                self.relate(Role(role), individual, individual, 1.0)
        return individual

    def assign(self, concept: str, individual: int, degree: float) -> None:
        """Raises the individual's degree in the concept to at least this."""
        if degree > self.concepts[concept].get(individual, 0) + EPSILON / 100:
            self.concepts[concept][individual] = degree
            self.changes += 1

    def relate(self, role: Role, source: int, target: int, degree: float) -> None:
        """Raises the edge's degree to at least this, and those of the edges that it entails."""
        waiting = [(role, source, target, degree)]
        while waiting:
            role, x, y, degree = waiting.pop()
            if role.inverse:
                role = role.inverted()
                x, y = y, x
            if degree > EPSILON and (self._crisp or ("crisp-role", role.name) in self._traits):
                degree = 1.0
            if degree > self.fillers[role][x].get(y, 0) + EPSILON / 100:
                self.fillers[role][x][y] = self.fillers[role.inverted()][y][x] = degree
                self.changes += 1
                waiting += self._entailed(role, x, y, degree)

    def _entailed(self, role: Role, x: int, y: int, degree: float) -> Iterator[tuple[Role, int, int, float]]:
        """The edges that follow in one step from the edge from x to y, each as role, source, target and degree."""
        for axiom in self._supers[role.name]:
            wider = axiom.role.inverted() if axiom.sub.inverse else axiom.role
            wider_degree = degree + axiom.degree - 1 if self._lukasiewicz else degree
            yield wider, x, y, wider_degree
        if ("transitive", role.name) in self._traits:
            for successor, onward in self.fillers[role][y].items():
                yield role, x, successor, self._both(degree, onward)
            for predecessor, backward in self.fillers[role.inverted()][x].items():
                yield role, predecessor, y, self._both(degree, backward)

    def _both(self, a: float, b: float) -> float:
        return a + b - 1 if self._lukasiewicz else min(a, b)

    def interpretation(self, program: Program) -> Interpretation:
        """What the program reads of this structure."""
        named = defaultdict(list)
        for individual, name in enumerate(self.names):
            named[name].append(individual)
        columns = {}
        for column in (column for column in program.inputs if column.sort == THING):
            if column.kind == "nominal":
                columns[column] = self._dense(column, ((individual, 1.0) for individual in named[column.name]))
            elif column.kind == "self":
                edges = self.fillers[Role(column.name)]
                columns[column] = self._dense(column, ((x, fillers.get(x, 0)) for x, fillers in edges.items()))
            else:
                known = self.values if column.kind == "feature" else self.concepts
                columns[column] = self._dense(column, known[column.name].items())
        roles = {(sort, role): self._edges(role) for sort, role in program.roles if sort == THING}
        return Interpretation({THING: len(self.names)}, columns, roles)

    def _dense(self, column: Column, entries: Iterable[tuple[int, float]]) -> Floats:
        dense = np.full(len(self.names), np.nan if column.kind == "feature" else 0.0)
        for individual, value in entries:
            dense[individual] = value
        return dense

    def _edges(self, role: Role) -> Edges:
        rows = [(x, y, degree) for x, fillers in self.fillers[role].items() for y, degree in fillers.items()]
        sources, targets, degrees = np.array(rows, np.float64).reshape(-1, 3).T
        return Edges.of(len(self.names), sources.astype(np.int64), targets.astype(np.int64), degrees)
