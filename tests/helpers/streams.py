"""Random streams of events, and the roles that reach them."""

import numpy as np

from reasoning.homes.domain import EVENT, ORDER, WINDOW
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream
from reasoning.language import concepts as c
from reasoning.spans import SECOND

ZONE, START = "Europe/Madrid", 1711846200 * SECOND  # Ten minutes before clocks go forward.
GRADED = {
    "before": (-300, -100, 0, 0),
    "after": (0, 0, 50, 200),
    "around": (-200, -20, 20, 90),
    "earlier": (-500, -400, -200, -100),
}
HORIZON = 400 * SECOND
LEAVES = {
    WINDOW: [
        c.Some(c.Role("hourOfDay"), c.Name("Low")),
        c.Some(c.Role("before"), c.TOP),
        c.Some(c.Role("hasEvent"), c.Name("Activated")),
    ],
    EVENT: [c.Name("Activated"), c.Name("Deactivated"), c.TOP, c.Some(c.Role("hasValue"), c.Name("High"))],
    "thing": [c.Name("Door"), c.Nominal("s2"), c.TOP],
}
ROLES = {
    WINDOW: [(c.Role(name), EVENT) for name in (*GRADED, *ORDER)] + [(c.Role("hasActiveSensor"), "thing")],
    EVENT: [(c.Role("producedBySensor"), "thing")] * 3,
    "thing": [(c.Role("near"), "thing"), (c.Role("near", True), "thing")],
}


def random_stream(random, size=45):
    def column(choose, dtype):
        return np.array([choose() for _ in range(size)], dtype)

    return Stream(
        np.sort(column(lambda: START + random.randrange(0, 1800, 10) * SECOND, np.int64)),
        column(lambda: random.randrange(3), np.int64),
        column(lambda: random.choice([State.ON, State.OFF] * 3 + [State.NONE]), np.int8),
        column(lambda: random.choice([1, 1, 0.25, 0.5, 0.875]), float),
        column(lambda: random.choice([np.nan, np.nan, 2, 5]), float),
        np.arange(size),
    )


def stream_of(*events):
    """A stream of certain events, each given as its second, sensor, state and value."""
    second, sensor, state, value = map(np.array, zip(*events, strict=True))
    count = len(events)
    return Stream(second * SECOND, sensor, state.astype(np.int8), np.ones(count), value.astype(float), np.arange(count))
