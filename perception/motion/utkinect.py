"""UTKinect-Action3D: a file of 20 joints for each take, and one file of labels."""

import re
from pathlib import Path

import polars as pl

from perception.logs.headless import GAPS
from perception.logs.names import one_spelling, tidy
from perception.motion.cells import cells, numbers
from perception.motion.log import MotionLog, part_rows
from perception.text import read_text

LIMBS = (("shoulder", "elbow", "wrist", "hand"), ("hip", "knee", "ankle", "foot"))
ORDER = ["pelvis", "torso", "neck", "head"] + [
    f"{side} {joint}" for limb in LIMBS for side in ("left", "right") for joint in limb
]
WIDTH = 1 + 3 * len(ORDER)


def read_joints(path: Path) -> MotionLog:
    log = MotionLog("utkinect-joints")
    rows = numbers(log, cells(read_text(path), str(path), WIDTH), WIDTH)
    recording = path.name.lower().split(".")[0].removeprefix("joints_")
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
    rows = rows.with_columns(tidy(text.str.replace_all(f"[{GAPS}]", " "))).drop_nulls("text")
    take = text.str.to_lowercase().str.extract(r"^(s\d+_e\d+)$")
    fields = text.str.extract_groups(r"^(?<step>[^:]+?) ?: ?(?<first>\S+) (?<last>\S+)$").struct.unnest()
    rows = rows.with_columns(fields, recording=take.forward_fill()).filter(take.is_null())
    title = pl.col("recording").is_null() & ~text.str.contains(r": ?[0-9]+ [0-9]+$")
    actor = pl.col("recording").str.extract(r"^(s\d+)")
    log.add_steps(rows.filter(~title).with_columns(one_spelling("step"), actor=actor))
    return log
