"""The part of a growing stream that later windows can still depend on."""

from dataclasses import replace

import numpy as np

from reasoning.certainty.trust import DELAYS, NEIGHBOURS, Trust
from reasoning.homes.kernels import NEAREST
from reasoning.homes.stream import State, Stream
from reasoning.spans import DAY

LONG_AGO = 40 * DAY  # Beyond the reach of any role.


class Tail:
    """Before `start`, it holds only what gives each sensor its state."""

    def __init__(self, stream: Stream, start: int, trust: Trust | None) -> None:
        self.start, self.trust = start, trust
        self._states = self._context = stream[:0]
        self._recent = stream

    def know(self, sensors: list[int]) -> None:
        """These are sensors of states, though they may not have said so yet. A first off changes nothing else."""
        time = np.full(len(sensors), self._recent.time.min(initial=self.start) - LONG_AGO)
        off, sure = np.full(len(time), State.OFF, np.int8), np.ones(len(time))
        self._states = Stream(time, np.array(sensors, np.int64), off, sure, sure * np.nan, 0 * time)

    def add(self, events: Stream) -> None:
        self._recent = events.merged(self._recent)

    def events(self) -> Stream:
        recent = self._recent
        if self.trust:
            certainty = self.trust.certainties(recent.merged(self._context))[len(self._context.time) :]
            recent = replace(recent, certainty=certainty)[np.flatnonzero(certainty > 0)]
        return recent.merged(self._states)

    def forget(self, events: Stream, before: int, horizon: int, length: int) -> None:
        """Keeps, of its `events`, whole windows from that time on, and the earlier ones that an order role may find."""
        found = np.flatnonzero((events.levels_and_changes[1] == State.ON) & (events.time < before))[-NEAREST:]
        start = max(int(events.time[found[0]]) if len(found) == NEAREST else self.start, before - horizon)
        if (start := start - start % length) <= self.start:
            return
        self.start, cut = start, int(np.searchsorted(self._recent.time, start))
        self._states = _summary(events[: np.searchsorted(events.time, start)], start)
        if self.trust:
            old = self._recent[:cut].merged(self._context)
            counted = (
                np.flatnonzero((self.trust.priors(old.certainty) >= least) & (old.state <= State.ON))
                for least in NEIGHBOURS
            )
            numbered = replace(old, row=np.arange(len(old.time)))
            self._context = old[np.unique(np.concatenate([numbered[events].last_of_each().row for events in counted]))]
        self._recent = self._recent[cut:]

    @property
    def ahead(self) -> int:
        return int(DELAYS[-1]) if self.trust and not self.trust.causal else 0


def _summary(stream: Stream, now: int) -> Stream:
    """For each sensor, an on as certain as it is to be on, and a report that it is unavailable if it is."""
    switches = stream[np.flatnonzero((stream.state <= State.ON) | (stream.state == State.FAULTY))]
    on = replace(switches, certainty=switches.levels_and_changes[0]).last_of_each()
    on = replace(on, time=np.full_like(on.time, now - LONG_AGO), state=np.ones_like(on.state))
    latest = stream.last_of_each()
    lost = latest[np.flatnonzero(latest.lost)]
    return replace(lost, time=np.full_like(lost.time, now - 1)).merged(on)
