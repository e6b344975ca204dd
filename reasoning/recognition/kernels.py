"""The decoder's pass over all windows."""

import numpy as np

from perception.jit import kernel
from reasoning.arrays import Floats, Ints, Singles


@kernel
def best_path(degrees: Singles, scale: float, bonus: Floats, start_cost: Floats, lag: int, carried: Floats) -> Ints:
    """Each window's activity, by Viterbi with a cost for each start of one, traced back no farther than the lag.

    `carried` has each activity's score after the earlier windows, and then the index of the best. It is left with
    those after the last window.
    """
    window_count, activity_count = degrees.shape
    path = np.full(window_count, -1, np.int64)
    # By activity: the score of the best path that ends in it, and the window at which that path entered it.
    score = carried[:activity_count].copy()
    began = np.zeros(activity_count, np.int64)
    # By window: the activity with the best score, and its `began`. A path that changes activity comes from there.
    leaders = np.zeros(window_count, np.int64)
    leader_began = np.zeros(window_count, np.int64)
    leader = int(carried[activity_count])
    for window in range(window_count):
        row = degrees[window]
        best_before = score[leader]  # Subtracted from all, so that scores stay small.
        leader_score = scale * row[leader] + bonus[leader]
        overtaking = 0
        for activity in range(activity_count):  # Without branches, so that it is vectorised.
            continued = score[activity] - best_before
            starts_anew = continued < -start_cost[activity]
            gain = scale * row[activity] + bonus[activity]
            began[activity] = window if starts_anew else began[activity]
            score[activity] = (-start_cost[activity] if starts_anew else continued) + gain
            overtaking += int(score[activity] > leader_score)
        if overtaking:
            for activity in range(activity_count):
                leader = activity if score[activity] > score[leader] else leader
        leaders[window] = leader
        leader_began[window] = began[leader]
        if window and leader == leaders[window - 1] and began[leader] < window:  # The best path just goes on.
            path[window] = leader
            continue
        run_end = window
        for earlier in range(window, max(window - lag, 0) - 1, -1):
            if earlier < leader_began[run_end]:
                run_end = earlier
            path[earlier] = leaders[run_end]
    for activity in range(activity_count):  # Assigning a slice would take a second to compile.
        carried[activity] = score[activity]
    carried[activity_count] = leader
    return path
