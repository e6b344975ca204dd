"""Derives what every model must hold, bottom-up, and checks whether the result is itself a model.

Each step is sound, so a clash proves inconsistency. Steps are not complete, so nothing else is believed until the
structure has passed every axiom.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from reasoning.arrays import Floats
from reasoning.engine.interpretation import feature_value
from reasoning.engine.opcodes import EPSILON
from reasoning.engine.structure import Structure
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.writer import concept_text
from reasoning.open_world.knowledge_base import KnowledgeBase, is_plain

MAX_ROUNDS = 10_000
MAX_DEPTH = 8  # Of anonymous fillers below a named individual.
MAX_FILLERS = 10_000
TOLERANCE = 10 * EPSILON


class Clash(Exception):
    """The knowledge base has no model."""


class Chase:
    """Raises `Clash`, or `Refusal` at an axiom that the derived structure does not satisfy."""

    def __init__(self, base: KnowledgeBase, extra: Sequence[t.Assertion] = ()) -> None:
        self.base, self.logic = base, base.theory.logic
        self.assertions = [*base.theory.of(t.Assertion), *extra]
        self.structure = Structure(base.theory)
        names = dict.fromkeys([*base.individuals, *(each.individual for each in extra)]) or [""]
        self.individuals = {name: self.structure.add(name) for name in names}
        self.named = len(base.individuals)
        self.depth = [0] * len(names)
        self.functional = [each for each in base.theory.of(t.RoleTrait) if each.trait == "functional"]
        self.ranges = {each.role.name: each for each in base.theory.of(t.FeatureRange)}
        self.witnesses: dict[tuple[int, c.Some], int] = {}
        self.wanting: dict[tuple[int, c.Some], None] = {}
        for _ in range(MAX_ROUNDS):
            if not self._round():
                break
        else:
            raise t.Refusal(
                f"degrees are still rising after {MAX_ROUNDS:,} rounds. Give the cycle a lower weight.",
                base.demands[0].place,
            )
        self.values = base.value(self.structure)
        self._check_model()

    def bounds(self, individual: str, concept: c.Concept) -> tuple[float, float]:
        """The concept's least degree over all models lies between these."""
        at = self.base.index[concept], self.individuals[individual]
        return float(self.lower[at]), float(self.values[at])

    def _round(self) -> bool:
        structure, base = self.structure, self.base
        before = structure.changes
        self.lower = base.lower(structure)
        self.wanting.clear()
        for each in self.assertions:
            self._enforce(each.concept, self.individuals[each.individual], each.degree)
        for demand, force in zip(base.demands, self.lower[len(base.index) :], strict=True):
            for individual in np.flatnonzero(force).tolist():
                self._enforce(demand.head, individual, float(force[individual]))
        self._check_disjointness()
        # Fillers are invented last, when no named individual has turned out to serve.
        if structure.changes == before:
            self._invent_fillers()
        return structure.changes > before

    def _lower(self, concept: c.Concept, individual: int) -> float:
        return float(self.lower[self.base.index[concept], individual])

    def _enforce(self, head: c.Concept, x: int, degree: float) -> None:
        """Raises what must rise for the head to reach this degree at x."""
        if degree <= EPSILON:
            return
        if degree > 1 + TOLERANCE:
            raise Clash
        if self.logic == "classical":
            degree = 1.0
        match head:
            case c.Constant(value) if value < degree - TOLERANCE:
                raise Clash
            case c.Name(name):
                self.structure.assign(name, x, 1.0 if name in self.base.crisp else min(degree, 1.0))
                if name in self.base.macros:
                    self._enforce(self.base.macros[name], x, degree)
            case c.Nominal(name) if x < self.named and x != self.individuals[name]:
                raise Clash
            case c.Not(operand):
                self._deny(operand, x, degree)
            case c.Connective(kind, operands) if kind in c.CONJUNCTIONS:
                for operand in operands:
                    self._enforce(operand, x, degree)
            case c.Connective(kind, (premise, conclusion)) if kind in c.IMPLICATIONS:
                self._enforce(conclusion, x, _detach(c.in_logic(kind, self.logic), self._lower(premise, x), degree))
            case c.Aggregate("w-sum" | "w-sum-zero", weights, operands):
                if degree > sum(weights) + TOLERANCE:
                    raise Clash
                for weight, operand in zip(weights, operands, strict=True):
                    self._enforce(operand, x, min(1.0, (degree - sum(weights) + weight) / weight) if weight else 0)
            case c.Aggregate("w-min", weights, operands):
                for weight, operand in zip(weights, operands, strict=True):
                    self._enforce(operand, x, _detach("kd-implies", weight, degree))
            case c.Threshold(test, bound, operand):
                self._enforce(operand, x, max(degree, bound) if test == ">=" else degree)
            case c.Self(role):
                self.structure.relate(role, x, x, degree)
            case c.Compare("=", role, value) if value not in self.base.theory.fuzzy_sets:
                self._set_value(role.name, x, value)
            case c.Some(role) | c.All(role) if role.name in self.base.features:
                pass
            case c.Some(role, c.Nominal(name)):
                self.structure.relate(role, x, self.individuals[name], degree)
            case c.Some(role, filler):
                if (y := self._filler(x, head)) is not None:
                    self.structure.relate(role, x, y, degree)
                    self._enforce(filler, y, degree)
                elif self._lower(head, x) < degree - TOLERANCE:
                    self.wanting[x, head] = None
            case c.All(role, filler):
                kind = "l-implies" if self.logic == "lukasiewicz" else "kd-implies"
                for y, edge in list(self.structure.fillers[role][x].items()):
                    self._enforce(filler, y, _detach(kind, edge, degree))

    def _deny(self, concept: c.Concept, x: int, degree: float) -> None:
        if self._lower(concept, x) + degree > 1 + TOLERANCE:
            raise Clash
        match concept:
            case c.Not(operand):
                self._enforce(operand, x, degree)
            case c.All(role, filler) if role.name not in self.base.features:
                self._enforce(c.Some(role, c.Not(filler)), x, degree)
            case c.Name(name) if name in self.base.macros:
                self._deny(self.base.macros[name], x, degree)
            case c.Connective("l-implies" | "kd-implies" | "implies" as kind, (premise, conclusion)):
                if c.in_logic(kind, self.logic) != "z-implies":
                    self._enforce(premise, x, degree)
                    self._deny(conclusion, x, degree)

    def _set_value(self, feature: str, x: int, value: float | str) -> None:
        if (allowed := self.ranges.get(feature)) and allowed.datatype in ("*real*", "*integer*"):
            if isinstance(value, str):
                raise t.Refusal(
                    f"{feature} takes numbers, and {value} is none. Variables need a solver.", allowed.place
                )
            low, high = allowed.bounds or (value, value)
            if not low <= value <= high or (allowed.datatype == "*integer*" and value % 1):
                raise Clash
        known = self.structure.values[feature]
        self.structure.changes += x not in known
        if known.setdefault(x, feature_value(value)) != feature_value(value):
            raise Clash

    def _filler(self, x: int, head: c.Some) -> int | None:
        """The individual that must witness the restriction: the filler of a functional role, or an invented one."""
        if any(each.role == head.role for each in self.functional) and self.structure.fillers[head.role][x]:
            return next(iter(self.structure.fillers[head.role][x]))
        return self.witnesses.get((x, head))

    def _invent_fillers(self) -> None:
        served = set()
        for x, head in self.wanting:
            if self.depth[x] < MAX_DEPTH and len(self.witnesses) < MAX_FILLERS and (x, head.role) not in served:
                self.witnesses[x, head] = self.structure.add("")
                self.depth.append(self.depth[x] + 1)
                if any(each.role == head.role for each in self.functional):
                    served.add((x, head.role))

    def _check_disjointness(self) -> None:
        for axiom in self.base.theory.of(t.Disjoint):
            if (self._overlap(axiom, self.lower) > EPSILON).any():
                raise Clash
        for each in self.functional:
            if any(sum(y < self.named for y in ys) > 1 for ys in self.structure.fillers[each.role].values()):
                raise Clash

    def _overlap(self, axiom: t.Disjoint, degrees: Floats) -> Floats:
        rows = [degrees[self.base.index[concept]] for concept in axiom.concepts]
        return np.array([np.minimum(*pair) for pair in combinations(rows, 2)])

    def _check_model(self) -> None:
        base, values = self.base, self.values
        unmet = [
            (concept_text(demand.head), demand.place)
            for demand, force in zip(base.demands, values[len(base.index) :], strict=True)
            if (force > values[base.index[demand.head]] + TOLERANCE).any()
        ]
        unmet += [
            (concept_text(each.concept), each.place)
            for each in self.assertions
            if not is_plain(each.concept) and each.degree > self.bounds(each.individual, each.concept)[1] + TOLERANCE
        ]
        unmet += [("disjoint", each.place) for each in base.theory.of(t.Disjoint) if self._overlap(each, values).any()]
        unmet += [
            (f"(functional {each.role.name})", each.place)
            for each in self.functional
            if any(len(fillers) > 1 for fillers in self.structure.fillers[each.role].values())
        ]
        if unmet:
            what, place = unmet[0]
            message = f"{what} has no single least way to hold here, so no exact answer can be derived bottom-up."
            raise t.Refusal(f"{message} Assert its parts, or use a complete fuzzyDL reasoner.", place)


def _detach(kind: str, premise: float, degree: float) -> float:
    """The least conclusion with which an implication of this kind reaches a positive degree."""
    if kind == "kd-implies":
        return degree if premise + degree > 1 + EPSILON else 0.0
    return {"l-implies": premise + degree - 1, "g-implies": min(premise, degree)}.get(kind, premise)
