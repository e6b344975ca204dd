"""The evaluator. Kernels that call each other share this file, because numba's cache misses edits elsewhere."""

import numpy as np

from perception.jit import kernel
from reasoning.arrays import Floats, Ints
from reasoning.engine.opcodes import EPSILON, Op

MAX_ROUNDS = 100_000
SETTLED = 1e-13
STRIDE = 64


@kernel
def rising(x: float, a: float, b: float, slope: float) -> float:
    """The left side of a trapezoid; 0 for a missing value."""
    return 1.0 if x >= b else min(1.0, (x - a) * slope) if x > a else 0.0


@kernel
def both(edge: float, filler: float, lukasiewicz: bool) -> float:
    return max(0.0, edge + filler - 1.0) if lukasiewicz else min(edge, filler)


@kernel
def over_edges(
    out: Floats, filler: Floats, offsets: Ints, targets: Ints, degrees: Floats, count: bool, lukasiewicz: bool
) -> None:
    """Takes the edges from both ends: one edge and two, the usual cases, then take the same branches."""
    uneven = 0
    for i in range(len(out) + 1):
        uneven |= offsets[i] ^ i
    if not uneven:  # One edge each, as from an event to its sensor. This loop is vectorised.
        for i in range(len(out)):
            out[i] = max(0.0, both(degrees[i], filler[np.uint64(targets[i])], lukasiewicz))
        return
    one = np.uint64(1)  # Unsigned indices spare numba its test for negative ones.
    for i in range(len(out)):
        total, first, last = 0.0, np.uint64(offsets[i]), np.uint64(offsets[i + 1])
        while first < last:
            last -= one
            a = both(degrees[first], filler[np.uint64(targets[first])], lukasiewicz)
            b = both(degrees[last], filler[np.uint64(targets[last])], lukasiewicz)
            total = total + a + b * (first < last) if count else max(total, max(a, b))
            first += one
        out[i] = total


@kernel
def first_reaching(bounds: Floats, x: float, density: float) -> int:
    """The first of the sorted bounds that is at least x. Evenly spaced ones need no search."""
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
    found = 0
    for first in range(0, len(x), STRIDE):
        # Counting is vectorised, and among many sensors most strides have nothing.
        some, start, end = 0, np.uint64(first), np.uint64(min(first + STRIDE, len(x)))
        for i in range(start, end):
            some += int(above < min(x[i], y[i])) & int(min(x[i], y[i]) <= most)
        for i in range(start, end if some else start):
            out[np.uint64(found)] = i
            found += int(above < min(x[i], y[i])) & int(min(x[i], y[i]) <= most)
    out[-1] = found


@kernel
def find_nearest(out: Floats, support: Floats, key: Floats, bounds: Floats, forwards: bool) -> None:
    size, start, previous = int(support[-1]), 0, -np.inf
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
    """Each target visits the sources in its reach, except those to which a neighbour as strong is nearer."""
    # Keys are whole numbers, so a side that is half a unit wide is a step.
    a, c, d = min(shape[0], shape[1] - 0.5), shape[2], max(shape[3], shape[2] + 0.5)
    rise, fall = 1 / (shape[1] - a), 1 / (d - c)
    for i in range(len(nearest)):
        x, y = nearest[i], other[i]
        out[i] = min(1.0, max(0.0, max(min((x - a) * rise, (d - x) * fall), min((y - a) * rise, (d - y) * fall))))
    for i in range(len(nearest), len(out)):
        out[i] = 0.0
    size = int(support[-1])
    if not size or not len(out):
        return
    density = (len(out) - 1) / max(upper[-1] - upper[0], 1.0)
    before = j = np.uint64(support[0])
    passed_before = passed = first_reaching(upper, key[j] - c, density)
    for k in range(size):
        after = np.uint64(support[min(k + 1, size - 1)])
        passed_after = 0 if count else first_reaching(upper, key[after] - c, density)
        at, sure, degree, first, last = key[j], certainty[j], filler[j], 0, len(out)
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
        before, j, passed_before, passed = j, after, passed, passed_after


@kernel
def execute(
    code: Ints, operands: Ints, numbers: Floats, sizes: Ints, outputs: Ints, lukasiewicz: bool,
    inputs: Floats, input_count: int, offset_counts: Ints, offsets: Ints, targets: Ints, degrees: Floats,
) -> tuple[Floats, bool]:  # fmt: skip
    """Runs a program. Returns its outputs, and whether every recursive stratum settled."""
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

    line, rounds, rose = 0, 0, False
    while line < len(code):
        op, argument = code[line, 0], code[line, 6]
        ranged = op == Op.SOME_IN_RANGE or op == Op.COUNT_IN_RANGE
        out, args, values = column(code[line, 1]), operands[code[line, 2] : code[line, 3]], numbers[code[line, 4] :]
        # The first operands are found here once, because each call of `column` is compiled anew.
        first, second = args[0] if len(args) else 0, args[1] if len(args) > 1 else 0
        n, x, y = len(out), column(first, int(op == Op.NEAREST)), column(second, int(ranged))
        if op == Op.LINEAR:
            bias = values[0]
            for i in range(0 if len(args) else n):
                out[i] = bias
            for k in range(len(args)):
                x, weight, low, high = column(args[k]), values[k + 1], -np.inf, np.inf
                if k == len(args) - 1:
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
            own = offsets[first_offset[argument] :]
            over_edges(out, x, own, targets[edge:], degrees[edge:], op == Op.COUNT, lukasiewicz)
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
                    out[i], rose = x[i], True
        elif rose and rounds < MAX_ROUNDS:
            line, rounds, rose = argument - 1, rounds + 1, False
        elif rose:
            break
        line += 1

    width = 0
    for r in outputs:
        width = max(width, sizes[r])
    result = np.zeros((len(outputs), width))
    for k in range(len(outputs)):
        x, row = column(outputs[k]), result[k]
        for i in range(len(x)):
            row[i] = x[i]
    return result, not rose
