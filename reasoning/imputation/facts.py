"""Readings that imputation adds to a stream."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reasoning.arrays import Floats, Ints
from reasoning.homes.stream import Stream

METHODS = ("locf", "nocb", "instance", "structural", "strongest", "mean")
SURE = 0.9  # No imputed activation or measurement is more certain.


class ImputedFacts(NamedTuple):
    """Imputed readings, with the columns of a stream. `method` indexes METHODS."""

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
        """Facts by one method. A single value stands for a whole column."""
        columns = np.broadcast_arrays(time, sensor, state, certainty, value, METHODS.index(method))
        dtypes = np.int64, np.int64, np.int8, np.float64, np.float64, np.int64
        return cls._make(column.astype(dtype) for column, dtype in zip(columns, dtypes, strict=True))

    @classmethod
    def joined(cls, parts: Iterable["ImputedFacts"]) -> "ImputedFacts":
        """All the facts in order of time; at one instant, in the order given."""
        empty = cls.of(METHODS[0], time=[], sensor=[], state=0, certainty=[])
        facts = cls._make(map(np.concatenate, zip(empty, *parts, strict=True)))
        return facts.only(np.argsort(facts.time, kind="stable"))

    def only(self, chosen: Ints) -> "ImputedFacts":
        return ImputedFacts._make(column[chosen] for column in self)

    def added_to(self, stream: Stream) -> Stream:
        """The stream with these facts in it. At one instant, its own events come last."""
        rows = np.zeros_like(self.time)  # They are in no table.
        return stream.merged(Stream(self.time, self.sensor, self.state, self.certainty, self.value, rows))
