"""Activity subsequences laid out as arrays, and the three ratios by which a window's steps fit them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perception.jit import kernel
from reasoning.arrays import Floats, Ints
from reasoning.language import concepts as c
from reasoning.language.theory import Subsequence


class Patterns(NamedTuple):
    """Each activity's pairs in their ideal order, with the least repetitions written out.

    A row of `places` has a pair, whether it is required, and two counts of places that end with it: those that may be
    left out together, and those that may be repeated.
    """

    pairs: list[c.Name]
    offsets: Ints
    places: Ints

    @classmethod
    def of(cls, activities: Sequence[Sequence[Subsequence]]) -> "Patterns":
        pairs: dict[c.Name, int] = {}
        rows, offsets = [], [0]
        for subsequences in activities:
            for each in subsequences:
                written = each.pairs * (1 if each.optional else each.repetitions)
                rows += [[pairs.setdefault(pair, len(pairs)), not each.optional, 0, 0] for pair in written]
                rows[-1][2:] = each.optional * len(each.pairs), len(each.pairs)
            offsets.append(len(rows))
        return cls(list(pairs), np.array(offsets), np.array(rows, np.int64).reshape(-1, 4))

    def ratios(self, steps: Floats, windows: Ints) -> Floats:
        """3 × windows × activities, from a steps × pairs matrix and the bounds of each window's steps."""
        return _ratios(steps, windows, self.offsets, self.places)


@kernel
def _ratios(steps: Floats, windows: Ints, offsets: Ints, all_places: Ints) -> Floats:
    found = np.zeros((3, len(windows), len(offsets) - 1))
    for a in range(len(offsets) - 1):
        places = all_places[offsets[a] : offsets[a + 1]]
        needed = places[places[:, 1] == 1, 0]
        distinct = np.unique(needed)
        for w in range(len(windows)):
            own = steps[windows[w, 0] : windows[w, 1]]
            if len(own):
                for pair in distinct:
                    found[0, w, a] += own[:, pair].max() / len(distinct)
                found[1, w, a] = _in_order(own, needed) / len(needed)
                found[2, w, a] = 1 - _edits(own, places) / (len(own) + len(needed))
    return found


@kernel
def _in_order(steps: Floats, pairs: Ints) -> float:
    """The greatest sum of degrees of a common subsequence."""
    best = np.zeros(len(pairs) + 1)
    for step in steps:
        diagonal = 0.0
        for j in range(len(pairs)):
            diagonal, best[j + 1] = best[j + 1], max(best[j + 1], best[j], diagonal + step[pairs[j]])
    return float(best[-1])


@kernel
def _edits(steps: Floats, places: Ints) -> float:
    """The least count of steps left over and places left empty. A step that half fits is half of both."""
    cost = np.full(len(places) + 1, np.inf)  # Of the steps so far, with the places before each index passed.
    again = cost.copy()  # The same, about to repeat the subsequence that starts there.
    cost[0] = 0
    for i in range(len(steps) + 1):
        for _ in range(2):  # Once more, since a repetition may start with empty places.
            for j in range(1, len(cost)):
                cost[j] = min(cost[j], min(cost[j - 1], again[j - 1]) + 1, cost[j - places[j - 1, 2]])
                if places[j - 1, 3]:
                    again[j - places[j - 1, 3]] = cost[j]
        if i < len(steps):
            for j in range(len(cost) - 1, 0, -1):
                cost[j] = min(cost[j] + 1, min(cost[j - 1], again[j - 1]) + 2 * (1 - steps[i, places[j - 1, 0]]))
            cost[0] += 1
            again += 1
    return float(cost[-1])
