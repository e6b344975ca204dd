"""The events of one recording, with what each does to its sensor's state."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reasoning.arrays import Floats, Ints
from reasoning.homes.event_state import State
from reasoning.spans import MINUTE, ranges


@dataclass(frozen=True)
class Stream:
    """Events in order of time, as columns."""

    time: Ints
    sensor: Ints  # The number of an individual of the domain.
    state: NDArray[np.int8]
    certainty: Floats
    value: Floats  # NaN where the reading is no number.
    row: Ints  # The reading that each event comes from.

    @classmethod
    def empty(cls) -> "Stream":
        integers = np.zeros(0, np.int64)
        floats = np.zeros(0)
        return cls(integers, integers, np.zeros(0, np.int8), floats, floats, integers)

    @classmethod
    def concatenated(cls, streams: Sequence["Stream"]) -> "Stream":
        """The events of one stream after those of another, with the column types of the last stream."""
        columns = ([getattr(stream, name) for stream in streams] for name in _COLUMNS)
        return cls(*(np.concatenate(parts, dtype=parts[-1].dtype, casting="unsafe") for parts in columns))

    def __getitem__(self, events: slice | Ints) -> "Stream":
        return Stream(*(getattr(self, name)[events] for name in _COLUMNS))

    def where(self, chosen: NDArray[np.bool_]) -> "Stream":
        """The events at which the mask is true."""
        return self[np.flatnonzero(chosen)]

    def between(self, start: int, end: int) -> "Stream":
        """The events from `start` up to `end`, without a copy."""
        first, last = np.searchsorted(self.time, (start, end))
        return self[first:last]

    def merged(self, added: "Stream") -> "Stream":
        """The events of both streams in order of time. At one instant this stream's come last, and so prevail."""
        order = np.argsort(np.concatenate([added.time, self.time]), kind="stable")  # Linear, on two sorted runs.
        # Column by column, so that only one unsorted copy is held at a time.
        pairs = ((getattr(added, name), getattr(self, name)) for name in _COLUMNS)
        return Stream(*(np.concatenate(pair, dtype=pair[1].dtype, casting="unsafe")[order] for pair in pairs))

    def after(self, earlier: "Stream") -> "Stream":
        """The earlier events followed by this stream's. None of them may be later than this stream's first."""
        return Stream.concatenated([earlier, self])

    def last_of_each(self) -> "Stream":
        """Each sensor's last event."""
        last = np.full(self.sensor.max(initial=-1) + 1, -1)
        np.maximum.at(last, self.sensor, np.arange(len(self.sensor)))
        return self[np.sort(last[last >= 0])]

    @property
    def reported(self) -> "Stream":
        """The events without the marks of faults."""
        return self.where(self.state != State.FAULTY)

    @property
    def lost(self) -> NDArray[np.bool_]:
        """For each event, whether its sensor is unavailable after it."""
        lost: NDArray[np.bool_] = (self.state == State.UNAVAILABLE) | (self.state == State.FAULTY)
        return lost

    @property
    def switches(self) -> Ints:
        """The sensors that report on and off."""
        return np.unique(self.sensor[(self.state <= State.ON) | (self.state == State.FAULTY)])

    @cached_property
    def levels_and_changes(self) -> tuple[Floats, NDArray[np.int8]]:
        """For each event, the degree to which its sensor is on after it, and the change that it makes.

        The change is `ON` for an activation, `OFF` for a deactivation, `SUSPECTED` for an activation that may have
        been missed, and otherwise `NONE`.
        """
        from reasoning.homes.kernels import fold_states  # Ingest and validation use streams, and need no numba.

        return fold_states(self.sensor, self.state, self.certainty, self.value)

    @property
    def levels(self) -> Floats:
        return self.levels_and_changes[0]

    @property
    def changes(self) -> NDArray[np.int8]:
        return self.levels_and_changes[1]

    def outages(self, end: int) -> Ints:
        """Rows of start, end and sensor: from a report that a sensor is unavailable to its next reading."""
        reports, until = self._lost_until(end)
        return np.column_stack([self.time[reports], until, self.sensor[reports]])

    def _lost_until(self, end: int) -> tuple[Ints, Ints]:
        """The events that make a sensor unavailable, and for each the time of that sensor's next event, or `end`."""
        lost = self.lost
        reports = [np.zeros(0, np.int64)]
        until = [np.zeros(0, np.int64)]
        for sensor in np.unique(self.sensor[lost]):
            events = np.flatnonzero(self.sensor == sensor)
            next_time = np.append(self.time[events[1:]], end)
            reports.append(events[lost[events]])
            until.append(next_time[lost[events]])
        return np.concatenate(reports), np.concatenate(until)

    def suspected(self, end: int) -> "Stream | None":
        """The stream as if each unavailable sensor of states had fired every minute; None if there is none.

        After a `FAULTY` event, those firings have that event's certainty.
        """
        reports, until = self._lost_until(end)
        if not len(reports):
            return None
        doubted = np.isin(self.sensor[reports], self.switches)
        if not doubted.any():
            return None
        outages = self[reports[doubted]]
        first_minute = outages.time // MINUTE
        end_minute = -(-until[doubted] // MINUTE)  # Rounded up.
        outage, minute = ranges(first_minute, np.maximum(end_minute, first_minute + 1))
        causes = outages[outage]
        firings = Stream(
            time=np.maximum(minute * MINUTE, causes.time),
            sensor=causes.sensor,
            state=np.full(len(outage), State.SUSPECTED, np.int8),
            certainty=np.where(causes.state == State.FAULTY, causes.certainty, 1.0),
            value=np.full(len(outage), np.nan),
            row=np.zeros(len(outage), np.int64),
        )
        return firings.merged(self)


_COLUMNS = tuple(column.name for column in fields(Stream))


def order_by(numbers: Ints) -> Ints:
    """The stable order of small natural numbers, such as sensors. numpy sorts narrow integers in linear time."""
    narrow = numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
    return np.argsort(narrow, kind="stable")
