"""The events of one recording, with what each does to its sensor's state."""

from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reasoning.arrays import Floats, Ints
from reasoning.spans import MINUTE, ranges

NEGLIGIBLE = 0.05  # A firing that is less likely is not worth running every rule a second time.


class State(IntEnum):
    """What a reading says of its sensor."""

    OFF = 0
    ON = 1
    NONE = 2  # A word that is not declared, or a measurement without a threshold.
    UNAVAILABLE = 3
    SUSPECTED = 4  # No reading, but an activation that an unavailable sensor may have missed.
    FAULTY = 5  # No reading, but the start of a fault, which makes the sensor unavailable.


@dataclass(frozen=True)
class Stream:
    """Events in order of time. `sensor` numbers an individual of the domain; `value` is NaN where it is no number."""

    time: Ints
    sensor: Ints
    state: NDArray[np.int8]
    certainty: Floats
    value: Floats
    row: Ints  # The reading that each event comes from.

    @classmethod
    def empty(cls) -> "Stream":
        whole, real = np.zeros(0, np.int64), np.zeros(0)
        return cls(whole, whole, np.zeros(0, np.int8), real, real, whole)

    def __getitem__(self, events: slice | Ints) -> "Stream":
        return Stream(**{each.name: getattr(self, each.name)[events] for each in fields(self)})

    def merged(self, added: "Stream") -> "Stream":
        """With further events. At one instant, this stream's come last, and so have the last word."""
        order = np.argsort(np.concatenate([added.time, self.time]), kind="stable")  # Linear, on two sorted runs.
        columns = ((getattr(added, each.name), getattr(self, each.name)) for each in fields(self))
        return Stream(*(np.concatenate(pair, dtype=pair[1].dtype, casting="unsafe")[order] for pair in columns))

    def after(self, earlier: "Stream") -> "Stream":
        """With events in front that are none of them later than this stream's first."""
        columns = ((getattr(earlier, column.name), getattr(self, column.name)) for column in fields(self))
        return Stream(*(np.concatenate(pair, dtype=pair[1].dtype, casting="unsafe") for pair in columns))

    def last_of_each(self) -> "Stream":
        """Each sensor's last event."""
        last = np.full(self.sensor.max(initial=-1) + 1, -1)
        np.maximum.at(last, self.sensor, np.arange(len(self.sensor)))
        return self[np.sort(last[last >= 0])]

    @property
    def reported(self) -> "Stream":
        """The events without the marks of faults."""
        return self[np.flatnonzero(self.state != State.FAULTY)]

    @property
    def lost(self) -> NDArray[np.bool_]:
        """The events after which their sensor is unavailable."""
        lost: NDArray[np.bool_] = (self.state == State.UNAVAILABLE) | (self.state == State.FAULTY)
        return lost

    @property
    def switches(self) -> Ints:
        """The sensors that report on and off."""
        return np.unique(self.sensor[(self.state <= State.ON) | (self.state == State.FAULTY)])

    @cached_property
    def levels_and_changes(self) -> tuple[Floats, NDArray[np.int8]]:
        """For each event, the degree to which its sensor is on after it, and the `State` that it is news of."""
        from reasoning.homes.kernels import fold_states

        return fold_states(self.sensor, self.state, self.certainty, self.value)

    def outages(self, end: int) -> Ints:
        """Rows of start, end and sensor: from a report that a sensor is unavailable to its next reading."""
        reports, until = self._lost_until(end)
        return np.column_stack([self.time[reports], until, self.sensor[reports]])

    def _lost_until(self, end: int) -> tuple[Ints, Ints]:
        """The events that make a sensor unavailable, and for each the time of that sensor's next."""
        lost = self.lost
        reports, until = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for sensor in np.unique(self.sensor[lost]):
            events = np.flatnonzero(self.sensor == sensor)
            reports.append(events[lost[events]])
            until.append(np.append(self.time[events[1:]], end)[lost[events]])
        return np.concatenate(reports), np.concatenate(until)

    def suspected(self, end: int) -> "Stream | None":
        """The stream as if each unavailable sensor of states had fired every minute; None if there is none.

        After a `FAULTY` event, those firings have that event's certainty.
        """
        reports, until = self._lost_until(end)
        if not len(reports):
            return None
        negligible = (self.state[reports] == State.FAULTY) & (self.certainty[reports] < NEGLIGIBLE)
        doubted = np.isin(self.sensor[reports], self.switches) & ~negligible
        if not doubted.any():
            return None
        lost = self[reports[doubted]]
        first_minute = lost.time // MINUTE
        outage, minute = ranges(first_minute, np.maximum(-(-until[doubted] // MINUTE), first_minute + 1))
        lost = lost[outage]
        firings = Stream(
            time=np.maximum(minute * MINUTE, lost.time),
            sensor=lost.sensor,
            state=np.full(len(outage), State.SUSPECTED, np.int8),
            certainty=np.where(lost.state == State.FAULTY, lost.certainty, 1.0),
            value=np.full(len(outage), np.nan),
            row=np.zeros(len(outage), np.int64),
        )
        return firings.merged(self)
