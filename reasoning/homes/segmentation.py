"""The ways in which a recording is cut into windows (Salguero et al., §4.1)."""

from dataclasses import dataclass, field, replace

import numpy as np

from perception.errors import InputError
from reasoning.arrays import Ints
from reasoning.homes.event_state import State
from reasoning.homes.states import States
from reasoning.homes.windows import Recording, Windows
from reasoning.spans import MINUTE

KINDS = ("time", "events", "activity", "recording", "step")


@dataclass(frozen=True)
class Segmentation:
    """One way to cut windows: by time, by a number of events, at labels, one a recording, or one a step."""

    kind: str = "time"
    length: int = MINUTE  # Of a window by time, in microseconds.
    events: int = 10  # In a window by events.
    edges: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"windows must be one of {', '.join(KINDS)}.")

    def at(self, start: Ints, end: Ints) -> "Segmentation":
        """A copy that knows the starts and ends of these labels, at which windows by activity are cut."""
        return replace(self, edges=np.union1d(start, end))

    def cut(self, recording: Recording) -> Windows:
        """The recording's windows."""
        stream = recording.stream
        if self.kind == "time":
            return Windows.by_clock(recording.start, recording.end, self.length)
        if self.kind == "events":
            return _cut_at(stream.time[stream.state <= State.ON][:: self.events], recording)
        if self.kind == "activity":
            return _cut_at(self.edges, recording)
        if self.kind == "step":
            steps = States.of(stream, recording.end)
            if len(steps.start):
                return _window_for_each(steps, recording.end)
        return Windows(np.array([recording.start]), np.array([recording.end]))


def _cut_at(times: Ints, recording: Recording) -> Windows:
    """Windows that cover the recording, with an edge at each of the times that lie inside it."""
    inside = times[(recording.start < times) & (times < recording.end)]
    edges = np.union1d([recording.start, recording.end], inside)
    return Windows(edges[:-1], edges[1:])


def _window_for_each(steps: States, recording_end: int) -> Windows:
    """A window for each time at which steps start. It is never empty, and ends before the next begins."""
    start, first_step = np.unique(steps.start, return_index=True)
    end = np.maximum(steps.until[first_step], start + 1)
    next_start = np.r_[start[1:], recording_end]
    return Windows(start, np.minimum(end, next_start))
