"""CAD-120 as published, and the fold file of Díaz-Rodríguez et al. (2014)."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from perception.errors import InputError, Place
from perception.logs.log import shaped
from perception.logs.names import tidy
from perception.motion.cells import cells, numbers
from perception.motion.log import ACTIVITIES, TRACKS, MotionLog, decimal, part_rows, whole
from perception.text import read_text

ORDER = [
    "head", "neck", "torso", "left shoulder", "left elbow", "right shoulder", "right elbow",
    "left hip", "left knee", "right hip", "right knee", "left hand", "right hand", "left foot", "right foot",
]  # fmt: skip
# Eleven joints have ten numbers of orientation before their position and its confidence; four have none.
POSITIONS = [11 + 14 * joint for joint in range(11)] + [155 + 4 * joint for joint in range(4)]
WIDTH = POSITIONS[-1] + 4
MAX_OBJECTS = 30
FOCAL, CENTRE = 575, (320, 240)  # The data set's camera, in pixels.
REACH = 400  # Millimetres: the paper's limit for an object in use.
VIDEO = pl.col("0").str.zfill(10).alias("recording")  # Spreadsheets drop the leading zero.
IS_VIDEO = {"expected a video's number first": pl.col("0").str.contains(r"^[0-9]{9,10}$")}


def _names(path: Path, width: int) -> pl.DataFrame:
    """The cells in lower case, as the data set spells them."""
    return cells(read_text(path), str(path), width).with_columns(tidy(pl.col("^[0-9]+$").str.to_lowercase()))


def _videos(log: MotionLog, path: Path) -> pl.DataFrame:
    rows = _names(path, 3 + MAX_OBJECTS)
    rows = log.usable(rows, IS_VIDEO | {"no activity is named": pl.col("1").is_not_null()})
    kinds = pl.concat_list(pl.col(str(3 + index)).str.replace(r"^[0-9]+:", "") for index in range(MAX_OBJECTS))
    return rows.select("line", VIDEO, activity="1", actor="2", kinds=kinds)


def _beside(path: Path, name: str, purpose: str) -> Path:
    if not path.with_name(name).is_file():
        raise InputError(f"needs {name} in the same folder, {purpose}. Copy it there.", Place(str(path)))
    return path.with_name(name)


def _videos_beside(path: Path) -> pl.DataFrame:
    listed = _beside(path, "activityLabel.txt", "which names the subject and the objects")
    return _videos(MotionLog(""), listed).drop("line").unique("recording", keep="first")


def read_activities(path: Path) -> MotionLog:
    log = MotionLog("cad120-activities")
    log.activities = shaped(_videos(log, path), ACTIVITIES)
    return log


def read_steps(path: Path) -> MotionLog:
    log = MotionLog("cad120-steps")
    rows = _names(path, 4 + MAX_OBJECTS).with_columns(VIDEO)
    rows = rows.join(_videos_beside(path), on="recording", how="left", maintain_order="left")
    rows = log.usable(rows, {"the video is not in activityLabel.txt": pl.col("activity").is_not_null()})
    used = (pl.when(pl.col(str(4 + i)) != "stationary").then(pl.col("kinds").list.get(i)) for i in range(MAX_OBJECTS))
    log.add_steps(rows.with_columns(first="1", last="2", step="3", objects=pl.concat_list(used)))
    return log


def read_skeleton(path: Path) -> MotionLog:
    log, video = MotionLog("cad120-skeleton"), path.name.split(".")[0]
    rows = numbers(log, cells(read_text(path), str(path), WIDTH), WIDTH)
    listed = _videos_beside(path).filter(recording=video) if path.with_name("activityLabel.txt").is_file() else None
    actor = listed["actor"][0] if listed is not None and listed.height else None
    frames, values = rows["0"].to_numpy(), rows.to_numpy()
    for part, at in zip(ORDER, POSITIONS, strict=True):
        x, y, z = values[:, at : at + 3].T
        log.tracks.vstack(part_rows(video, part, frames, actor, x=x, y=y, z=z).filter(pl.col("z") != 0), in_place=True)
    return log


def read_object(path: Path) -> MotionLog:
    """The file has boxes in pixels. They join the skeleton's space at the depth of the hands that come closest."""
    log, name = MotionLog("cad120-object"), re.match(r"([0-9]+)_obj([0-9]{1,2})\.", path.name.lower())
    listed = _videos_beside(path).filter(recording=name[1] if name else "")
    kind = dict(enumerate(listed["kinds"][0], 1)).get(int(name[2])) if name and listed.height else None
    if name is None or kind is None:
        raise InputError("is no object in activityLabel.txt. Name it as in 0510175411_obj1.txt.", Place(str(path)))
    rows = cells(read_text(path), str(path), 6).with_columns(problem=None)  # A transform follows the corners.
    boxes = numbers(log, rows, 6).filter(pl.col("4") > pl.col("2")).select(
        frame="0",
        u=((pl.col("2") + pl.col("4")) / 2 - CENTRE[0]) / FOCAL,
        v=(CENTRE[1] - (pl.col("3") + pl.col("5")) / 2) / FOCAL,
        w=(pl.col("4") - pl.col("2")) / FOCAL, h=(pl.col("5") - pl.col("3")) / FOCAL,
    )  # fmt: skip
    skeleton = read_skeleton(_beside(path, f"{name[1]}.txt", "which gives the object's depth")).tracks
    hands = skeleton.filter(pl.col("part").str.ends_with("hand")).join(boxes, on="frame")
    apart = (pl.col("x") / pl.col("z") - pl.col("u")) ** 2 + (pl.col("y") / pl.col("z") - pl.col("v")) ** 2
    if hands.height:
        depth = np.median(hands.sort(apart)["z"][: 1 + hands.height // 20].to_numpy())
        x, y, width, height = boxes.drop("frame").to_numpy().T * depth
        place = {"x": x, "y": y, "z": np.full(len(x), depth), "width": width, "height": height}
        log.tracks = part_rows(name[1], f"{kind} {name[2]}", boxes["frame"].to_numpy(), listed["actor"][0], **place)
        log.notes.append("The file gives no depth, so the object lies at the depth of the hand that comes closest.")
    return log


def read_fold(path: Path) -> MotionLog:
    """One row for each segment, frame and object. The steps are those that the authors' first stage predicted."""
    log = MotionLog("cad120-fold")
    rows = _names(path, 16).with_columns(pl.col("2").alias("0"))
    # The file's third axis points up.
    place = {axis: decimal(pl.col("15").str.split(" ").list.get(i, null_on_oob=True)) for i, axis in enumerate("xzy")}
    rows = rows.with_columns(
        VIDEO, frame=whole("8") + whole("10") - 1, part=pl.concat_str("12", "11", separator=" "), joint=False,
        apart=pl.min_horizontal(decimal(pl.col("13")), decimal(pl.col("14"))), **place,
    )  # fmt: skip
    complete = pl.all_horizontal(pl.col("3", "frame", "part", "apart", *"xyz").is_not_null())
    rows = log.usable(rows, IS_VIDEO | {"expected an activity, a frame, an object, distances and x y z": complete})
    seen = rows.filter(pl.any_horizontal(pl.col(*"xyz") != 0))
    log.tracks = shaped(seen.unique(["recording", "part", "frame"], keep="first", maintain_order=True), TRACKS)
    log.activities = shaped(
        rows.unique("recording", keep="first", maintain_order=True).rename({"3": "activity"}), ACTIVITIES
    )
    near = (
        seen.group_by("recording", "4", "part", "12")
        .agg(pl.col("apart").quantile(0.25))
        .filter(pl.col("apart") < REACH)
    )
    used = near.group_by("recording", "4").agg(objects=pl.col("12").sort_by("apart", "12").head(1))
    steps = rows.unique(["recording", "4"], keep="first").join(used, on=["recording", "4"], how="left")
    log.add_steps(steps.with_columns(step="6", certainty="7", first="8", last="9"))
    log.steps = log.steps.sort("recording", "first", "line")
    return log
