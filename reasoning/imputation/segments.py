"""Sensor states, and the answers to cq1 … cq9 for many windows at once (Razzaq et al., §3.3)."""

from typing import NamedTuple

import numpy as np

from reasoning.engine.interpretation import Ints
from reasoning.homes.stream import State, Stream
from reasoning.homes.windows import Windows
from reasoning.spans import ranges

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


class Segment(NamedTuple):
    """Rows of an answer. `other` is the next state for cq3, the concurrent one for cq6 … cq9, and else MISSING."""

    window: Ints
    state: Ints
    other: Ints


def segment(states: States, windows: Windows, query: int) -> Segment:
    """The answer to cq`query` in each window."""
    has_start, has_end = states.opening != MISSING, states.closing != MISSING
    if query == 1:
        state, window = ranges(*(np.searchsorted(windows.end, at, "right") for at in (states.start, states.until)))
        return Segment(window, state, np.full(len(state), MISSING))
    opened, closed = _within(windows, states.start, has_start), _within(windows, states.until, has_end)
    if query == 3:
        reopened = np.where(np.diff(states.sensor, append=-1) == 0, np.roll(opened, -1), MISSING)
        state = np.flatnonzero((closed != MISSING) & (closed == reopened))
        return Segment(closed[state], state, state + 1)
    own, moment = (opened, states.start) if query in (4, 6, 7) else (closed, states.until)
    state = np.flatnonzero((own != MISSING) & ((opened == closed) | (query != 2)))
    if query <= 5:
        return Segment(own[state], state, np.full(len(state), MISSING))
    state = state[np.argsort(moment[state], kind="stable")]
    other, anchor = ranges(*(np.searchsorted(moment[state], at) for at in (states.start, states.until)))
    state = state[anchor]
    window = own[state]
    wanted = states.until[other] >= windows.end[window] if query in (6, 8) else closed[other] == window
    wanted &= states.sensor[other] != states.sensor[state]
    return Segment(window[wanted], state[wanted], other[wanted])


def _within(windows: Windows, times: Ints, known: np.typing.NDArray[np.bool_]) -> Ints:
    window = np.searchsorted(windows.start, times, "right") - 1
    return np.where(known & (window >= 0) & (times < windows.end[window]), window, MISSING)
