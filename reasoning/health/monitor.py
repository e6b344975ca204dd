"""Tells, reading by reading, when a verdict on a live home may no longer hold."""

import numpy as np

from reasoning.health.expectations import Expectations
from reasoning.health.verdict import Health
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream
from reasoning.spans import ALWAYS


class HealthMonitor:
    """Follows the events after a verdict. `expires` is the earliest time at which a silence can be unexplained."""

    def __init__(self, health: Health, expectations: Expectations) -> None:
        self.expectations = expectations
        self._states: dict[int, int] = {}
        self.renew(health)

    def renew(self, health: Health) -> None:
        """Starts again from a verdict on all events so far."""
        self.health = health
        self.expires = health.silences.explained_until
        self.is_exact = True  # Until a further sign of life, after which `expires` is only a lower bound.
        self.is_silent = bool((health.silences.unexplained[:, 1] == ALWAYS[1]).any())
        self._ongoing = {fault.sensor: fault.kind for fault in health.faults if fault.end == ALWAYS[1]}

    def recall(self, stream: Stream) -> None:
        """Takes note of the sensors' states in events that the verdict covers."""
        latest = stream.where(stream.state <= State.ON).last_of_each()
        self._states.update(zip(latest.sensor.tolist(), latest.state.tolist(), strict=True))

    def is_outdated_by(self, events: Stream) -> bool:
        """Whether these new events may end a fault, or begin or end an unexplained silence."""
        columns = events.time, events.sensor, events.state, ~np.isnan(events.value)
        for time, sensor, state, measured in zip(*(column.tolist() for column in columns), strict=True):
            fault = self._ongoing.get(sensor)
            if fault == "stuck" and state not in (State.ON, State.NONE):
                return True
            if fault == "dead" and not state == self._states.get(sensor) == State.OFF:
                return True
            if time > self.expires and not self.is_silent:
                return True
            if not fault and self._is_sign(sensor, state, measured):
                if self.is_silent:
                    return True
                self.expires = time + self.health.silences.shortest_limit
                self.is_exact = False
        return False

    def _is_sign(self, sensor: int, state: int, measured: bool) -> bool:
        """Whether one event is a sign of life, as `signs_of_life` would say. It takes note of the sensor's state."""
        shows_presence = self.expectations[sensor].shows_presence
        if shows_presence == "by any reading":
            return state != State.UNAVAILABLE
        if shows_presence == "never" or state > State.ON:
            return False
        changed = self._states.get(sensor) != state
        self._states[sensor] = state
        return changed or (state == State.ON and not measured)
