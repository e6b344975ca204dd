"""The passes over a stream that give sensors their states and windows their edges."""

import numpy as np
from numpy.typing import NDArray

from perception.jit import kernel
from reasoning.arrays import Floats, Ints
from reasoning.homes.event_state import State

NEAREST = 16  # The most events that an order role reaches from one window.


def fold_states(
    sensor: Ints, state: NDArray[np.int8], certainty: Floats, value: Floats
) -> tuple[Floats, NDArray[np.int8]]:
    """For each event, the level to which its sensor is on after it, and the change that it makes.

    From level s, an on with certainty c gives max(s, c), and an off gives min(s, 1 − c).

    An off is a change only for a sensor that was on. Every on is a change, because many motion sensors never report
    off. The exceptions are an on that repeats a measurement over the threshold, or the state from before an outage.
    """
    sensor_count = sensor.max(initial=0) + 1
    levels = np.empty(len(sensor))
    changes = np.full(len(sensor), State.NONE, np.int8)
    _fold(sensor, state, certainty, value, np.zeros(sensor_count), np.zeros(sensor_count, bool), levels, changes)
    return levels, changes


@kernel
def _fold(
    sensor: Ints,
    state: NDArray[np.int8],
    certainty: Floats,
    value: Floats,
    held: Floats,
    lost: NDArray[np.bool_],
    levels: Floats,
    changes: NDArray[np.int8],
) -> None:
    """Fills `levels` and `changes`. By sensor, `held` is its last known level and `lost` whether it is unavailable.

    The caller makes the arrays, since numba takes longer to compile making them than the loop.
    """
    for event in range(len(sensor)):
        source = sensor[event]
        if state[event] == State.ON:
            if held[source] < certainty[event] or (np.isnan(value[event]) and not lost[source]):
                changes[event] = State.ON.value
            held[source] = max(held[source], certainty[event])
        elif state[event] == State.OFF:
            if held[source] > 0:
                changes[event] = State.OFF.value
            held[source] = min(held[source], 1 - certainty[event])
        elif state[event] == State.SUSPECTED:
            changes[event] = State.SUSPECTED.value
        elif state[event] == State.FAULTY:
            held[source] = 0
        lost[source] = state[event] >= State.UNAVAILABLE
        if not lost[source]:
            levels[event] = held[source]
        elif state[event] == State.SUSPECTED:
            levels[event] = certainty[event]
        else:
            levels[event] = 0


@kernel
def active_sensors(
    before: Ints, sensor: Ints, level_after: Floats, level_now: Floats, done: int, sensors: Ints
) -> tuple[Ints, Ints, Floats]:
    """Edges from each window to those of the `sensors` that are on after its first `before[window]` events.

    `level_now` has each sensor's level after the first `done` events. It is updated in place, for the next block.
    """
    offsets = np.zeros(len(before) + 1, np.int64)
    targets = np.empty(len(before) * len(sensors), np.int64)
    degrees = np.empty(len(before) * len(sensors))
    count = 0
    for window in range(len(before)):
        if window and before[window] == done:  # Nothing has happened since the previous window.
            for edge in range(offsets[window - 1], offsets[window]):
                targets[count] = targets[edge]
                degrees[count] = degrees[edge]
                count += 1
        else:
            for event in range(done, before[window]):
                level_now[sensor[event]] = level_after[event]
            done = before[window]
            for source in sensors:  # Without a branch: the edge to a sensor that is off is overwritten.
                targets[count] = source
                degrees[count] = level_now[source]
                count += int(level_now[source] > 0)
        offsets[window + 1] = count
    return offsets, targets[:count], degrees[:count]


@kernel
def nearest_events(
    before: Ints, moments: Ints, eligible: Ints, time: Ints, certainty: Floats, step: int, horizon: float
) -> tuple[Ints, Ints, Floats]:
    """Edges from each moment to the nearest `eligible` events, backwards if `step` is −1 and forwards if it is 1.

    An edge's degree is the least of its event's certainty and of 1 − c for each nearer event of certainty c. So a
    certain event hides all behind it. `before` counts the eligible events up to each moment.
    """
    offsets = np.zeros(len(moments) + 1, np.int64)
    targets = np.empty(len(moments) * NEAREST, np.int64)
    degrees = np.empty(len(moments) * NEAREST)
    count = 0
    for window in range(len(moments)):
        position = before[window] + min(step, 0)
        none_nearer = 1.0
        while none_nearer > 0 and 0 <= position < len(eligible) and count - offsets[window] < NEAREST:
            event = eligible[position]
            if abs(time[event] - moments[window]) > horizon:
                break
            targets[count] = event
            degrees[count] = min(none_nearer, certainty[event])
            none_nearer = min(none_nearer, 1 - certainty[event])
            count += 1
            position += step
        offsets[window + 1] = count
    return offsets, targets[:count], degrees[:count]


def counts_up_to(time: Ints, moments: Ints) -> Ints:
    """For each of the sorted moments, how many of the sorted times are at or before it."""
    before_first = int(time.searchsorted(moments[0])) if len(moments) else 0
    return _counts_from(before_first, time, moments)


@kernel
def _counts_from(count: int, time: Ints, moments: Ints) -> Ints:
    counts = np.empty(len(moments), np.int64)
    for index in range(len(moments)):
        while count < len(time) and time[count] <= moments[index]:
            count += 1
        counts[index] = count
    return counts
