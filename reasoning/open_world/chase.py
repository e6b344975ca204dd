"""Derives what every model must hold, bottom-up, and checks whether the result is itself a model.

Each step is sound, so a clash proves inconsistency. Steps are not complete, so nothing else is believed until the
structure has passed every axiom.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from perception.errors import Place
from reasoning.arrays import Floats
from reasoning.engine.interpretation import feature_value
from reasoning.engine.opcodes import EPSILON
from reasoning.engine.structure import Structure
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.writer import concept_text
from reasoning.open_world.knowledge_base import KnowledgeBase, is_edge

MAX_ROUNDS = 10_000
MAX_DEPTH = 8  # Of anonymous fillers below a named individual.
MAX_FILLERS = 10_000
TOLERANCE = 10 * EPSILON


class Clash(Exception):
    """The knowledge base has no model."""


class Chase:
    """The least model of a knowledge base and some `extra` assertions, which is derived on construction.

    Raises:
        Clash: If there is no model.
        Refusal: At an axiom that the derived structure does not satisfy.
    """

    def __init__(self, base: KnowledgeBase, extra: Sequence[t.Assertion] = ()) -> None:
        self.base = base
        self.logic = base.theory.logic
        self.assertions = [*base.theory.of(t.Assertion), *extra]
        self.functional = [axiom for axiom in base.theory.of(t.RoleTrait) if axiom.trait == "functional"]
        self.ranges = {axiom.role.name: axiom for axiom in base.theory.of(t.FeatureRange)}

        self.structure = Structure(base.theory)
        # A model has at least one individual.
        names = dict.fromkeys([*base.individuals, *(assertion.individual for assertion in extra)]) or [""]
        self.individuals = {name: self.structure.add(name) for name in names}
        self.named_count = len(base.individuals)  # These come first, and are known to differ from each other.
        self.depth = [0] * len(names)
        self.witnesses: dict[tuple[int, c.Some], int] = {}  # The filler invented for an individual's restriction.
        self.unwitnessed: dict[tuple[int, c.Some], None] = {}  # An ordered set of those that still need one.

        self._saturate()
        self.values = base.value(self.structure)
        self._check_model()

    def bounds(self, individual: str, concept: c.Concept) -> tuple[float, float]:
        """Two degrees between which the concept's least degree over all models lies."""
        cell = (self.base.index[concept], self.individuals[individual])
        return float(self.lower[cell]), float(self.values[cell])

    def _saturate(self) -> None:
        for _ in range(MAX_ROUNDS):
            if not self._round():
                return
        message = f"degrees are still rising after {MAX_ROUNDS:,} rounds. Give the cycle a lower weight."
        raise t.Refusal(message, self.base.implications[0].place)

    def _round(self) -> bool:
        """Whether anything changed when every assertion and implication was enforced once more."""
        structure = self.structure
        base = self.base
        before = structure.changes
        self.lower = base.lower(structure)
        self.unwitnessed.clear()
        for assertion in self.assertions:
            self._enforce(assertion.concept, self.individuals[assertion.individual], assertion.degree)
        for implication, required in zip(base.implications, self.lower[len(base.index) :], strict=True):
            for individual in np.flatnonzero(required).tolist():
                self._enforce(implication.head, individual, float(required[individual]))
        self._check_disjointness()
        # Fillers are invented last, when no named individual has turned out to serve.
        if structure.changes == before:
            self._invent_fillers()
        return structure.changes > before

    def _lower(self, concept: c.Concept, individual: int) -> float:
        return float(self.lower[self.base.index[concept], individual])

    def _enforce(self, head: c.Concept, x: int, degree: float) -> None:
        """Lifts every degree that must rise for the head to reach this degree at the individual x."""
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
            case c.Nominal(name) if x < self.named_count and x != self.individuals[name]:
                raise Clash
            case c.Not(operand):
                self._deny(operand, x, degree)
            case c.Connective(kind, operands) if kind in c.CONJUNCTIONS:
                for operand in operands:
                    self._enforce(operand, x, degree)
            case c.Connective(kind, (premise, conclusion)) if kind in c.IMPLICATIONS:
                required = _detach(c.in_logic(kind, self.logic), self._lower(premise, x), degree)
                self._enforce(conclusion, x, required)
            case c.Aggregate():
                self._enforce_aggregate(head, x, degree)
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
            case c.Some():
                self._enforce_some(head, x, degree)
            case c.All(role, filler):
                kind = "l-implies" if self.logic == "lukasiewicz" else "kd-implies"
                for y, edge in list(self.structure.fillers[role][x].items()):
                    self._enforce(filler, y, _detach(kind, edge, degree))

    def _enforce_aggregate(self, head: c.Aggregate, x: int, degree: float) -> None:
        if head.kind in ("w-sum", "w-sum-zero"):
            total = sum(head.weights)
            if degree > total + TOLERANCE:
                raise Clash
            for weight, operand in zip(head.weights, head.operands, strict=True):
                if weight:
                    missing = degree - total + weight  # Even with all the other operands at 1.
                    self._enforce(operand, x, min(1.0, missing / weight))
        elif head.kind == "w-min":
            for weight, operand in zip(head.weights, head.operands, strict=True):
                self._enforce(operand, x, _detach("kd-implies", weight, degree))

    def _enforce_some(self, head: c.Some, x: int, degree: float) -> None:
        witness = self._filler(x, head)
        if witness is not None:
            self.structure.relate(head.role, x, witness, degree)
            self._enforce(head.operand, witness, degree)
        elif self._lower(head, x) < degree - TOLERANCE:
            self.unwitnessed[x, head] = None

    def _deny(self, concept: c.Concept, x: int, degree: float) -> None:
        """Lifts every degree that must rise for the concept's negation to reach this degree at x."""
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
        """Gives x the value. It clashes with the feature's range, or with another value, since there is only one."""
        allowed = self.ranges.get(feature)
        if allowed and allowed.datatype in ("*real*", "*integer*"):
            if isinstance(value, str):
                message = f"{feature} takes numbers, and {value} is none. Variables need a solver."
                raise t.Refusal(message, allowed.place)
            low, high = allowed.bounds or (value, value)
            if not low <= value <= high or (allowed.datatype == "*integer*" and value % 1):
                raise Clash
        known = self.structure.values[feature]
        if x not in known:
            known[x] = feature_value(value)
            self.structure.changes += 1
        elif known[x] != feature_value(value):
            raise Clash

    def _is_functional(self, role: c.Role) -> bool:
        return any(axiom.role == role for axiom in self.functional)

    def _filler(self, x: int, head: c.Some) -> int | None:
        """The individual that must witness the restriction: the filler of a functional role, or an invented one."""
        if self._is_functional(head.role) and self.structure.fillers[head.role][x]:
            return next(iter(self.structure.fillers[head.role][x]))
        return self.witnesses.get((x, head))

    def _invent_fillers(self) -> None:
        """Adds an anonymous filler for each restriction that lacks one, but only one for a functional role."""
        served = set()
        for x, head in self.unwitnessed:
            if self.depth[x] < MAX_DEPTH and len(self.witnesses) < MAX_FILLERS and (x, head.role) not in served:
                self.witnesses[x, head] = self.structure.add("")
                self.depth.append(self.depth[x] + 1)
                if self._is_functional(head.role):
                    served.add((x, head.role))

    def _check_disjointness(self) -> None:
        """Raises `Clash` if disjoint concepts overlap, or a functional role has two named fillers."""
        for axiom in self.base.theory.of(t.Disjoint):
            if (self._overlap(axiom, self.lower) > EPSILON).any():
                raise Clash
        for functional in self.functional:
            for fillers in self.structure.fillers[functional.role].values():
                if sum(filler < self.named_count for filler in fillers) > 1:
                    raise Clash

    def _overlap(self, axiom: t.Disjoint, degrees: Floats) -> Floats:
        """For each pair of the disjoint concepts, the degree to which each individual is in both."""
        rows = [degrees[self.base.index[concept]] for concept in axiom.concepts]
        return np.array([np.minimum(*pair) for pair in combinations(rows, 2)])

    def _check_model(self) -> None:
        """Raises `Refusal` unless the derived structure satisfies every axiom."""
        unmet = next(self._unmet_axioms(), None)
        if unmet:
            text, place = unmet
            message = f"{text} has no single least way to hold here, so no exact answer can be derived bottom-up."
            raise t.Refusal(f"{message} Assert its parts, or use a complete fuzzyDL reasoner.", place)

    def _unmet_axioms(self) -> Iterator[tuple[str, Place | None]]:
        """The text and place of each axiom that the structure, read as a closed world, does not satisfy."""
        base = self.base
        for implication, required in zip(base.implications, self.values[len(base.index) :], strict=True):
            if (required > self.values[base.index[implication.head]] + TOLERANCE).any():
                yield concept_text(implication.head), implication.place
        for assertion in self.assertions:
            if not is_edge(assertion.concept):
                _, reached = self.bounds(assertion.individual, assertion.concept)
                if assertion.degree > reached + TOLERANCE:
                    yield concept_text(assertion.concept), assertion.place
        for disjoint in base.theory.of(t.Disjoint):
            if self._overlap(disjoint, self.values).any():
                yield "disjoint", disjoint.place
        for functional in self.functional:
            if any(len(fillers) > 1 for fillers in self.structure.fillers[functional.role].values()):
                yield f"(functional {functional.role.name})", functional.place


def _detach(kind: str, premise: float, degree: float) -> float:
    """The least conclusion with which an implication of this kind reaches a positive degree."""
    match kind:
        case "kd-implies":
            return degree if premise + degree > 1 + EPSILON else 0.0
        case "l-implies":
            return premise + degree - 1
        case "g-implies":
            return min(premise, degree)
    return premise
