"""Which sensors an activity's rule takes its evidence from."""

from collections.abc import Iterator

import numpy as np

from reasoning.engine.compiler import Rules
from reasoning.homes.domain import ACTIVE, PERFORMS, PRODUCED_BY, Domain
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.patterns import premises

TO_SENSORS = (PRODUCED_BY, ACTIVE, PERFORMS)


def needed_sensors(terms: list[c.Concept], domain: Domain, rules: Rules) -> set[int]:
    """The sensors that the terms ask for by class or name, also through features and event rules.

    A sensor that is only mentioned under a negation is not needed: its silence takes no activity away.
    """
    sensors = _members(list(_sensor_concepts(terms, domain, rules)), domain, rules)
    unused = list(domain.theory.of(t.EventRule))
    while used := [rule for rule in unused if sensors & _members([rule.name], domain, rules)]:
        unused = [rule for rule in unused if rule not in used]
        sensors |= _members([premise.sources for rule in used for premise in premises(rule.pattern)], domain, rules)
    return sensors


def _sensor_concepts(terms: list[c.Concept], domain: Domain, rules: Rules) -> Iterator[c.Concept]:
    """The concepts by which the terms describe sensors, outside negations."""
    waiting = [(term, True) for term in terms]
    seen = set()
    while waiting:
        concept, positive = waiting.pop()
        if (concept, positive) in seen:
            continue
        seen.add((concept, positive))
        match concept:
            case c.Name(name) if name in domain.weighted_features:
                if positive:
                    yield domain.weighted_features[name].fires
                    yield domain.weighted_features[name].stops
            case c.Name(name):
                waiting += [(body, positive) for body in rules.get(name, ())]
            case c.Not(operand):
                waiting.append((operand, not positive))
            case c.Some(role, filler) | c.AtLeast(_, role, filler) | c.SigmaCount(role, filler) if role in TO_SENSORS:
                if positive and filler != c.TOP:
                    yield filler
            case _:
                waiting += [(part, positive) for part in c.parts(concept)]


def _members(concepts: list[c.Concept], domain: Domain, rules: Rules) -> set[int]:
    """The individuals of which any of the concepts holds at all."""
    if not concepts:
        return set()
    return set(np.flatnonzero(domain.degrees_of_things(concepts, rules).any(axis=0)).tolist())
