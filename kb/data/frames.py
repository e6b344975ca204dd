"""Recordings that count frames. Each is stored on a day of its own, its slot, as if it had a clock."""

from collections.abc import Mapping
from typing import TypeVar

import polars as pl

from perception.errors import InputError, Place
from perception.logs.log import INSTANT, LABELS, READINGS, Log, shaped
from perception.motion.log import MotionLog
from reasoning.spans import DAY

ORIGIN = 10957 * DAY  # 2000-01-01.
FRAME = 33_333  # Microseconds, as at 30 frames a second.
LAST_FRAME = 2_000_000
MOST_RECORDINGS = 50_000
Time = TypeVar("Time", int, pl.Expr)


def instant(slot: pl.Expr, frame: pl.Expr | int) -> pl.Expr:
    """The stored time of a frame of the recording in this slot."""
    return (ORIGIN + slot * DAY + frame * FRAME).cast(INSTANT)


def slot_span(slot: int) -> list[int]:
    """The stored time that the recording in this slot may take up."""
    return [ORIGIN + slot * DAY, ORIGIN + slot * DAY + (LAST_FRAME + 2) * FRAME]


def slot_of(time: Time) -> Time:
    """The slot of the recording at a stored time."""
    return (time - ORIGIN) // DAY


def frame_of(time: Time) -> Time:
    """The number of the frame at a stored time."""
    microseconds = time if isinstance(time, int) else time.to_physical()
    return (microseconds - ORIGIN) % DAY // FRAME


def step_readings(steps: pl.DataFrame, slots: Mapping[str, int]) -> pl.DataFrame:
    """The steps as readings that last, each from a source that names its sub-activity and objects."""
    slot = pl.col("recording").replace_strict(slots, return_dtype=pl.Int64)
    objects = pl.col("objects").list.eval(pl.element().str.replace_all(r"[\[\],]", " ")).list.unique().list.sort()
    using = pl.when(objects.list.len() > 0).then(pl.format(" [{}]", objects.list.join(", "))).otherwise(pl.lit(""))
    # A frame that two steps share goes to the later, or the two would be read as one.
    starts = steps.select("recording", "first").unique().sort("first")
    starts = starts.with_columns(following=pl.col("first").shift(-1).over("recording"))
    rows = steps.join(starts, on=["recording", "first"], maintain_order="left").with_columns(
        pl.col("certainty").fill_null(1),
        time=instant(slot, pl.col("first")),
        end=instant(slot, pl.min_horizontal(pl.col("last") + 1, "following")),
        source=pl.col("step").str.replace_many(["[", "]"], ["(", ")"]) + using,
        word=pl.lit("on"),
    )
    return shaped(rows, READINGS)


def on_the_clock(motion: MotionLog, known: Mapping[str, int], file: str) -> tuple[Log, dict[str, int]]:
    """The steps and activities as a log, and the slot of each recording of the file.

    The file's recordings, in its tracks too, take the letter case of those that are known.
    """
    motion.respell(known)
    names = pl.concat(rows["recording"] for rows in (motion.tracks, motion.steps, motion.activities)).unique().sort()
    frames = pl.concat([motion.tracks["frame"], motion.steps["first"], motion.steps["last"]])
    if not frames.is_between(0, LAST_FRAME).all():
        raise InputError(f"frames must count from 0 to {LAST_FRAME:,} at most. Split the recording.", Place(file))
    new = enumerate((name for name in names if name not in known), max(known.values(), default=-1) + 1)
    slots = {name: known[name] for name in names if name in known} | {name: slot for slot, name in new}
    if max(slots.values(), default=0) >= MOST_RECORDINGS:
        raise InputError(f"a home holds {MOST_RECORDINGS:,} recordings at most. Use --home for others.", Place(file))
    slot = pl.col("recording").replace_strict(slots, return_dtype=pl.Int64)
    labels = motion.activities.with_columns(time=instant(slot, 0), end=instant(slot, LAST_FRAME + 2))
    readings = step_readings(motion.steps, slots)
    return Log(motion.format, readings, shaped(labels, LABELS), refused=motion.refused, notes=motion.notes), slots
