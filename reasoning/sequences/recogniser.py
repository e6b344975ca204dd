"""Fuzzy rules behind the filters of Algorithm 3."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.errors import InputError, suggestion
from reasoning.arrays import Floats, Ints
from reasoning.engine.opcodes import EPSILON
from reasoning.engine.program import Program
from reasoning.engine.structure import THING
from reasoning.homes.domain import PERFORMS, WINDOW, Domain
from reasoning.homes.stream import State, Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.recognition.rules import RuleRecogniser, WindowDegrees
from reasoning.sequences.filters import Filters
from reasoning.sequences.patterns import Patterns

Kept = NDArray[np.bool_]


class Stage(NamedTuple):
    """Both are windows × activities, for the activities that have subsequences."""

    name: str
    ratios: Floats
    kept: Kept


class SequenceRecogniser(RuleRecogniser):
    """Of the activities with subsequences, one at most keeps its degree in a window. Others are not filtered."""

    def __init__(self, domain: Domain, rules: t.Theory, alone: bool, filters: Filters) -> None:
        super().__init__(domain, rules, alone)
        self.filters, given = filters, dict[str, t.Subsequences]()
        for each in rules.of(t.Subsequences):
            if (name := each.activity.name) not in self.activities[1:]:
                hint = suggestion(name, self.activities) or " Give it one."
                raise InputError(f"{name} is no activity with a rule.{hint}", each.place)
            if given.setdefault(name, each) is not each:
                raise InputError(
                    f"{name} also has subsequences in {given[name].place}. Keep one of the two.", each.place
                )
        self.columns = [self.activities.index(name) for name in given]
        self.patterns = patterns = Patterns.of([each.subsequences for each in given.values()])
        pairs = self.domain.compile([(THING, self._step(pair)) for pair in patterns.pairs], self.rules)
        self.sources = np.ascontiguousarray(pairs.run(self.domain.things.interpretation(pairs)).T)
        self.placed = np.array([each.position is not None for each in given.values()])
        self.positions = self.domain.compile(
            [(WINDOW, each.position or c.BOTTOM) for each in given.values()], self.rules
        )
        own = [set(each[:, 0].tolist()) for each in np.split(patterns.places, patterns.offsets[1:-1])]
        self.contains = np.array([[first < second for second in own] for first in own], float)

    @property
    def programs(self) -> list[Program]:
        return [self.program, self.positions]

    def _step(self, pair: c.Name) -> c.Concept:
        """A pair may be named by the paper's concept of a user who performs it."""
        found = [
            part.operand
            for body in self.rules.get(pair.name, ())
            for part in c.walk(body)
            if isinstance(part, c.Some) and part.role == PERFORMS
        ]
        return c.joined("g-or", *found or [pair])

    def evidence(self, recording: Recording, windows: Windows) -> WindowDegrees:
        evidence = super().evidence(recording, windows)
        evidence.degrees[:, self.columns] *= self.stages(recording, windows, evidence)[-1].kept
        if self.idle_is_the_rest:
            evidence.degrees[:, 0] = np.where(evidence.blind, 1, 1 - evidence.degrees[:, 1:].max(axis=1))
        return evidence

    def stages(self, recording: Recording, windows: Windows, unfiltered: WindowDegrees | None = None) -> list[Stage]:
        """What each filter makes of the candidates that the one before it has kept."""
        from reasoning.homes.interpreter import WindowInterpreter

        degrees = (unfiltered or super().evidence(recording, windows)).degrees[:, self.columns].astype(np.float64)
        times, steps = self._steps(recording.stream)
        ratios = self.patterns.ratios(steps, np.searchsorted(times, np.column_stack([windows.start, windows.end])))
        positions = np.ones_like(degrees)
        if self.placed.any():
            held = WindowInterpreter(self.positions, self.domain, recording.stream, windows, recording.zone).degrees()
            positions = np.where(self.placed, 1 - (held.max(axis=1, keepdims=True) - held), 1)
        kept, limits, stages = degrees > 0, self.filters, []

        def keep(name: str, values: Floats, behind: float = 0.0) -> None:
            nonlocal kept
            kept = kept & (values >= np.where(kept, values, 0).max(axis=1, keepdims=True) - behind - EPSILON)
            stages.append(Stage(name, values, kept))

        keep("any degree", degrees, 1)
        kept = kept & (ratios[1] >= limits.least - EPSILON)
        keep("enough in order", ratios[1], 1)
        keep("object positions", positions, limits.position)
        keep("pairs", ratios[0], limits.pairs)
        keep("order", ratios[1], limits.order)
        keep("subsequences", ratios[2], limits.subsequences)
        keep("fuzzy degree", degrees, limits.draw)
        keep("others contained", kept @ self.contains)
        keep("length", np.broadcast_to(np.diff(self.patterns.offsets), kept.shape).astype(np.float64))
        keep("mean ratio", ratios.mean(axis=0))
        return [*stages[:-1], stages[-1]._replace(kept=kept & (kept.cumsum(axis=1) == 1))]

    def _steps(self, stream: Stream) -> tuple[Ints, Floats]:
        """The time of each step, and its degree in each pair. Sub-activities that start together are alternatives."""
        events = np.flatnonzero(stream.levels_and_changes[1] == State.ON)
        time, sensor = stream.time[events], stream.sensor[events]
        degrees = np.minimum(self.sources[sensor], stream.certainty[events, None])
        graded = self.domain.steps[sensor]
        first = np.flatnonzero((np.diff(time, prepend=time[:1] - 1) > 0) | ~graded | ~np.roll(graded, 1))
        return time[first], np.maximum.reduceat(degrees, first) if len(first) else degrees
