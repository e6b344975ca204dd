"""A home's windows, events and temporal roles, against a naive reading of their definitions."""

from datetime import UTC, datetime
from random import Random
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from helpers import generators, oracle
from helpers.streams import GRADED, HORIZON, LEAVES, ROLES, START, ZONE, random_stream

from reasoning.homes.domain import EVENT, LIST, ORDER, WINDOW, Domain
from reasoning.homes.event_state import State
from reasoning.homes.interpreter import WindowInterpreter
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c
from reasoning.language.parser import parse
from reasoning.recognition.reasons import around, degrees_at
from reasoning.spans import MINUTE, SECOND

FACTS = "(instance s0 Door) (instance s1 Door 0.6) (related s1 s2 near 0.7) (related s0 s1 near)"
for sort, role in LIST:
    ROLES[sort].append((role, EVENT))


def domain_in(logic):
    graded = {name: tuple(corner * SECOND for corner in shape) for name, shape in GRADED.items()}
    individuals = {f"s{n}": f"s{n}" for n in range(3)}
    return Domain(
        generators.theory(logic) + parse(FACTS), [], [], [], individuals, graded, dict.fromkeys(ORDER, HORIZON)
    )


class World:
    """A home as the oracle sees it. An individual is a sort and a number."""

    def __init__(self, domain, stream, windows):
        self.logic = domain.theory.logic
        self.sets = domain.theory.fuzzy_sets
        self.things = domain.things
        self.stream = stream
        self.windows = windows
        self.events = range(len(stream.time))

    def level(self, sensor, events):
        level = 0
        for e in (e for e in events if self.stream.sensor[e] == sensor):
            sure = self.stream.certainty[e]
            level = {State.ON: max(level, sure), State.OFF: min(level, 1 - sure)}.get(self.stream.state[e], level)
        return level

    def atom(self, name, x):
        sort, i = x
        if sort == "thing":
            return self.things.concepts[name].get(i, 0)
        stream = self.stream
        before = self.level(stream.sensor[i], range(i))
        if name == "Deactivated":
            return float(stream.state[i] == State.OFF and before > 0)
        return float(stream.state[i] == State.ON and (np.isnan(stream.value[i]) or before < stream.certainty[i]))

    def named(self, name, x):
        return f"s{x[1]}" == name

    def value(self, feature, x):
        if feature == "hasValue":
            value = self.stream.value[x[1]]
            return None if np.isnan(value) else value
        moment = datetime.fromtimestamp(self.windows.middle[x[1]] / SECOND, UTC).astimezone(ZoneInfo(ZONE))
        return moment.hour + moment.minute / 60 + moment.second / 3600

    def edges(self, role, x):
        sort, i = x
        stream = self.stream
        if sort == "thing":
            return [((sort, y), degree) for y, degree in self.things.fillers[role][i].items()]
        if role.name == "producedBySensor":
            return [(("thing", stream.sensor[i]), 1)]
        if (sort, role) in LIST:
            minute = (stream.time[i] if sort == EVENT else self.windows.start[i]) // MINUTE
            listed = [e for e in self.events if stream.time[e] // MINUTE == minute]
            beyond = [e for e in listed[::-1] if e < i] if role.inverse else [e for e in listed if e > i]
            chosen = {
                "startsWithEvent": listed[:1],
                "endsWithEvent": listed[-1:],
                "hasNextEvent": beyond[:1],
                "isFollowedByEvent": beyond,
            }
            return [((EVENT, e), stream.certainty[e]) for e in chosen.get(role.name, listed)]
        offsets = (stream.time - self.windows.middle[i]) / SECOND
        past = [e for e in self.events if offsets[e] <= 0]
        if role.name == "hasActiveSensor":
            return [(("thing", s), self.level(s, past)) for s in range(3)]
        if role.name in GRADED:
            a, b, top, d = GRADED[role.name]
            nearness = [1 if b <= t <= top else np.interp(t, [a, b, top, d], [0, 1, 1, 0], 0, 0) for t in offsets]
            return [((EVENT, e), min(nearness[e], stream.certainty[e])) for e in self.events]
        kinds = ["Activated", "Deactivated"] if role.name.endswith("Change") else ["Activated"]
        side = past[::-1] if role.name.startswith("last") else self.events[len(past) :]
        near = [
            e
            for e in side
            if abs(offsets[e]) * SECOND <= HORIZON and any(self.atom(kind, (EVENT, e)) for kind in kinds)
        ]
        return [
            ((EVENT, e), min([stream.certainty[e], *(1 - stream.certainty[near[:n]])])) for n, e in enumerate(near[:16])
        ]


def random_case(seed, logic):
    random = Random(seed)
    domain = domain_in(logic)
    stream = random_stream(random)
    windows = Windows.by_clock(START, START + 30 * MINUTE, MINUTE)
    concepts = [generators.concept(random, WINDOW, LEAVES, ROLES, depth=2) for _ in range(25)]
    concepts += [
        c.Some(role, generators.concept(random, target, LEAVES, ROLES, depth=1)) for role, target in ROLES[WINDOW]
    ]
    return concepts, WindowInterpreter(
        domain.compile([(WINDOW, concept) for concept in concepts]), domain, stream, windows, ZONE
    )


@pytest.mark.parametrize("logic", ["zadeh", "lukasiewicz"])
@pytest.mark.parametrize("seed", range(5))
def test_uncertain_readings_equal_the_oracle(seed, logic):
    concepts, interpreter = random_case(seed, logic)
    world = World(interpreter.domain, interpreter.stream, interpreter.windows)
    expected = [
        [oracle.degree(concept, (WINDOW, w), world) for concept in concepts] for w in range(len(interpreter.windows))
    ]
    np.testing.assert_allclose(interpreter.degrees(), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(25))
def test_no_chunking_changes_a_degree(seed):
    _, interpreter = random_case(seed, "zadeh")
    whole = interpreter.degrees()
    for block in (1, 2, 7):
        np.testing.assert_array_equal(interpreter.degrees(block=block), whole)


@pytest.mark.parametrize("seed", range(5))
def test_some_windows_have_the_degrees_that_they_have_among_all(seed):
    concepts, interpreter = random_case(seed, "zadeh")
    domain = interpreter.domain
    windows = interpreter.windows
    chosen = np.array([17, 0, 29, 4, 17])
    recording = Recording(interpreter.stream, START, START + 30 * MINUTE, ZONE)
    for concept, whole in zip(concepts, interpreter.degrees().T, strict=True):
        program = domain.compile([(WINDOW, concept)])
        of_chosen = np.full(len(chosen), np.nan, np.float32)
        for some, degrees in degrees_at(program, domain, recording, windows, chosen):
            of_chosen[some] = degrees[0]
        np.testing.assert_array_equal(of_chosen, whole[chosen])
        for window in chosen:
            near, index = around([program], domain, windows, window)
            assert len(near) < len(windows)
            assert (
                WindowInterpreter(program, domain, interpreter.stream, near, ZONE).degrees()[index, 0] == whole[window]
            )
