"""The evaluator's instruction set. Each instruction computes one column from earlier columns."""

from enum import IntEnum

# Degrees that differ by less are equal, so that 1 - 0.9 passes a threshold of 0.1.
EPSILON = 1e-9


class Op(IntEnum):
    INPUT = 0  # Filled before the program runs.
    LINEAR = 1  # numbers[0] + Σ numbers[k + 1] × operand k, clipped to [0, 1].
    MINIMUM = 2
    MAXIMUM = 3
    TRAPEZOID = 4  # Membership of the operand; 0 where it is missing.
    AT_MOST = 5  # 1 where the first operand is at most the second, else 0.
    SUPPORT = (
        6  # The individuals where both operands' lesser is above numbers[0] and at most numbers[1], then their count.
    )
    SOME = 7  # Over stored edges.
    COUNT = 8
    SOME_IN_RANGE = 9  # Operands: filler, its support, certainty, key, lower, upper, then any NEAREST columns.
    COUNT_IN_RANGE = 10
    VARIABLE = 11  # Starts at 0; a recursive stratum raises it.
    RAISE = 12
    REPEAT = 13  # Jumps back if a variable rose.
    NEAREST = 14  # Operands: support, key, bound. The offset of the nearest key on the side that numbers[0] gives.
