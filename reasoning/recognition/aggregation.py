"""Decoders that group each window's best activity into instances (Sfar et al., §5.3), as paths of windows.

Delays and lengths are by activity, in microseconds.
"""

import numpy as np

from reasoning.arrays import Floats, Ints
from reasoning.homes.windows import Windows


def groups(path: Ints, windows: Windows, delay: Floats) -> tuple[Ints, Ints]:
    """The windows with an activity, by activity and time, and the group of each: a longer delay starts another."""
    own = np.argsort(path, kind="stable")[np.count_nonzero(path == 0) :]
    apart = windows.start[own] - windows.end[np.roll(own, 1)] > delay[path[own]]
    return own, np.cumsum((np.diff(path[own], prepend=0) != 0) | apart) - 1


def by_conditions(path: Ints, windows: Windows, delay: Floats, length: Floats) -> Ints:
    """SmartAggregation: a group is an instance if it lasts long enough."""
    own, group = groups(path, windows, delay)
    first, last = own[np.diff(group, prepend=-1) != 0], own[np.diff(group, append=-1) != 0]
    kept = path.copy()
    kept[own[(windows.end[last] - windows.start[first] < length[path[first]])[group]]] = 0
    return kept


def by_certainty(
    path: Ints, certain: np.typing.NDArray[np.bool_], windows: Windows, delay: Floats, tolerated: float, slack: float
) -> Ints:
    """AGACY: a group with too many uncertain windows for each certain one gives those up.

    Its certain windows stay if another group's are within the delay and the slack, to replace what it gave up. A
    window given up goes to an instance beside it.
    """
    own, group = groups(path, windows, delay)
    sure = np.bincount(group, certain[own])
    weak = np.zeros(len(path), bool)
    weak[own] = (np.bincount(group) - sure > tolerated * sure)[group]
    kept = np.where(weak & ~certain, 0, path)
    owner = np.zeros(len(path), np.int64)
    owner[own] = group
    own, wider = groups(kept, windows, delay + slack)
    joined = np.bincount(wider, (np.diff(owner[own], prepend=-1) != 0) | (np.diff(wider, prepend=-1) != 0)) > 1
    kept[own[weak[own] & ~joined[wider]]] = 0
    removed, held = np.flatnonzero(weak & (kept == 0)), np.flatnonzero(kept)
    for side in (-1, 0) if len(held) else ():
        near = held[(np.searchsorted(held, removed) + side).clip(0, len(held) - 1)]
        gap = np.maximum(windows.start[removed] - windows.end[near], windows.start[near] - windows.end[removed])
        taken = (gap <= delay[kept[near]]) & (kept[removed] == 0)
        kept[removed[taken]] = kept[near[taken]]
    return kept
