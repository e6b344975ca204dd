"""One model on one home, fed with readings as they come, from each recording to the next."""

from collections import defaultdict
from dataclasses import replace

from kb.data.home import Home
from kb.models.model import Model
from kb.recognition.run import Recognition
from kb.recognition.window_limits import WindowLimits
from reasoning import spans
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream
from reasoning.homes.windows import Recording
from reasoning.live.follower import Follower, Instance

Row = tuple[int, int, str, float, float]  # As in `Recognition.instances`.
BEFORE_ALL = spans.ALWAYS[0]


class IncrementalRecognition:
    """Gives the instances of `Recognition` as they become final, which those that end by `settled` are.

    Without a `follower`, no recording is going on.

    A sensor's first on or off shows that its earlier outages could have hidden activations. If windows have been
    recognised without knowing that, `misled` is set, and the caller must `begin` again and feed the same readings.
    The sensor is then known from the start for one that turns on and off.
    """

    def __init__(self, home: Home, model: Model, lateness: int) -> None:
        self.recognition = Recognition(home, model)
        self.lateness = lateness
        self.actor = model.actor or ""
        self._window_length = model.description.segmentation.length
        self._switches = defaultdict[int, set[int]](set)  # By a recording's start, the sensors that misled it.
        self.begin()

    def begin(self) -> None:
        """Forgets the readings so far."""
        self.follower: Follower | None = None
        self.misled = False
        self.start = BEFORE_ALL  # Of the current recording.
        self.settled = BEFORE_ALL
        self._trusted_start = BEFORE_ALL  # Later than `start` if the first readings are taken to be false.
        self._end = BEFORE_ALL
        self._previous_end = BEFORE_ALL
        self._unheard: set[int] = set()  # The sensors that have had an outage, and have yet to turn on or off.

    def take(self, piece: Recording) -> list[Row]:
        """The instances that the earlier pieces of stored readings make final. This one waits for `follow` or `end`."""
        if self.follower and piece.start == self.start:
            _, rows = self.follow(self._end - 1, self._end - 1)
            self.add(piece.stream)
        else:
            rows = self.end(piece.start)
            self._start_recording(piece)
        self._end = piece.end
        return rows

    def _start_recording(self, piece: Recording) -> None:
        self.start = piece.start
        description = self.recognition.model.description
        stream = piece.stream
        reported = (stream.time >= piece.start) | (stream.state != State.FAULTY)
        if description.trust and reported.any() and stream.time[reported][0] == piece.start:
            trusted_times = stream.time[reported & (description.trust.certainties(stream) > 0)]
            if not len(trusted_times):
                return
            piece = replace(piece, start=int(trusted_times[0]))
        deduced = self.recognition.home.deduced
        chain = deduced.chain if deduced else None
        self.follower = Follower(
            piece, self.recognition.recogniser, description.decoder, self._window_length, description.trust, chain
        )
        self.follower.tail.note_switches(sorted(self._switches[self.start]))
        self._trusted_start = piece.start
        self._unheard = set()
        self._check_unheard()

    def add(self, events: Stream) -> None:
        """Adds events to the current recording."""
        assert self.follower
        self.follower.tail.add(events)
        if events.lost.any() or not self._unheard.isdisjoint(events.sensor.tolist()):
            self._check_unheard()

    def _check_unheard(self) -> None:
        """Sets `misled` if a sensor has first turned on or off after an outage, and notes new outages."""
        assert self.follower
        events = self.follower.tail.events()
        switches = set(events.switches.tolist())
        heard_late = self._unheard & switches
        if heard_late:
            self._switches[self.start] |= heard_late
            self.misled = True
        self._unheard = {*self._unheard, *events.sensor[events.lost].tolist()} - switches

    def follow(self, last: int, now: int) -> tuple[Instance, list[Row]]:
        """The window at `now`, and the newly final instances, given the time of the last reading."""
        assert self.follower
        current, finals = self.follower.follow(last - self.lateness, now)
        self.settled = self.follower.settled
        if not finals:
            return current, []
        return current, self._rows(finals, self._limits(self._previous_end))

    def end(self, next_start: int = spans.ALWAYS[1]) -> list[Row]:
        """The recording's remaining instances, given the start of the next recording."""
        follower = self.follower
        if not follower:
            return []
        last = int(follower.tail.events().time.max(initial=follower.settled))
        if any(start == self._end for start, _ in self.recognition.home.excluded):
            last = max(last, self._end - 1)
        _, finals = follower.follow(last, last, ended=True)
        limits = self._limits(self._previous_end, next_start)
        self.follower = None
        self._previous_end = last + 1
        self.settled = limits.end(follower.settled, last + 1)
        return self._rows(finals, limits)

    def _limits(self, *edges: int) -> WindowLimits:
        """The limits of the outer windows, given the nearer edge of each neighbouring recording."""
        return WindowLimits([(edge, edge) for edge in edges], self.recognition.home.excluded, self._window_length)

    def _rows(self, finals: list[Instance], limits: WindowLimits) -> list[Row]:
        names = self.recognition.names
        first_window = self._trusted_start - self._trusted_start % self._window_length
        earliest = limits.start(first_window, self._trusted_start)
        return [
            (max(start, earliest), min(end, self.settled), names[activity], degree, confidence)
            for start, end, activity, degree, confidence in finals
        ]
