"""The decoder's pass over all windows."""

import numpy as np
from numpy.typing import NDArray

from perception.jit import kernel
from reasoning.arrays import Floats, Ints


@kernel
def best_path(
    degrees: NDArray[np.float32], scale: float, bonus: Floats, start_cost: Floats, lag: int, carried: Floats
) -> Ints:
    """Viterbi with a cost for each start of an activity, traced back no farther than the lag.

    `carried` has the scores of the windows before, then their leader, and is left with those after the last window.
    """
    size, kinds = degrees.shape
    path = np.full(size, -1, np.int64)
    score, began = carried[:kinds].copy(), np.zeros(kinds, np.int64)  # Of the best path that ends in each activity.
    leader, leader_began = np.zeros(size, np.int64), np.zeros(size, np.int64)
    ahead = int(carried[kinds])
    for w in range(size):
        best, row, overtaking = score[ahead], degrees[w], 0
        lead = scale * row[ahead] + bonus[ahead]
        for k in range(kinds):
            fresh = score[k] - best < -start_cost[k]
            began[k] = w if fresh else began[k]
            score[k] = (-start_cost[k] if fresh else score[k] - best) + (scale * row[k] + bonus[k])
            overtaking += int(score[k] > lead)
        for k in range(kinds if overtaking else 0):
            ahead = k if score[k] > score[ahead] else ahead
        leader[w], leader_began[w] = ahead, began[ahead]
        if w and ahead == leader[w - 1] and began[ahead] < w:
            path[w] = ahead
            continue
        at = w
        for earlier in range(w, max(w - lag, 0) - 1, -1):
            if earlier < leader_began[at]:
                at = earlier
            path[earlier] = leader[at]
    for k in range(kinds):  # Assigning a slice would take a second to compile.
        carried[k] = score[k]
    carried[kinds] = ahead
    return path
