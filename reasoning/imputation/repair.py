"""Mends sensor states that lack their on or off reading, by the complete ones (Razzaq et al., §3.5.2 and §3.5.3)."""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from reasoning.arrays import Ints
from reasoning.homes.states import MISSING, States
from reasoning.homes.stream import State, Stream
from reasoning.imputation.contexts import Contexts
from reasoning.imputation.facts import ImputedFacts
from reasoning.spans import SECOND, ranges

SURE = 0.9  # No imputed reading is more certain.
HABIT = 0.45  # Readings lost at random make under half of the rest repeats. A sensor with more just repeats itself.
FEW = 5  # Counts up to this may be chance.
INSTANCES = 128
FOREIGN = 0.3  # A sensor ends another's state if it fires this much more rarely during that state than at other times.


@dataclass(frozen=True)
class Seen:
    """The states of one sensor, among the activations of all.

    `contexts` has a row for each window with any reading, which says what sensors were heard in it.
    """

    start: Ints
    until: Ints
    opened: NDArray[np.bool_]
    closed: NDArray[np.bool_]
    since: Ints  # The time of the sensor's reading before each state.
    windows: Ints  # The rows of `contexts` in which each starts and ends, as two columns.
    ended: NDArray[np.bool_]  # Whether another state follows at `until`, and not an outage or the recording's end.
    contexts: Contexts
    activations: Stream
    totals: Ints  # How many of those each sensor has.

    @cached_property
    def crowd(self) -> Ints:
        """How many activations fall in each state."""
        times = self.activations.time
        return np.searchsorted(times, self.until) - np.searchsorted(times, self.start, "right")


