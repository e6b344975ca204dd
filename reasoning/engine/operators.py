"""What each fuzzy operator means, as gates of a circuit."""

from math import inf, nextafter

from perception.errors import InputError, Place
from reasoning.engine.circuit import Circuit, Gate
from reasoning.engine.interpretation import Column, Range, Trapezoid
from reasoning.engine.opcodes import EPSILON, Op
from reasoning.language.concepts import Aggregate
from reasoning.language.theory import Shape

# Weights are typed with few digits: 0.33, 0.56 and 0.11 must count as summing to 1.
ROUNDING = 1e-6


def connective(circuit: Circuit, kind: str, operands: list[int]) -> int:
    """The gate of a conjunction, disjunction or implication. `kind` names its logic, as g-and does."""
    ones = [1] * len(operands)
    match kind, operands:
        case "g-and", _:
            return circuit.minimum(*operands)
        case "g-or", _:
            return circuit.maximum(*operands)
        case "l-and", _:
            return circuit.linear(1 - len(operands), ones, operands)
        case "l-or", _:
            return circuit.linear(0, ones, operands)
        case "l-implies", _:
            return circuit.linear(1, [-1, 1], operands)
        case "kd-implies", [a, b]:
            return circuit.maximum(circuit.negation(a), b)
        case "g-implies", [a, b]:
            return circuit.maximum(circuit.at_most(a, b), b)
    return circuit.at_most(*operands)  # z-implies


def aggregate(circuit: Circuit, concept: Aggregate, operands: list[int]) -> int:
    """The gate of a weighted combination, given the gates of its operands."""
    kind = concept.kind
    weights = concept.weights
    sort = circuit.gates[operands[0]].sort
    if kind in ("w-sum", "w-sum-zero", "owa") and sum(weights) > 1 + ROUNDING:
        message = f"these weights sum to {sum(weights):.6g}. Lower them so that they sum to at most 1."
        raise InputError(message, concept.place)
    pairs = list(zip(weights, operands, strict=True))
    match kind:
        case "w-sum":
            return circuit.linear(0, weights, operands)
        case "w-sum-zero":
            positive = circuit.trapezoid(circuit.minimum(*operands), (EPSILON, EPSILON, inf, inf))
            return circuit.minimum(positive, circuit.linear(0, weights, operands))
        case "w-max":
            return circuit.maximum(*(circuit.minimum(circuit.constant(sort, w), x) for w, x in pairs))
        case "w-min":
            return circuit.minimum(*(circuit.maximum(circuit.constant(sort, 1 - w), x) for w, x in pairs))
        case "owa":
            return circuit.linear(0, weights, descending(circuit, operands))
        case "choquet":
            # Summation by parts of y1·w1 + Σ (yi − y(i−1))·wi, with y ascending: descending, it could be negative.
            steps = [w - following for w, following in zip(weights, (*weights[1:], 0), strict=True)]
            return circuit.linear(0, steps, descending(circuit, operands)[::-1])
    # Sugeno: each operand is paired with the capped weight of all operands that are at least as large.
    measures = [circuit.linear(0, weights, [circuit.at_most(x, y) for y in operands]) for x in operands]
    both = "g-and" if kind == "sugeno" else "l-and"
    return circuit.maximum(*(connective(circuit, both, [x, m]) for x, m in zip(operands, measures, strict=True)))


def descending(circuit: Circuit, operands: list[int]) -> list[int]:
    """The operands sorted by degree, by an insertion network."""
    ranked: list[int] = []
    for operand in operands:
        for rank, other in enumerate(ranked):
            ranked[rank], operand = circuit.maximum(other, operand), circuit.minimum(other, operand)
        ranked.append(operand)
    return ranked


def in_range(circuit: Circuit, op: Op, sort: str, role: Range, filler: int) -> int:
    """The gate of a SOME or COUNT over a range role."""
    certainty = circuit.input(Column(role.target, "feature", "certainty"))
    key = circuit.input(Column(role.target, "feature", role.key))
    lower = circuit.input(Column(sort, "feature", role.lower))
    upper = circuit.input(Column(sort, "feature", role.upper))

    def support(above: float, most: float) -> int:
        return circuit.add(Gate(Op.SUPPORT, role.target, (filler, certainty), (above, most)))

    start, top_start, top_end, end = role.shape
    nearest = []
    most = 1.0
    if op == Op.SOME and lower == upper and top_start <= 0 <= top_end:
        # Of the targets of degree 1, only the nearest on each side matters, and all such roles share those two.
        # Only the other targets are left to visit one by one.
        most = nextafter(1, 0)
        certain = support(most, 1)
        if start < 0 or end == 0:
            nearest.append(circuit.add(Gate(Op.NEAREST, sort, (certain, key, lower), (-1,))))
        if end > 0:
            nearest.append(circuit.add(Gate(Op.NEAREST, sort, (certain, key, lower), (1,))))
    operands = (filler, support(0, most), certainty, key, lower, upper, *nearest)
    return circuit.add(Gate(Op.SOME_IN_RANGE if op == Op.SOME else Op.COUNT_IN_RANGE, sort, operands, role.shape))


def comparison(test: str, value: float, slack: float = 0) -> Trapezoid:
    """The upright trapezoid that holds the numbers which pass the test, or miss it by at most `slack`."""
    low = -inf if test == "<=" else value - slack
    high = inf if test == ">=" else value + slack
    return low, low, high, high


def trapezoids(shape: Shape, place: Place | None) -> list[tuple[float, Trapezoid]]:
    """A membership function as a weighted sum of trapezoids."""
    pieces: list[tuple[float, Trapezoid]]
    match shape.kind, shape.numbers:
        case "crisp", (_, _, a, b):
            pieces = [(1, (a, a, b, b))]
        case "left-shoulder", (_, _, a, b):
            pieces = [(1, (-inf, -inf, a, b))]
        case "right-shoulder", (_, _, a, b):
            pieces = [(1, (a, b, inf, inf))]
        case "triangular" | "triangular-modifier", (*_, a, b, c):
            pieces = [(1, (a, b, b, c))]
        case "trapezoidal", (_, _, a, b, c, d):
            pieces = [(1, (a, b, c, d))]
        case "linear", (low, high, a, b) if 0 <= b <= 1:
            pieces = [(b, (low, a, inf, inf)), (1 - b, (a, high, inf, inf))]
        case "linear-modifier", (k,) if k > 0:
            return trapezoids(Shape("linear", (0, 1, k / (k + 1), 1 / (k + 1))), place)
        case _:
            raise InputError(f"this {shape.kind} does not give degrees between 0 and 1. Check its numbers.", place)
    if any(list(points) != sorted(points) for _, points in pieces):
        raise InputError(f"the points of this {shape.kind} must not decrease. Put them in order.", place)
    return pieces
