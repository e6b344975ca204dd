"""CAD-120 as published, and the fold file of Díaz-Rodríguez et al. (2014)."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from perception.errors import InputError, Place
from perception.logs.log import shaped
from perception.logs.names import tidy
from perception.motion.cells import NUMBER, cells, numbers, starts_like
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
# The data set's camera, in pixels.
FOCAL_LENGTH = 575
CENTRE_X, CENTRE_Y = 320, 240
REACH = 400  # Millimetres: the paper's limit for an object in use.
VIDEO = pl.col("0").str.zfill(10).alias("recording")  # Spreadsheets drop the leading zero.
IS_VIDEO = {"expected a video's number first": pl.col("0").str.contains(r"^[0-9]{9,10}$")}


def is_activities(path: Path, start: str) -> bool:
    """Whether the first row is a video, its activity, its subject and its objects."""
    return starts_like(start, r"\d{9,10},[^\W\d][^,]*,subject\d+(,\d+:[^,]+)*$")


def is_steps(path: Path, start: str) -> bool:
    """Whether it is a labeling.txt, whose first row is a video, two frames and a step."""
    return path.name.lower().startswith("labeling") and starts_like(start, rf"\d{{9,10}},{NUMBER},{NUMBER},[^\W\d]")


def is_skeleton(path: Path, start: str) -> bool:
    """Whether it is named after a video, and starts with a row of numbers."""
    return bool(re.match(r"(?i)\d{10}\.txt", path.name)) and starts_like(start, rf"{NUMBER}(,{NUMBER}){{11}}")


def is_object(path: Path, start: str) -> bool:
    """Whether it is named after a video and an object, and starts with a row of numbers."""
    return bool(re.match(r"(?i)\d{10}_obj\d+\.txt", path.name)) and starts_like(start, rf"({NUMBER},){{2}}")


def is_fold(path: Path, start: str) -> bool:
    """Whether the first row has a video in its third cell, and a position in its sixteenth."""
    return starts_like(start, rf"(\d+,){{2}}\d{{9,10}},([^,]*,){{12}}{NUMBER} {NUMBER} {NUMBER}$")


def _names(path: Path, width: int) -> pl.DataFrame:
    """The cells in lower case, as the data set spells them."""
    return cells(read_text(path), str(path), width).with_columns(tidy(pl.col("^[0-9]+$").str.to_lowercase()))


def _videos(log: MotionLog, path: Path) -> pl.DataFrame:
    """The `recording`, `activity`, `actor` and `kinds` of objects in each row of activityLabel.txt."""
    rows = _names(path, 3 + MAX_OBJECTS)
    rows = log.usable(rows, IS_VIDEO | {"no activity is named": pl.col("1").is_not_null()})
    kinds = pl.concat_list(pl.col(str(3 + index)).str.replace(r"^[0-9]+:", "") for index in range(MAX_OBJECTS))
    return rows.select("line", VIDEO, activity="1", actor="2", kinds=kinds)


def _beside(path: Path, name: str, purpose: str) -> Path:
    """The file of this name in the same folder. The error for its absence gives the purpose."""
    if not path.with_name(name).is_file():
        raise InputError(f"needs {name} in the same folder, {purpose}. Copy it there.", Place(str(path)))
    return path.with_name(name)


def _videos_beside(path: Path) -> pl.DataFrame:
    listed = _beside(path, "activityLabel.txt", "which names the subject and the objects")
    return _videos(MotionLog(""), listed).drop("line").unique("recording", keep="first")


def read_activities(path: Path) -> MotionLog:
    """The activity and the subject of each video."""
    log = MotionLog("cad120-activities")
    log.activities = shaped(_videos(log, path), ACTIVITIES)
    return log


def read_steps(path: Path) -> MotionLog:
    """The sub-activities of each video, with the kinds of object that are not stationary in them."""
    log = MotionLog("cad120-steps")
    rows = _names(path, 4 + MAX_OBJECTS).with_columns(VIDEO)
    rows = rows.join(_videos_beside(path), on="recording", how="left", maintain_order="left")
    rows = log.usable(rows, {"the video is not in activityLabel.txt": pl.col("activity").is_not_null()})
    used = [
        pl.when(pl.col(str(4 + index)) != "stationary").then(pl.col("kinds").list.get(index))
        for index in range(MAX_OBJECTS)
    ]
    log.add_steps(rows.with_columns(first="1", last="2", step="3", objects=pl.concat_list(used)))
    return log


def read_skeleton(path: Path) -> MotionLog:
    """The tracks of one video's 15 joints. A joint at depth 0 was not seen."""
    log = MotionLog("cad120-skeleton")
    video = path.name.split(".")[0]
    rows = numbers(log, cells(read_text(path), str(path), WIDTH), WIDTH)
    actor = None
    if path.with_name("activityLabel.txt").is_file():
        actor = next(iter(_videos_beside(path).filter(recording=video)["actor"]), None)
    frames = rows["0"].to_numpy()
    values = rows.to_numpy()
    for joint, column in zip(ORDER, POSITIONS, strict=True):
        x, y, z = values[:, column : column + 3].T
        positions = part_rows(video, joint, frames, actor, x=x, y=y, z=z)
        log.tracks.vstack(positions.filter(pl.col("z") != 0), in_place=True)
    return log


