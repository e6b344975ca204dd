"""The passes over a stream that give windows their edges."""

import numpy as np
from numpy.typing import NDArray

from perception.jit import kernel
from reasoning.arrays import Floats, Ints
from reasoning.homes.stream import State

NEAREST = 16  # An order role looks past this many doubtful events at most.


def fold_states(
    sensor: Ints, state: NDArray[np.int8], certainty: Floats, value: Floats
) -> tuple[Floats, NDArray[np.int8]]:
    """On with certainty c gives max(s, c); off gives min(s, 1 − c).

    Off is news only for a sensor that was on. On is news each time, because many motion sensors never report off,
    except where it repeats a measurement over the threshold or the state from before an outage.
    """
    size = sensor.max(initial=0) + 1
    level, news = np.empty(len(sensor)), np.full(len(sensor), State.NONE, np.int8)
    _fold(sensor, state, certainty, value, np.zeros(size), np.zeros(size, bool), level, news)
    return level, news


@kernel
def _fold(
    sensor: Ints, state: NDArray[np.int8], certainty: Floats, value: Floats,
    known: Floats, lost: NDArray[np.bool_], level: Floats, news: NDArray[np.int8],
) -> None:  # fmt: skip
    """It is given its arrays, since numba takes longer to compile making them than the loop."""
    for e in range(len(sensor)):
        s = sensor[e]
        if state[e] == State.ON:
            if known[s] < certainty[e] or (np.isnan(value[e]) and not lost[s]):
                news[e] = State.ON.value
            known[s] = max(known[s], certainty[e])
        elif state[e] == State.OFF:
            if known[s] > 0:
                news[e] = State.OFF.value
            known[s] = min(known[s], 1 - certainty[e])
        elif state[e] == State.SUSPECTED:
            news[e] = State.SUSPECTED.value
        elif state[e] == State.FAULTY:
            known[s] = 0
        lost[s] = state[e] >= State.UNAVAILABLE
        level[e] = certainty[e] * (state[e] == State.SUSPECTED) if lost[s] else known[s]


@kernel
def active_sensors(
    before: Ints, sensor: Ints, level: Floats, levels: Floats, done: int, sensors: Ints
) -> tuple[Ints, Ints, Floats]:
    """Edges to the sensors that are on after the first `before[w]` events. `levels` carries the state after `done`."""
    offsets = np.zeros(len(before) + 1, np.int64)
    targets, degrees = np.empty(len(before) * len(sensors), np.int64), np.empty(len(before) * len(sensors))
    count = 0
    for w in range(len(before)):
        if w and before[w] == done:
            for edge in range(offsets[w - 1], offsets[w]):
                targets[count], degrees[count] = targets[edge], degrees[edge]
                count += 1
        else:
            for e in range(done, before[w]):
                levels[sensor[e]] = level[e]
            done = before[w]
            for s in sensors:
                targets[count], degrees[count] = s, levels[s]
                count += int(levels[s] > 0)
        offsets[w + 1] = count
    return offsets, targets[:count], degrees[:count]


@kernel
def nearest_events(
    before: Ints, moments: Ints, eligible: Ints, time: Ints, certainty: Floats, step: int, horizon: float
) -> tuple[Ints, Ints, Floats]:
    """Edges to the nearest eligible event: each is the nearest as far as it is certain and all nearer ones are not."""
    offsets = np.zeros(len(moments) + 1, np.int64)
    targets, degrees = np.empty(len(moments) * NEAREST, np.int64), np.empty(len(moments) * NEAREST)
    count = 0
    for w in range(len(moments)):
        k, unblocked = before[w] + min(step, 0), 1.0
        while unblocked > 0 and 0 <= k < len(eligible) and count - offsets[w] < NEAREST:
            e = eligible[k]
            if abs(time[e] - moments[w]) > horizon:
                break
            targets[count], degrees[count] = e, min(unblocked, certainty[e])
            unblocked = min(unblocked, 1 - certainty[e])
            count += 1
            k += step
        offsets[w + 1] = count
    return offsets, targets[:count], degrees[:count]


def counts_up_to(time: Ints, moments: Ints) -> Ints:
    """For each of the sorted moments, how many of the sorted times are at or before it."""
    return _counts_from(int(time.searchsorted(moments[0])) if len(moments) else 0, time, moments)


@kernel
def _counts_from(k: int, time: Ints, moments: Ints) -> Ints:
    counts = np.empty(len(moments), np.int64)
    for w in range(len(moments)):
        while k < len(time) and time[k] <= moments[w]:
            k += 1
        counts[w] = k
    return counts
