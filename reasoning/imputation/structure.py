"""Conjunction separation, and the sensors that a window lacks beside the activity most like it (§3.4.2, §3.5.1)."""

from collections.abc import Iterator, Sequence

import numpy as np

from reasoning.arrays import Floats, Ints
from reasoning.homes.domain import ACTIVITY, WINDOW, Domain
from reasoning.homes.satisfiability import SatisfiabilityCheck
from reasoning.homes.stream import State
from reasoning.imputation.contexts import Contexts, Vectors, tanimoto
from reasoning.imputation.facts import ImputedFacts
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.theory import subclasses

LEAST_SIMILARITY = 0.5
LEAST_CERTAINTY = 0.25


def separated(domain: Domain) -> dict[str, list[c.Concept]]:
    """Eq. 7: the conjuncts of each activity that the ontology defines."""
    activities = subclasses(domain.theory, ACTIVITY)
    defined = (each for each in domain.theory.of(t.Definition) if each.name.name in activities)
    return {each.name.name: list(c.conjuncts(each.concept)) for each in defined}


def descriptions(domain: Domain, sensors: Sequence[int], size: int) -> Vectors:
    """For each defined activity, a row with 1 for each sensor that alone can make one of its conjuncts hold."""
    firings = {sensor: SatisfiabilityCheck(domain, domain.rules, [sensor]) for sensor in sensors}
    defined = separated(domain)
    rows = np.zeros((len(defined), size), np.float32)
    for row, conjuncts in zip(rows, defined.values(), strict=True):
        for each in conjuncts:
            if isinstance(each, c.Some) and (WINDOW, each.role) in domain.temporal:
                able = [sensor for sensor, firing in firings.items() if firing.can_fire(each)]
                row[able[: len(able) == 1]] = 1
    several: Vectors = rows[rows.sum(axis=1) > 1]
    return several


def absent(described: Vectors, contexts: Contexts, middles: Ints, loss: Floats, usual: Ints) -> Iterator[ImputedFacts]:
    """A state for each such sensor, as certain as it is that both its readings were lost rather than never made."""
    if not len(described) or not len(contexts):
        return
    sensors = np.flatnonzero(described.any(axis=0))
    heard, described = contexts.vectors(sensors), described[:, sensors]
    similarity = tanimoto(heard, described)
    best, likeness = similarity.argmax(axis=1), similarity.max(axis=1)
    window, column = np.nonzero((described[best] > heard) & (likeness >= LEAST_SIMILARITY)[:, None])
    sensor = sensors[column]
    lost = likeness[window] * loss[sensor] ** 2
    certainty = lost / (lost + 1 - likeness[window])
    window, sensor, certainty = (each[certainty >= LEAST_CERTAINTY] for each in (window, sensor, certainty))
    yield ImputedFacts.of("structural", middles[window], sensor, State.ON, certainty)
    # The end is certain: if the sensor was never on, turning off changes nothing.
    yield ImputedFacts.of("structural", middles[window] + usual[sensor], sensor, State.OFF, 1.0)
