"""Compiles concepts, and the rules for the names in them, against a signature."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf
from typing import assert_never

import numpy as np

from perception.errors import InputError, suggestion
from reasoning.engine import operators
from reasoning.engine.circuit import Circuit, Gate
from reasoning.engine.interpretation import Column, Range, Signature, Trapezoid, feature_value
from reasoning.engine.opcodes import EPSILON, Op
from reasoning.engine.program import Program, assemble
from reasoning.engine.strata import strata
from reasoning.language import concepts as c
from reasoning.language.theory import Refusal, Shape, Theory

Rules = Mapping[str, Sequence[c.Concept]]
MAX_DEPTH = 200


def compile_concepts(
    outputs: Sequence[tuple[str, c.Concept]], rules: Rules, theory: Theory, signature: Signature
) -> Program:
    """A program that gives each concept's degree on the individuals of its sort, in a closed world.

    A name's degree is the greatest of its column and its rules' bodies; the theory gives the logic and the fuzzy sets.
    """
    circuit, gates, names = circuit_of(outputs, rules, theory, signature)
    return assemble(circuit, strata(circuit, gates, names), gates, theory.logic == "lukasiewicz")


def circuit_of(
    outputs: Sequence[tuple[str, c.Concept]], rules: Rules, theory: Theory, signature: Signature
) -> tuple[Circuit, list[int], dict[int, c.Name]]:
    """The circuit, the gate of each output, and the name of each gate that has one."""
    theory.refuse_foreign()
    compiler = _Compiler(rules, theory, signature)
    gates = [compiler.concept(sort, concept) for sort, concept in outputs]
    return compiler.circuit, gates, {gate: name for (_, name), gate in compiler.named.items()}


class _Compiler:
    """Turns concepts into gates. A name is compiled once for each sort that it is asked of."""

    def __init__(self, rules: Rules, theory: Theory, signature: Signature) -> None:
        self.rules = rules
        self.theory = theory
        self.signature = signature
        self.circuit = Circuit()
        self.named: dict[tuple[str, c.Name], int] = {}
        # The names that are being compiled, each with its variable once it has turned out to be recursive.
        self.unfinished: dict[tuple[str, c.Name], int | None] = {}
        self.concepts = set(rules).union(*signature.concepts.values(), *signature.universal.values())
        self.features = set[str]().union(*signature.features.values())
        self.roles = {role for _, role in signature.roles}
        self.depth = 0

    def concept(self, sort: str, concept: c.Concept) -> int:
        """The gate that gives the concept's degree on the individuals of the sort."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            _, name = next(reversed(self.unfinished))
            raise Refusal(f"rules are chained more than {MAX_DEPTH} deep at {name.name}. Flatten them.", name.place)
        gate = self._concept(sort, concept)
        self.depth -= 1
        return gate

    def _concept(self, sort: str, concept: c.Concept) -> int:
        circuit = self.circuit
        match concept:
            case c.Constant(degree):
                return circuit.constant(sort, degree)
            case c.Name():
                return self._name(sort, concept)
            case c.Nominal(name):
                return self._input(Column(sort, "nominal", name), sort in self.signature.named)
            case c.Self(role):
                return self._input(Column(sort, "self", role.name), self._target(sort, role) in self.signature.named)
            case c.Not(operand):
                return circuit.negation(self.concept(sort, operand))
            case c.Connective(kind, operands):
                gates = [self.concept(sort, operand) for operand in operands]
                return operators.connective(circuit, c.in_logic(kind, self.theory.logic), gates)
            case c.Aggregate(operands=operands):
                gates = [self.concept(sort, operand) for operand in operands]
                return operators.aggregate(circuit, self._with_weights(concept), gates)
            case c.Threshold(test, bound, operand):
                gate = self.concept(sort, operand)
                passes = circuit.trapezoid(gate, operators.comparison(test, bound, EPSILON))
                return circuit.minimum(gate, passes)
            case c.Modified(modifier, operand):
                return self._membership(modifier, self.concept(sort, operand))
            case c.Compare(test, role, value):
                if role.name not in self.features:
                    raise InputError(f"{role.name} is no feature.{suggestion(role.name, self.features)}", role.place)
                return self._feature(sort, role, operators.comparison(test, feature_value(value)))
            case c.Some(role, filler):
                if role.name not in self.features:
                    return self._restriction(Op.SOME, sort, role, filler)
                return self._feature(sort, role, filler)
            case c.All(role, filler):
                # The dual of `some` in both logics: Kleene-Dienes under Zadeh's, the residuum under Łukasiewicz's.
                return circuit.negation(self.concept(sort, c.Some(role, c.Not(filler))))
            case c.SigmaCount(role, filler, fuzzy_set):
                return self._membership(fuzzy_set, self._restriction(Op.COUNT, sort, role, filler))
            case c.AtLeast(count, role, filler):
                total = self._restriction(Op.COUNT, sort, role, filler)
                return circuit.trapezoid(total, operators.comparison(">=", count, EPSILON))
        assert_never(concept)

    def _input(self, column: Column, supplied: bool) -> int:
        """The gate that reads the column, or 0 if interpretations do not supply it."""
        return self.circuit.input(column) if supplied else self.circuit.constant(column.sort, 0)

    def _name(self, sort: str, name: c.Name) -> int:
        """The gate of a name: the greatest of its column and of the bodies of its rules."""
        key = sort, name
        if key in self.named:
            return self.named[key]
        if key in self.unfinished:
            variable = self.unfinished[key] or self.circuit.variable(sort)
            self.unfinished[key] = variable
            return variable
        if name.name not in self.concepts:
            hint = suggestion(name.name, self.concepts) or " Define it, or add the class to an ontology."
            raise InputError(f"{name.name} is not defined.{hint}", name.place)
        if name.name in self.signature.universal.get(sort, ()):
            return self.circuit.constant(sort, 1)
        self.unfinished[key] = None
        asserted = self._input(Column(sort, "concept", name.name), name.name in self.signature.concepts.get(sort, ()))
        bodies = [self.concept(sort, body) for body in self.rules.get(name.name, ())]
        gate = self.circuit.maximum(asserted, *bodies)
        recursion = self.unfinished.pop(key)
        if recursion is not None:
            self.circuit.feeds[recursion] = gate
        self.named[key] = gate
        return gate

    def _target(self, sort: str, role: c.Role) -> str | Range | None:
        """Where the role leads from this sort: a sort, a range, or None if the sort has no such edges."""
        if role not in self.roles:
            if role.inverted() in self.roles:
                raise Refusal(f"{role.name} cannot be followed backwards. Start from its other end.", role.place)
            hint = suggestion(role.name, {known.name for known in self.roles} | self.features)
            raise InputError(f"{role.name} is no role.{hint or ' Add the property to an ontology.'}", role.place)
        return self.signature.roles.get((sort, role))

    def _restriction(self, op: Op, sort: str, role: c.Role, filler: c.Concept) -> int:
        """The gate of a SOME or COUNT of the role's fillers."""
        circuit = self.circuit
        target = self._target(sort, role)
        if target is None:
            return circuit.constant(sort, 0)
        gate = self.concept(target.target if isinstance(target, Range) else target, filler)
        if circuit.value(gate) == 0:
            return circuit.constant(sort, 0)
        if not isinstance(target, Range):
            return circuit.add(Gate(op, sort, (gate,), source=(sort, role)))
        return operators.in_range(circuit, op, sort, target, gate)

    def _feature(self, sort: str, role: c.Role, test: c.Concept | Trapezoid) -> int:
        """The gate of a test on a feature's value. It is 0 where there is no value, even if the test is a negation."""
        if role.inverse or role.name not in self.signature.features.get(sort, ()):
            return self.circuit.constant(sort, 0)
        value = self.circuit.input(Column(sort, "feature", role.name))
        if isinstance(test, tuple):
            return self.circuit.trapezoid(value, test)
        membership = self._values(test, value, role)
        has_value = self._values(c.TOP, value, role)
        return self.circuit.minimum(membership, has_value)

    def _values(self, values: c.Concept, gate: int, role: c.Role) -> int:
        """The membership of a gate's value in a filler that is made of fuzzy sets."""
        match values:
            case c.TOP:
                return self.circuit.trapezoid(gate, (-inf, -inf, inf, inf))
            case c.Name():
                return self._membership(values, gate)
            case c.Modified(modifier, operand):
                return self._membership(modifier, self._values(operand, gate, role))
            case c.Not(operand):
                return self.circuit.negation(self._values(operand, gate, role))
            case c.Connective(kind, operands):
                gates = [self._values(operand, gate, role) for operand in operands]
                return operators.connective(self.circuit, c.in_logic(kind, self.theory.logic), gates)
        raise InputError(f"{role.name} has numbers as values, so it takes a fuzzy set here.", role.place)

    def _membership(self, name: c.Name, gate: int, within: tuple[c.Name, ...] = ()) -> int:
        """The membership of a gate's value in a fuzzy set. `within` holds the sets that led to this one."""
        shape = self._shape(name)
        if isinstance(shape, Shape):
            weights, pieces = zip(*operators.trapezoids(shape, name.place), strict=True)
            return self.circuit.linear(0, weights, [self.circuit.trapezoid(gate, piece) for piece in pieces])
        if name in within or len(within) > MAX_DEPTH:
            raise InputError(f"{name.name} is a modification of itself. Base it on a shape.", name.place)
        assert isinstance(shape.operand, c.Name)
        within = (*within, name)
        unmodified = self._membership(shape.operand, gate, within)
        return self._membership(shape.modifier, unmodified, within)

    def _shape(self, name: c.Name) -> Shape | c.Modified:
        if name.name not in self.theory.fuzzy_sets:
            hint = suggestion(name.name, self.theory.fuzzy_sets) or " Add its define-fuzzy-concept or define-modifier."
            raise InputError(f"{name.name} is no fuzzy set or modifier.{hint}", name.place)
        return self.theory.fuzzy_sets[name.name]

    def _with_weights(self, concept: c.Aggregate) -> c.Aggregate:
        """A q-owa as the owa with weights Q(i/n) − Q((i−1)/n)."""
        if concept.quantifier is None:
            return concept
        shape = self._shape(concept.quantifier)
        if not isinstance(shape, Shape) or shape.kind not in ("right-shoulder", "linear"):
            raise InputError("a quantifier must be a right-shoulder or linear fuzzy set.", concept.quantifier.place)
        shares = np.linspace(0, 1, len(concept.operands) + 1)
        levels = np.zeros_like(shares)
        for weight, piece in operators.trapezoids(shape, concept.place):
            levels += weight * np.interp(shares, piece[:2], (0, 1))
        return replace(concept, kind="owa", weights=tuple(b - a for a, b in pairwise(levels.tolist())))
