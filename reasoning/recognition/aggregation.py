"""Decoders that group each window's best activity into instances (Sfar et al., §5.3).

Each takes and gives a path, which has an activity for each window, with 0 for Idle. Delays and lengths are by
activity, in microseconds.
"""

import numpy as np
from numpy.typing import NDArray

from reasoning.arrays import Floats, Ints
from reasoning.homes.windows import Windows


def groups(path: Ints, windows: Windows, delay: Floats) -> tuple[Ints, Ints]:
    """The windows that are not idle, in order of activity and time, and the number of each one's group.

    A group is the windows of one activity that follow each other within its delay.
    """
    idle_count = np.count_nonzero(path == 0)
    busy = np.argsort(path, kind="stable")[idle_count:]
    is_new_activity = np.diff(path[busy], prepend=0) != 0
    is_late = windows.start[busy] - windows.end[np.roll(busy, 1)] > delay[path[busy]]
    return busy, np.cumsum(is_new_activity | is_late) - 1


def by_conditions(path: Ints, windows: Windows, delay: Floats, length: Floats) -> Ints:
    """The path without the groups that are shorter than their activity's `length`: the paper's SmartAggregation."""
    busy, group = groups(path, windows, delay)
    first = busy[np.diff(group, prepend=-1) != 0]
    last = busy[np.diff(group, append=-1) != 0]
    is_too_short = windows.end[last] - windows.start[first] < length[path[first]]
    kept = path.copy()
    kept[busy[is_too_short[group]]] = 0
    return kept


def by_certainty(
    path: Ints, certain: NDArray[np.bool_], windows: Windows, delay: Floats, tolerated: float, slack: float
) -> Ints:
    """The path without its weak groups, as in AGACY.

    A group is weak if it has more than `tolerated` uncertain windows for each certain one. It loses the uncertain
    ones. It loses the certain ones too, unless another group of its activity is within the delay plus the `slack`.
    """
    busy, group = groups(path, windows, delay)
    certain_counts = np.bincount(group, certain[busy])
    uncertain_counts = np.bincount(group) - certain_counts
    in_weak_group = np.zeros(len(path), bool)
    in_weak_group[busy] = (uncertain_counts > tolerated * certain_counts)[group]
    group_of_window = np.zeros(len(path), np.int64)
    group_of_window[busy] = group
    kept = np.where(in_weak_group & ~certain, 0, path)

    remaining, wider_group = groups(kept, windows, delay + slack)
    opens_group = (np.diff(group_of_window[remaining], prepend=-1) != 0) | (np.diff(wider_group, prepend=-1) != 0)
    joins_several = np.bincount(wider_group, opens_group) > 1
    kept[remaining[in_weak_group[remaining] & ~joins_several[wider_group]]] = 0

    _give_to_neighbours(kept, np.flatnonzero(in_weak_group & (kept == 0)), windows, delay)
    return kept


def _give_to_neighbours(path: Ints, removed: Ints, windows: Windows, delay: Floats) -> None:
    """Gives each removed window the activity before it, or else the one after, if that is within its delay."""
    busy = np.flatnonzero(path)
    if not len(busy):
        return
    following = np.searchsorted(busy, removed)
    for position in (following - 1, following):
        neighbour = busy[position.clip(0, len(busy) - 1)]
        gap_before = windows.start[removed] - windows.end[neighbour]
        gap_after = windows.start[neighbour] - windows.end[removed]
        taken = (np.maximum(gap_before, gap_after) <= delay[path[neighbour]]) & (path[removed] == 0)
        path[removed[taken]] = path[neighbour[taken]]
