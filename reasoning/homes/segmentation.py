"""The ways in which a recording is cut into windows."""

from dataclasses import dataclass

import numpy as np

from perception.errors import InputError
from reasoning.homes.windows import Recording, Windows
from reasoning.imputation.segments import States
from reasoning.spans import MINUTE

KINDS = ("time", "recording", "step")


@dataclass(frozen=True)
class Segmentation:
    """`length` is that of a window by time, in microseconds."""

    kind: str = "time"
    length: int = MINUTE

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"windows must be one of {', '.join(KINDS)}.")

    def cut(self, recording: Recording) -> Windows:
        if self.kind == "time":
            return Windows.by_clock(recording.start, recording.end, self.length)
        states = States.of(recording.stream, recording.end)
        if self.kind == "recording" or not len(states.start):
            return Windows(np.array([recording.start]), np.array([recording.end]))
        start, first = np.unique(states.start, return_index=True)
        return Windows(start, np.minimum(np.maximum(states.until[first], start + 1), np.r_[start[1:], recording.end]))
