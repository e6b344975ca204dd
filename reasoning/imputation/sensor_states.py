"""Each sensor's states in a recording, with what the other sensors did meanwhile."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from reasoning.arrays import Ints
from reasoning.homes.states import MISSING, States
from reasoning.homes.stream import Stream
from reasoning.imputation.contexts import Contexts


@dataclass(frozen=True)
class SensorStates:
    """The states of one sensor in one recording, as columns. The last three fields are the same for all sensors."""

    start: Ints
    until: Ints
    opened: NDArray[np.bool_]  # Whether it has its on reading.
    closed: NDArray[np.bool_]  # Whether it has its off reading.
    followed: NDArray[np.bool_]  # Whether another state starts at `until`, and not an outage or the recording's end.
    since: Ints  # The time of the sensor's reading before each state.
    windows: Ints  # The rows of `contexts` in which each starts and ends, as two columns.
    contexts: Contexts
    activations: Stream
    activation_counts: Ints  # By sensor.

    @property
    def complete(self) -> NDArray[np.bool_]:
        return self.opened & self.closed

    @property
    def durations(self) -> Ints:
        return self.until - self.start

    @cached_property
    def activations_inside(self) -> Ints:
        """For each state, how many activations of any sensor fall in it."""
        times = self.activations.time
        return np.searchsorted(times, self.until) - np.searchsorted(times, self.start, "right")


def by_sensor(stream: Stream, states: States, contexts: Contexts, window_starts: Ints) -> dict[int, SensorStates]:
    """The stream's states for each sensor that has any. `window_starts` are those of the windows of `contexts`."""
    opened = states.opening != MISSING
    closed = states.closing != MISSING
    activations = stream[np.sort(states.opening[opened])]
    activation_counts = np.bincount(activations.sensor)
    is_last = np.diff(states.sensor, append=-1) != 0
    is_first = np.roll(is_last, 1)
    followed = ~is_last & (np.roll(states.start, -1) == states.until)
    since = np.where(is_first, stream.time[:1], np.roll(states.until, 1))
    windows = np.searchsorted(window_starts, np.column_stack([states.start, states.until]), "right") - 1
    return {
        int(states.sensor[first]): SensorStates(
            start=states.start[first:last],
            until=states.until[first:last],
            opened=opened[first:last],
            closed=closed[first:last],
            followed=followed[first:last],
            since=since[first:last],
            windows=windows[first:last],
            contexts=contexts,
            activations=activations,
            activation_counts=activation_counts,
        )
        for first, last in pairwise([0, *np.flatnonzero(is_last) + 1])
    }
