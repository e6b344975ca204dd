"""The evaluator. Kernels that call each other share this file, because numba's cache misses edits elsewhere."""

import numpy as np

from reasoning.engine.interpretation import Floats, Ints
from reasoning.engine.opcodes import EPSILON, Op
from reasoning.jit import kernel

MAX_ROUNDS = 100_000
SETTLED = 1e-13


@kernel
def rising(x: float, a: float, b: float) -> float:
    """The left side of a trapezoid; 0 for a missing value."""
    return 1.0 if x >= b else (x - a) / (b - a) if x > a else 0.0


@kernel
def both(edge: float, filler: float, lukasiewicz: bool) -> float:
    return max(0.0, edge + filler - 1.0) if lukasiewicz else min(edge, filler)


@kernel
def over_edges(
    out: Floats, filler: Floats, offsets: Ints, targets: Ints, degrees: Floats, count: bool, lukasiewicz: bool
) -> None:
    """Takes the edges from both ends: one edge and two, the usual cases, then take the same branches."""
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
def over_range(
    out: Floats, filler: Floats, support: Floats, certainty: Floats, key: Floats, lower: Floats, upper: Floats,
    shape: Floats, count: bool, lukasiewicz: bool,
) -> None:  # fmt: skip
    """Scans outwards from the end of the plateau, and stops once no farther target can change the result."""
    a, b, c, d = shape[0], shape[1], shape[2], shape[3]
    size, pivot = int(support[-1]), 0
    for i in range(len(out)):
        while pivot < size and key[int(support[pivot])] <= upper[i] + c:
            pivot += 1
        while pivot > 0 and key[int(support[pivot - 1])] > upper[i] + c:
            pivot -= 1
        total = 0.0
        for step in (-1, 1):
            k = pivot + min(step, 0)
            while 0 <= k < size:
                j = int(support[k])
                nearness = min(rising(key[j] - lower[i], a, b), rising(upper[i] - key[j], -d, -c))
                if nearness <= (0.0 if count else total):
                    break
                degree = both(min(nearness, certainty[j]), filler[j], lukasiewicz)
                total = total + degree if count else max(total, degree)
                k += step
        out[i] = total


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
        out, args, values = column(code[line, 1]), operands[code[line, 2] : code[line, 3]], numbers[code[line, 4] :]
        n = len(out)
        if op == Op.LINEAR:
            bias = values[0]
            for i in range(n):
                out[i] = bias
            for k in range(len(args)):
                x, weight = column(args[k]), values[k + 1]
                for i in range(n):
                    out[i] += weight * x[i]
            for i in range(n):
                out[i] = min(1.0, max(0.0, out[i]))
        elif op == Op.MINIMUM or op == Op.MAXIMUM:
            x, y = column(args[0]), column(args[1])
            for i in range(n):
                out[i] = min(x[i], y[i]) if op == Op.MINIMUM else max(x[i], y[i])
            for k in range(2, len(args)):
                x = column(args[k])
                for i in range(n):
                    out[i] = min(out[i], x[i]) if op == Op.MINIMUM else max(out[i], x[i])
        elif op == Op.TRAPEZOID:
            x, a, b, c, d = column(args[0]), values[0], values[1], values[2], values[3]
            for i in range(n):
                out[i] = min(rising(x[i], a, b), rising(-x[i], -d, -c))
        elif op == Op.AT_MOST:
            x, y = column(args[0]), column(args[1])
            for i in range(n):
                out[i] = x[i] <= y[i] + EPSILON
        elif op == Op.SUPPORT:
            x, out, found = column(args[0]), column(code[line, 1], 1), 0
            for i in range(n):
                out[np.uint64(found)] = i
                found += int(x[i] > 0)
            out[n] = found
        elif op == Op.SOME or op == Op.COUNT:
            edge = first_edge[argument]
            own = offsets[first_offset[argument] :]
            over_edges(out, column(args[0]), own, targets[edge:], degrees[edge:], op == Op.COUNT, lukasiewicz)
        elif op == Op.SOME_IN_RANGE or op == Op.COUNT_IN_RANGE:
            over_range(
                out, column(args[0]), column(args[1], 1), column(args[2]), column(args[3]), column(args[4]),
                column(args[5]), values, op == Op.COUNT_IN_RANGE, lukasiewicz,
            )  # fmt: skip
        elif op == Op.VARIABLE:
            for i in range(n):
                out[i] = 0.0
            rounds = 0
        elif op == Op.RAISE:
            x = column(args[0])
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
