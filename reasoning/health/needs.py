"""Which sensors an activity's rule takes its evidence from."""

from collections.abc import Iterator

import numpy as np

from reasoning.engine.compiler import Rules
from reasoning.engine.structure import THING
from reasoning.homes.domain import ACTIVE, PERFORMS, PRODUCED_BY, Domain
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.patterns import premises


def needed_sensors(terms: list[c.Concept], domain: Domain, rules: Rules) -> set[int]:
    """The sensors that the terms ask for by class or name, also through features and event rules.

    A sensor that is only mentioned under a negation is not needed: its silence takes no activity away.
    """
    sensors = _members(list(_sensor_concepts(terms, domain, rules)), domain, rules)
    waiting = list(domain.theory.of(t.EventRule))
    while used := [rule for rule in waiting if sensors & _members([rule.name], domain, rules)]:
        waiting = [rule for rule in waiting if rule not in used]
        sensors |= _members([fires.sources for rule in used for fires in premises(rule.pattern)], domain, rules)
    return sensors


def _sensor_concepts(terms: list[c.Concept], domain: Domain, rules: Rules) -> Iterator[c.Concept]:
    waiting = [(term, True) for term in terms]
    seen = set()
    while waiting:
        if (item := waiting.pop()) in seen:
            continue
        seen.add(item)
        concept, positive = item
        match concept:
            case c.Name(name) if name in domain.weighted:
                yield from (domain.weighted[name].fires, domain.weighted[name].stops) if positive else ()
            case c.Name(name):
                waiting += [(body, positive) for body in rules.get(name, ())]
            case c.Not(operand):
                waiting.append((operand, not positive))
            case c.Some(role, sensors) | c.AtLeast(_, role, sensors) | c.SigmaCount(role, sensors) if role in (
                PRODUCED_BY,
                ACTIVE,
                PERFORMS,
            ):
                if positive and sensors != c.TOP:
                    yield sensors
            case _:
                waiting += [(part, positive) for part in c.parts(concept)]


def _members(concepts: list[c.Concept], domain: Domain, rules: Rules) -> set[int]:
    if not concepts:
        return set()
    program = domain.compile([(THING, concept) for concept in concepts], rules)
    degrees = program.run(domain.things.interpretation(program))
    return set(np.flatnonzero(degrees.any(axis=0)).tolist())
