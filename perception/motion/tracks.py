"""One recording's joints and objects as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from perception.errors import InputError

Array = NDArray[Any]
MAX_POSITIONS = 50_000_000  # Frames times parts, in one recording.


@dataclass(frozen=True, eq=False)
class Track:
    """Every array has a row for each of `frames`. Positions are x, y (up) and perhaps z."""

    recording: str
    frames: Array  # Ascending; numbers may be skipped.
    joints: dict[str, Array]
    objects: dict[str, Array]
    sizes: dict[str, Array]  # Width and height of the parts that have a box.
    seen: dict[str, Array]  # False where a position is interpolated.

    @property
    def dimensions(self) -> int:
        return int(next(iter((self.joints | self.objects).values())).shape[1])

    def rows(self, segments: Array) -> Array:
        """The start and stop, as for a slice, of each segment of first and last frame."""
        first, last = np.reshape(segments, (-1, 2)).T
        start, stop = self.frames.searchsorted(first), self.frames.searchsorted(last, "right")
        for index in np.flatnonzero(stop <= start):
            raise InputError(
                f"recording {self.recording} has no positions from frame {first[index]} to {last[index]}. "
                f"Its frames run from {self.frames[0]} to {self.frames[-1]}; check the step's first and last frame."
            )
        return np.stack([start, stop], 1)


def tracks_of(table: pl.DataFrame) -> dict[str, Track]:
    """The recordings in a table. A part moves straight through a gap, and rests before and after it is seen."""
    table = table.unique(["recording", "part", "frame"], keep="last").sort("recording", "part", "frame")
    return {str(name): _track(str(name), rows) for (name,), rows in table.group_by("recording", maintain_order=True)}


def _track(recording: str, rows: pl.DataFrame) -> Track:
    track = Track(recording, np.unique(rows["frame"].to_numpy()), {}, {}, {}, {})
    if len(track.frames) * rows["part"].n_unique() > MAX_POSITIONS:
        raise InputError(f"recording {recording} has over {MAX_POSITIONS:,} frames times parts. Split it.")
    axes = "xyz" if rows["z"].count() else "xy"
    for (part, joint), own in rows.group_by("part", "joint", maintain_order=True):
        if not own[axes[-1]].count():
            raise InputError(f"in recording {recording}, {part} has no z but other parts do. Give it to all or none.")
        (track.joints if joint else track.objects)[part] = _filled(own, tuple(axes), track.frames)
        track.seen[part] = np.isin(track.frames, own["frame"].to_numpy())
        if own["width"].count() and own["height"].count():
            track.sizes[part] = _filled(own, ("width", "height"), track.frames)
    return track


def _filled(rows: pl.DataFrame, columns: tuple[str, ...], frames: Array) -> Array:
    at, values = rows["frame"].to_numpy(), [rows[name].to_numpy() for name in columns]
    return np.stack([np.interp(frames, at[~np.isnan(each)], each[~np.isnan(each)]) for each in values], 1)
