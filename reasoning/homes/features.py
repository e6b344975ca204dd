"""The weights of features (Sfar et al., §5.1)."""

from typing import NamedTuple

import numpy as np

from perception.jit import kernel
from reasoning.arrays import Floats, Ints
from reasoning.language.theory import SHORT, Feature
from reasoning.spans import HOUR, SECOND


class Actions(NamedTuple):
    """The events of a stream that take part in a feature, each with its share."""

    feature: Feature
    events: Ints
    time: Ints
    shares: Floats

    def bounds(self, ends: Ints) -> tuple[Ints, Ints]:
        return np.searchsorted(self.time, ends - int(self.feature.within * SECOND)), np.searchsorted(self.time, ends)

    def degrees(self, ends: Ints) -> Floats:
        """The weight at the end of each window, as a share of the full one."""
        feature, (first, last) = self.feature, self.bounds(ends)
        short = feature.equation == 3 and feature.within <= SHORT
        rate = feature.decay / (SECOND if short or feature.equation == 2 else HOUR)
        weights = (_reciprocal if short else _exponential)(self.time, self.shares, ends, first, last, rate)
        return np.minimum(weights / feature.full, 1)


@kernel
def _reciprocal(time: Ints, shares: Floats, ends: Ints, first: Ints, last: Ints, rate: float) -> Floats:
    weights = np.zeros(len(ends))
    for w in range(len(ends)):
        for e in range(first[w], last[w]):
            weights[w] += shares[e] / max(1.0, rate * (ends[w] - time[e]))
    return weights


@kernel
def _exponential(time: Ints, shares: Floats, ends: Ints, first: Ints, last: Ints, rate: float) -> Floats:
    """Each action is added once and taken away once, however long the feature's reach."""
    weights, total, now = np.zeros(len(ends)), 0.0, 0
    added = dropped = first[0] if len(ends) else 0
    for w in range(len(ends)):
        total, now = total * np.exp(-rate * (ends[w] - now)), ends[w]
        for e in range(added, last[w]):
            total += shares[e] * np.exp(-rate * (now - time[e]))
        for e in range(dropped, first[w]):
            total -= shares[e] * np.exp(-rate * (now - time[e]))
        added, dropped = last[w], first[w]
        weights[w] = total = max(total, 0.0) if dropped < added else 0.0
    return weights
