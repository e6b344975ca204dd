"""Follows one recording. What it calls final is what the whole recording gives, whatever comes later."""

from typing import NamedTuple

import numpy as np

from reasoning.certainty.trust import Trust
from reasoning.events.chain import Chain
from reasoning.events.joins import deduce
from reasoning.homes.domain import ORDER
from reasoning.homes.stream import State, Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.live.tail import Tail
from reasoning.recognition.decoder import Decoder, confidence
from reasoning.recognition.rules import Recogniser, WindowDegrees
from reasoning.spans import SECOND


class Instance(NamedTuple):
    start: int
    end: int
    activity: int
    degree: float
    confidence: float


class Follower:
    """Instances that end by `settled` are final. From there it decodes again each time, from the scores it carries."""

    def __init__(
        self, recording: Recording, recogniser: Recogniser, decoder: Decoder, length: int, trust: Trust | None,
        chain: Chain | None,
    ) -> None:  # fmt: skip
        self.recogniser, self.decoder, self.length, self.chain, self.zone = (
            recogniser,
            decoder,
            length,
            chain,
            recording.zone,
        )
        self.settled = recording.start - recording.start % length
        self.tail, self._scores = Tail(recording.stream, self.settled, trust), np.zeros(len(recogniser.activities) + 1)
        self._final = WindowDegrees(
            np.zeros((0, len(recogniser.activities)), np.float32), np.zeros(0, bool)
        )  # From `settled`.
        domain, (back, ahead) = recogniser.domain, chain.reach if chain else (0, 0)
        programs = recogniser.programs
        features = (each.within * SECOND for each in domain.weighted.values())
        self._back = back + int(max(*(each.reach[0] for each in programs), *features, 0)) + 2 * length
        self._ahead, self._stages = int(max(each.reach[1] for each in programs)), ahead + self.tail.ahead
        order = [role.name for each in programs for _, role in each.roles if role.name in ORDER]
        self._horizons = [
            int(max((domain.horizons[name] for name in order if ORDER[name][0] == side), default=0)) for side in (-1, 1)
        ]
        # Two instances are joined across a gap, unless a longer gap of another activity holds one of them.
        gap = max((each.gap_seconds for each in decoder.activities.values()), default=0) * (decoder.kind == "viterbi")
        self._lag = decoder.lag + 2 * int(np.ceil(gap * SECOND / length)) + 1

    def follow(self, complete: int, now: int, ended: bool = False) -> tuple[Instance, list[Instance]]:
        """The window at `now`, and the newly final instances. No reading from before `complete` is still to come.

        If the recording has `ended`, `now` is its last reading and everything is final.
        """
        length, activities, events = self.length, self.recogniser.activities, self.tail.events()
        # A state counts at a window's middle, so a reading after that first shows in the next.
        end = now + 1 if ended else now + length // 2
        recording = Recording(events, self.tail.start, end, self.zone)
        if self.chain:
            recording = Recording(
                events.merged(deduce(self.chain, [recording]).stream(0)), self.tail.start, end, self.zone
            )
        pending, held = (self.settled - self.tail.start) // length + len(self._final.blind), self._final
        fresh = self.recogniser.evidence(recording, Windows.by_clock(self.tail.start, end, length))
        evidence = WindowDegrees(
            np.concatenate([held.degrees, fresh.degrees[pending:]]), np.concatenate([held.blind, fresh.blind[pending:]])
        )
        windows = Windows.by_clock(self.settled, end, length)
        path, found = self.decoder.decode(evidence, windows, activities, self._scores)
        sure = confidence(evidence.degrees[-1:], self.decoder.scale, path[-1:])
        current = Instance(
            int(windows.start[-1]),
            int(windows.end[-1]),
            int(path[-1]),
            float(evidence.degrees[-1, path[-1]]),
            float(sure[0]),
        )

        final = max(len(held.blind), int(np.searchsorted(windows.end, self._known(events, complete), "right")))
        cut = len(windows) if ended else max(final - self._lag, 0)
        cut = int(found.first[(found.first < cut) & (cut < found.last)].min(initial=cut))
        done = np.flatnonzero(found.last <= cut)
        columns = (
            windows.start[found.first[done]],
            windows.end[found.last[done] - 1],
            found.activity[done],
            found.degree[done],
            found.confidence[done],
        )
        self._final = WindowDegrees(evidence.degrees[cut:final], evidence.blind[cut:final])
        if final > len(held.blind):
            self.tail.forget(events, self.settled + final * length - self._back, self._horizons[0], length)
        if cut:
            self._scores = self.decoder.scores_after(evidence.degrees[:cut], activities, self._scores)
            self.settled += cut * length
        return current, list(map(Instance, *(column.tolist() for column in columns)))

    def _known(self, events: Stream, complete: int) -> int:
        """Windows that end by this time have all the events that they can reach."""
        if self.tail.trust:  # If all later readings are false, the recording ends here.
            complete = min(complete, int(events.time.max(initial=self.settled)))
        complete -= self._stages
        complete -= complete % self.length
        if not self._horizons[1]:
            return complete - self._ahead
        fired = events.time[
            (events.levels_and_changes[1] == State.ON) & (events.certainty == 1) & (events.time < complete)
        ]
        return min(complete - self._ahead, int(fired.max(initial=complete - self._horizons[1])))
