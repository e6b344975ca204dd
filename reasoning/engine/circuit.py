"""A graph of instructions, in which equal ones are shared and constants are folded."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reasoning.engine.interpretation import Column, Trapezoid
from reasoning.engine.opcodes import Op
from reasoning.language.concepts import Role


class Gate(NamedTuple):
    op: Op
    sort: str
    operands: tuple[int, ...] = ()
    numbers: tuple[float, ...] = ()
    source: Column | tuple[str, Role] | None = None


class Circuit:
    """Gates are numbered as they are made, so operands come first. Only a variable is fed by a later gate."""

    def __init__(self) -> None:
        self.gates: list[Gate] = []
        self.feeds: dict[int, int] = {}
        self._numbers: dict[Gate, int] = {}

    def add(self, gate: Gate) -> int:
        number = self._numbers.setdefault(gate, len(self.gates))
        if number == len(self.gates):
            self.gates.append(gate)
        return number

    def input(self, column: Column) -> int:
        return self.add(Gate(Op.INPUT, column.sort, source=column))

    def variable(self, sort: str) -> int:
        return self.add(Gate(Op.VARIABLE, sort, numbers=(len(self.gates),)))

    def constant(self, sort: str, degree: float) -> int:
        return self.add(Gate(Op.LINEAR, sort, numbers=(min(1.0, max(0.0, degree)),)))

    def value(self, number: int) -> float | None:
        """The gate's degree if it is a constant."""
        gate = self.gates[number]
        return gate.numbers[0] if gate.op == Op.LINEAR and not gate.operands else None

    def linear(self, bias: float, weights: Iterable[float], operands: Sequence[int]) -> int:
        sort, terms = self.gates[operands[0]].sort, dict[int, float]()
        for weight, operand in zip(weights, operands, strict=True):
            if (value := self.value(operand)) is not None:
                bias += weight * value
            elif weight:
                terms[operand] = terms.get(operand, 0) + weight
        if not terms or bias + sum(max(weight, 0) for weight in terms.values()) <= 0:
            return self.constant(sort, bias)
        if bias == 0 and list(terms.values()) == [1]:
            return next(iter(terms))
        return self.add(Gate(Op.LINEAR, sort, tuple(terms), (bias, *terms.values())))

    def negation(self, operand: int) -> int:
        return self.linear(1, [-1], [operand])

    def minimum(self, *operands: int) -> int:
        return self._extreme(Op.MINIMUM, operands, neutral=1)

    def maximum(self, *operands: int) -> int:
        return self._extreme(Op.MAXIMUM, operands, neutral=0)

    def _extreme(self, op: Op, operands: Sequence[int], neutral: float) -> int:
        sort = self.gates[operands[0]].sort
        kept = sorted({operand for operand in operands if self.value(operand) != neutral})
        if any(self.value(operand) == 1 - neutral for operand in kept):
            return self.constant(sort, 1 - neutral)
        if len(kept) > 1:
            return self.add(Gate(op, sort, tuple(kept)))
        return kept[0] if kept else operands[0]

    def trapezoid(self, operand: int, shape: Trapezoid) -> int:
        return self.add(Gate(Op.TRAPEZOID, self.gates[operand].sort, (operand,), shape))

    def at_most(self, first: int, second: int) -> int:
        return self.add(Gate(Op.AT_MOST, self.gates[first].sort, (first, second)))
