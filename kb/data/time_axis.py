"""What a home's stored times mean: instants on a clock, or the frames of named recordings.

Both are stored as microseconds since 1970. The axis turns them from and into what users write and read.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import polars as pl

from kb.data.frames import FRAME, frame_of, slot_of, slot_span
from kb.data.storage.manifest import Entry
from kb.support.times import Moment, micros
from perception.errors import InputError, suggestion
from perception.logs.log import INSTANT
from reasoning.spans import DAY

if TYPE_CHECKING:
    from reasoning.homes.windows import Recording


@dataclass(frozen=True)
class Clock:
    """The axis of sensor logs, whose times are shown in a zone."""

    zone: str
    has_clock: ClassVar[bool] = True

    def require_clock(self, refusal: str) -> None:
        """Nothing. An axis without a clock raises an `InputError` with this message."""

    def moment(self, time: Moment, recordings: "Sequence[Recording]") -> int:
        """The stored time for a date or a time that a user wrote."""
        return micros(time, self.zone)

    def recording_at(self, time: int) -> str | None:
        """The name of the recording at a stored time. On a clock, recordings have no names."""
        return None

    def frame_at(self, time: int) -> int | None:
        """The number of the frame at a stored time. A clock has none."""
        return None

    def tabulated(self, table: pl.DataFrame) -> pl.DataFrame:
        """The table with `start` and `end` as users read them."""
        return in_zone(table, self.zone)

    def extent(self, recordings: "Sequence[Recording]") -> tuple[int, int]:
        """The span in which time without data counts as a gap: from the first recording to the last."""
        return (recordings[0].start, recordings[-1].end) if recordings else (0, 0)

    def days(self, duration: float) -> float:
        """The number of days in so many stored microseconds."""
        return duration / DAY

    def count_recordings(self, times: Iterable[int]) -> int:
        """The number of named recordings in which these times lie."""
        return 0


@dataclass(frozen=True)
class Frames:
    """The axis of skeleton tracks and annotated steps. Its methods are those of `Clock`."""

    slots: dict[str, int]  # For each recording, the day on which it is stored.
    has_clock: ClassVar[bool] = False

    def require_clock(self, refusal: str) -> None:
        raise InputError(refusal)

    def moment(self, time: Moment, recordings: "Sequence[Recording]") -> int:
        """The stored time for `recording:frame`, or for the middle of a recording that is named alone."""
        name, frame = self._name_and_frame(str(time))
        start, end = slot_span(self.slots[name])
        data = next((recording for recording in recordings if start <= recording.start < end), None)
        if data is None:
            raise InputError(f"{name} has no sub-activities. Annotate it, or run kb learn --method dtw.")
        if frame is None:
            return (data.start + data.end) // 2
        moment = start + frame * FRAME
        if not data.start <= moment < data.end:
            first_frame = (data.start - start) // FRAME
            last_frame = (data.end - start) // FRAME - 1
            raise InputError(f"{name} has data from frame {first_frame} to {last_frame}.")
        return moment

    def _name_and_frame(self, text: str) -> tuple[str, int | None]:
        """The recording that the text names in any letter case, and the frame after its colon, if there is one."""
        names = {name.casefold(): name for name in self.slots}
        if text.casefold() in names:  # A name may itself hold a colon.
            return names[text.casefold()], None
        name, _, frame = text.rpartition(":")
        if name.casefold() not in names or (frame and not frame.isdecimal()):
            hint = suggestion(names.get(name.casefold(), name) or text, self.slots)
            raise InputError(f"{text} is no recording or recording:frame.{hint}")
        return names[name.casefold()], int(frame) if frame else None

    def recording_at(self, time: int) -> str | None:
        return next((name for name, slot in self.slots.items() if slot == slot_of(time)), None)

    def frame_at(self, time: int) -> int | None:
        return frame_of(int(time))

    def tabulated(self, table: pl.DataFrame) -> pl.DataFrame:
        """The table with `recording` in front, and with its first and last frame as `start` and `end`."""
        names = {slot: name for name, slot in self.slots.items()}
        recording = pl.Series("recording", [names[slot_of(start)] for start in table["start"]], pl.String)
        # A recording ends one microsecond after its last reading, which lies on the frame after the last.
        last_frame = frame_of(pl.col("end") - 2)
        return table.with_columns(frame_of(pl.col("start")), last_frame).insert_column(0, recording)

    def extent(self, recordings: "Sequence[Recording]") -> tuple[int, int]:
        """An empty span, since no time passes between two recordings."""
        return 0, 0

    def days(self, duration: float) -> float:
        return 0.0

    def count_recordings(self, times: Iterable[int]) -> int:
        return len({slot_of(time) for time in times})


TimeAxis = Clock | Frames


def in_zone(table: pl.DataFrame, zone: str) -> pl.DataFrame:
    """The table with its columns of stored times as times in the zone."""
    times = pl.col("^(start|end|first_start|last_end)$").cast(INSTANT)
    return table.with_columns(times.dt.convert_time_zone(zone))


def slots_of(entries: Iterable[Entry]) -> dict[str, int]:
    """The slot of each recording that counts frames in these files."""
    return {name: slot for entry in entries for name, slot in entry.recordings.items()}


def axis_of(entries: Iterable[Entry], zone: str) -> TimeAxis:
    """The axis of a home with these files."""
    slots = slots_of(entries)
    return Frames(slots) if slots else Clock(zone)
