"""Labels as arrays, with the time that they cover."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reasoning import spans
from reasoning.arrays import Ints

UNCOVERED = -1  # In place of an activity, at a moment that the labels do not cover.


@dataclass(frozen=True)
class Labels:
    """Intervals in order of start, each with its `activity` as an index into `names`, whose first is Idle.

    `covered` holds the spans of time of which the labels tell. Covered time without a label is idle.
    """

    names: list[str]
    start: Ints
    end: Ints
    activity: Ints
    covered: Ints

    def within(self, time: ArrayLike) -> "Labels":
        """The labels cut to this time. Nothing of the rest is left, not even the names of its activities."""
        covered = spans.without(self.covered, spans.complement(time))
        # A label gives one piece for each covered span that it overlaps.
        first_span = np.searchsorted(covered[:, 1], self.start, side="right")
        piece_counts = (np.searchsorted(covered[:, 0], self.end) - first_span).clip(0)
        label, span = spans.ranges(first_span, first_span + piece_counts)
        start = np.maximum(self.start[label], covered[span, 0])
        end = np.minimum(self.end[label], covered[span, 1])
        present = sorted({0, *self.activity[label].tolist()})
        activity = np.searchsorted(present, self.activity[label])
        order = np.argsort(start, kind="stable")
        return Labels([self.names[index] for index in present], start[order], end[order], activity[order], covered)

    @property
    def usual_length(self) -> int:
        """The length of the label at a typical labelled moment: the median, with labels weighted by their length."""
        lengths = np.sort(self.end - self.start)
        return int(lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)])

    def cover(self, start: Ints, end: Ints) -> NDArray[np.bool_]:
        """Which of the intervals lie wholly in covered time."""
        edges = self.covered.ravel()
        edges_before_start = np.searchsorted(edges, start, side="right")
        edges_before_end = np.searchsorted(edges, end, side="right")
        unbroken: NDArray[np.bool_] = edges_before_start == edges_before_end
        return unbroken & spans.contain(self.covered, start)

    def at(self, moments: Ints) -> Ints:
        """The activity at each of the sorted moments, or UNCOVERED. Where two labels overlap, the shorter counts."""
        truth = np.zeros(len(moments), np.int64)
        first, last = np.searchsorted(moments, self.start), np.searchsorted(moments, self.end)
        longest_first = np.argsort(self.start - self.end, kind="stable")
        for label in longest_first[(first < last)[longest_first]].tolist():
            truth[first[label] : last[label]] = self.activity[label]
        truth[~spans.contain(self.covered, moments)] = UNCOVERED
        return truth
