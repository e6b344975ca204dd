"""Runs a chain of rules on recordings. Certainty is propagated by Eq. 1 of Sfar et al."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reasoning.arrays import Floats, Ints
from reasoning.engine.opcodes import EPSILON
from reasoning.events.chain import NOTHING, Chain
from reasoning.events.kernels import surest_near
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream, order_by
from reasoning.homes.windows import Recording
from reasoning.language import patterns as p
from reasoning.language.theory import EventRule
from reasoning.spans import SECOND

APART = (p.FARTHEST + 1) * SECOND  # Put between recordings, so that no join crosses from one to the next.


class Matches(NamedTuple):
    """The times at which a pattern holds, in order."""

    time: Ints
    certainty: Floats
    premises: Ints  # A row of event numbers for each match: its trigger first, then any others.

    def only(self, chosen: Ints) -> "Matches":
        return Matches(self.time[chosen], self.certainty[chosen], self.premises.take(chosen, axis=0))

    def possible(self) -> "Matches":
        """Those with a certainty above 0."""
        return self.only(np.flatnonzero(self.certainty > EPSILON))


@dataclass(frozen=True)
class Deductions:
    """The derived events, as the columns `time`, `certainty` and `rule`, which indexes `rules`.

    Premises number the events of `observed` from 0, and the derived ones after those.
    """

    chain: Chain
    rules: list[EventRule]
    observed: Stream  # The activations and deactivations.
    time: Ints
    certainty: Floats
    rule: Ints
    premises: list[Ints]  # As in `Matches`, for the events of one concluded name after another.

    def premises_of(self, derived: int) -> list[int]:
        """The numbers of the events from which this derived event follows, its trigger first."""
        row = derived
        for rows in self.premises:
            if row < len(rows):
                break
            row -= len(rows)
        return [event for event in dict.fromkeys(rows[row].tolist()) if event != NOTHING]

    def stream(self, first_row: int) -> Stream:
        """The derived events, with rows from `first_row` on. For each, its source turns on and at once off."""
        order = np.argsort(self.time, kind="stable").repeat(2)
        sources = np.array([self.chain.heads[rule.name.name] for rule in self.rules], np.int64)
        state = np.tile(np.array([State.ON, State.OFF], np.int8), len(self.time))
        return Stream(
            time=self.time[order],
            sensor=sources[self.rule[order]],
            state=state,
            certainty=np.where(state == State.ON, self.certainty[order], 1.0),
            value=np.full(len(order), np.nan),
            row=order + first_row,
        )


def deduce(chain: Chain, recordings: Sequence[Recording]) -> Deductions:
    """The events that the chain's rules derive. Rules for one name give one event an instant, by the surest."""
    observed, shifts = _changes(recordings)
    joins = _Joins(chain, observed, observed.time + shifts)
    event_count = len(observed.time)
    rules: list[EventRule] = []
    times = [np.zeros(0, np.int64)]
    certainties = [np.zeros(0)]
    rule_numbers = [np.zeros(0, np.int64)]
    premises = []
    for name, alternatives in chain.rules.items():
        matches, alternative = _united([joins.matches(rule.pattern) for rule in alternatives])
        # A derived event has the time of an observed one, and so the same shift.
        times.append(matches.time - shifts[np.searchsorted(joins.time, matches.time)])
        certainties.append(matches.certainty)
        rule_numbers.append(len(rules) + alternative)
        premises.append(matches.premises)
        rules += alternatives
        numbers = np.arange(event_count, event_count + len(matches.time))
        event_count += len(numbers)
        joins.derived[chain.heads[name]] = matches._replace(premises=numbers[:, None])
    return Deductions(
        chain=chain,
        rules=rules,
        observed=observed,
        time=np.concatenate(times),
        certainty=np.concatenate(certainties),
        rule=np.concatenate(rule_numbers),
        premises=premises,
    )


def _changes(recordings: Sequence[Recording]) -> tuple[Stream, Ints]:
    """The activations and deactivations, and how far each is moved in time to keep recordings apart."""
    streams = []
    for recording in recordings:
        stream = recording.stream
        streams.append(stream.where((stream.changes <= State.ON) & (stream.time >= recording.start)))
    streams.append(Stream.empty())
    shifts = np.repeat(np.arange(len(streams)) * APART, [len(stream.time) for stream in streams])
    return Stream.concatenated(streams), shifts


