"""One model on one home, from each recording to the next."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from kb.data.home import Home
from kb.models.model import Model
from kb.recognition.run import Recognition
from reasoning import spans
from reasoning.arrays import Ints
from reasoning.homes.stream import State, Stream
from reasoning.homes.windows import Recording
from reasoning.live.follower import Follower, Instance

Row = tuple[int, int, str, float, float]  # As in `Recognition.instances`.


class IncrementalRecognition:
    """Instances that end by `settled` are final. Without a `follower`, no recording is going on.

    A sensor's first on or off shows that its earlier outages could have hidden activations. If that comes too late,
    the pursuit is `misled`, and must `begin` again. It then knows the sensor for one of states.
    """

    def __init__(self, home: Home, model: Model, lateness: int) -> None:
        self.recognition, self.lateness, self.actor = Recognition(home, model), lateness, model.actor or ""
        self._length, self._switches = model.description.segmentation.length, defaultdict[int, set[int]](set)
        self.begin()

    def begin(self) -> None:
        self.follower: Follower | None = None
        self.misled, self._unheard = False, set[int]()
        self.start = self.settled = self._first = self._end = self._former = spans.ALWAYS[0]

    def take(self, piece: Recording) -> list[Row]:
        """What the earlier pieces make final. This one is left for `follow` or `end`."""
        if self.follower and piece.start == self.start:
            rows = self.follow(self._end - 1, self._end - 1)[1]
            self.add(piece.stream)
        else:
            rows = self.end(piece.start)
            self._start(piece)
        self._end = piece.end
        return rows

    def _start(self, piece: Recording) -> None:
        own, stream, self.start = self.recognition, piece.stream, piece.start
        description = own.model.description
        fresh = (stream.time >= piece.start) | (stream.state != State.FAULTY)
        if description.trust and fresh.any() and stream.time[fresh][0] == piece.start:
            if not len(times := stream.time[fresh & (description.trust.certainties(stream) > 0)]):
                return
            piece = replace(piece, start=int(times[0]))
        chain = own.home.deduced.chain if own.home.deduced else None
        self.follower = Follower(piece, own.recogniser, description.decoder, self._length, description.trust, chain)
        self.follower.tail.know(sorted(self._switches[self.start]))
        self._first, self._unheard = piece.start, set()
        self._listen()

    def add(self, events: Stream) -> None:
        assert self.follower
        self.follower.tail.add(events)
        if events.lost.any() or not self._unheard.isdisjoint(events.sensor.tolist()):
            self._listen()

    def _listen(self) -> None:
        assert self.follower
        events = self.follower.tail.events()
        switches = set(events.switches.tolist())
        if woken := self._unheard & switches:
            self._switches[self.start] |= woken
            self.misled = True
        self._unheard = {*self._unheard, *events.sensor[events.lost].tolist()} - switches

    def follow(self, last: int, now: int) -> tuple[Instance, list[Row]]:
        """The window at `now`, and the newly final instances, given the time of the last reading."""
        assert self.follower
        current, finals = self.follower.follow(last - self.lateness, now)
        self.settled = self.follower.settled
        return current, self._rows(finals, self._taken(self._former)) if finals else []

    def end(self, following: int = spans.ALWAYS[1]) -> list[Row]:
        """The recording's remaining instances, given the start of the next."""
        if not (follower := self.follower):
            return []
        last = int(follower.tail.events().time.max(initial=follower.settled))
        if any(start == self._end for start, _ in self.recognition.home.excluded):
            last = max(last, self._end - 1)
        finals, taken = follower.follow(last, last, ended=True)[1], self._taken(self._former, following)
        self.follower, self._former = None, last + 1
        cut = spans.contain(taken, np.array([last + 1, follower.settled - 1])).any()
        self.settled = last + 1 if cut else follower.settled
        return self._rows(finals, taken)

    def _taken(self, *edges: int) -> Ints:
        """A recording's outer windows stop short of excluded time, and of other recordings."""
        near = [(each - self._length, each + self._length) for each in edges]
        return spans.united([*near, *self.recognition.home.excluded])

    def _rows(self, finals: list[Instance], taken: Ints) -> list[Row]:
        names, low = self.recognition.names, self._first - self._first % self._length
        low = self._first if spans.contain(taken, np.array([low, self._first - 1])).any() else low
        return [
            (max(start, low), min(end, self.settled), names[activity], degree, confidence)
            for start, end, activity, degree, confidence in finals
        ]
