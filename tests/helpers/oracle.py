"""The meaning of concepts, written straight from the definitions, one individual at a time."""

from itertools import accumulate

import numpy as np

from reasoning.language import concepts as c

TINY = 1e-9


def membership(shape, x):
    numbers = shape.numbers
    if shape.kind == "crisp":
        return float(numbers[2] <= x <= numbers[3])
    if shape.kind == "linear-modifier":
        k = numbers[0]
        return np.interp(x, [0, k / (k + 1), 1], [0, 1 / (k + 1), 1])
    heights = {"left-shoulder": [1, 0], "right-shoulder": [0, 1], "trapezoidal": [0, 1, 1, 0]}.get(
        shape.kind, [0, 1, 0]
    )
    return np.interp(x, numbers[-len(heights) :], heights)


def degree(concept, x, world):
    """The concept's degree at the individual x.

    `world` has logic, sets, atom(name, x), named(name, x), value(feature, x) and edges(role, x).
    """
    lukasiewicz = world.logic == "lukasiewicz"

    def both(a, b):
        return max(0, a + b - 1) if lukasiewicz else min(a, b)

    def fillers():
        return [(edge, degree(concept.operand, y, world)) for y, edge in world.edges(concept.role, x)]

    match concept:
        case c.Constant(value):
            return value
        case c.Name(name):
            return world.atom(name, x)
        case c.Nominal(name):
            return float(world.named(name, x))
        case c.Self(role):
            return dict(world.edges(role, x)).get(x, 0)
        case c.Some(role, c.Name(name)) if name in world.sets:
            value = world.value(role.name, x)
            return 0 if value is None else membership(world.sets[name], value)
        case c.Compare(test, role, bound):
            value = world.value(role.name, x)
            return float(value is not None and {">=": value >= bound, "<=": value <= bound, "=": value == bound}[test])
        case c.Some():
            return max((both(*pair) for pair in fillers()), default=0)
        case c.All():
            return min((min(1, 1 - e + y) if lukasiewicz else max(1 - e, y) for e, y in fillers()), default=1)
        case c.SigmaCount(fuzzy_set=name):
            return membership(world.sets[name.name], sum(both(*pair) for pair in fillers()))
        case c.AtLeast(count):
            return float(sum(both(*pair) for pair in fillers()) >= count - TINY)
    values = [degree(part, x, world) for part in c.parts(concept)]
    match concept:
        case c.Not():
            return 1 - values[0]
        case c.Threshold(test, bound):
            return values[0] * (values[0] >= bound - TINY if test == ">=" else values[0] <= bound + TINY)
        case c.Modified(modifier):
            return membership(world.sets[modifier.name], values[0])
        case c.Connective(kind):
            plain = {"and": "g-and", "or": "g-or", "implies": "z-implies"}
            return connective((f"l-{kind}" if lukasiewicz else plain[kind]) if kind in plain else kind, values)
    return aggregate(concept.kind, concept.weights, values)


def connective(kind, values):
    a, b = values[0], values[-1]
    return {
        "g-and": min(values),
        "g-or": max(values),
        "l-and": max(0, sum(values) - len(values) + 1),
        "l-or": min(1, sum(values)),
        "l-implies": min(1, 1 - a + b),
        "kd-implies": max(1 - a, b),
        "g-implies": 1 if a <= b + TINY else b,
        "z-implies": float(a <= b + TINY),
    }[kind]


def aggregate(kind, weights, values):
    pairs = list(zip(weights, values, strict=True))
    falling = sorted(values, reverse=True)
    measures = [min(1, total) for total in accumulate(w for w, _ in sorted(pairs, key=lambda pair: -pair[1]))]
    return {
        "w-sum": np.dot(weights, values),
        "w-sum-zero": np.dot(weights, values) * (min(values) > TINY),
        "w-max": max(min(w, v) for w, v in pairs),
        "w-min": min(max(1 - w, v) for w, v in pairs),
        "owa": np.dot(weights, falling),
        "choquet": np.dot(weights, np.diff(falling[::-1], prepend=0)),
        "sugeno": max(map(min, falling, measures)),
        "q-sugeno": max(max(0, v + m - 1) for v, m in zip(falling, measures, strict=True)),
    }[kind]
