"""The evaluator's instruction set. Each instruction computes one column from earlier columns."""

from enum import IntEnum

# Degrees that differ by less are equal, so that 1 - 0.9 passes a threshold of 0.1.
EPSILON = 1e-9


class Op(IntEnum):
    """What an instruction computes from its operands, which are columns, and from its constant `numbers`."""

    # Filled before the program runs.
    INPUT = 0
    # numbers[0] + Σ numbers[k + 1] × operand k, clipped to [0, 1].
    LINEAR = 1
    MINIMUM = 2
    MAXIMUM = 3
    # The operand's membership in the trapezoid `numbers`; 0 where the operand is missing.
    TRAPEZOID = 4
    # 1 where the first operand is at most the second, else 0.
    AT_MOST = 5
    # A list of the individuals at which numbers[0] < min(first operand, second) <= numbers[1], ending in their count.
    SUPPORT = 6
    # The greatest, and the sum, of "edge and filler" over the stored edges of a role.
    SOME = 7
    COUNT = 8
    # The same over a range role. Operands: filler, its support, certainty, key, lower, upper, any NEAREST columns.
    SOME_IN_RANGE = 9
    COUNT_IN_RANGE = 10
    # Recursion: a VARIABLE starts at 0, RAISE lifts it to its operand, and REPEAT jumps back if any variable rose.
    VARIABLE = 11
    RAISE = 12
    REPEAT = 13
    # The offset from a bound to the nearest key: after it if numbers[0] > 0, else before.
    # Operands: support, key, bound.
    NEAREST = 14
