"""What an event says of its sensor. It stands apart so that both a stream and its kernels can import it."""

from enum import IntEnum


class State(IntEnum):
    """The order matters: `state <= State.ON` picks the events that say on or off."""

    OFF = 0
    ON = 1
    NONE = 2  # A word that is not declared, or a measurement without a threshold.
    UNAVAILABLE = 3
    SUSPECTED = 4  # No reading, but an activation that an unavailable sensor may have missed.
    FAULTY = 5  # No reading, but the start of a fault, which makes the sensor unavailable.
