"""The events of one recording, with what each does to its sensor's state."""

from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reasoning.engine.interpretation import Floats, Ints
from reasoning.spans import MINUTE


class State(IntEnum):
    """What a reading says of its sensor."""

    OFF = 0
    ON = 1
    NONE = 2  # A word that is not declared, or a measurement without a threshold.
    UNAVAILABLE = 3
    SUSPECTED = 4  # No reading, but an activation that an unavailable sensor may have missed.


@dataclass(frozen=True)
class Stream:
    """Events in order of time. `sensor` numbers an individual of the domain; `value` is NaN where it is no number."""

    time: Ints
    sensor: Ints
    state: NDArray[np.int8]
    certainty: Floats
    value: Floats
    row: Ints  # The reading that each event comes from.

    def __getitem__(self, events: slice | Ints) -> "Stream":
        return Stream(**{each.name: getattr(self, each.name)[events] for each in fields(self)})

    def merged(self, added: "Stream") -> "Stream":
        """With further events. At one instant, this stream's come last, and so have the last word."""
        order = np.argsort(np.concatenate([added.time, self.time]), kind="stable")  # Linear, on two sorted runs.
        columns = ((getattr(added, each.name), getattr(self, each.name)) for each in fields(self))
        return Stream(*(np.concatenate(pair, dtype=pair[1].dtype, casting="unsafe")[order] for pair in columns))

    @cached_property
    def folded(self) -> tuple[Floats, NDArray[np.int8]]:
        """For each event, the degree to which its sensor is on after it, and the `State` that it is news of."""
        from reasoning.homes.kernels import fold_states

        return fold_states(self.sensor, self.state, self.certainty, self.value)

    def outages(self, end: int) -> Ints:
        """Rows of start, end and sensor: from a report that a sensor is unavailable to its next reading."""
        lost = self.state == State.UNAVAILABLE
        rows = [np.zeros((0, 3), np.int64)]
        for sensor in np.unique(self.sensor[lost]):
            own = np.flatnonzero(self.sensor == sensor)
            bounds = np.append(self.time[own], end)
            rows.append(np.column_stack([bounds[:-1], bounds[1:], self.sensor[own]])[lost[own]])
        return np.concatenate(rows)

    def suspected(self, end: int) -> "Stream | None":
        """The stream as if each unavailable sensor of states had fired every minute; None if there is none."""
        outages = self.outages(end)
        if not len(outages):
            return None
        outages = outages[np.isin(outages[:, 2], self.sensor[self.state <= State.ON])]
        ticks = [
            np.append(start, np.arange(start - start % MINUTE + MINUTE, stop, MINUTE)) for start, stop, _ in outages
        ]
        count = sum(map(len, ticks))
        if not count:
            return None
        time = np.concatenate([self.time, *ticks])
        order = np.argsort(time, kind="stable")
        return Stream(
            time[order],
            np.append(self.sensor, np.repeat(outages[:, 2], list(map(len, ticks))))[order],
            np.append(self.state, np.full(count, State.SUSPECTED, np.int8))[order],
            np.append(self.certainty, np.ones(count))[order],
            np.append(self.value, np.full(count, np.nan))[order],
            np.append(self.row, np.zeros(count, np.int64))[order],
        )
