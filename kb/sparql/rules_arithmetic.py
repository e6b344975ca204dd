"""The circuit's arithmetic as SPARQL expressions. Operands may be repeated, so each is a variable."""

from collections.abc import Sequence
from math import inf

from reasoning.engine.circuit import Gate
from reasoning.engine.opcodes import EPSILON, Op

ZERO, ONE = "0e0", "1e0"


def double(value: float) -> str:
    """The number with an exponent. Without one it would be a decimal, whose precision is the store's to choose."""
    text = repr(float(value)).removesuffix(".0")
    if "e" not in text:
        text += "e0"
    return f"({text})" if text.startswith("-") else text


def steps(gate: Gate, variable: str, operands: Sequence[str]) -> list[str]:
    """The BINDs that give the variable the gate's degree."""
    match gate.op:
        case Op.LINEAR:
            return _weighted_sum(gate, variable, operands)
        case Op.MINIMUM | Op.MAXIMUM:
            # SPARQL's MIN and MAX only aggregate rows, so the operands are compared one by one.
            so_far = [operands[0], *(f"{variable}_{k}" for k in range(2, len(operands))), variable]
            choose = lesser if gate.op == Op.MINIMUM else greater
            return [bind(choose(so_far[k - 1], operands[k]), so_far[k]) for k in range(1, len(operands))]
        case Op.TRAPEZOID:
            return [bind(f"IF(BOUND({operands[0]}), {trapezoid(operands[0], gate.numbers)}, {ZERO})", variable)]
    assert gate.op == Op.AT_MOST, gate
    return [bind(f"IF({operands[0]} <= {operands[1]} + {double(EPSILON)}, {ONE}, {ZERO})", variable)]


def _weighted_sum(gate: Gate, variable: str, operands: Sequence[str]) -> list[str]:
    """The BINDs of a sum, which is clipped to [0, 1] only if it could leave that range."""
    bias, *weights = gate.numbers
    terms = [
        operand if weight == 1 else f"{double(weight)} * {operand}"
        for weight, operand in zip(weights, operands, strict=True)
    ]
    if bias != 0 or not terms:
        terms.insert(0, double(bias))
    total = " + ".join(terms)
    lowest = bias + sum(min(weight, 0) for weight in weights)
    highest = bias + sum(max(weight, 0) for weight in weights)
    if lowest >= 0 and highest <= 1:
        return [bind(total, variable)]
    unclipped = f"{variable}_sum"
    return [bind(total, unclipped), bind(f"IF({unclipped} < {ZERO}, {ZERO}, {lesser(unclipped, ONE)})", variable)]


def bind(expression: str, variable: str) -> str:
    return f"BIND({expression} AS {variable})"


def lesser(a: str, b: str) -> str:
    return f"IF({a} < {b}, {a}, {b})"


def greater(a: str, b: str) -> str:
    return f"IF({a} > {b}, {a}, {b})"


def both(edge: str, filler: str, lukasiewicz: bool) -> str:
    """The conjunction of two degrees, in Łukasiewicz logic or as their minimum."""
    return greater(f"{edge} + {filler} - {ONE}", ZERO) if lukasiewicz else lesser(edge, filler)


def trapezoid(x: str, shape: Sequence[float]) -> str:
    """The membership of x in a trapezoid, whose sides may be upright or infinitely far."""
    left_foot, left_top, right_top, right_foot = shape

    def side(beyond: str, top: float, foot: float, otherwise: str) -> str:
        if abs(top) == inf:
            return otherwise
        slope = f"IF({x} {beyond}= {double(foot)}, {ZERO}, ({x} - {double(foot)}) / {double(top - foot)})"
        return f"IF({x} {beyond} {double(top)}, {ZERO if top == foot else slope}, {otherwise})"

    return side("<", left_top, left_foot, side(">", right_top, right_foot, ONE))
