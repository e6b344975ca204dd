"""Mends sensor states that lack their on or off reading, by the complete ones (Razzaq et al., §3.5.2 and §3.5.3)."""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reasoning.arrays import Ints
from reasoning.homes.event_state import State
from reasoning.imputation.contexts import Contexts
from reasoning.imputation.facts import SURE, ImputedFacts
from reasoning.imputation.sensor_states import SensorStates
from reasoning.spans import SECOND, ranges

LEAST_CERTAINTY = 0.5
MOST_REPEATS = 0.45  # Random loss makes under half of the remaining readings repeats. With more, a sensor just repeats.
MOST_LOSS = 0.7  # A higher estimate counts as this, in choosing the states to split.
FEW = 5  # Counts up to this may be chance.
INSTANCES = 128  # The most complete states that are kept as examples.
RARELY = 0.3  # A sensor ends another's state if, during that state, it fires at this share of its usual rate or less.
NEVER = 2**61  # Farther than any time.
START, END = 0, 1  # The columns of `SensorStates.windows`.


class _Sample(NamedTuple):
    """A sensor's states in one recording, and which of them are complete and believed to be one state."""

    states: SensorStates
    trusted: NDArray[np.bool_]


@dataclass(frozen=True)
class SensorProfile:
    """What a sensor's complete states are like, and how many of its readings are lost."""

    loss: float  # The estimated share of its readings that never arrive.
    off_certainty: float  # Of an imputed off.
    on_certainty: float
    durations: Ints  # Of the instances, rising.
    contexts: tuple[Contexts, Contexts]  # Of the instances' starts, and of their ends.
    most_activations: float  # A state with more inside it is two, between which an off and an on were both lost.
    interrupters: NDArray[np.bool_]  # For each sensor, whether its firing shows that this one is not on.

    @classmethod
    def of(cls, by_recording: list[SensorStates], sensor_count: int, is_carried: bool) -> "SensorProfile | None":
        """The profile of a sensor; None if it has no complete state, or regularly repeats its state.

        `is_carried` says whether its states are carried forwards or backwards, which needs its interrupters.
        """
        complete = sum(int(states.complete.sum()) for states in by_recording)
        repeated_ons = sum(int((~states.closed & states.followed).sum()) for states in by_recording)
        repeated_offs = sum(int((~states.opened).sum()) for states in by_recording)
        # Loss explains as many repeats of on as of off. The surplus of either is the sensor's own.
        lost = min(repeated_ons, repeated_offs)
        if not complete or (lost / (lost + complete) > MOST_REPEATS and lost > 4 * FEW):
            return None
        loss = lost / (complete + FEW)
        most_activations = _most_activations(by_recording, loss)
        samples = [
            _Sample(states, states.complete & (states.activations_inside <= most_activations))
            for states in by_recording
        ]
        durations, contexts = _instances(samples)
        return cls(
            loss=loss,
            off_certainty=SURE * min(1, (lost + FEW) / max(repeated_ons, 1)),
            on_certainty=SURE * min(1, (lost + FEW) / max(repeated_offs, 1)),
            durations=durations,
            contexts=contexts,
            most_activations=most_activations,
            interrupters=_interrupters(samples, sensor_count) if is_carried else np.zeros(sensor_count, bool),
        )

    def repairs(self, sensor: int, states: SensorStates, methods: Set[str]) -> Iterator[ImputedFacts]:
        """The offs and then the ons that the sensor's states lack."""
        is_split = states.complete & (states.activations_inside > self.most_activations)
        unclosed = np.flatnonzero((~states.closed & states.followed) | is_split)
        unopened = np.flatnonzero(~states.opened | is_split)
        if not len(unclosed) and not len(unopened):
            return
        interruptions = self._interruptions(sensor, states)
        offs = self._off_times(states, unclosed, interruptions, "locf" in methods)
        ons = self._on_times(states, unopened, interruptions, "nocb" in methods)
        # The states that are split have both a new off and a new on, in the same order.
        off_splits = is_split[unclosed]
        on_splits = is_split[unopened]
        previous = states.since[unopened]  # The sensor's reading before each new on.
        previous[on_splits] = offs[off_splits]

        # A state that nothing interrupts just goes on: its next reading is a repeat, or its own end.
        keeps_off = offs < states.until[unclosed]
        on_fits = ons > previous
        keeps_off[off_splits] &= on_fits[on_splits]
        # A lone off still needs an on. If the estimate is too early, it comes halfway from the reading before.
        ons = np.where(on_fits, ons, (previous + states.until[unopened]) // 2)
        keeps_on = on_fits | (~on_splits & (ons > previous))

        if self.off_certainty >= LEAST_CERTAINTY:
            method = "locf" if "locf" in methods else "instance"
            yield ImputedFacts.of(method, offs[keeps_off], sensor, State.OFF, self.off_certainty)
        if self.on_certainty >= LEAST_CERTAINTY:
            method = "nocb" if "nocb" in methods else "instance"
            yield ImputedFacts.of(method, ons[keeps_on], sensor, State.ON, self.on_certainty)

    def _interruptions(self, sensor: int, states: SensorStates) -> Ints:
        """The times at which its interrupters fire, between two times that never come."""
        if not self.interrupters.any():
            return np.array([-NEVER, NEVER])
        fired = states.activations
        times = fired.time[self.interrupters[fired.sensor] & (fired.sensor != sensor)]
        return np.concatenate([[-NEVER], times, [NEVER]])

    def _off_times(self, states: SensorStates, chosen: Ints, interruptions: Ints, is_carried: bool) -> Ints:
        """When the chosen states end. A carried one is as long as the longest, unless it is interrupted sooner."""
        start = states.start[chosen]
        if not is_carried:
            return start + self._likely_durations(states, chosen, START)
        next_interruption = interruptions[np.searchsorted(interruptions, start + SECOND, "right")]
        offs: Ints = np.minimum(start + self.durations[-1], next_interruption - SECOND)
        return offs

    def _on_times(self, states: SensorStates, chosen: Ints, interruptions: Ints, is_carried: bool) -> Ints:
        """When the chosen states begin: as `_off_times`, but backwards from their ends."""
        end = states.until[chosen]
        if not is_carried:
            return end - self._likely_durations(states, chosen, END)
        last_interruption = interruptions[np.searchsorted(interruptions, end - SECOND) - 1]
        ons: Ints = np.maximum(end - self.durations[-1], last_interruption + SECOND)
        return ons

    def _likely_durations(self, states: SensorStates, chosen: Ints, side: int) -> Ints:
        """For each chosen state, the instances' median duration, weighted by how alike the contexts are on one side."""
        windows, window_of_state = np.unique(states.windows[chosen, side], return_inverse=True)
        similarity = states.contexts[windows].likeness(self.contexts[side])
        cumulative = np.cumsum(np.square(np.square(similarity)), axis=1)  # The fourth power favours close matches.
        median = (cumulative >= cumulative[:, -1:] / 2).argmax(axis=1)
        durations: Ints = self.durations[median][window_of_state]
        return durations.clip(1)


def _most_activations(by_recording: list[SensorStates], loss: float) -> float:
    """The number of activations above which a complete state is taken for two. A share loss² of them are above it."""
    counts = np.concatenate([states.activations_inside[states.complete] for states in by_recording])
    merged_share = min(loss, MOST_LOSS) ** 2
    if merged_share * len(counts) < 1:
        return np.inf
    return float(np.quantile(counts, 1 - merged_share, method="higher"))


def _instances(samples: list[_Sample]) -> tuple[Ints, tuple[Contexts, Contexts]]:
    """The durations of trusted states, spread evenly from the shortest to the longest, and their two contexts."""
    durations = np.concatenate([states.durations[trusted] for states, trusted in samples])
    windows = np.concatenate([states.windows[trusted] for states, trusted in samples])
    recordings = np.repeat(np.arange(len(samples)), [trusted.sum() for _, trusted in samples])
    ranks = np.unique(np.linspace(0, len(durations) - 1, INSTANCES).round().astype(int))
    taken = np.argsort(durations)[ranks]

    def contexts_at(side: int) -> Contexts:
        places = zip(recordings[taken], windows[taken, side], strict=True)
        return Contexts.listing([samples[recording].states.contexts.heard_in(window) for recording, window in places])

    return durations[taken], (contexts_at(START), contexts_at(END))


def _interrupters(samples: list[_Sample], sensor_count: int) -> NDArray[np.bool_]:
    """For each sensor, whether it fires much more rarely during the trusted states than it does in general."""
    firings_during = np.zeros(sensor_count)
    firings = np.zeros(sensor_count)
    time_on = 0
    elapsed = 1  # So that it is never 0.
    for states, trusted in samples:
        time = states.activations.time
        start = states.start[trusted]
        end = np.maximum(states.until[trusted], start + 1)
        _, inside = ranges(np.searchsorted(time, start, "right"), np.searchsorted(time, end))
        firings_during += np.bincount(states.activations.sensor[inside], minlength=sensor_count)
        firings[: len(states.activation_counts)] += states.activation_counts
        time_on += int(states.durations[trusted].sum())
        if len(time):
            elapsed += int(time[-1] - time[0])
    return firings_during <= RARELY * firings * time_on / elapsed
