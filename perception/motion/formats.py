"""Recognises motion data from a file's name and first bytes, and reads it."""

import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import polars as pl

from perception.errors import InputError, Place
from perception.motion import boxes, cad120, plain, utkinect
from perception.motion.log import MotionLog
from perception.text import OPENERS, NotText, decoded, read_text

FIRST_BYTES = 8192


class Reader(NamedTuple):
    """One format. `fits` is given the file's path and the start of its text, which for a zip file is empty."""

    fits: Callable[[Path, str], bool]
    read: Callable[[Path], MotionLog]


# In the order in which they are tried. A new format is two functions and one row.
READERS = {
    "cad120-activities": Reader(cad120.is_activities, cad120.read_activities),
    "cad120-steps": Reader(cad120.is_steps, cad120.read_steps),
    "cad120-skeleton": Reader(cad120.is_skeleton, cad120.read_skeleton),
    "cad120-object": Reader(cad120.is_object, cad120.read_object),
    "cad120-fold": Reader(cad120.is_fold, cad120.read_fold),
    "utkinect-joints": Reader(utkinect.is_joints, utkinect.read_joints),
    "cad120-boxes": Reader(boxes.is_boxes, boxes.read_boxes),
    "utkinect-labels": Reader(utkinect.is_actions, utkinect.read_actions),
    **dict.fromkeys(plain.TABLES, Reader(plain.is_plain, plain.read_plain)),
}


def read_motion(path: Path, format: str | None = None) -> MotionLog | None:
    """The `tracks`, `steps`, `activities` and `refused` rows of a file, or None if it is not motion data.

    Args:
        path: A plain table, or a file of CAD-120 or UTKinect.
        format: The name of a format, such as `tracks`. By default the file decides. A sensor log's format gives None.

    >>> from perception import read_motion
    >>> _ = Path("steps.csv").write_text("recording,first,last,step\\nmonday,1,20,reaching", "utf-8")
    >>> read_motion(Path("steps.csv")).steps.select("first", "last", "step").rows()
    [(1, 20, 'reaching')]
    """
    reader = READERS.get(format) if format else _reader(path)
    if reader is None:
        return None
    log = reader.read(path)
    taken = max(log.tracks.height, log.steps.height, log.activities.height)
    if log.refused.height > taken:
        line, reason = log.refused.row(0)
        raise InputError(f"{reason}. Most rows are unusable, so none was taken.", Place(str(path), line))
    if not taken:
        raise InputError("holds no track, step or activity. Export the file again.", Place(str(path)))
    lines = pl.Series("text", read_text(path).split("\n") if log.refused.height else [], pl.String)
    log.refused = log.refused.with_columns(pl.lit(lines).gather(pl.col("line") - 1, null_on_oob=True))
    return log


def _reader(path: Path) -> Reader | None:
    """The first that fits. None also for a file that cannot be read: the reader of sensor logs will say why."""
    if not path.is_file():
        return None
    try:
        start = _start(path)
    except (NotText, OSError, EOFError, lzma.LZMAError, zlib.error):
        return None
    return next((reader for reader in READERS.values() if reader.fits(path, start)), None)


def _start(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        return ""
    with OPENERS.get(suffix, open)(path, "rb") as stream:
        return decoded(stream.read(FIRST_BYTES), str(path))[0]
