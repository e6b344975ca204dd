"""The circuit's arithmetic as SPARQL expressions. Operands may be repeated, so each is a variable."""

from collections.abc import Sequence
from math import inf

from reasoning.engine.circuit import Gate
from reasoning.engine.opcodes import EPSILON, Op

ZERO, ONE = "0e0", "1e0"


def double(value: float) -> str:
    """With an exponent, since a number without one is a decimal, whose precision is the store's to choose."""
    text = repr(float(value)).removesuffix(".0")
    text = text if "e" in text else f"{text}e0"
    return f"({text})" if text[0] == "-" else text


def steps(gate: Gate, variable: str, operands: Sequence[str]) -> list[str]:
    """The BINDs that give the variable the gate's degree."""
    match gate.op:
        case Op.LINEAR:
            bias, *weights = gate.numbers
            terms = [x if w == 1 else f"{double(w)} * {x}" for w, x in zip(weights, operands, strict=True)]
            total = " + ".join([double(bias)] * (bias != 0 or not terms) + terms)
            if bias + sum(min(w, 0) for w in weights) >= 0 and bias + sum(max(w, 0) for w in weights) <= 1:
                return [bind(total, variable)]
            whole = f"{variable}_sum"
            return [bind(total, whole), bind(f"IF({whole} < {ZERO}, {ZERO}, {lesser(whole, ONE)})", variable)]
        case Op.MINIMUM | Op.MAXIMUM:
            # SPARQL's MIN and MAX only aggregate rows.
            partial = [operands[0], *(f"{variable}_{k}" for k in range(2, len(operands))), variable]
            choose = lesser if gate.op == Op.MINIMUM else greater
            return [bind(choose(partial[k - 1], operands[k]), partial[k]) for k in range(1, len(operands))]
        case Op.TRAPEZOID:
            return [bind(f"IF(BOUND({operands[0]}), {trapezoid(operands[0], gate.numbers)}, {ZERO})", variable)]
    assert gate.op == Op.AT_MOST, gate
    return [bind(crisp(f"{operands[0]} <= {operands[1]} + {double(EPSILON)}"), variable)]


def bind(expression: str, variable: str) -> str:
    return f"BIND({expression} AS {variable})"


def crisp(condition: str) -> str:
    return f"IF({condition}, {ONE}, {ZERO})"


def lesser(a: str, b: str) -> str:
    return f"IF({a} < {b}, {a}, {b})"


def greater(a: str, b: str) -> str:
    return f"IF({a} > {b}, {a}, {b})"


def both(edge: str, filler: str, lukasiewicz: bool) -> str:
    return greater(f"{edge} + {filler} - {ONE}", ZERO) if lukasiewicz else lesser(edge, filler)


def trapezoid(x: str, shape: Sequence[float]) -> str:
    a, b, c, d = shape

    def side(beyond: str, top: float, foot: float, otherwise: str) -> str:
        if abs(top) == inf:
            return otherwise
        slope = f"IF({x} {beyond}= {double(foot)}, {ZERO}, ({x} - {double(foot)}) / {double(top - foot)})"
        return f"IF({x} {beyond} {double(top)}, {ZERO if top == foot else slope}, {otherwise})"

    return side("<", b, a, side(">", c, d, ONE))