@dataclass(frozen=True)
class Habits:
    """What a sensor's complete states are like. `loss` estimates the share of its readings that never arrive."""

    loss: float
    trust: tuple[float, float]  # The certainty of an imputed off and on.
    durations: Ints  # Of the instances, rising.
    contexts: tuple[Contexts, Contexts]  # Round their starts, and their ends.
    longest: float
    crowd: float  # A state with more activations in it is two, between which an off and an on were both lost.
    foreign: NDArray[np.bool_]

    @classmethod
    def of(cls, seen: list[Seen], size: int, carried: bool) -> "Habits | None":
        complete = [each.opened & each.closed for each in seen]
        whole = sum(int(each.sum()) for each in complete)
        repeats = [
            sum(int((~each.closed & each.ended).sum()) for each in seen),
            sum(int((~each.opened).sum()) for each in seen),
        ]
        share = min(repeats) / max(min(repeats) + whole, 1)
        if not whole or (share > HABIT and min(repeats) > 4 * FEW):
            return None
        # Loss explains as many repeats of on as of off. The surplus of either is the sensor's own.
        off, on = (SURE * min(1, (min(repeats) + FEW) / max(count, 1)) for count in repeats)
        loss = min(repeats) / (whole + FEW)
        crowds = np.concatenate([each.crowd[own] for each, own in zip(seen, complete, strict=True)])
        merged = min(loss, 0.7) ** 2
        crowd = float(np.quantile(crowds, 1 - merged, method="higher")) if merged * whole >= 1 else np.inf
        trusted = [own & (each.crowd <= crowd) for each, own in zip(seen, complete, strict=True)]
        pairs = list(zip(seen, trusted, strict=True))
        durations = np.concatenate([(each.until - each.start)[own] for each, own in pairs])
        taken = np.argsort(durations)[np.unique(np.linspace(0, len(durations) - 1, INSTANCES).round().astype(int))]
        owner = np.repeat(np.arange(len(seen)), [own.sum() for own in trusted])[taken]
        windows = np.concatenate([each.windows[own] for each, own in pairs])[taken]
        starts, ends = (
            Contexts.listing([seen[k].contexts.heard_in(w) for k, w in zip(owner, side, strict=True)])
            for side in windows.T
        )
        foreign = _foreign(pairs, size) if carried else np.zeros(size, bool)
        return cls(loss, (off, on), durations[taken], (starts, ends), float(durations.max()), crowd, foreign)

    def repairs(self, sensor: int, seen: Seen, methods: Set[str]) -> Iterator[ImputedFacts]:
        split = seen.opened & seen.closed & (seen.crowd > self.crowd)
        unclosed = np.flatnonzero((~seen.closed & seen.ended) | split)
        unopened = np.flatnonzero(~seen.opened | split)
        since = np.where(split, seen.start, seen.since)
        if not len(unclosed) and not len(unopened):
            return
        others = seen.activations if self.foreign.any() else seen.activations[:0]
        barriers = np.r_[-(2**61), others.time[self.foreign[others.sensor] & (others.sensor != sensor)], 2**61]
        ends = seen.start[unclosed] + self._lengths(seen, unclosed, 0, "locf" in methods)
        if "locf" in methods:
            ends = np.minimum(
                ends, barriers[np.searchsorted(barriers, seen.start[unclosed] + SECOND, "right")] - SECOND
            )
        starts = seen.until[unopened] - self._lengths(seen, unopened, 1, "nocb" in methods)
        if "nocb" in methods:
            starts = np.maximum(starts, barriers[np.searchsorted(barriers, seen.until[unopened] - SECOND) - 1] + SECOND)
        # A state that nothing interrupts just goes on: its next reading is a repeat, or its own end.
        closing = ends < seen.until[unclosed]
        since[unclosed[split[unclosed]]] = ends[split[unclosed]]
        opening = starts > since[unopened]
        closing[split[unclosed]] &= opening[split[unopened]]
        starts = np.where(opening, starts, (since[unopened] + seen.until[unopened]) // 2)
        opening |= ~split[unopened] & (starts > since[unopened])
        for state, times, method in ((State.OFF, ends[closing], "locf"), (State.ON, starts[opening], "nocb")):
            if self.trust[state] >= 0.5:
                yield ImputedFacts.of(
                    method if method in methods else "instance", times, sensor, state, self.trust[state]
                )

    def _lengths(self, seen: Seen, states: Ints, side: int, carried: bool) -> Ints:
        """The median duration of the instances, each weighted by how like the state's its context is."""
        if carried:
            return np.full(len(states), int(self.longest))
        windows, own = np.unique(seen.windows[states, side], return_inverse=True)
        weights = np.cumsum(np.square(np.square(seen.contexts[windows].likeness(self.contexts[side]))), axis=1)
        lengths: Ints = self.durations[(weights >= weights[:, -1:] / 2).argmax(axis=1)][own]
        return lengths.clip(1)


def _foreign(trusted: list[tuple[Seen, NDArray[np.bool_]]], size: int) -> NDArray[np.bool_]:
    during, always, held, elapsed = np.zeros(size), np.zeros(size), 0, 1
    for each, own in trusted:
        time, sensor = each.activations.time, each.activations.sensor
        _, inside = ranges(
            np.searchsorted(time, each.start[own], "right"),
            np.searchsorted(time, each.until[own].clip(each.start[own] + 1)),
        )
        during += np.bincount(sensor[inside], minlength=size)
        always[: len(each.totals)] += each.totals
        held, elapsed = (
            held + int((each.until - each.start)[own].sum()),
            elapsed + int(time[-1] - time[0] if len(time) else 0),
        )
    return during <= FOREIGN * always * held / elapsed


def by_sensor(stream: Stream, states: States, contexts: Contexts, begins: Ints) -> dict[int, Seen]:
    """`begins` has the start of each window of `contexts`."""
    opened, closed = states.opening != MISSING, states.closing != MISSING
    activations = stream[np.sort(states.opening[opened])]
    totals = np.bincount(activations.sensor)
    last = np.diff(states.sensor, append=-1) != 0
    ended = ~last & (np.roll(states.start, -1) == states.until)
    since = np.where(np.roll(last, 1), stream.time[:1], np.roll(states.until, 1))
    windows = np.searchsorted(begins, np.column_stack([states.start, states.until]), "right") - 1
    owns = [slice(*bounds) for bounds in pairwise([0, *np.flatnonzero(last) + 1])]
    return {
        int(states.sensor[own.start]): Seen(
            states.start[own], states.until[own], opened[own], closed[own], since[own], windows[own], ended[own],
            contexts, activations, totals,
        )
        for own in owns
    }  # fmt: skip
