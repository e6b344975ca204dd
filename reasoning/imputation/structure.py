"""Conjunction separation, and the sensors that a window lacks beside the activity most like it (§3.4.2, §3.5.1)."""

from collections.abc import Iterator, Sequence

import numpy as np

from reasoning.arrays import Floats, Ints
from reasoning.homes.domain import ACTIVITY, WINDOW, Domain
from reasoning.homes.event_state import State
from reasoning.homes.satisfiability import SatisfiabilityCheck
from reasoning.imputation.contexts import Contexts, Vectors, tanimoto
from reasoning.imputation.facts import ImputedFacts
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.theory import subclasses

LEAST_SIMILARITY = 0.5
LEAST_CERTAINTY = 0.25


def separated(domain: Domain) -> dict[str, list[c.Concept]]:
    """The conjuncts of each activity that the ontology defines (Eq. 7)."""
    activities = subclasses(domain.theory, ACTIVITY)
    return {
        definition.name.name: list(c.conjuncts(definition.concept))
        for definition in domain.theory.of(t.Definition)
        if definition.name.name in activities
    }


def descriptions(domain: Domain, sensors: Sequence[int], size: int) -> Vectors:
    """A row of `size` columns for each defined activity that needs several of the sensors, with 1 for each of those.

    An activity needs a sensor if no other can make one of its conjuncts hold.
    """
    checks = {sensor: SatisfiabilityCheck(domain, domain.rules, [sensor]) for sensor in sensors}
    activities = separated(domain)
    rows = np.zeros((len(activities), size), np.float32)
    for row, conjuncts in zip(rows, activities.values(), strict=True):
        for conjunct in conjuncts:
            if isinstance(conjunct, c.Some) and (WINDOW, conjunct.role) in domain.temporal:
                able = [sensor for sensor, check in checks.items() if check.can_fire(conjunct)]
                if len(able) == 1:
                    row[able[0]] = 1
    needing_several: Vectors = rows[rows.sum(axis=1) > 1]
    return needing_several


def absent(described: Vectors, contexts: Contexts, middles: Ints, loss: Floats, usual: Ints) -> Iterator[ImputedFacts]:
    """An on and an off for each sensor that a window lacks, beside the `described` activity that is most like it.

    The state begins at the window's middle and has the sensor's `usual` length. Its certainty is the chance that both
    readings were lost, at the sensor's rate of `loss`, rather than never made.
    """
    if not len(described) or not len(contexts):
        return
    sensors = np.flatnonzero(described.any(axis=0))
    needed = described[:, sensors]
    heard = contexts.vectors(sensors)
    similarities = tanimoto(heard, needed)
    best_activity = similarities.argmax(axis=1)
    similarity = similarities.max(axis=1)
    is_lacking = (needed[best_activity] > heard) & (similarity >= LEAST_SIMILARITY)[:, None]
    window, column = np.nonzero(is_lacking)
    sensor = sensors[column]
    both_lost = similarity[window] * loss[sensor] ** 2
    certainty = both_lost / (both_lost + 1 - similarity[window])
    likely = certainty >= LEAST_CERTAINTY
    start = middles[window[likely]]
    sensor = sensor[likely]
    yield ImputedFacts.of("structural", start, sensor, State.ON, certainty[likely])
    # The end is certain: if the sensor was never on, turning off changes nothing.
    yield ImputedFacts.of("structural", start + usual[sensor], sensor, State.OFF, 1.0)
