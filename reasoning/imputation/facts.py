"""Readings that imputation adds to a stream."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reasoning.arrays import Floats, Ints
from reasoning.homes.stream import Stream

METHODS = ("locf", "nocb", "instance", "structural", "strongest", "mean")


class ImputedFacts(NamedTuple):
    """Columns as in a stream. `method` indexes METHODS."""

    time: Ints
    sensor: Ints
    state: NDArray[np.int8]
    certainty: Floats
    value: Floats
    method: Ints

    @classmethod
    def of(
        cls,
        method: str,
        time: ArrayLike,
        sensor: ArrayLike,
        state: int,
        certainty: ArrayLike,
        value: ArrayLike = np.nan,
    ) -> "ImputedFacts":
        columns = np.broadcast_arrays(time, sensor, state, certainty, value, METHODS.index(method))
        kinds = np.int64, np.int64, np.int8, np.float64, np.float64, np.int64
        return cls._make(column.astype(kind) for column, kind in zip(columns, kinds, strict=True))

    @classmethod
    def joined(cls, parts: Iterable["ImputedFacts"]) -> "ImputedFacts":
        """In order of time; at one instant, in the order given."""
        facts = cls._make(map(np.concatenate, zip(cls.of(METHODS[0], [], 0, 0, 0), *parts, strict=True)))
        return facts.only(np.argsort(facts.time, kind="stable"))

    def only(self, chosen: Ints) -> "ImputedFacts":
        return ImputedFacts._make(column[chosen] for column in self)

    def added_to(self, stream: Stream) -> Stream:
        rows = np.zeros_like(self.time)  # They are in no table.
        return stream.merged(Stream(self.time, self.sensor, self.state, self.certainty, self.value, rows))
