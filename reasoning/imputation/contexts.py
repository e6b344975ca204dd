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
    """Window i has the sensors from offsets[i] up to offsets[i + 1]. A matrix would be nearly all zeros."""

    offsets: Ints
    sensors: Ints

    @classmethod
    def of(cls, count: int, window: Ints, sensor: Ints) -> "Contexts":
        """From pairs in any order, among `count` windows."""
        size = sensor.max(initial=0) + 1
        pairs = np.sort(window * size + sensor)
        window, sensor = np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], size)
        return cls(np.r_[0, np.cumsum(np.bincount(window, minlength=count))], sensor)

    @classmethod
    def listing(cls, rows: Sequence[Ints]) -> "Contexts":
        return cls(np.cumsum([0, *map(len, rows)]), np.concatenate(rows))

    def heard_in(self, window: int) -> Ints:
        return self.sensors[self.offsets[window] : self.offsets[window + 1]]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, windows: Ints) -> "Contexts":
        first, last = self.offsets[windows], self.offsets[windows + 1]
        return Contexts(np.r_[0, np.cumsum(last - first)], self.sensors[ranges(first, last)[1]])

    def vectors(self, sensors: Ints) -> Vectors:
        """A row for each window, with a column for each of these sensors."""
        column = np.full(max(self.sensors.max(initial=0), sensors.max(initial=0)) + 1, -1)
        column[sensors] = np.arange(len(sensors))
        vectors = np.zeros((len(self), len(sensors) + 1), np.float32)  # The last column takes the other sensors.
        vectors[np.repeat(np.arange(len(self)), np.diff(self.offsets)), column[self.sensors]] = 1
        return vectors[:, :-1]

    def likeness(self, other: "Contexts") -> Vectors:
        heard = np.flatnonzero(np.bincount(np.r_[self.sensors, other.sensors]))
        return tanimoto(self.vectors(heard), other.vectors(heard))


def tanimoto(first: Vectors, second: Vectors) -> Vectors:
    """Eq. 10 for each pair of rows. Of sets it is the overlap over the union, which is Eq. 13."""
    shared = first @ second.T
    union = (first * first).sum(axis=1)[:, None] + (second * second).sum(axis=1) - shared
    similarity: Vectors = shared / np.maximum(union, 1)
    return similarity
