"""The answers to cq1 … cq9 for many windows at once (Razzaq et al., §3.3)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reasoning.arrays import Ints
from reasoning.homes.states import MISSING, States
from reasoning.homes.windows import Windows
from reasoning.spans import ranges


class Segment(NamedTuple):
    """The rows of an answer, as indices of windows and of states."""

    window: Ints
    state: Ints
    other: Ints  # The sensor's next state for cq3, the concurrent one for cq6 … cq9, and else MISSING.


def segment(states: States, windows: Windows, query: int) -> Segment:
    """The answer to cq`query` in each window.

    cq1 has the states that are on at the window's end, and cq2 those that open and close in it. cq3 has those that
    close in it and open again, cq4 those that open in it, and cq5 those that close in it.

    cq6 … cq9 pair a state with another sensor's, which is on when the first opens (6, 7) or closes (8, 9). That other
    state lasts to the window's end (6, 8), or closes in the window (7, 9).
    """
    if query == 1:
        first = np.searchsorted(windows.end, states.start, "right")
        last = np.searchsorted(windows.end, states.until, "right")
        state, window = ranges(first, last)
        return Segment(window, state, np.full(len(state), MISSING))
    opens_in = _window_of(states.start, states.opening != MISSING, windows)
    closes_in = _window_of(states.until, states.closing != MISSING, windows)
    if query == 2:
        return _single_states(np.where(opens_in == closes_in, closes_in, MISSING))
    if query == 3:
        has_successor = np.diff(states.sensor, append=-1) == 0
        reopens_in = np.where(has_successor, np.roll(opens_in, -1), MISSING)
        state = np.flatnonzero((closes_in != MISSING) & (closes_in == reopens_in))
        return Segment(closes_in[state], state, state + 1)
    if query == 4:
        return _single_states(opens_in)
    if query == 5:
        return _single_states(closes_in)
    if query in (6, 7):
        window, state, other = _concurrent(states, states.start, opens_in)
    else:
        window, state, other = _concurrent(states, states.until, closes_in)
    wanted = states.until[other] >= windows.end[window] if query in (6, 8) else closes_in[other] == window
    wanted &= states.sensor[other] != states.sensor[state]
    return Segment(window[wanted], state[wanted], other[wanted])


def _window_of(times: Ints, is_known: NDArray[np.bool_], windows: Windows) -> Ints:
    """The window in which each time lies; MISSING if it lies in none, or is not known."""
    window = np.searchsorted(windows.start, times, "right") - 1
    return np.where(is_known & (window >= 0) & (times < windows.end[window]), window, MISSING)


def _single_states(window_of_state: Ints) -> Segment:
    """A row for each state that has a window."""
    state = np.flatnonzero(window_of_state != MISSING)
    return Segment(window_of_state[state], state, np.full(len(state), MISSING))


def _concurrent(states: States, moments: Ints, window_of_state: Ints) -> Segment:
    """A row for each state that has a window, with each state that is on at the first one's moment."""
    candidates = np.flatnonzero(window_of_state != MISSING)
    candidates = candidates[np.argsort(moments[candidates], kind="stable")]
    times = moments[candidates]
    other, candidate = ranges(np.searchsorted(times, states.start), np.searchsorted(times, states.until))
    state = candidates[candidate]
    return Segment(window_of_state[state], state, other)
