"""Runs a chain of rules on recordings. Certainty is propagated by Eq. 1 of Sfar et al."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from reasoning.arrays import Floats, Ints
from reasoning.engine.opcodes import EPSILON
from reasoning.events.chain import NOTHING, Chain
from reasoning.events.kernels import surest_near
from reasoning.homes.stream import State, Stream
from reasoning.homes.windows import Recording
from reasoning.language import patterns as p
from reasoning.language.theory import EventRule
from reasoning.spans import SECOND

APART = (p.FARTHEST + 1) * SECOND  # Put between recordings, so that no join crosses from one to the next.


class Matches(NamedTuple):
    """In order of time. `premises` has a row of event numbers for each match: its trigger first, then any others."""

    time: Ints
    certainty: Floats
    premises: Ints

    def only(self, chosen: Ints) -> "Matches":
        return Matches(self.time[chosen], self.certainty[chosen], self.premises.take(chosen, axis=0))


@dataclass(frozen=True)
class Deductions:
    """Events are numbered through `observed` and then on through the derived ones, which have the other columns."""

    chain: Chain
    rules: list[EventRule]
    observed: Stream
    time: Ints
    certainty: Floats
    rule: Ints
    premises: list[Ints]  # As in `Matches`, for one run of derived events after another.

    def premises_of(self, derived: int) -> list[int]:
        for run in self.premises:
            if derived < len(run):
                break
            derived -= len(run)
        return [each for each in dict.fromkeys(run[derived].tolist()) if each != NOTHING]

    def stream(self, first_row: int) -> Stream:
        """A derived event lasts no time: its source turns on, and at once off."""
        order = np.argsort(self.time, kind="stable").repeat(2)
        sources = np.array([self.chain.heads[each.name.name] for each in self.rules], np.int64)
        state = np.tile(np.array([State.ON, State.OFF], np.int8), len(self.time))
        certainty, value = np.where(state == State.ON, self.certainty[order], 1.0), np.full(len(order), np.nan)
        return Stream(self.time[order], sources[self.rule[order]], state, certainty, value, order + first_row)


def deduce(chain: Chain, recordings: Sequence[Recording]) -> Deductions:
    """Rules with one conclusion give one event an instant, by the surest of them."""
    observed, shift = _changes(recordings)
    joins, rules = _Joins(chain, observed, observed.time + shift), list[EventRule]()
    runs, numbers, real = list[Matches](), [np.zeros(0, np.int64)], observed.time
    times, count = [real[:0]], len(real)
    for name, own in chain.rules.items():
        found, option = _united([joins.matches(rule.pattern) for rule in own])
        runs.append(found)
        numbers.append(option + len(rules))
        rules += own
        times.append(found.time - shift[np.searchsorted(joins.time, found.time)])
        events = np.arange(count, count := count + len(found.time))
        joins.derived[chain.heads[name]] = found._replace(premises=events[:, None])
    certainty = np.concatenate([np.zeros(0), *(each.certainty for each in runs)])
    premises = [each.premises for each in runs]
    return Deductions(chain, rules, observed, np.concatenate(times), certainty, np.concatenate(numbers), premises)


def _changes(recordings: Sequence[Recording]) -> tuple[Stream, Ints]:
    """The activations and deactivations, and how far each is moved to keep recordings apart."""
    whole = np.zeros(0, np.int64)
    own = [Stream(whole, whole, np.zeros(0, np.int8), np.zeros(0), np.zeros(0), whole)]
    for each in recordings:
        own.append(
            each.stream[
                np.flatnonzero((each.stream.levels_and_changes[1] <= State.ON) & (each.stream.time >= each.start))
            ]
        )
    columns = (np.concatenate([getattr(each, column.name) for each in own]) for column in fields(Stream))
    return Stream(*columns), np.repeat(np.arange(len(own)) * APART, [len(each.time) for each in own])


class _Joins:
    def __init__(self, chain: Chain, observed: Stream, time: Ints) -> None:
        self.chain, self.observed, self.time = chain, observed, time
        self.derived: dict[int, Matches] = {}
        self._fired: dict[p.Fires, Matches] = {}
        kinds = observed.sensor * 2 + observed.state
        # numpy sorts narrow integers by radix, in linear time.
        order = np.argsort(kinds.astype(np.min_scalar_type(kinds.max(initial=0))), kind="stable")
        self._of_kind = dict(enumerate(np.split(order, np.bincount(kinds).cumsum())))

    def matches(self, pattern: p.Pattern) -> Matches:
        match pattern:
            case p.Either(patterns):
                return _united(list(map(self.matches, patterns)))[0]
            case p.Provided(trigger, conditions):
                found = self.matches(trigger)
                for condition in conditions:
                    certainty, premises = self._holds(condition, found.time)
                    found = Matches(found.time, np.minimum(found.certainty, certainty), np.c_[found.premises, premises])
                    found = found.only(np.flatnonzero(found.certainty > EPSILON))
                return found
        if pattern not in self._fired:
            self._fired[pattern] = self._events(pattern)
        return self._fired[pattern]

    def _events(self, premise: p.Fires) -> Matches:
        degrees, state = self.chain.degrees[premise.sources], State.OFF if premise.stops else State.ON
        sources = np.flatnonzero(degrees).tolist()
        own = [self._of_kind[kind] for each in sources if (kind := each * 2 + state) in self._of_kind]
        events = np.sort(np.concatenate([self.time[:0], *own]), kind="stable")
        certainty = np.minimum(self.observed.certainty[events], degrees[self.observed.sensor[events]])
        found = [Matches(self.time[events], certainty, events[:, None]).only(np.flatnonzero(certainty > EPSILON))]
        for source in (each for each in sources if each in self.derived):
            derived = self.derived[source]
            found.append(derived._replace(certainty=np.minimum(derived.certainty, degrees[source])))
        return _united(found)[0]

    def _holds(self, condition: p.Condition, moments: Ints) -> tuple[Floats, Ints]:
        """The certainty at each moment, and the events that decide it."""
        if isinstance(condition, p.Near):
            found = self.matches(condition.pattern)
            if not len(found.time):
                return np.zeros(len(moments)), np.full((len(moments), 1), NOTHING)
            bounds = round(condition.low * SECOND), round(condition.high * SECOND)
            best = surest_near(moments, found.time, found.certainty, *bounds)
            premises = np.where(best[:, None] < 0, NOTHING, found.premises.take(best, axis=0))
            return np.where(best < 0, 0.0, found.certainty[best]), premises
        certainties, reasons = zip(*(self._holds(each, moments) for each in condition.conditions), strict=True)
        if condition.kind == "not":
            return 1 - certainties[0], reasons[0]
        if condition.kind == "and":
            return np.min(certainties, axis=0), np.hstack(reasons)
        surest = np.argmax(certainties, axis=0)[:, None]
        premises = np.hstack([np.where(surest == index, each, NOTHING) for index, each in enumerate(reasons)])
        return np.max(certainties, axis=0), premises


def _united(options: list[Matches]) -> tuple[Matches, Ints]:
    """The surest match of each instant, and the option that it comes from."""
    sizes = [len(each.time) for each in options]
    option = np.repeat(np.arange(len(options)), sizes)
    if sum(sizes) == max(sizes):
        found = options[np.argmax(sizes)]
    else:
        premises = np.full((sum(sizes), max(each.premises.shape[1] for each in options)), NOTHING)
        for rows, each in zip(np.split(premises, np.cumsum(sizes)[:-1]), options, strict=True):
            rows[:, : each.premises.shape[1]] = each.premises
        time = np.concatenate([each.time for each in options])
        order = np.argsort(time, kind="stable")  # Which merges the sorted runs.
        found = Matches(time, np.concatenate([each.certainty for each in options]), premises).only(order)
        option = option[order]
    if (later := found.time[1:] > found.time[:-1]).all():
        return found, option
    surest = surest_near(found.time[np.r_[True, later]], found.time, found.certainty, 0, 0)
    return found.only(surest), option[surest]
