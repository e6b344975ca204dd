"""The ways in which a recording is cut into windows (Salguero et al., §4.1)."""

from dataclasses import dataclass, field, replace

import numpy as np

from perception.errors import InputError
from reasoning.arrays import Ints
from reasoning.homes.states import States
from reasoning.homes.stream import State
from reasoning.homes.windows import Recording, Windows
from reasoning.spans import MINUTE

KINDS = ("time", "events", "activity", "recording", "step")


@dataclass(frozen=True)
class Segmentation:
    """`length` is that of a window by time, in microseconds, and `events` that of one by events."""

    kind: str = "time"
    length: int = MINUTE
    events: int = 10
    edges: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"windows must be one of {', '.join(KINDS)}.")

    def at(self, start: Ints, end: Ints) -> "Segmentation":
        """With the edges of these labels, which only windows by activity use."""
        return replace(self, edges=np.union1d(start, end))

    def cut(self, recording: Recording) -> Windows:
        stream, first, last = recording.stream, recording.start, recording.end
        if self.kind == "time":
            return Windows.by_clock(first, last, self.length)
        if self.kind == "step" and len((states := States.of(stream, last)).start):
            start, own = np.unique(states.start, return_index=True)
            return Windows(start, np.minimum(np.maximum(states.until[own], start + 1), np.r_[start[1:], last]))
        inner = {"events": stream.time[stream.state <= State.ON][:: self.events], "activity": self.edges}.get(
            self.kind, self.edges[:0]
        )
        edges = np.union1d([first, last], inner[(first < inner) & (inner < last)])
        return Windows(edges[:-1], edges[1:])
