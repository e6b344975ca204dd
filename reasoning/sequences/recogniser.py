"""Fuzzy rules behind the filters of Algorithm 3 of Díaz Rodríguez et al."""

import numpy as np
from numpy.typing import NDArray

from perception.errors import InputError, suggestion
from reasoning.arrays import Floats, Ints
from reasoning.engine.opcodes import EPSILON
from reasoning.engine.program import Program
from reasoning.engine.structure import THING
from reasoning.homes.domain import PERFORMS, WINDOW, Domain
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.recognition.recogniser import FilterStage, WindowDegrees
from reasoning.recognition.rules import RuleRecogniser
from reasoning.sequences.filters import Filters
from reasoning.sequences.patterns import PAIR, Patterns


class SequenceRecogniser(RuleRecogniser):
    """Of the activities with subsequences, one at most keeps its degree in a window. Others are not filtered."""

    def __init__(self, domain: Domain, rules: t.Theory, alone: bool, filters: Filters) -> None:
        super().__init__(domain, rules, alone)
        self.filters = filters
        declared = self._declarations(rules)
        self.columns = [self.activities.index(statement.activity.name) for statement in declared]
        self.patterns = Patterns.of([statement.subsequences for statement in declared])

        pairs = self.domain.compile([(THING, self._step_concept(pair)) for pair in self.patterns.pairs], self.rules)
        # Sources × pairs: how well a step from each source fits each pair.
        self._source_degrees = np.ascontiguousarray(pairs.run(self.domain.things.interpretation(pairs)).T)

        self._has_position = np.array([statement.position is not None for statement in declared])
        positions = [(WINDOW, statement.position or c.BOTTOM) for statement in declared]
        self._positions = self.domain.compile(positions, self.rules)

        places_by_activity = np.split(self.patterns.places, self.patterns.offsets[1:-1])
        pair_sets = [set(places[:, PAIR].tolist()) for places in places_by_activity]
        # Activities × activities: whether the row's pairs are a proper subset of the column's.
        self._contained = np.array([[inner < outer for outer in pair_sets] for inner in pair_sets], float)

    @property
    def programs(self) -> list[Program]:
        return [self.program, self._positions]

    def window_degrees(self, recording: Recording, windows: Windows) -> WindowDegrees:
        """The degrees of the rules, with 0 for each activity that the filters drop."""
        result = super().window_degrees(recording, windows)
        result.degrees[:, self.columns] *= self._filtered(recording, windows, result)[-1].kept
        if self.idle_is_the_rest:
            result.degrees[:, 0] = np.where(result.blind, 1, 1 - result.degrees[:, 1:].max(axis=1))
        return result

    def filter_stages(self, recording: Recording, windows: Windows) -> list[FilterStage]:
        return self._filtered(recording, windows, super().window_degrees(recording, windows))

    def _declarations(self, rules: t.Theory) -> list[t.Subsequences]:
        """The statements of subsequences, checked to be one each for activities that have a rule."""
        by_activity: dict[str, t.Subsequences] = {}
        for statement in rules.of(t.Subsequences):
            name = statement.activity.name
            if name not in self.activities[1:]:
                hint = suggestion(name, self.activities) or " Give it one."
                raise InputError(f"{name} is no activity with a rule.{hint}", statement.place)
            first = by_activity.setdefault(name, statement)
            if first is not statement:
                message = f"{name} also has subsequences in {first.place}. Keep one of the two."
                raise InputError(message, statement.place)
        return list(by_activity.values())

    def _step_concept(self, pair: c.Name) -> c.Concept:
        """The steps that a pair stands for. The paper names a pair by the concept of a user who performs it."""
        performed = [
            part.operand
            for body in self.rules.get(pair.name, ())
            for part in c.walk(body)
            if isinstance(part, c.Some) and part.role == PERFORMS
        ]
        return c.joined("g-or", *(performed or [pair]))

    def _filtered(self, recording: Recording, windows: Windows, unfiltered: WindowDegrees) -> list[FilterStage]:
        """What each filter makes of the candidates that the one before it has kept."""
        degrees = unfiltered.degrees[:, self.columns].astype(np.float64)
        times, steps = self._steps(recording.stream)
        bounds = np.searchsorted(times, np.column_stack([windows.start, windows.end]))
        ratios = self.patterns.ratios(steps, bounds)
        occurring, in_order, aligned = ratios
        lengths = np.broadcast_to(np.diff(self.patterns.offsets), degrees.shape).astype(np.float64)

        stages = [FilterStage("any degree", self.columns, degrees, degrees > 0)]

        def keep(name: str, values: Floats, tolerance: float = 0.0, eligible: NDArray[np.bool_] | bool = True) -> None:
            candidates = stages[-1].kept & eligible
            best = np.where(candidates, values, 0).max(axis=1, keepdims=True)
            stages.append(FilterStage(name, self.columns, values, candidates & (values >= best - tolerance - EPSILON)))

        keep("enough in order", in_order, 1, eligible=in_order >= self.filters.least - EPSILON)
        keep("object positions", self._position_ratios(recording, windows), self.filters.position)
        keep("pairs", occurring, self.filters.pairs)
        keep("order", in_order, self.filters.order)
        keep("subsequences", aligned, self.filters.subsequences)
        keep("fuzzy degree", degrees, self.filters.draw)
        keep("others contained", stages[-1].kept @ self._contained)
        keep("length", lengths)
        keep("mean ratio", ratios.mean(axis=0))

        # A draw that is still left goes to the first activity.
        drawn = stages[-1].kept
        stages[-1] = stages[-1]._replace(kept=drawn & (drawn.cumsum(axis=1) == 1))
        return stages

    def _position_ratios(self, recording: Recording, windows: Windows) -> Floats:
        """Windows × activities: how nearly each position holds as well as the best. Without a position it is 1."""
        from reasoning.homes.interpreter import WindowInterpreter

        if not self._has_position.any():
            return np.ones((len(windows), len(self.columns)))
        degrees = WindowInterpreter(self._positions, self.domain, recording.stream, windows, recording.zone).degrees()
        behind = degrees.max(axis=1, keepdims=True) - degrees
        return np.where(self._has_position, 1 - behind, 1)

    def _steps(self, stream: Stream) -> tuple[Ints, Floats]:
        """The time of each step, and its degree in each pair. Sub-activities that start together are alternatives."""
        _, changes = stream.levels_and_changes
        events = np.flatnonzero(changes == State.ON)
        time, sensor = stream.time[events], stream.sensor[events]
        degrees = np.minimum(self._source_degrees[sensor], stream.certainty[events, None])
        if not len(events):
            return time, degrees
        is_sub_activity = self.domain.steps[sensor]
        is_later = np.diff(time, prepend=time[:1] - 1) > 0
        firsts = np.flatnonzero(is_later | ~is_sub_activity | ~np.roll(is_sub_activity, 1))
        return time[firsts], np.maximum.reduceat(degrees, firsts)
