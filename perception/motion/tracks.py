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
        """2 or 3."""
        any_part = next(iter((self.joints | self.objects).values()))
        return int(any_part.shape[1])

    def rows(self, segments: Array) -> Array:
        """The start and stop, as for a slice, of each segment of first and last frame."""
        first, last = np.reshape(segments, (-1, 2)).T
        start = self.frames.searchsorted(first)
        stop = self.frames.searchsorted(last, "right")
        empty = np.flatnonzero(stop <= start)
        if len(empty):
            index = empty[0]
            raise InputError(
                f"recording {self.recording} has no positions from frame {first[index]} to {last[index]}. "
                f"Its frames run from {self.frames[0]} to {self.frames[-1]}; check the step's first and last frame."
            )
        return np.stack([start, stop], 1)


def tracks_of(table: pl.DataFrame) -> dict[str, Track]:
    """Each recording's track, by its name.

    A part moves straight through a gap, and rests before and after it is seen.

    Args:
        table: The `tracks` that `read_motion` gives, of one file or of several together.

    >>> from perception import read_motion, tracks_of
    >>> _ = Path("head.csv").write_text("recording,frame,part,x,y\\na,1,head,0,3\\na,2,head,1,3", "utf-8")
    >>> tracks_of(read_motion(Path("head.csv")).tracks)["a"].joints["head"].tolist()
    [[0.0, 3.0], [1.0, 3.0]]
    """
    table = table.unique(["recording", "part", "frame"], keep="last").sort("recording", "part", "frame")
    return {str(name): _track(str(name), rows) for (name,), rows in table.group_by("recording", maintain_order=True)}


def _track(recording: str, rows: pl.DataFrame) -> Track:
    track = Track(recording, np.unique(rows["frame"].to_numpy()), {}, {}, {}, {})
    if len(track.frames) * rows["part"].n_unique() > MAX_POSITIONS:
        raise InputError(f"recording {recording} has over {MAX_POSITIONS:,} frames times parts. Split it.")
    axes = "xyz" if rows["z"].count() else "xy"
    for (part, joint), positions in rows.group_by("part", "joint", maintain_order=True):
        if not positions[axes[-1]].count():
            raise InputError(f"in recording {recording}, {part} has no z but other parts do. Give it to all or none.")
        parts = track.joints if joint else track.objects
        parts[part] = _filled(positions, tuple(axes), track.frames)
        track.seen[part] = np.isin(track.frames, positions["frame"].to_numpy())
        if positions["width"].count() and positions["height"].count():
            track.sizes[part] = _filled(positions, ("width", "height"), track.frames)
    return track


def _filled(rows: pl.DataFrame, columns: tuple[str, ...], frames: Array) -> Array:
    """Frames × columns, interpolated where the rows give no value."""
    given_frames = rows["frame"].to_numpy()
    filled = []
    for column in columns:
        values = rows[column].to_numpy()
        known = ~np.isnan(values)
        filled.append(np.interp(frames, given_frames[known], values[known]))
    return np.stack(filled, 1)
