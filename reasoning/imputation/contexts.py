"""Which sensors were heard in each window, and how alike two windows are (Razzaq et al., Eq. 10 and 13)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reasoning.arrays import Ints
from reasoning.spans import ranges

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Contexts:
    """The sensors heard in each window. Window i has those from offsets[i] up to offsets[i + 1].

    They are listed, since a matrix would be nearly all zeros.
    """

    offsets: Ints
    sensors: Ints

    @classmethod
    def of(cls, count: int, window: Ints, sensor: Ints) -> "Contexts":
        """The contexts of `count` windows, from pairs of a window and a sensor in any order and with repeats."""
        size = sensor.max(initial=0) + 1
        pairs = np.sort(window * size + sensor)
        distinct = pairs[np.diff(pairs, prepend=-1) != 0]
        window, sensor = np.divmod(distinct, size)
        return cls(np.r_[0, np.cumsum(np.bincount(window, minlength=count))], sensor)

    @classmethod
    def listing(cls, rows: Sequence[Ints]) -> "Contexts":
        """The contexts that have these sensors, a row for each window."""
        return cls(np.cumsum([0, *map(len, rows)]), np.concatenate(rows))

    def heard_in(self, window: int) -> Ints:
        return self.sensors[self.offsets[window] : self.offsets[window + 1]]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, windows: Ints) -> "Contexts":
        first, last = self.offsets[windows], self.offsets[windows + 1]
        _, entries = ranges(first, last)
        return Contexts(np.r_[0, np.cumsum(last - first)], self.sensors[entries])

    def vectors(self, sensors: Ints) -> Vectors:
        """A row for each window, with a column for each of these sensors that is 1 if it was heard."""
        column = np.full(max(self.sensors.max(initial=0), sensors.max(initial=0)) + 1, -1)
        column[sensors] = np.arange(len(sensors))
        vectors = np.zeros((len(self), len(sensors) + 1), np.float32)  # The last column takes the other sensors.
        window = np.repeat(np.arange(len(self)), np.diff(self.offsets))
        vectors[window, column[self.sensors]] = 1
        return vectors[:, :-1]

    def likeness(self, other: "Contexts") -> Vectors:
        """The similarity of each of these windows to each of the other's."""
        heard = np.flatnonzero(np.bincount(np.r_[self.sensors, other.sensors]))
        return tanimoto(self.vectors(heard), other.vectors(heard))


def tanimoto(first: Vectors, second: Vectors) -> Vectors:
    """The similarity of each pair of rows, by Eq. 10. For sets it is the overlap over the union, which is Eq. 13."""
    shared = first @ second.T
    union = (first * first).sum(axis=1)[:, None] + (second * second).sum(axis=1) - shared
    similarity: Vectors = shared / np.maximum(union, 1)
    return similarity
