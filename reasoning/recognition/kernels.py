"""The decoder's passes over all windows."""

import numpy as np
from numpy.typing import NDArray

from reasoning.engine.interpretation import Floats, Ints
from reasoning.jit import kernel

NEGLIGIBLE = -12.0  # A rival this far behind changes a confidence by less than it is rounded.


@kernel
def best_path(degrees: NDArray[np.float32], scale: float, bonus: Floats, start_cost: Floats, lag: int) -> Ints:
    """Viterbi with a cost for each start of an activity, traced back no farther than the lag."""
    size, kinds = degrees.shape
    path = np.full(size, -1, np.int64)
    score, began = np.zeros(kinds), np.zeros(kinds, np.int64)  # Of the best path that ends in each activity.
    leader, leader_began = np.zeros(size, np.int64), np.zeros(size, np.int64)
    best = 0.0
    for w in range(size):
        for k in range(kinds):
            fresh = score[k] - best < -start_cost[k]
            began[k] = w if fresh else began[k]
            score[k] = (-start_cost[k] if fresh else score[k] - best) + scale * degrees[w, k] + bonus[k]
        ahead, best = 0, score[0]
        for k in range(1, kinds):
            if score[k] > best:
                ahead, best = k, score[k]
        leader[w], leader_began[w] = ahead, began[ahead]
        if w and ahead == leader[w - 1] and began[ahead] < w:
            path[w] = ahead
            continue
        at = w
        for earlier in range(w, max(w - lag, 0) - 1, -1):
            if earlier < leader_began[at]:
                at = earlier
            path[earlier] = leader[at]
    return path


@kernel
def describe_runs(degrees: NDArray[np.float32], scale: float, kinds: Ints, first: Ints, last: Ints) -> tuple[Floats, Ints, Floats]:
    """For each run of an activity: its summed degree and confidence, its clearest window, and the confidence there."""
    runs = len(kinds)
    sums, clearest, peaks = np.zeros((2, runs)), first.copy(), np.zeros(runs)
    for run in range(runs):
        own = kinds[run]
        for w in range(first[run], last[run] if own > 0 else 0):
            total = 0.0
            for k in range(degrees.shape[1]):
                lead = scale * (np.float64(degrees[w, k]) - degrees[w, own])
                total += np.exp(lead) if lead > NEGLIGIBLE else 0.0
            sums[0, run] += degrees[w, own]
            sums[1, run] += 1 / total
            if 1 / total > peaks[run]:
                clearest[run], peaks[run] = w, 1 / total
    return sums, clearest, peaks
