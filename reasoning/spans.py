"""Sets of time, as sorted, disjoint, half-open spans of microseconds in an n × 2 array."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reasoning.arrays import Ints

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
ALWAYS = (-(2**62), 2**62)  # The bounds of a span that is open at both ends. Adding an offset cannot overflow them.


def united(spans: ArrayLike) -> Ints:
    """The union of spans in any order."""
    array = np.asarray(spans, np.int64).reshape(-1, 2)
    start, end = array.compress(array[:, 0] < array[:, 1], axis=0).T
    order = np.argsort(start, kind="stable")  # Linear where they are in order, as most are.
    start = start[order]
    reached = np.maximum.accumulate(end[order])
    opens = np.ones(len(start), bool)
    opens[1:] = start[1:] > reached[:-1]
    return np.column_stack([start[opens], reached[np.roll(opens, -1)]])


def complement(spans: ArrayLike) -> Ints:
    """All the time that is in none of the spans."""
    return united(np.concatenate([ALWAYS[:1], united(spans).ravel(), ALWAYS[1:]]))


def without(spans: ArrayLike, removed: ArrayLike) -> Ints:
    """The time that is in `spans` and not in `removed`."""
    return complement(np.concatenate([complement(spans), united(removed)]))


def contain(spans: Ints, times: Ints) -> NDArray[np.bool_]:
    """For each time, whether it lies in one of the spans."""
    inside: NDArray[np.bool_] = np.searchsorted(spans.ravel(), times, side="right") % 2 == 1
    return inside


def covered_by_windows(mask: NDArray[np.bool_], start: Ints, end: Ints) -> Ints:
    """The spans covered by the sorted windows that the mask chooses. Windows that touch form one span."""
    joined = mask[1:] & mask[:-1] & (start[1:] == end[:-1])
    opens = mask & np.r_[True, ~joined]
    closes = mask & np.r_[~joined, True]
    return np.column_stack([start[opens], end[closes]])


def ranges(first: Ints, last: Ints) -> tuple[Ints, Ints]:
    """All pairs of an index i and a number in range(first[i], last[i]), as two arrays."""
    counts = last - first
    owner = np.repeat(np.arange(len(first)), counts)
    return owner, np.arange(len(owner)) - np.repeat(np.cumsum(counts) - last, counts)
