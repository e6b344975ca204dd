"""The part of a growing stream that later windows can still depend on."""

from dataclasses import replace

import numpy as np

from reasoning.certainty.trust import DELAYS, NEIGHBOURS, Trust
from reasoning.homes.event_state import State
from reasoning.homes.kernels import NEAREST
from reasoning.homes.stream import Stream
from reasoning.spans import DAY

LONG_AGO = 40 * DAY  # Beyond the reach of any role.


class Tail:
    """The events from `start` on. Of the time before, it holds only what gives each sensor its state."""

    def __init__(self, stream: Stream, start: int, trust: Trust | None) -> None:
        self.start = start
        self.trust = trust
        self._recent = stream
        self._states = stream[:0]  # Made-up events that put each sensor in the state that it had at `start`.
        self._context = stream[:0]  # The earlier readings by which `trust` judges the recent ones.

    @property
    def ahead(self) -> int:
        """For how many microseconds after a reading its certainty can still change."""
        return int(DELAYS[-1]) if self.trust and not self.trust.causal else 0

    def note_switches(self, sensors: list[int]) -> None:
        """Takes note that these sensors report on and off, though they may not have done so yet.

        It gives each an off long ago, which changes no degree.
        """
        count = len(sensors)
        self._states = Stream(
            time=np.full(count, self._recent.time.min(initial=self.start) - LONG_AGO),
            sensor=np.array(sensors, np.int64),
            state=np.full(count, State.OFF, np.int8),
            certainty=np.ones(count),
            value=np.full(count, np.nan),
            row=np.zeros(count, np.int64),
        )

    def add(self, events: Stream) -> None:
        self._recent = events.merged(self._recent)

    def events(self) -> Stream:
        """The stream that rules see: the sensors' earlier states, and the recent readings that are trusted."""
        recent = self._recent
        if self.trust:
            certainty = self.trust.certainties(recent.merged(self._context))[len(self._context.time) :]
            recent = replace(recent, certainty=certainty).where(certainty > 0)
        return recent.merged(self._states)

    def forget(self, events: Stream, before: int, horizon: int, length: int) -> None:
        """Drops what no window from `before` on can depend on. `events` is what `events()` gave last.

        An order role may still reach the last `NEAREST` activations within its `horizon`, so those stay. It cuts
        only between windows of this `length`.
        """
        activations = np.flatnonzero((events.changes == State.ON) & (events.time < before))
        reached = int(events.time[activations[-NEAREST]]) if len(activations) >= NEAREST else self.start
        start = max(reached, before - horizon)
        start -= start % length
        if start <= self.start:
            return
        self.start = start
        self._states = _summary(events[: np.searchsorted(events.time, start)], start)
        cut = int(np.searchsorted(self._recent.time, start))
        if self.trust:
            self._context = _context_in(self._recent[:cut].merged(self._context), self.trust)
        self._recent = self._recent[cut:]


def _context_in(earlier: Stream, trust: Trust) -> Stream:
    """The readings that can be a later one's neighbour: each sensor's last sure one, and its last plausible one."""
    priors = trust.priors(earlier.certainty)
    numbered = replace(earlier, row=np.arange(len(earlier.time)))
    says_state = earlier.state <= State.ON
    positions = [numbered.where(says_state & (priors >= least)).last_of_each().row for least in NEIGHBOURS]
    return earlier[np.unique(np.concatenate(positions))]


def _summary(stream: Stream, now: int) -> Stream:
    """Events that leave each sensor as the stream does.

    Each sensor gets an on long ago, whose certainty is its level. One that is unavailable says so just before `now`.
    """
    switches = stream.where((stream.state <= State.ON) | (stream.state == State.FAULTY))
    levels = replace(switches, certainty=switches.levels).last_of_each()
    ons = replace(levels, time=np.full_like(levels.time, now - LONG_AGO), state=np.full_like(levels.state, State.ON))
    latest = stream.last_of_each()
    lost = latest.where(latest.lost)
    return replace(lost, time=np.full_like(lost.time, now - 1)).merged(ons)
