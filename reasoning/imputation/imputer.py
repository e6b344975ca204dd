"""Algorithm 1 of Razzaq et al.: fitted on readings alone, so that no label can reach what it fills in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

import numpy as np

from reasoning import spans
from reasoning.engine.interpretation import Ints
from reasoning.homes.domain import Domain
from reasoning.homes.stream import State, Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.imputation.facts import Facts
from reasoning.imputation.measurements import means, strongest
from reasoning.imputation.repair import Contexts, Habits, Seen, by_sensor
from reasoning.imputation.segments import States, segment
from reasoning.imputation.structure import absent, descriptions

WINDOW = 3 * spans.MINUTE


class Imputer:
    """`methods` has, for each sensor, those that its classes choose. Only readings within `time` are fitted on."""

    def __init__(
        self, domain: Domain, methods: Mapping[int, Set[str]], recordings: Sequence[Recording], time: Ints | None = None
    ) -> None:
        self.methods, self.size = methods, max(methods, default=0) + 1
        seen = defaultdict(list)
        for each in recordings:
            whole = [(each.start, each.end)]
            for first, end in whole if time is None else spans.without(whole, spans.complement(time)):
                stream = (
                    each.stream
                    if time is None
                    else each.stream[slice(*np.searchsorted(each.stream.time, (first, end)))]
                )
                for sensor, own in self._segmented(stream, end)[0].items():
                    seen[sensor].append(own)
        habits = {
            sensor: Habits.of(own, self.size, bool({"locf", "nocb"} & methods[sensor])) for sensor, own in seen.items()
        }
        self.habits = {sensor: found for sensor, found in habits.items() if found}
        self.described = descriptions(domain, list(self.habits), self.size)

    def _segmented(self, stream: Stream, end: int) -> tuple[dict[int, Seen], Contexts, Ints]:
        """Each sensor's states, and the sensors that open (cq4) or close (cq5) in each window in which any does."""
        states = States.of(stream, end)
        begins = np.unique(stream.time[stream.state <= State.ON] // WINDOW) * WINDOW
        contexts = np.zeros((len(begins), self.size), np.float32)
        for query in (4, 5) if len(begins) else ():
            found = segment(states, Windows(begins, begins + WINDOW), query)
            contexts[found.window, states.sensor[found.state]] = 1
        return by_sensor(stream, states, contexts, begins), contexts, begins

    def facts(self, recording: Recording) -> Facts:
        """Nothing is imputed outside the recording, or for a sensor while it is unavailable."""
        stream = recording.stream
        seen, contexts, begins = self._segmented(stream, recording.end)
        loss, usual = np.zeros(self.size), np.zeros(self.size, np.int64)
        parts: list[Facts] = []
        for sensor, habits in self.habits.items():
            loss[sensor], usual[sensor] = min(habits.loss, 1), np.clip(np.median(habits.durations), 1, WINDOW // 2 - 1)
            parts += habits.repairs(sensor, seen[sensor], self.methods[sensor]) if sensor in seen else ()
        lacking = Facts.joined(absent(self.described, contexts, begins + WINDOW // 2, loss, usual))
        if len(lacking.time):
            parts.append(_while_off(lacking, Facts.joined(parts).added_to(stream), recording.end))
        for method, impute in (("strongest", strongest), ("mean", means)):
            chosen = np.array([method in self.methods.get(sensor, ()) for sensor in range(self.size)])
            parts += impute(stream[np.flatnonzero(chosen[stream.sensor] & ~np.isnan(stream.value))])
        facts = Facts.joined(parts)
        allowed = (recording.start <= facts.time) & (facts.time < recording.end)
        outages = stream.outages(recording.end)
        for sensor in np.unique(outages[:, 2]):
            lost = spans.united(outages[outages[:, 2] == sensor, :2] + (0, 1))
            allowed &= (facts.sensor != sensor) | ~spans.contain(lost, facts.time)
        return facts.only(np.flatnonzero(allowed))

    def filled(self, recording: Recording) -> Recording:
        return replace(recording, stream=self.facts(recording).added_to(recording.stream))


def _while_off(facts: Facts, stream: Stream, end: int) -> Facts:
    """The facts of sensors that are off throughout their window: one that is on (cq1) is not absent."""
    states, begins = States.of(stream, end), np.unique(facts.time // WINDOW) * WINDOW
    windows = Windows(begins, begins + WINDOW)
    found = [segment(states, windows, query) for query in (1, 4, 5)]
    heard = np.concatenate([states.sensor[each.state] * len(begins) + each.window for each in found])
    own = facts.sensor * len(begins) + np.searchsorted(begins, facts.time, "right") - 1
    return facts.only(np.flatnonzero(~np.isin(own, heard)))