class _Joins:
    """Finds the matches of patterns. `time` has the observed events' times, with the recordings moved apart."""

    def __init__(self, chain: Chain, observed: Stream, time: Ints) -> None:
        self.chain = chain
        self.observed = observed
        self.time = time
        self.derived: dict[int, Matches] = {}  # By source, of the rules that have run.
        self._matches_of_premise: dict[p.Fires, Matches] = {}
        kinds = 2 * observed.sensor + observed.state
        groups = np.split(order_by(kinds), np.bincount(kinds).cumsum())
        self._events_by_sensor_and_state = {divmod(kind, 2): events for kind, events in enumerate(groups)}

    def matches(self, pattern: p.Pattern) -> Matches:
        """The times at which the pattern holds."""
        match pattern:
            case p.Either(patterns):
                matches, _ = _united([self.matches(alternative) for alternative in patterns])
                return matches
            case p.Provided(trigger, conditions):
                matches = self.matches(trigger)
                for condition in conditions:
                    certainty, premises = self._holds(condition, matches.time)
                    certainty = np.minimum(matches.certainty, certainty)
                    matches = Matches(matches.time, certainty, np.hstack([matches.premises, premises])).possible()
                return matches
        if pattern not in self._matches_of_premise:
            self._matches_of_premise[pattern] = self._events(pattern)
        return self._matches_of_premise[pattern]

    def _events(self, premise: p.Fires) -> Matches:
        """The observed and derived events of the sources that the premise describes."""
        degrees = self.chain.degrees[premise.sources]
        sources = np.flatnonzero(degrees).tolist()
        state = State.OFF if premise.stops else State.ON
        no_events = np.zeros(0, np.int64)
        by_source = [self._events_by_sensor_and_state.get((source, state), no_events) for source in sources]
        events = np.sort(np.concatenate([no_events, *by_source]), kind="stable")
        certainty = np.minimum(self.observed.certainty[events], degrees[self.observed.sensor[events]])
        alternatives = [Matches(self.time[events], certainty, events[:, None]).possible()]
        for source in sources:
            if source in self.derived:
                derived = self.derived[source]
                alternatives.append(derived._replace(certainty=np.minimum(derived.certainty, degrees[source])))
        matches, _ = _united(alternatives)
        return matches

    def _holds(self, condition: p.Condition, moments: Ints) -> tuple[Floats, Ints]:
        """The condition's certainty at each moment, and a row of the events that decide it."""
        if isinstance(condition, p.Near):
            return self._holds_near(condition, moments)
        certainties, premises = zip(*(self._holds(part, moments) for part in condition.conditions), strict=True)
        if condition.kind == "not":
            return 1 - certainties[0], premises[0]
        if condition.kind == "and":
            return np.min(certainties, axis=0), np.hstack(premises)
        surest = np.argmax(certainties, axis=0)[:, None]
        of_surest = [np.where(surest == index, events, NOTHING) for index, events in enumerate(premises)]
        return np.max(certainties, axis=0), np.hstack(of_surest)

    def _holds_near(self, condition: p.Near, moments: Ints) -> tuple[Floats, Ints]:
        matches = self.matches(condition.pattern)
        if not len(matches.time):
            return np.zeros(len(moments)), np.full((len(moments), 1), NOTHING)
        low, high = round(condition.low * SECOND), round(condition.high * SECOND)
        surest = surest_near(moments, matches.time, matches.certainty, low, high)
        none_near = surest < 0
        certainty = np.where(none_near, 0.0, matches.certainty[surest])
        return certainty, np.where(none_near[:, None], NOTHING, matches.premises.take(surest, axis=0))


def _united(alternatives: list[Matches]) -> tuple[Matches, Ints]:
    """The surest match of each instant, and the index of the alternative that it comes from."""
    matches, alternative = _merged(alternatives)
    is_later = matches.time[1:] > matches.time[:-1]
    if is_later.all():
        return matches, alternative
    instants = matches.time[np.r_[True, is_later]]
    surest = surest_near(instants, matches.time, matches.certainty, 0, 0)
    return matches.only(surest), alternative[surest]


def _merged(alternatives: list[Matches]) -> tuple[Matches, Ints]:
    """All the matches in order of time, and the index of the alternative that each comes from."""
    sizes = [len(matches.time) for matches in alternatives]
    alternative = np.repeat(np.arange(len(alternatives)), sizes)
    if sum(sizes) == max(sizes):  # One at most has any.
        return alternatives[np.argmax(sizes)], alternative
    width = max(matches.premises.shape[1] for matches in alternatives)
    premises = np.full((sum(sizes), width), NOTHING)
    for rows, matches in zip(np.split(premises, np.cumsum(sizes)[:-1]), alternatives, strict=True):
        rows[:, : matches.premises.shape[1]] = matches.premises
    time = np.concatenate([matches.time for matches in alternatives])
    certainty = np.concatenate([matches.certainty for matches in alternatives])
    order = np.argsort(time, kind="stable")  # Which merges the sorted runs.
    return Matches(time, certainty, premises).only(order), alternative[order]
