"""The 2-D boxes that Zhuo et al. (2019) drew on CAD-120: one JSON file a video, alone or in a zip."""

import json
import lzma
import re
import zipfile
import zlib
from pathlib import Path

import numpy as np
import polars as pl

from perception.errors import InputError, Place
from perception.motion.log import MotionLog, part_rows
from perception.text import read_text

MAX_BYTES = 2**28
MEMBER = re.compile(r"(^|/)[0-9]{10}\.json$")
JOINTS = {"head_1": "head", "hand_1": "left hand", "hand_2": "right hand"}


def is_boxes(path: Path, start: str) -> bool:
    """Whether it is one video's JSON, or a zip file of them."""
    if path.suffix.lower() != ".zip":
        return re.match(r'(?i)\s*\{[\s\S]*"(loc_list|video_label)"', start) is not None
    try:
        with zipfile.ZipFile(path) as archive:
            return bool(videos_in(archive))
    except (OSError, EOFError, NotImplementedError, zipfile.BadZipFile):
        return False  # The reader of sensor logs says what is wrong with it.


def videos_in(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """The members that are named after a video."""
    return [member for member in archive.infolist() if MEMBER.search(member.filename)]


def read_boxes(path: Path) -> MotionLog:
    """The tracks of the head, the hands and the objects, in pixels with y up."""
    log = MotionLog("cad120-boxes")
    if path.suffix.lower() != ".zip":
        log.tracks = pl.concat([log.tracks, *_parts(read_text(path, MAX_BYTES), Place(str(path)))])
        return log
    try:
        with zipfile.ZipFile(path) as archive:
            members = videos_in(archive)
            if sum(member.file_size for member in members) > MAX_BYTES:
                message = f"unpacks to more than the limit of {MAX_BYTES >> 20} MiB. Split it into smaller files."
                raise InputError(message, Place(str(path)))
            parts = [log.tracks]
            for member in members:
                with archive.open(member) as stream:
                    parts += _parts(stream.read(member.file_size), Place(f"{path}/{member.filename}"))
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"cannot be unpacked: {error}. Copy or pack it again.", Place(str(path))) from None
    log.tracks = pl.concat(parts, rechunk=True).unique(
        ["recording", "part", "frame"], keep="first", maintain_order=True
    )
    return log


def _parts(text: str | bytes, place: Place) -> list[pl.DataFrame]:
    """The track of each part in one video.

    Only `locations` is read: `relations` and `attributes` are a person's labels, which give the steps away.
    """
    parts = []
    try:
        video = json.loads(text)
        recording = str(video["video_id"]).zfill(10)
        actor = video.get("person_id", "").lower() or None
        for location in video["locations"]:
            boxes = np.array(location["loc_list"], float).reshape(len(location["loc_list"]), 4)
            seen = np.flatnonzero(boxes.any(1) & (abs(boxes) < 1e9).all(1))
            left, top, width, height = boxes[seen].T
            part = JOINTS.get(location["obj_id"], location["obj_id"].replace("_", " "))
            box = {"x": left + width / 2, "y": -top - height / 2, "width": abs(width), "height": abs(height)}
            parts.append(part_rows(recording, part, seen + 1, actor, **box))
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON: {error.msg}. Copy it again.", place._replace(line=error.lineno)) from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        message = "expected a video_id, and locations that each have an obj_id and a loc_list of [x, y, w, h]."
        raise InputError(message, place) from None
    return parts
