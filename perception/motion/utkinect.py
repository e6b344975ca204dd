"""UTKinect-Action3D: a file of 20 joints for each take, and one file of labels."""

import re
from pathlib import Path

import polars as pl

from perception.motion.cells import numbers
from perception.motion.log import MotionLog, part_rows
from perception.text import read_text

LIMBS = (("shoulder", "elbow", "wrist", "hand"), ("hip", "knee", "ankle", "foot"))
ORDER = ["pelvis", "torso", "neck", "head"] + [
    f"{side} {joint}" for limb in LIMBS for side in ("left", "right") for joint in limb
]


def read_joints(path: Path) -> MotionLog:
    log = MotionLog("utkinect-joints")
    text = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", read_text(path)))
    rows = numbers(log, text, str(path), 1 + 3 * len(ORDER), " ")
    recording = path.name.split(".")[0].removeprefix("joints_")
    actor = found[1] if (found := re.match(r"(s\d+)_e\d+", recording)) else None
    x, y, z = rows.drop("0").to_numpy().reshape(-1, len(ORDER), 3).T
    frames = rows["0"].to_numpy()
    log.tracks = pl.concat(
        part_rows(recording, part, frames, actor, x=x[i], y=y[i], z=z[i]) for i, part in enumerate(ORDER)
    )
    return log


def read_actions(path: Path) -> MotionLog:
    log, text = MotionLog("utkinect-labels"), pl.col("text")
    rows = pl.DataFrame({"text": read_text(path).split("\n")}).with_row_index("line", 1)
    rows = rows.with_columns(text.str.strip_chars()).filter(text != "")
    take = text.str.extract(r"^(s\d+_e\d+)$")
    rows = rows.with_columns(recording=take.forward_fill()).filter(take.is_null())
    fields = text.str.extract_groups(r"^(?<step>[^:]+):\s*(?<first>\S+)\s+(?<last>\S+)$").struct.unnest()
    log.add_steps(rows.with_columns(fields, actor=pl.col("recording").str.extract(r"^(s\d+)")))
    return log
