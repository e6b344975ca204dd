"""A stream cut down to a few events for each sensor and hour, which is all that judging its health needs."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reasoning.arrays import Ints
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream, order_by
from reasoning.spans import HOUR

BLOCK = 2**18  # Events that are outlined at once.


class Outline(NamedTuple):
    """Events in order of sensor, and then of time.

    Of each hour it keeps the first and the last event in each state, and the one after that last. So a state or a
    silence that lasts over an hour keeps its exact bounds.
    """

    time: Ints
    sensor: Ints
    state: NDArray[np.int8]
    measured: NDArray[np.bool_]  # Whether the state comes from a number and a threshold.
    doubtful: NDArray[np.bool_]  # Whether the reading is more likely false than true.
    changes: Ints  # Between on and off, beyond doubt, by this sensor in this hour.
    activations: Ints  # Its on readings beyond doubt in this hour.

    def where(self, events: NDArray[np.bool_] | Ints | slice) -> "Outline":
        return Outline._make(column[events] for column in self)

    def hourly(self) -> "Outline":
        """Of one sensor's events, the first in each hour."""
        return self.where(np.diff(self.time // HOUR, prepend=-1) != 0)

    def by_sensor(self) -> Iterator[tuple[int, "Outline"]]:
        """Each sensor, with its events."""
        bounds = [*np.flatnonzero(np.diff(self.sensor, prepend=-1)).tolist(), len(self.sensor)]
        for first, last in pairwise(bounds):
            yield int(self.sensor[first]), self.where(slice(first, last))


def outline_of(streams: Iterable[Stream]) -> Outline:
    """The outline of streams that follow each other in time. Where they are cut makes no difference to it."""
    blocks = [_outlined(block) for block in _whole_hours(streams)]
    outline = Outline._make(map(np.concatenate, zip(*blocks, strict=True)))
    return outline.where(order_by(outline.sensor))


def _whole_hours(streams: Iterable[Stream]) -> Iterator[Stream]:
    """The events again, in blocks that end with an hour. There is at least one block."""
    last_hour = Stream.empty()
    for stream in streams:
        for first in range(0, len(stream.time), BLOCK):
            block = stream[first : first + BLOCK]
            if len(last_hour.time):
                block = block.after(last_hour)
            cut = int(np.searchsorted(block.time, block.time[-1] // HOUR * HOUR))
            yield block[:cut]
            last_hour = block[cut:]
    yield last_hour


def _outlined(stream: Stream) -> Outline:
    """The outline of whole hours. A group is the events of one sensor in one hour."""
    order = order_by(stream.sensor)
    time = stream.time[order]
    sensor = stream.sensor[order]
    state = stream.state[order]
    opens_group = (np.diff(sensor, prepend=-1) != 0) | (np.diff(time // HOUR, prepend=-1) != 0)
    group = np.cumsum(opens_group) - 1
    kept = np.zeros(len(time) + 1, bool)
    for kind in np.flatnonzero(np.bincount(state)):
        events = np.flatnonzero(state == kind)
        is_first = np.diff(group[events], prepend=-1) != 0
        last = events[np.roll(is_first, -1)]
        kept[events[is_first]] = True
        kept[last] = True
        kept[last + 1] = True
    changed = ~opens_group & (state + np.roll(state, 1) == State.ON + State.OFF)  # No other pair has this sum.
    doubtful = stream.certainty[order] < 0.5
    changes = np.bincount(group[changed & ~doubtful & ~np.roll(doubtful, 1)], minlength=len(time))
    activations = np.bincount(group[(state == State.ON) & ~doubtful], minlength=len(time))
    chosen = np.flatnonzero(kept[:-1])
    measured = ~np.isnan(stream.value[order[chosen]])
    groups = group[chosen]
    return Outline(
        time[chosen], sensor[chosen], state[chosen], measured, doubtful[chosen], changes[groups], activations[groups]
    )
