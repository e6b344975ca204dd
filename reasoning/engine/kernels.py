"""The evaluator. Kernels that call each other share this file, because numba's cache misses edits elsewhere."""

import numpy as np

from perception.jit import kernel
from reasoning.arrays import Floats, Ints
from reasoning.engine.opcodes import EPSILON, Op

MAX_ROUNDS = 100_000
SETTLED = 1e-13  # A recursive degree that rises by less has reached its fixpoint.
STRIDE = 64  # Individuals that `find_support` skips at once.


@kernel
def rising(x: float, a: float, b: float, slope: float) -> float:
    """The membership of x in a side that rises from 0 at a to 1 at b; 0 if x is missing."""
    if x >= b:
        return 1.0
    return min(1.0, (x - a) * slope) if x > a else 0.0


@kernel
def both(edge: float, filler: float, lukasiewicz: bool) -> float:
    """The conjunction of an edge's degree and its filler's, in the logic."""
    return max(0.0, edge + filler - 1.0) if lukasiewicz else min(edge, filler)


@kernel
def over_edges(
    out: Floats, filler: Floats, offsets: Ints, targets: Ints, degrees: Floats, count: bool, lukasiewicz: bool
) -> None:
    """Fills `out` with the greatest of `both` over each individual's edges or, with `count`, their sum."""
    uneven = 0
    for i in range(len(out) + 1):
        uneven |= offsets[i] ^ i
    if not uneven:  # One edge each, as from an event to its sensor. This loop is vectorised.
        for i in range(len(out)):
            out[i] = max(0.0, both(degrees[i], filler[np.uint64(targets[i])], lukasiewicz))
        return
    one = np.uint64(1)  # Unsigned indices spare numba its test for negative ones.
    for i in range(len(out)):
        total = 0.0
        first, last = np.uint64(offsets[i]), np.uint64(offsets[i + 1])
        # From both ends at once: one edge and two, the usual cases, then take the same branches.
        while first < last:
            last -= one
            a = both(degrees[first], filler[np.uint64(targets[first])], lukasiewicz)
            b = both(degrees[last], filler[np.uint64(targets[last])], lukasiewicz)
            total = total + a + b * (first < last) if count else max(total, max(a, b))
            first += one
        out[i] = total


@kernel
def first_reaching(bounds: Floats, x: float, density: float) -> int:
    """The index of the first of the sorted bounds that is at least x.

    `density`, the number of bounds in a unit, gives a first guess, so that evenly spaced bounds need no search.
    """
    i = int(min(max((x - bounds[0]) * density + 0.999999999, 0.0), len(bounds)))
    if (i == 0 or bounds[i - 1] < x) and (i == len(bounds) or bounds[i] >= x):
        return i
    low, high = 0, len(bounds)
    while low < high:
        i = (low + high) >> 1
        low, high = (i + 1, high) if bounds[i] < x else (low, i)
    return low


@kernel
def find_support(out: Floats, x: Floats, y: Floats, above: float, most: float) -> None:
    """Lists in `out` each i with above < min(x[i], y[i]) <= most, and puts their count in its last cell."""
    listed = 0
    for first in range(0, len(x), STRIDE):
        start, end = np.uint64(first), np.uint64(min(first + STRIDE, len(x)))
        # Counting is vectorised, and among many sensors most strides have nothing.
        in_stride = 0
        for i in range(start, end):
            in_stride += int(above < min(x[i], y[i])) & int(min(x[i], y[i]) <= most)
        if in_stride:
            for i in range(start, end):
                out[np.uint64(listed)] = i  # Overwritten unless it is counted, which spares a branch.
                listed += int(above < min(x[i], y[i])) & int(min(x[i], y[i]) <= most)
    out[-1] = listed