def read_object(path: Path) -> MotionLog:
    """One object's track. Its boxes are in pixels, and join the skeleton's space at the depth of the nearest hands."""
    log = MotionLog("cad120-object")
    name = re.match(r"([0-9]+)_obj([0-9]{1,2})\.", path.name.lower())
    video, number = name.groups() if name else ("", "0")
    listed = _videos_beside(path).filter(recording=video)
    kinds = dict(enumerate(listed["kinds"][0], 1)) if listed.height else {}
    kind = kinds.get(int(number))
    if kind is None:
        raise InputError("is no object in activityLabel.txt. Name it as in 0510175411_obj1.txt.", Place(str(path)))
    boxes = _boxes(log, path)
    skeleton = read_skeleton(_beside(path, f"{video}.txt", "which gives the object's depth")).tracks
    depth = _depth_of_nearest_hands(skeleton, boxes)
    if depth is not None:
        x, y, width, height = boxes.drop("frame").to_numpy().T * depth
        place = {"x": x, "y": y, "z": np.full(len(x), depth), "width": width, "height": height}
        log.tracks = part_rows(video, f"{kind} {number}", boxes["frame"].to_numpy(), listed["actor"][0], **place)
        log.notes.append("The file gives no depth, so the object lies at the depth of the hand that comes closest.")
    return log


def _boxes(log: MotionLog, path: Path) -> pl.DataFrame:
    """The centre `u`, `v` and the size `w`, `h` of the box in each `frame`, as they would be at a depth of 1."""
    rows = cells(read_text(path), str(path), 6).with_columns(problem=None)  # A transform follows the corners.
    left, top, right, bottom = (pl.col(column) for column in "2345")
    seen = numbers(log, rows, 6).filter(right > left)
    return seen.select(
        frame="0",
        u=((left + right) / 2 - CENTRE_X) / FOCAL_LENGTH,
        v=(CENTRE_Y - (top + bottom) / 2) / FOCAL_LENGTH,
        w=(right - left) / FOCAL_LENGTH,
        h=(bottom - top) / FOCAL_LENGTH,
    )


def _depth_of_nearest_hands(skeleton: pl.DataFrame, boxes: pl.DataFrame) -> float | None:
    """The median depth of the twentieth of the hands' positions that are closest to the box in the image."""
    hands = skeleton.filter(pl.col("part").str.ends_with("hand")).join(boxes, on="frame")
    if hands.is_empty():
        return None
    distance = (pl.col("x") / pl.col("z") - pl.col("u")) ** 2 + (pl.col("y") / pl.col("z") - pl.col("v")) ** 2
    nearest = hands.sort(distance).head(1 + hands.height // 20)
    return float(np.median(nearest["z"].to_numpy()))


def read_fold(path: Path) -> MotionLog:
    """The objects' tracks, the activities, and the steps that the authors' first stage predicted."""
    log = MotionLog("cad120-fold")
    rows = _fold_rows(log, path)
    seen = rows.filter(pl.any_horizontal(pl.col("x", "y", "z") != 0))
    log.tracks = shaped(seen.unique(["recording", "part", "frame"], keep="first", maintain_order=True), TRACKS)
    log.activities = shaped(rows.unique("recording", keep="first", maintain_order=True), ACTIVITIES)

    segment = ["recording", "segment"]
    distances = seen.group_by(*segment, "part", "kind").agg(pl.col("distance").quantile(0.25))
    in_reach = distances.filter(pl.col("distance") < REACH)
    nearest = in_reach.group_by(segment).agg(objects=pl.col("kind").sort_by("distance", "kind").head(1))
    log.add_steps(rows.unique(segment, keep="first").join(nearest, on=segment, how="left"))
    log.steps = log.steps.sort("recording", "first", "line")
    return log


def _fold_rows(log: MotionLog, path: Path) -> pl.DataFrame:
    """The fold file's usable rows, one for each segment, frame and object. `distance` is to the nearer hand."""
    rows = _names(path, 16).with_columns(pl.col("2").alias("0"))
    coordinates = pl.col("15").str.split(" ")
    # The file's third axis points up.
    place = {axis: decimal(coordinates.list.get(index, null_on_oob=True)) for index, axis in enumerate("xzy")}
    rows = rows.with_columns(
        VIDEO,
        activity="3",
        segment="4",
        step="6",
        certainty="7",
        first="8",
        last="9",
        frame=whole("8") + whole("10") - 1,
        kind="12",
        part=pl.concat_str("12", "11", separator=" "),
        joint=False,
        distance=pl.min_horizontal(decimal(pl.col("13")), decimal(pl.col("14"))),
        **place,
    )
    complete = pl.all_horizontal(pl.col("activity", "frame", "part", "distance", "x", "y", "z").is_not_null())
    return log.usable(rows, IS_VIDEO | {"expected an activity, a frame, an object, distances and x y z": complete})
