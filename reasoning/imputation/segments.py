"""Sensor states, and the answers to cq1 … cq9 for many windows at once (Razzaq et al., §3.3)."""

from typing import NamedTuple

import numpy as np

from reasoning.arrays import Ints
from reasoning.homes.states import MISSING, States
from reasoning.homes.windows import Windows
from reasoning.spans import ranges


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