@kernel
def find_nearest(out: Floats, support: Floats, key: Floats, bounds: Floats, forwards: bool) -> None:
    """Fills `out` with the offset from each bound to the nearest key in the support, ahead of it or behind."""
    size = int(support[-1])
    start = 0
    previous = -np.inf
    density = (len(out) - 1) / max(bounds[-1] - bounds[0], 1.0) if len(out) else 0.0
    for k in range(size + 1):
        at = key[np.uint64(support[k])] if k < size else np.inf
        # Whole numbers: looking forwards, a key that equals the bound is still ahead.
        if start < len(out) and bounds[start] < at + forwards:
            end = first_reaching(bounds, at + forwards, density) if k < size else len(out)
            for i in range(np.uint64(start), np.uint64(end)):
                out[i] = (at if forwards else previous) - bounds[i]
            start = end
        previous = at


@kernel
def over_range(
    out: Floats, filler: Floats, support: Floats, certainty: Floats, key: Floats, lower: Floats, upper: Floats,
    shape: Floats, count: bool, lukasiewicz: bool, nearest: Floats, other: Floats,
) -> None:  # fmt: skip
    """Fills `out` as `over_edges` does, for a range role (see `Range`).

    `nearest` and `other` hold the offsets to the nearest targets of degree 1, or `nearest` is empty. Each target in
    the support then visits the sources in its reach, except those to which a neighbour as strong is nearer.
    """
    # Keys are whole numbers, so a side that is half a unit wide is a step.
    b, c = shape[1], shape[2]
    a, d = min(shape[0], b - 0.5), max(shape[3], c + 0.5)
    rise, fall = 1 / (b - a), 1 / (d - c)
    for i in range(len(nearest)):
        one_side = min((nearest[i] - a) * rise, (d - nearest[i]) * fall)
        other_side = min((other[i] - a) * rise, (d - other[i]) * fall)
        out[i] = min(1.0, max(0.0, max(one_side, other_side)))
    for i in range(len(nearest), len(out)):
        out[i] = 0.0
    size = int(support[-1])
    if not size or not len(out):
        return
    density = (len(out) - 1) / max(upper[-1] - upper[0], 1.0)
    # The target j has the neighbours `before` and `after`. For each of the three, `passed` is the first source for
    # which it is not on the falling side.
    before = j = np.uint64(support[0])
    passed_before = passed = first_reaching(upper, key[j] - c, density)
    for k in range(size):
        after = np.uint64(support[min(k + 1, size - 1)])
        passed_after = 0 if count else first_reaching(upper, key[after] - c, density)
        at, sure, degree = key[j], certainty[j], filler[j]
        first, last = 0, len(out)
        if not count:
            if k > 0 and certainty[before] >= sure and filler[before] >= degree:
                first = passed_before
            if k + 1 < size and certainty[after] >= sure and filler[after] >= degree:
                last = passed_after
        if first < last:
            if upper[first] < at - d:
                first = first_reaching(upper, at - d, density)
            if lower[last - 1] > at - a:
                last = first_reaching(lower, at - a, density)
            for i in range(np.uint64(first), np.uint64(last)):
                nearness = max(0.0, min(min((at - a - lower[i]) * rise, (upper[i] - at + d) * fall), sure))
                value = both(nearness, degree, lukasiewicz)
                out[i] = out[i] + value if count else max(out[i], value)
        before, j = j, after
        passed_before, passed = passed, passed_after


