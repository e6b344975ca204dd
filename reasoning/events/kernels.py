"""The join of two sorted arrays of times."""

import numpy as np

from perception.jit import kernel
from reasoning.arrays import Floats, Ints


@kernel
def surest_near(moments: Ints, time: Ints, certainty: Floats, low: int, high: int) -> Ints:
    """For each moment, the most certain event from `low` to `high` after it, the earliest of equals; or else -1.

    Each event enters and leaves a queue of falling certainties once, so the time is linear whatever the distance.
    """
    found, queue = np.full(len(moments), -1, np.int64), np.empty(len(time), np.int64)
    head = tail = e = 0
    for m in range(len(moments)):
        while e < len(time) and time[e] <= moments[m] + high:
            while head < tail and certainty[queue[tail - 1]] < certainty[e]:
                tail -= 1
            queue[tail] = e
            tail += 1
            e += 1
        while head < tail and time[queue[head]] < moments[m] + low:
            head += 1
        if head < tail:
            found[m] = queue[head]
    return found
