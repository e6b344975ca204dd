"""Algorithm 1 of Razzaq et al.: fitted on readings alone, so that no label can reach what it fills in."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reasoning import spans
from reasoning.arrays import Ints
from reasoning.homes.domain import Domain
from reasoning.homes.event_state import State
from reasoning.homes.states import States
from reasoning.homes.stream import Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.imputation.contexts import Contexts
from reasoning.imputation.facts import ImputedFacts
from reasoning.imputation.measurements import means, strongest
from reasoning.imputation.repair import SensorProfile
from reasoning.imputation.segments import segment
from reasoning.imputation.sensor_states import SensorStates, by_sensor
from reasoning.imputation.structure import absent, descriptions

WINDOW = 3 * spans.MINUTE
FOR_MEASUREMENTS = {"strongest": strongest, "mean": means}
# The queries cq1, cq4 and cq5.
ON_AT_END = 1
OPENING = 4
CLOSING = 5


class Segmented(NamedTuple):
    """A stream as its sensors' states, and as the windows in which any sensor reports on or off."""

    stream: Stream
    states: dict[int, SensorStates]
    window_starts: Ints
    contexts: Contexts  # The sensors that open or close a state in each window.


class Imputer:
    """Learns from the recordings how each sensor behaves, and then gives the readings that a recording lacks.

    `methods` has, for each sensor, the methods that its classes choose. With `time`, it learns only from those spans.
    """

    def __init__(
        self, domain: Domain, methods: Mapping[int, Set[str]], recordings: Sequence[Recording], time: Ints | None = None
    ) -> None:
        self.methods = methods
        sensor_count = max(methods, default=0) + 1
        self._fitted_by_end: dict[int, Segmented] = {}  # Kept, since what was fitted on is usually filled in next.
        states = defaultdict(list)
        for stream, end in _streams_within(time, recordings):
            segmented = self._fitted_by_end[end] = _segmented(stream, end)
            for sensor, sensor_states in segmented.states.items():
                states[sensor].append(sensor_states)

        self.profiles: dict[int, SensorProfile] = {}
        self.loss = np.zeros(sensor_count)
        self.usual_length = np.zeros(sensor_count, np.int64)
        for sensor, by_recording in states.items():
            is_carried = "locf" in methods[sensor] or "nocb" in methods[sensor]
            profile = SensorProfile.of(by_recording, sensor_count, is_carried)
            if profile:
                self.profiles[sensor] = profile
                self.loss[sensor] = min(profile.loss, 1)
                # A state that is put at a window's middle must end in that window.
                self.usual_length[sensor] = np.clip(np.median(profile.durations), 1, WINDOW // 2 - 1)
        self.described = descriptions(domain, list(self.profiles), sensor_count)
        self._has_method = {
            method: np.array([method in methods.get(sensor, ()) for sensor in range(sensor_count)])
            for method in FOR_MEASUREMENTS
        }

    def facts(self, recording: Recording) -> ImputedFacts:
        """The readings that the recording lacks. None lies outside it, or in a time when its sensor is unavailable."""
        stream = recording.stream
        segmented = self._fitted_by_end.get(recording.end)
        if segmented is None or segmented.stream is not stream:
            segmented = _segmented(stream, recording.end)
        parts: list[ImputedFacts] = []
        for sensor, profile in self.profiles.items():
            if sensor in segmented.states:
                parts += profile.repairs(sensor, segmented.states[sensor], self.methods[sensor])
        middles = segmented.window_starts + WINDOW // 2
        lacking = ImputedFacts.joined(absent(self.described, segmented.contexts, middles, self.loss, self.usual_length))
        if len(lacking.time):
            repaired = ImputedFacts.joined(parts).added_to(stream)
            parts.append(_while_off(lacking, repaired, recording.end))
        for method, impute in FOR_MEASUREMENTS.items():
            parts += impute(stream.where(self._has_method[method][stream.sensor] & ~np.isnan(stream.value)))
        return _while_available(ImputedFacts.joined(parts), recording)

    def filled(self, recording: Recording) -> Recording:
        """The recording with the readings that it lacks."""
        return replace(recording, stream=self.facts(recording).added_to(recording.stream))


def _streams_within(time: Ints | None, recordings: Sequence[Recording]) -> Iterator[tuple[Stream, int]]:
    """The events and the end of each part of a recording that lies in these spans. None stands for all time."""
    for recording in recordings:
        if time is None:
            yield recording.stream, recording.end
            continue
        for start, end in spans.without([(recording.start, recording.end)], spans.complement(time)):
            yield recording.stream.between(start, end), end


def _segmented(stream: Stream, end: int) -> Segmented:
    states = States.of(stream, end)
    starts = stream.time[stream.state <= State.ON] // WINDOW * WINDOW
    starts = starts[np.diff(starts, prepend=starts[:1] - 1) > 0]  # They are sorted, so this is faster than unique.
    window, sensor = _sensors_by_window(states, starts, (OPENING, CLOSING))
    contexts = Contexts.of(len(starts), window, sensor)
    return Segmented(stream, by_sensor(stream, states, contexts, starts), starts, contexts)


def _sensors_by_window(states: States, window_starts: Ints, queries: Sequence[int]) -> tuple[Ints, Ints]:
    """A window and a sensor for each state in the answers to these queries."""
    if not len(window_starts):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    windows = Windows(window_starts, window_starts + WINDOW)
    answers = [segment(states, windows, query) for query in queries]
    window = np.concatenate([answer.window for answer in answers])
    state = np.concatenate([answer.state for answer in answers])
    return window, states.sensor[state]


def _while_off(facts: ImputedFacts, stream: Stream, end: int) -> ImputedFacts:
    """The facts whose sensor is off throughout their window. One that is on in it is not absent."""
    starts, window_of_fact = np.unique(facts.time // WINDOW * WINDOW, return_inverse=True)
    window, sensor = _sensors_by_window(States.of(stream, end), starts, (ON_AT_END, OPENING, CLOSING))
    # Each pair of a sensor and a window is compared as one number.
    is_on = np.isin(facts.sensor * len(starts) + window_of_fact, sensor * len(starts) + window)
    return facts.only(np.flatnonzero(~is_on))


def _while_available(facts: ImputedFacts, recording: Recording) -> ImputedFacts:
    """The facts that lie in the recording, and outside their sensor's outages."""
    allowed = (recording.start <= facts.time) & (facts.time < recording.end)
    start, end, sensors = recording.stream.outages(recording.end).T
    outages = np.column_stack([start, end + 1])  # With the instant of the reading that ends each.
    for sensor in np.unique(sensors):
        is_in_outage = spans.contain(spans.united(outages[sensors == sensor]), facts.time)
        allowed &= (facts.sensor != sensor) | ~is_in_outage
    return facts.only(np.flatnonzero(allowed))
