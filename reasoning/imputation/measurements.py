"""Imputation for sensors that report numbers: the strongest beacon, and the mean (Razzaq et al., Algorithm 1)."""

from collections.abc import Iterator

import numpy as np

from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream
from reasoning.imputation.facts import SURE, ImputedFacts
from reasoning.spans import SECOND, ranges

STEP = 3 * SECOND  # The paper's.
HELD = 5  # Steps for which a beacon's reading is carried forward, unless a stronger one comes.
AVERAGED = 10  # Readings.
LONGEST_GAP = 10  # Steps. After a longer silence, the sensor had nothing to measure.


def strongest(beacons: Stream) -> Iterator[ImputedFacts]:
    """The offs and then the ons by which a beacon is on while its signal is the strongest of those heard lately."""
    first_step = beacons.time // STEP + 1
    reading, step = ranges(first_step, first_step + HELD)
    by_step_and_strength = np.lexsort((beacons.value[reading], step))
    winners = by_step_and_strength[np.diff(step[by_step_and_strength], append=-1) != 0]
    step = step[winners]
    sensor = beacons.sensor[reading[winners]]
    begins = (np.diff(step, prepend=-1) != 1) | (np.diff(sensor, prepend=-1) != 0)
    ends = np.roll(begins, -1)
    yield ImputedFacts.of("strongest", (step[ends] + 1) * STEP, sensor[ends], State.OFF, 1.0)
    yield ImputedFacts.of("strongest", step[begins] * STEP, sensor[begins], State.ON, SURE)


def means(samples: Stream) -> Iterator[ImputedFacts]:
    """A reading at each step of a short gap: the mean of those before it, and less certain the later it is."""
    samples = samples[np.argsort(samples.sensor, kind="stable")]
    has_successor = np.diff(samples.sensor, append=-1) == 0
    missed_steps = (np.diff(samples.time, append=0) - STEP // 2) // STEP
    is_short_gap = has_successor & (missed_steps > 0) & (missed_steps <= LONGEST_GAP)
    filled_steps = np.where(is_short_gap, missed_steps, 0)
    before_gap, step = ranges(np.ones_like(filled_steps), 1 + filled_steps)
    sensor = samples.sensor[before_gap]

    last = before_gap + 1
    first = np.maximum(last - AVERAGED, np.searchsorted(samples.sensor, sensor))
    totals = np.r_[0, np.cumsum(samples.value)]
    mean = ((totals[last] - totals[first]) / (last - first)).round(6)
    certainty = SURE * (1 - (step - 1) / LONGEST_GAP)
    yield ImputedFacts.of("mean", samples.time[before_gap] + step * STEP, sensor, State.NONE, certainty, mean)