@kernel
def execute(
    code: Ints, operands: Ints, numbers: Floats, sizes: Ints, outputs: Ints, lukasiewicz: bool,
    inputs: Floats, input_count: int, offset_counts: Ints, offsets: Ints, targets: Ints, degrees: Floats,
) -> tuple[Floats, bool]:  # fmt: skip
    """The outputs of a `Program`, and whether every recursive stratum settled.

    `sizes` has the length of each register. The first `input_count` registers lie end to end in `inputs`. The CSR
    arrays of the roles lie end to end too, and `offset_counts` says how many offsets each role has.
    """
    starts = np.empty(len(sizes), np.int64)
    read = written = 0
    for r in range(len(sizes)):
        if r < input_count:
            starts[r] = read
            read += sizes[r]
        else:
            starts[r] = written
            written += sizes[r] + 1  # A support ends in its count.
    scratch = np.empty(written)
    first_offset = np.zeros(len(offset_counts) + 1, np.int64)
    first_edge = np.zeros(len(offset_counts) + 1, np.int64)
    for r in range(len(offset_counts)):
        first_offset[r + 1] = first_offset[r] + offset_counts[r]
        first_edge[r + 1] = first_edge[r] + offsets[first_offset[r + 1] - 1]

    def column(r: int, extra: int = 0) -> Floats:
        return (inputs if r < input_count else scratch)[starts[r] : starts[r] + sizes[r] + extra]

    line = 0
    rounds = 0
    rose = False
    while line < len(code):
        op = code[line, 0]
        out = column(code[line, 1])
        args = operands[code[line, 2] : code[line, 3]]
        values = numbers[code[line, 4] :]
        argument = code[line, 6]
        n = len(out)
        ranged = op == Op.SOME_IN_RANGE or op == Op.COUNT_IN_RANGE
        # The first operands are found here once, because each call of `column` is compiled anew.
        x = column(args[0] if len(args) else 0, int(op == Op.NEAREST))
        y = column(args[1] if len(args) > 1 else 0, int(ranged))
        if op == Op.LINEAR:
            bias = values[0]
            for i in range(0 if len(args) else n):
                out[i] = bias
            for k in range(len(args)):
                x = column(args[k])
                weight = values[k + 1]
                low, high = -np.inf, np.inf
                if k == len(args) - 1:  # Only the whole sum is clipped.
                    low, high = 0.0, 1.0
                for i in range(n):
                    out[i] = min(high, max(low, (out[i] if k else bias) + weight * x[i]))
        elif op == Op.MINIMUM or op == Op.MAXIMUM:
            for i in range(n):
                out[i] = min(x[i], y[i]) if op == Op.MINIMUM else max(x[i], y[i])
            for k in range(2, len(args)):
                x = column(args[k])
                for i in range(n):
                    out[i] = min(out[i], x[i]) if op == Op.MINIMUM else max(out[i], x[i])
        elif op == Op.TRAPEZOID:
            a, b, c, d = values[0], values[1], values[2], values[3]
            rise, fall = 1 / (b - a), 1 / (d - c)
            for i in range(n):
                out[i] = min(rising(x[i], a, b, rise), rising(-x[i], -d, -c, fall))
        elif op == Op.AT_MOST:
            for i in range(n):
                out[i] = x[i] <= y[i] + EPSILON
        elif op == Op.SUPPORT:
            find_support(column(code[line, 1], 1), x, y, values[0], values[1])
        elif op == Op.NEAREST:
            find_nearest(out, x, y, column(args[2]), values[0] > 0)
        elif op == Op.SOME or op == Op.COUNT:
            edge = first_edge[argument]
            role_offsets = offsets[first_offset[argument] :]
            over_edges(out, x, role_offsets, targets[edge:], degrees[edge:], op == Op.COUNT, lukasiewicz)
        elif ranged:
            over_range(
                out, x, y, column(args[2]), column(args[3]), column(args[4]), column(args[5]),
                values, op == Op.COUNT_IN_RANGE, lukasiewicz,
                column(args[6]) if len(args) > 6 else out[:0], column(args[-1]),
            )  # fmt: skip
        elif op == Op.VARIABLE:
            for i in range(n):
                out[i] = 0.0
            rounds = 0
        elif op == Op.RAISE:
            for i in range(n):
                # Each individual stops by itself, so that its degree does not depend on the others in the block.
                if x[i] > out[i] + SETTLED:
                    out[i] = x[i]
                    rose = True
        elif op == Op.REPEAT and rose:
            if rounds >= MAX_ROUNDS:
                break
            line = argument - 1
            rounds += 1
            rose = False
        line += 1

    width = 0
    for r in outputs:
        width = max(width, sizes[r])
    result = np.zeros((len(outputs), width))
    for k in range(len(outputs)):
        x = column(outputs[k])
        row = result[k]
        for i in range(len(x)):
            row[i] = x[i]
    return result, not rose
