"""A graph of instructions, in which equal ones are shared and constants are folded."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reasoning.engine.interpretation import Column, Trapezoid
from reasoning.engine.opcodes import Op
from reasoning.language.concepts import Role


class Gate(NamedTuple):
    """An instruction on the individuals of one sort. `source` is the column that it reads, or the role it follows."""

    op: Op
    sort: str
    operands: tuple[int, ...] = ()
    numbers: tuple[float, ...] = ()
    source: Column | tuple[str, Role] | None = None


class Circuit:
    """Gates, numbered as they are made. Each method that makes a gate returns its number.

    Operands come before the gates that use them. The only way back is `feeds`, which maps the variable of a recursive
    name to the later gate that computes its next value.
    """

    def __init__(self) -> None:
        self.gates: list[Gate] = []
        self.feeds: dict[int, int] = {}
        self._numbers: dict[Gate, int] = {}

    def add(self, gate: Gate) -> int:
        """The gate's number, which is that of an equal gate if there is one."""
        number = self._numbers.setdefault(gate, len(self.gates))
        if number == len(self.gates):
            self.gates.append(gate)
        return number

    def input(self, column: Column) -> int:
        return self.add(Gate(Op.INPUT, column.sort, source=column))

    def variable(self, sort: str) -> int:
        """A new variable. Its number is made a part of it, so that no two variables are shared."""
        return self.add(Gate(Op.VARIABLE, sort, numbers=(len(self.gates),)))

    def constant(self, sort: str, degree: float) -> int:
        return self.add(Gate(Op.LINEAR, sort, numbers=(min(1.0, max(0.0, degree)),)))

    def value(self, number: int) -> float | None:
        """The gate's degree if it is a constant."""
        gate = self.gates[number]
        return gate.numbers[0] if gate.op == Op.LINEAR and not gate.operands else None

    def linear(self, bias: float, weights: Iterable[float], operands: Sequence[int]) -> int:
        """The bias plus the weighted sum of the operands, clipped to [0, 1]."""
        sort = self.gates[operands[0]].sort
        terms: dict[int, float] = {}
        for weight, operand in zip(weights, operands, strict=True):
            value = self.value(operand)
            if value is not None:
                bias += weight * value
            elif weight:
                terms[operand] = terms.get(operand, 0) + weight
        greatest = bias + sum(max(weight, 0) for weight in terms.values())
        if not terms or greatest <= 0:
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
        """The minimum or maximum. Constants at `neutral` drop out, and one at the other end decides it."""
        sort = self.gates[operands[0]].sort
        kept = sorted({operand for operand in operands if self.value(operand) != neutral})
        if any(self.value(operand) == 1 - neutral for operand in kept):
            return self.constant(sort, 1 - neutral)
        if len(kept) > 1:
            return self.add(Gate(op, sort, tuple(kept)))
        return kept[0] if kept else operands[0]

    def trapezoid(self, operand: int, shape: Trapezoid) -> int:
        """The operand's membership in the shape."""
        return self.add(Gate(Op.TRAPEZOID, self.gates[operand].sort, (operand,), shape))

    def at_most(self, first: int, second: int) -> int:
        """1 where the first gate's degree is at most the second's, else 0."""
        return self.add(Gate(Op.AT_MOST, self.gates[first].sort, (first, second)))
