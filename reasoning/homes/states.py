"""The stretches of time in which a sensor is on."""

from typing import NamedTuple

import numpy as np

from reasoning.arrays import Ints
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream, order_by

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
        """The states in a recording that lasts until `end`.

        A measurement counts only where it crosses its threshold. A sensor's first report of off closes nothing.
        """
        events = np.flatnonzero(stream.state != State.NONE)
        events = events[order_by(stream.sensor[events])]
        is_first = np.diff(stream.sensor[events], prepend=-1) != 0
        state = stream.state[events]
        previous_state = np.where(is_first, State.UNAVAILABLE, np.roll(state, 1))
        counts = np.isnan(stream.value[events]) | (state != previous_state)
        events = events[counts]
        state = state[counts]
        previous_state = previous_state[counts]

        sensor = stream.sensor[events]
        time = stream.time[events]
        following = np.roll(events, -1)
        is_last = np.diff(sensor, append=-1) != 0
        is_on = state == State.ON
        is_closed = ~is_last & (np.roll(state, -1) == State.OFF)
        opening = np.where(is_on, events, MISSING)
        closing = np.where(is_on, np.where(is_closed, following, MISSING), events)
        until = np.where(is_on, np.where(is_last, end, stream.time[following]), time)
        # Each on stands for a state, and so does an off that follows another off.
        kept = is_on | ((state == State.OFF) & (previous_state == State.OFF))
        return cls(sensor[kept], opening[kept], closing[kept], time[kept], until[kept])
