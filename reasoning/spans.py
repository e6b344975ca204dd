"""Sets of time, as sorted, disjoint, half-open spans of microseconds in an n × 2 array."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reasoning.arrays import Ints

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
ALWAYS = (-(2**62), 2**62)


def united(spans: ArrayLike) -> Ints:
    """The union of spans in any order."""
    array = np.asarray(spans, np.int64).reshape(-1, 2)
    start, end = array.compress(array[:, 0] < array[:, 1], axis=0).T
    order = np.argsort(start, kind="stable")  # Linear where they are in order, as most are.
    start, reached = start[order], np.maximum.accumulate(end[order])
    opens = np.ones(len(start), bool)
    opens[1:] = start[1:] > reached[:-1]
    return np.column_stack([start[opens], reached[np.roll(opens, -1)]])


def complement(spans: ArrayLike) -> Ints:
    return united(np.concatenate([ALWAYS[:1], united(spans).ravel(), ALWAYS[1:]]))


def without(spans: ArrayLike, removed: ArrayLike) -> Ints:
    return complement(np.concatenate([complement(spans), united(removed)]))


def contain(spans: Ints, times: Ints) -> NDArray[np.bool_]:
    inside: NDArray[np.bool_] = np.searchsorted(spans.ravel(), times, side="right") % 2 == 1
    return inside


def of_mask(mask: NDArray[np.bool_], start: Ints, end: Ints) -> Ints:
    """The time of the chosen ones among sorted windows."""
    joined = mask[1:] & mask[:-1] & (start[1:] == end[:-1])
    return np.column_stack([start[mask & np.r_[True, ~joined]], end[mask & np.r_[~joined, True]]])


def ranges(first: Ints, last: Ints) -> tuple[Ints, Ints]:
    """Each index, paired with each number from its `first` up to its `last`."""
    counts = last - first
    owner = np.repeat(np.arange(len(first)), counts)
    return owner, np.arange(len(owner)) - np.repeat(np.cumsum(counts) - last, counts)
