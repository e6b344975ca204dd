"""Algorithm 1 of Razzaq et al.: fitted on readings alone, so that no label can reach what it fills in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

import numpy as np

from reasoning import spans
from reasoning.arrays import Ints
from reasoning.homes.domain import Domain
from reasoning.homes.states import States
from reasoning.homes.stream import State, Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.imputation.contexts import Contexts
from reasoning.imputation.facts import ImputedFacts
from reasoning.imputation.measurements import means, strongest
from reasoning.imputation.repair import Habits, Seen, by_sensor
from reasoning.imputation.segments import segment
from reasoning.imputation.structure import absent, descriptions

WINDOW = 3 * spans.MINUTE
Segmented = tuple[dict[int, Seen], Contexts, Ints]


class Imputer:
    """`methods` has, for each sensor, those that its classes choose. Only readings within `time` are fitted on."""

    def __init__(
        self, domain: Domain, methods: Mapping[int, Set[str]], recordings: Sequence[Recording], time: Ints | None = None
    ) -> None:
        self.methods, size = methods, max(methods, default=0) + 1
        seen = defaultdict(list)
        self._fitted: dict[int, tuple[Stream, Segmented]] = {}  # By end, since what was fitted on is usually filled in.
        for each in recordings:
            whole = [(each.start, each.end)]
            for first, end in whole if time is None else spans.without(whole, spans.complement(time)):
                stream = (
                    each.stream
                    if time is None
                    else each.stream[slice(*np.searchsorted(each.stream.time, (first, end)))]
                )
                segmented = _segmented(stream, end)
                self._fitted[end] = stream, segmented
                for sensor, own in segmented[0].items():
                    seen[sensor].append(own)
        habits = {
            sensor: Habits.of(own, size, bool({"locf", "nocb"} & methods[sensor])) for sensor, own in seen.items()
        }
        self.habits = {sensor: found for sensor, found in habits.items() if found}
        self.described = descriptions(domain, list(self.habits), size)
        self.loss, self.usual = np.zeros(size), np.zeros(size, np.int64)
        for sensor, found in self.habits.items():
            self.loss[sensor] = min(found.loss, 1)
            self.usual[sensor] = np.clip(np.median(found.durations), 1, WINDOW // 2 - 1)
        self.measuring = {
            impute: np.array([method in methods.get(sensor, ()) for sensor in range(size)])
            for method, impute in (("strongest", strongest), ("mean", means))
        }

    def facts(self, recording: Recording) -> ImputedFacts:
        """Nothing is imputed outside the recording, or for a sensor while it is unavailable."""
        stream = recording.stream
        fitted = self._fitted.get(recording.end)
        seen, contexts, begins = fitted[1] if fitted and fitted[0] is stream else _segmented(stream, recording.end)
        parts: list[ImputedFacts] = []
        for sensor, habits in self.habits.items():
            parts += habits.repairs(sensor, seen[sensor], self.methods[sensor]) if sensor in seen else ()
        lacking = ImputedFacts.joined(absent(self.described, contexts, begins + WINDOW // 2, self.loss, self.usual))
        if len(lacking.time):
            parts.append(_while_off(lacking, ImputedFacts.joined(parts).added_to(stream), recording.end))
        for impute, chosen in self.measuring.items():
            parts += impute(stream[np.flatnonzero(chosen[stream.sensor] & ~np.isnan(stream.value))])
        facts = ImputedFacts.joined(parts)
        allowed = (recording.start <= facts.time) & (facts.time < recording.end)
        outages = stream.outages(recording.end)
        for sensor in np.unique(outages[:, 2]):
            lost = spans.united(outages[outages[:, 2] == sensor, :2] + (0, 1))
            allowed &= (facts.sensor != sensor) | ~spans.contain(lost, facts.time)
        return facts.only(np.flatnonzero(allowed))

    def filled(self, recording: Recording) -> Recording:
        return replace(recording, stream=self.facts(recording).added_to(recording.stream))


def _segmented(stream: Stream, end: int) -> Segmented:
    """Each sensor's states, and the sensors that open (cq4) or close (cq5) in each window in which any does."""
    states, begins = States.of(stream, end), stream.time[stream.state <= State.ON] // WINDOW * WINDOW
    begins = begins[np.diff(begins, prepend=begins[:1] - 1) > 0]
    found = [segment(states, Windows(begins, begins + WINDOW), query) for query in (4, 5) if len(begins)]
    window, state = np.concatenate([np.zeros((2, 0), np.int64), *(each[:2] for each in found)], axis=1)
    contexts = Contexts.of(len(begins), window, states.sensor[state])
    return by_sensor(stream, states, contexts, begins), contexts, begins


def _while_off(facts: ImputedFacts, stream: Stream, end: int) -> ImputedFacts:
    """The facts of sensors that are off throughout their window: one that is on (cq1) is not absent."""
    states, begins = States.of(stream, end), np.unique(facts.time // WINDOW) * WINDOW
    windows = Windows(begins, begins + WINDOW)
    found = [segment(states, windows, query) for query in (1, 4, 5)]
    heard = np.concatenate([states.sensor[each.state] * len(begins) + each.window for each in found])
    own = facts.sensor * len(begins) + np.searchsorted(begins, facts.time, "right") - 1
    return facts.only(np.flatnonzero(~np.isin(own, heard)))
