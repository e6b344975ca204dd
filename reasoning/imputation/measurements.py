"""Imputation for sensors that report numbers: the strongest beacon, and the mean (Razzaq et al., Algorithm 1)."""

from collections.abc import Iterator

import numpy as np

from reasoning.homes.stream import State, Stream
from reasoning.imputation.facts import ImputedFacts
from reasoning.imputation.repair import SURE
from reasoning.spans import SECOND, ranges

STEP = 3 * SECOND  # The paper's.
HELD = 5  # Steps for which a beacon's reading is carried forward, unless a stronger one comes.
AVERAGED = 10  # Readings.
LONGEST_GAP = 10  # Steps. After a longer silence, the sensor had nothing to measure.


def strongest(beacons: Stream) -> Iterator[ImputedFacts]:
    """A beacon is on while its signal is the strongest of those heard lately."""
    reading, step = ranges(beacons.time // STEP + 1, beacons.time // STEP + 1 + HELD)
    order = np.lexsort((beacons.value[reading], step))
    winners = order[np.diff(step[order], append=-1) != 0]
    step, sensor = step[winners], beacons.sensor[reading[winners]]
    begins = (np.diff(step, prepend=-1) != 1) | (np.diff(sensor, prepend=-1) != 0)
    ends = np.roll(begins, -1)
    yield ImputedFacts.of("strongest", (step[ends] + 1) * STEP, sensor[ends], State.OFF, 1.0)
    yield ImputedFacts.of("strongest", step[begins] * STEP, sensor[begins], State.ON, SURE)


def means(samples: Stream) -> Iterator[ImputedFacts]:
    """A reading at each step of a short gap, which is less certain the later it is."""
    samples = samples[np.argsort(samples.sensor, kind="stable")]
    index, same = np.arange(len(samples.time)), np.diff(samples.sensor, append=-1) == 0
    missing = (np.diff(samples.time, append=0) - STEP // 2) // STEP
    before, step = ranges(np.ones_like(index), 1 + missing * (same & (missing > 0) & (missing <= LONGEST_GAP)))
    first = np.maximum(before + 1 - AVERAGED, np.searchsorted(samples.sensor, samples.sensor[before]))
    totals = np.r_[0, np.cumsum(samples.value)]
    mean = ((totals[before + 1] - totals[first]) / (before + 1 - first)).round(6)
    certainty = SURE * (1 - (step - 1) / LONGEST_GAP)
    yield ImputedFacts.of(
        "mean", samples.time[before] + step * STEP, samples.sensor[before], State.NONE, certainty, mean
    )
