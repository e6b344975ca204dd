"""How far a recording's first and last window may reach beyond it. Batch and live recognition share this rule."""

from collections.abc import Iterable

import numpy as np

from reasoning import spans

Span = tuple[int, int]


class WindowLimits:
    """Windows align to the clock, so the outer ones overhang their recording.

    One is cut back to the recording where it touches excluded time, or comes within a window of a neighbouring
    recording, whose own outer window might then cover the same time.
    """

    def __init__(self, neighbours: Iterable[Span], excluded: Iterable[Span], window_length: int) -> None:
        widened = [(start - window_length, end + window_length) for start, end in neighbours]
        self._taken = spans.united([*widened, *excluded])

    def start(self, window_start: int, recording_start: int) -> int:
        """The time at which the first window starts."""
        return recording_start if self._is_taken(window_start, recording_start - 1) else window_start

    def end(self, window_end: int, recording_end: int) -> int:
        """The time at which the last window ends."""
        return recording_end if self._is_taken(recording_end, window_end - 1) else window_end

    def _is_taken(self, *moments: int) -> bool:
        return bool(spans.contain(self._taken, np.array(moments)).any())
