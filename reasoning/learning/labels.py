"""What people say happened, and the time of which they speak."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reasoning import spans
from reasoning.arrays import Ints

UNCOVERED = -1


@dataclass(frozen=True)
class Labels:
    """Intervals by start, each with an index into `names`, whose first is Idle. Other covered time is idle."""

    names: list[str]
    start: Ints
    end: Ints
    activity: Ints
    covered: Ints

    def within(self, time: ArrayLike) -> "Labels":
        """The labels cut to this time. Nothing of the rest is left, not even the names of its activities."""
        covered = spans.without(self.covered, spans.complement(time))
        first = np.searchsorted(covered[:, 1], self.start, side="right")
        counts = (np.searchsorted(covered[:, 0], self.end) - first).clip(0)
        label, span = spans.ranges(first, first + counts)
        order = np.argsort(np.maximum(self.start[label], covered[span, 0]), kind="stable")
        label, span = label[order], span[order]
        kept = sorted({0, *self.activity[label].tolist()})
        start, end = np.maximum(self.start[label], covered[span, 0]), np.minimum(self.end[label], covered[span, 1])
        return Labels(
            [self.names[each] for each in kept], start, end, np.searchsorted(kept, self.activity[label]), covered
        )

    @property
    def usual_length(self) -> int:
        """The length of the label at a typical labelled moment."""
        lengths = np.sort(self.end - self.start)
        return int(lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)])

    def cover(self, start: Ints, end: Ints) -> NDArray[np.bool_]:
        """Which of the intervals lie wholly in covered time."""
        edges = self.covered.ravel()
        unbroken: NDArray[np.bool_] = np.searchsorted(edges, start, side="right") == np.searchsorted(
            edges, end, side="right"
        )
        return unbroken & spans.contain(self.covered, start)

    def at(self, moments: Ints) -> Ints:
        """The activity at each of the sorted moments; of two, the shorter."""
        truth = np.zeros(len(moments), np.int64)
        first, last = np.searchsorted(moments, self.start), np.searchsorted(moments, self.end)
        longest_first = np.argsort(self.start - self.end, kind="stable")
        for label in longest_first[(first < last)[longest_first]].tolist():
            truth[first[label] : last[label]] = self.activity[label]
        truth[~spans.contain(self.covered, moments)] = UNCOVERED
        return truth
