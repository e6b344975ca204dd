"""UTKinect-Action3D: a file of 20 joints for each take, and one file of labels."""

import re
from pathlib import Path

import polars as pl

from perception.logs.headless import GAPS
from perception.logs.names import one_spelling, tidy
from perception.motion.cells import NUMBER, cells, numbers, starts_like
from perception.motion.log import MotionLog, part_rows
from perception.text import read_text

LIMBS = (("shoulder", "elbow", "wrist", "hand"), ("hip", "knee", "ankle", "foot"))
ORDER = ["pelvis", "torso", "neck", "head"] + [
    f"{side} {joint}" for limb in LIMBS for side in ("left", "right") for joint in limb
]
WIDTH = 1 + 3 * len(ORDER)


def is_joints(path: Path, start: str) -> bool:
    """Whether it is named as in joints_s01_e01.txt, and starts with a row of numbers."""
    return path.name.lower().startswith("joints_") and starts_like(start, rf"{NUMBER}(,{NUMBER}){{30}}")


def is_actions(path: Path, start: str) -> bool:
    """Whether a line near the top names a take, such as s01_e01, and the next an action."""
    return re.match(r'(?i)(?:.*\n){0,20}?[ "]*s\d+_e\d+[,;|"]*\s[\s,;|"]*\w+ ?:', start) is not None


def read_joints(path: Path) -> MotionLog:
    """The tracks of one take's 20 joints."""
    log = MotionLog("utkinect-joints")
    rows = numbers(log, cells(read_text(path), str(path), WIDTH), WIDTH)
    recording = path.name.lower().split(".")[0].removeprefix("joints_")
    take = re.match(r"(s\d+)_e\d+", recording)
    actor = take[1] if take else None
    x, y, z = rows.drop("0").to_numpy().reshape(-1, len(ORDER), 3).T
    frames = rows["0"].to_numpy()
    log.tracks = pl.concat(
        part_rows(recording, joint, frames, actor, x=x[index], y=y[index], z=z[index])
        for index, joint in enumerate(ORDER)
    )
    return log


def read_actions(path: Path) -> MotionLog:
    """The steps in actionLabel.txt, where a line that names a take is followed by one for each action."""
    log = MotionLog("utkinect-labels")
    text = pl.col("text")
    rows = pl.DataFrame({"text": read_text(path).split("\n")}).with_row_index("line", 1)
    rows = rows.with_columns(tidy(text.str.replace_all(f"[{GAPS}]", " "))).drop_nulls("text")
    take = text.str.to_lowercase().str.extract(r"^(s\d+_e\d+)$")
    fields = text.str.extract_groups(r"^(?<step>[^:]+?) ?: ?(?<first>\S+) (?<last>\S+)$").struct.unnest()
    rows = rows.with_columns(fields, recording=take.forward_fill()).filter(take.is_null())
    title = pl.col("recording").is_null() & ~text.str.contains(r": ?[0-9]+ [0-9]+$")
    actor = pl.col("recording").str.extract(r"^(s\d+)")
    log.add_steps(rows.filter(~title).with_columns(one_spelling("step"), actor=actor))
    return log
