"""The weights of features (Sfar et al., §5.1)."""

from typing import NamedTuple

import numpy as np

from perception.jit import kernel
from reasoning.arrays import Floats, Ints
from reasoning.language.theory import SHORT_TERM_SECONDS, Feature
from reasoning.spans import HOUR, SECOND


class Actions(NamedTuple):
    """The events of a stream that take part in a feature, each with what it adds to the weight before it decays."""

    feature: Feature
    events: Ints
    time: Ints
    shares: Floats

    def bounds(self, ends: Ints) -> tuple[Ints, Ints]:
        """For each end of a window, the first action within the feature's reach, and the one after the last."""
        reach = int(self.feature.within * SECOND)
        return np.searchsorted(self.time, ends - reach), np.searchsorted(self.time, ends)

    def degrees(self, ends: Ints) -> Floats:
        """The weight at the end of each window, as a share of the full weight."""
        feature = self.feature
        first, last = self.bounds(ends)
        if feature.equation == 3 and feature.within <= SHORT_TERM_SECONDS:
            weights = _reciprocal(self.time, self.shares, ends, first, last, feature.decay / SECOND)
        else:
            unit = SECOND if feature.equation == 2 else HOUR
            weights = _exponential(self.time, self.shares, ends, first, last, feature.decay / unit)
        return np.minimum(weights / feature.full, 1)


@kernel
def _reciprocal(time: Ints, shares: Floats, ends: Ints, first: Ints, last: Ints, rate: float) -> Floats:
    """For each window, the sum of share / max(1, rate × age) over its actions."""
    weights = np.zeros(len(ends))
    for window in range(len(ends)):
        for action in range(first[window], last[window]):
            weights[window] += shares[action] / max(1.0, rate * (ends[window] - time[action]))
    return weights


@kernel
def _exponential(time: Ints, shares: Floats, ends: Ints, first: Ints, last: Ints, rate: float) -> Floats:
    """For each window, the sum of share × exp(−rate × age) over its actions.

    It is a running total: each action is added once and taken away once, however long the feature's reach.
    """
    weights = np.zeros(len(ends))
    total = 0.0
    now = 0
    added = dropped = first[0] if len(ends) else 0
    for window in range(len(ends)):
        total *= np.exp(-rate * (ends[window] - now))
        now = ends[window]
        for action in range(added, last[window]):
            total += shares[action] * np.exp(-rate * (now - time[action]))
        for action in range(dropped, first[window]):
            total -= shares[action] * np.exp(-rate * (now - time[action]))
        added = last[window]
        dropped = first[window]
        total = max(total, 0.0) if dropped < added else 0.0  # So that rounding errors do not pile up.
        weights[window] = total
    return weights
