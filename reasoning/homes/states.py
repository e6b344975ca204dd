"""The stretches of time in which a sensor is on."""

from typing import NamedTuple

import numpy as np

from reasoning.arrays import Ints
from reasoning.homes.stream import State, Stream

MISSING = -1


class States(NamedTuple):
    """A sensor's on reading with the off reading that follows it, by sensor and time. Either may be MISSING.

    A state holds from `start` up to `until`: its off reading or, without one, the sensor's next on reading, its
    report that it is unavailable, or the recording's end. One without an on reading holds for no time.
    """

    sensor: Ints
    opening: Ints  # Positions in the stream.
    closing: Ints
    start: Ints
    until: Ints

    @classmethod
    def of(cls, stream: Stream, end: int) -> "States":
        """A measurement counts where it crosses its threshold, and a sensor's first report of off closes nothing."""
        events = np.flatnonzero(stream.state != State.NONE)
        sensors = stream.sensor[events]
        events = events[np.argsort(sensors.astype(np.min_scalar_type(sensors.max(initial=0))), kind="stable")]
        sensor, state = stream.sensor[events], stream.state[events]
        before = np.where(np.diff(sensor, prepend=-1) == 0, np.roll(state, 1), State.UNAVAILABLE)
        kept = np.isnan(stream.value[events]) | (state != before)
        events, sensor, state, before = events[kept], sensor[kept], state[kept], before[kept]
        on, last = state == State.ON, np.diff(sensor, append=-1) != 0
        own = on | ((state == State.OFF) & (before == State.OFF))
        closed = ~last & (np.roll(state, -1) == State.OFF)
        time, following = stream.time[events], np.roll(events, -1)
        closing = np.where(on, np.where(closed, following, MISSING), events)
        until = np.where(on, np.where(last, end, stream.time[following]), time)
        return cls(sensor[own], np.where(on, events, MISSING)[own], closing[own], time[own], until[own])
