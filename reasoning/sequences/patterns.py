"""Activity subsequences laid out as arrays, and the three ratios by which a window's steps fit them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perception.jit import kernel
from reasoning.arrays import Floats, Ints
from reasoning.language import concepts as c
from reasoning.language.theory import Subsequence

# The columns of a place. The last two are set at a subsequence's last place, and count the places that end there.
PAIR, IS_REQUIRED, SKIPPABLE, REPEATABLE = range(4)


class Patterns(NamedTuple):
    """Each activity's pairs in their ideal order, with the least repetitions written out.

    A place is one position in that order. Activity `a` has the rows of `places` from `offsets[a]` to `offsets[a + 1]`.
    """

    pairs: list[c.Name]
    offsets: Ints
    places: Ints

    @classmethod
    def of(cls, activities: Sequence[Sequence[Subsequence]]) -> "Patterns":
        """The patterns, from the subsequences of each activity."""
        numbers: dict[c.Name, int] = {}
        places: list[list[int]] = []
        offsets = [0]
        for subsequences in activities:
            for subsequence in subsequences:
                repetitions = 1 if subsequence.optional else subsequence.repetitions
                for pair in subsequence.pairs * repetitions:
                    places.append([numbers.setdefault(pair, len(numbers)), not subsequence.optional, 0, 0])
                places[-1][REPEATABLE] = len(subsequence.pairs)
                if subsequence.optional:
                    places[-1][SKIPPABLE] = len(subsequence.pairs)
            offsets.append(len(places))
        return cls(list(numbers), np.array(offsets), np.array(places, np.int64).reshape(-1, 4))

    def ratios(self, steps: Floats, windows: Ints) -> Floats:
        """The ratios `pairs`, `order` and `subsequences` of the filters, as 3 × windows × activities.

        `steps` holds degrees, steps × pairs. A row of `windows` has a window's first step, and the one after its last.
        """
        return _ratios(steps, windows, self.offsets, self.places)


@kernel
def _ratios(all_steps: Floats, windows: Ints, offsets: Ints, all_places: Ints) -> Floats:
    ratios = np.zeros((3, len(windows), len(offsets) - 1))
    for activity in range(len(offsets) - 1):
        places = all_places[offsets[activity] : offsets[activity + 1]]
        required = places[places[:, IS_REQUIRED] == 1, PAIR]
        distinct = np.unique(required)
        for window in range(len(windows)):
            steps = all_steps[windows[window, 0] : windows[window, 1]]
            if len(steps):
                for pair in distinct:
                    ratios[0, window, activity] += steps[:, pair].max() / len(distinct)
                ratios[1, window, activity] = _in_order(steps, required) / len(required)
                ratios[2, window, activity] = 1 - _edits(steps, places) / (len(steps) + len(required))
    return ratios


@kernel
def _in_order(steps: Floats, pairs: Ints) -> float:
    """The greatest sum of degrees of a common subsequence of the steps and the pairs."""
    best = np.zeros(len(pairs) + 1)  # One row of the usual table, overwritten for each step.
    for step in steps:
        diagonal = 0.0
        for j in range(len(pairs)):
            above = best[j + 1]
            best[j + 1] = max(above, best[j], diagonal + step[pairs[j]])
            diagonal = above
    return float(best[-1])


@kernel
def _edits(steps: Floats, places: Ints) -> float:
    """The least count of steps left over and places left empty. A step that half fits is half of both."""
    cost = np.full(len(places) + 1, np.inf)  # Of the steps so far, with the places before each index passed.
    repeating = cost.copy()  # The same, about to repeat the subsequence that starts there.
    cost[0] = 0
    for i in range(len(steps) + 1):
        # Pass places without a step. Twice, since a repetition may start with empty places.
        for _ in range(2):
            for j in range(1, len(cost)):
                left_empty = min(cost[j - 1], repeating[j - 1]) + 1
                skipped = cost[j - places[j - 1, SKIPPABLE]]
                cost[j] = min(cost[j], left_empty, skipped)
                if places[j - 1, REPEATABLE]:
                    repeating[j - places[j - 1, REPEATABLE]] = cost[j]
        # Take the next step: it is left over, or it fills a place.
        if i < len(steps):
            for j in range(len(cost) - 1, 0, -1):
                filled = min(cost[j - 1], repeating[j - 1]) + 2 * (1 - steps[i, places[j - 1, PAIR]])
                cost[j] = min(cost[j] + 1, filled)
            cost[0] += 1
            repeating += 1
    return float(cost[-1])
