"""Follows one recording as it grows. What it calls final is what the whole recording gives, whatever comes later."""

from typing import NamedTuple

import numpy as np

from reasoning.arrays import Ints
from reasoning.certainty.trust import Trust
from reasoning.events.chain import Chain
from reasoning.events.joins import deduce
from reasoning.homes.domain import ORDER
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.live.tail import Tail
from reasoning.recognition.decoder import Decoder, Instances, confidence
from reasoning.recognition.recogniser import Recogniser, WindowDegrees
from reasoning.spans import SECOND


class Instance(NamedTuple):
    start: int
    end: int
    activity: int  # An index into the recogniser's activities.
    degree: float
    confidence: float


class Follower:
    """Recognises and decodes the end of a recording, in windows of `length` microseconds.

    A window passes two marks. Its degrees are fixed once no reading that its rules reach can still come. Later,
    once the decoder cannot change its activity either, it lies before `settled`, and its instance is final. Each call
    decodes again from `settled`, with the scores that the decoder had there.
    """

    def __init__(
        self,
        recording: Recording,
        recogniser: Recogniser,
        decoder: Decoder,
        length: int,
        trust: Trust | None,
        chain: Chain | None,
    ) -> None:
        self.recogniser = recogniser
        self.decoder = decoder
        self.length = length
        self.chain = chain
        self.zone = recording.zone
        self.settled = recording.start - recording.start % length
        self.tail = Tail(recording.stream, self.settled, trust)
        activity_count = len(recogniser.activities)
        self._scores = np.zeros(activity_count + 1)
        # Of the windows from `settled` on, as far as their degrees are fixed.
        self._fixed = WindowDegrees(np.zeros((0, activity_count), np.float32), np.zeros(0, bool))
        self._lag = _decoding_lag(decoder, length)

        # How far, in microseconds, a window's degrees depend on earlier and on later readings.
        chain_back, chain_ahead = chain.reach if chain else (0, 0)
        rules_back = [program.reach[0] for program in recogniser.programs]
        features_back = [feature.within * SECOND for feature in recogniser.domain.weighted_features.values()]
        self._back = chain_back + int(max(0, *rules_back, *features_back)) + 2 * length
        self._rules_ahead = int(max(program.reach[1] for program in recogniser.programs))
        self._events_ahead = chain_ahead + self.tail.ahead  # Before an event is derived, or its certainty is known.
        self._horizon_back = _horizon(recogniser, step=-1)
        self._horizon_ahead = _horizon(recogniser, step=1)

    def follow(self, complete: int, now: int, ended: bool = False) -> tuple[Instance, list[Instance]]:
        """The window at `now`, and the newly final instances. No reading from before `complete` is still to come.

        If the recording has `ended`, `now` is its last reading and everything is final.
        """
        events = self.tail.events()
        # A state counts at a window's middle, so a reading after that first shows in the next window.
        end = now + 1 if ended else now + self.length // 2
        windows = Windows.by_clock(self.settled, end, self.length)
        unsettled = self._degrees_until(end, events)
        path, instances = self.decoder.decode(unsettled, windows, self.recogniser.activities, self._scores)

        fixed_count = int(np.searchsorted(windows.end, self._fixed_until(events, complete), "right"))
        if fixed_count > len(self._fixed.blind):
            still_needed = self.settled + fixed_count * self.length - self._back
            self.tail.forget(events, still_needed, self._horizon_back, self.length)
        else:
            fixed_count = len(self._fixed.blind)
        cut = len(windows) if ended else max(fixed_count - self._lag, 0)
        is_cut_through = (instances.first < cut) & (cut < instances.last)
        cut = int(instances.first[is_cut_through].min(initial=cut))  # An instance becomes final as a whole.
        self._settle(unsettled, cut, fixed_count)
        return self._last_window(unsettled, path, windows), _ending_by(cut, instances, windows)

    def _degrees_until(self, end: int, events: Stream) -> WindowDegrees:
        """The degrees of the windows from `settled` on: those that are fixed, and then fresh ones."""
        start = self.tail.start
        if self.chain:
            derived = deduce(self.chain, [Recording(events, start, end, self.zone)])
            events = events.merged(derived.stream(0))
        recording = Recording(events, start, end, self.zone)
        fresh = self.recogniser.window_degrees(recording, Windows.by_clock(start, end, self.length))
        first_open = (self.settled - start) // self.length + len(self._fixed.blind)
        return WindowDegrees(
            np.concatenate([self._fixed.degrees, fresh.degrees[first_open:]]),
            np.concatenate([self._fixed.blind, fresh.blind[first_open:]]),
        )

    def _fixed_until(self, events: Stream, complete: int) -> int:
        """The time by which a window must end, to have all the events that it can reach."""
        if self.tail.trust:  # If all later readings are false, the recording ends here.
            complete = min(complete, int(events.time.max(initial=self.settled)))
        complete -= self._events_ahead
        complete -= complete % self.length
        until = complete - self._rules_ahead
        if self._horizon_ahead:  # An order role looks as far as the next certain activation, or its horizon.
            is_certain_activation = (events.changes == State.ON) & (events.certainty == 1)
            fired = events.time[is_certain_activation & (events.time < complete)]
            until = min(until, int(fired.max(initial=complete - self._horizon_ahead)))
        return until

    def _settle(self, unsettled: WindowDegrees, cut: int, fixed_count: int) -> None:
        """Moves `settled` past the first `cut` windows, and keeps the fixed degrees of the rest."""
        self._fixed = WindowDegrees(unsettled.degrees[cut:fixed_count], unsettled.blind[cut:fixed_count])
        if cut:
            self._scores = self.decoder.scores_after(unsettled.degrees[:cut], self.recogniser.activities, self._scores)
            self.settled += cut * self.length

    def _last_window(self, unsettled: WindowDegrees, path: Ints, windows: Windows) -> Instance:
        activity = int(path[-1])
        degree = float(unsettled.degrees[-1, activity])
        (share,) = confidence(unsettled.degrees[-1:], self.decoder.scale, path[-1:])
        return Instance(int(windows.start[-1]), int(windows.end[-1]), activity, degree, float(share))


def _decoding_lag(decoder: Decoder, length: int) -> int:
    """How many later windows can change the instance that a window is part of."""
    gap_seconds = 0.0
    if decoder.kind == "viterbi":
        gap_seconds = max((decoding.gap_seconds for decoding in decoder.activities.values()), default=0)
    # Twice the gap: two runs are joined across one, unless the gap of another activity holds one of them.
    return decoder.lag + 2 * int(np.ceil(gap_seconds * SECOND / length)) + 1


def _horizon(recogniser: Recogniser, step: int) -> int:
    """How far the recogniser's order roles look in one direction; 0 if none does."""
    names = [role.name for program in recogniser.programs for _, role in program.roles]
    horizons = [recogniser.domain.horizons[name] for name in names if name in ORDER and ORDER[name].step == step]
    return int(max(horizons, default=0))


def _ending_by(window: int, instances: Instances, windows: Windows) -> list[Instance]:
    """The instances that lie before this window."""
    ended = np.flatnonzero(instances.last <= window)
    columns = (
        windows.start[instances.first[ended]],
        windows.end[instances.last[ended] - 1],
        instances.activity[ended],
        instances.degree[ended],
        instances.confidence[ended],
    )
    return list(map(Instance, *(column.tolist() for column in columns)))
