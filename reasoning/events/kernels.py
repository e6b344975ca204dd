"""The join of two sorted arrays of times."""

import numpy as np

from perception.jit import kernel
from reasoning.arrays import Floats, Ints


@kernel
def surest_near(moments: Ints, time: Ints, certainty: Floats, low: int, high: int) -> Ints:
    """For each moment, the most certain event from `low` to `high` after it, the earliest of equals; or else -1.

    Each event enters and leaves a queue of falling certainties once, so the time is linear whatever the distance.
    """
    surest = np.full(len(moments), -1, np.int64)
    queue = np.empty(len(time), np.int64)
    head = tail = 0
    event = 0
    for index in range(len(moments)):
        while event < len(time) and time[event] <= moments[index] + high:
            while head < tail and certainty[queue[tail - 1]] < certainty[event]:
                tail -= 1
            queue[tail] = event
            tail += 1
            event += 1
        while head < tail and time[queue[head]] < moments[index] + low:
            head += 1
        if head < tail:
            surest[index] = queue[head]
    return surest
