"""Cuts a home's events into recordings: the unbroken stretches of time with data."""

from collections.abc import Iterator, Sequence

import numpy as np

from reasoning import spans
from reasoning.arrays import Ints
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream
from reasoning.homes.windows import Recording


class RecordingCutter:
    """A recording runs from the first to the last reading in a span of `watched` time, less what is `excluded`.

    It takes all events at once, or in consecutive streams. The pieces of one recording then have the same start.
    """

    def __init__(self, watched: Ints, excluded: Sequence[tuple[int, int]], zone: str) -> None:
        self.watched = watched
        self.excluded = excluded
        self.zone = zone
        self.last = spans.ALWAYS[0]  # The time of the last reading in watched time.
        self._began = spans.ALWAYS[0]  # That of the first reading in the same span.
        self._latest = Stream.empty()  # Each sensor's last event before `_pending`.
        self._pending = Stream.empty()

    def pieces(self, stream: Stream, readings: Ints) -> Iterator[Recording]:
        """The stream's recordings. `readings` has the times of those events that are neither imputed nor derived."""
        self._pass_until(spans.ALWAYS[1])
        self._pending = stream
        bounds = np.searchsorted(readings, self.watched)
        for span in np.flatnonzero(bounds[:, 0] < bounds[:, 1]).tolist():
            first, last = bounds[span]
            if self.last < self.watched[span, 0]:  # No earlier stream has reached this span.
                self._began = int(readings[first])
            given_until = max(self.last + 1, self._began)  # Earlier pieces have the events before this time.
            self.last = int(readings[last - 1])
            for start, end in spans.without([self._began, self.last + 1], self.excluded).tolist():
                if end < given_until:
                    continue
                events = stream.between(max(start, given_until), end)
                if start >= given_until:
                    events = self._with_carried_states(events, start)
                yield Recording(events, start, end, self.zone)

    def _with_carried_states(self, events: Stream, start: int) -> Stream:
        """The events of a recording that begins at `start`, after the earlier ones that still hold then.

        After excluded time, a sensor is still in the state that it last reported. A fault outlasts any gap.
        """
        self._pass_until(start)
        latest = self._latest
        is_held = np.isin(latest.state, (State.ON, State.UNAVAILABLE)) & (latest.time >= self._began)
        carried = latest.where(is_held | (latest.state == State.FAULTY))
        return events.after(carried) if len(carried.time) else events

    def _pass_until(self, time: int) -> None:
        """Moves the pending events before this time into `_latest`."""
        passed = int(np.searchsorted(self._pending.time, time))
        if passed:
            newer = self._pending[:passed].last_of_each()
            self._latest = newer.after(self._latest).last_of_each()
            self._pending = self._pending[passed:]
