"""What the default method sees of a segment: several short series, called views, and a summary."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from perception.motion.scene import FAR, Scene, norm, scene_of, smooth
from perception.motion.tracks import Array, Track

LENGTH = 10  # Every view is resampled to this many frames.
SHARES = np.linspace(0, 1, LENGTH)  # How far into a segment each of those frames lies.
UP = 1  # The axis.
AROUND = np.array([6, 15, 30])  # Rows before and after a segment that are its context.


class PartNames(NamedTuple):
    """The parts that a model knows."""

    joints: tuple[str, ...]
    kinds: tuple[str, ...]


def describe(track: Track, known: PartNames, start: int, stop: int) -> dict[str, Array]:
    """Each view of these rows, as frames × features. `summary`, `context` and `outline` have one frame."""
    scene = scene_of(track)
    hand, target, _ = scene.focus(start, stop)
    inside = (start + SHARES * (stop - 1 - start)).round().astype(int)
    # The views are worked out for the segment's rows and those of its context together.
    rows = np.concatenate([inside, start - AROUND, stop - 1 + AROUND]).clip(0, len(track.frames) - 1)
    views = {"hand": _hand(scene, hand, rows)}
    if known.kinds:
        views["grip"] = _grip(scene, hand, target, rows)
        views["object"] = _object(scene, hand, target, rows)
    if known.joints:
        views |= _body(track, known.joints, hand, rows)

    series = np.concatenate(list(views.values()), 1)
    within = series[:LENGTH]
    before = series[LENGTH : -len(AROUND)]
    after = series[-len(AROUND) :]
    first, last = within[0], within[-1]
    levels = [within.mean(0), within.std(0), within.min(0), within.max(0), first, last]
    changes = [last - first, last - within[-4], within[3] - first]
    is_kind = [scene.kinds[target] == kind for kind in known.kinds]
    return {name: view[:LENGTH] for name, view in views.items()} | {
        "summary": np.concatenate(levels + changes)[None],
        "context": np.concatenate([before - first, after - last]).reshape(1, -1),
        "outline": np.array([[np.log(stop - start), *is_kind]]),
    }


def scale_of(values: Array) -> Array:
    """What to divide each feature by. One that hardly varies is not blown up to the size of the others."""
    deviations = values.reshape(-1, values.shape[-1]).std(0)
    scale: Array = deviations + 0.25 * (np.median(deviations) or deviations.mean() or 1.0)
    return scale


def _hand(scene: Scene, hand: int, rows: Array) -> Array:
    """Rows × features of the acting hand, beside the other hand and the head."""
    acting = scene.hands[rows, hand]
    other = scene.hands[rows, 1 - hand]
    head = scene.head[rows]
    from_head = acting - head
    moved = acting - acting[0]
    speed = np.sqrt(scene.hand_speed[rows])
    features = [
        norm(from_head),
        from_head[:, UP],
        norm(moved),
        moved[:, UP],
        norm(acting - acting[LENGTH - 1]),  # The way still to go.
        speed[:, hand],
        speed[:, 1 - hand],
        np.tanh(20 * scene.hand_velocity[rows, hand, UP]),  # Rising or falling.
        norm(acting - other),
        norm(other - head),
        (head - head[0])[:, UP],
        np.sqrt(norm(scene.head_velocity[rows])),
    ]
    return np.stack(features, 1)


def _grip(scene: Scene, hand: int, target: int, rows: Array) -> Array:
    """Rows × features of how the acting hand holds its object."""
    touch = scene.touch[rows]
    offset = (scene.hands[rows, hand] - scene.objects[rows, target]).clip(-FAR, FAR)
    slip = scene.hand_velocity[rows, hand] - scene.velocity[rows, target]
    features = [
        touch[:, hand, target],
        touch[:, 1 - hand, target],
        touch[:, hand].max(1),  # With any object.
        norm(offset),
        offset[:, UP],
        norm(offset - offset[0]),
        np.sqrt(scene.carried[rows, hand, target]),
        np.sqrt(scene.carried[rows].max((1, 2))),  # Any object, by either hand.
        np.sqrt(norm(slip)),
        scene.hand_seen[rows, hand],
    ]
    return np.stack(features, 1)


def _object(scene: Scene, hand: int, target: int, rows: Array) -> Array:
    """Rows × features of the object that is acted on."""
    objects = scene.objects[rows]
    place = objects[:, target]
    moved = place - place[0]
    to_others = norm(objects - place[:, None])
    to_others[:, target] = FAR
    shape = np.log(scene.sizes[rows, target] + 0.1)
    resting_height = scene.objects[[0, -1], target, UP].min()
    widening = scene.growth[rows, :, 0] * scene.touch[rows, hand]  # Of what the hand touches, as a door opens.
    features = [
        np.sqrt(norm(moved)),
        np.tanh(2 * moved[:, UP]),
        np.sqrt(norm(place - place[LENGTH - 1])),  # The way still to go.
        np.sqrt(scene.speed[rows, target]),
        np.tanh(20 * scene.velocity[rows, target, UP]),  # Rising or falling.
        np.tanh(place[:, UP] - resting_height),
        np.sqrt(scene.head_gaps[rows, target]),
        to_others.min(1),
        *shape.T,
        *np.tanh(3 * (shape - shape[0])).T,
        scene.seen[rows, target],
        np.tanh(20 * widening.sum(1)),
    ]
    return np.stack(features, 1)


def _body(track: Track, joints: tuple[str, ...], hand: int, rows: Array) -> dict[str, Array]:
    """The views `pose`, `change` and `travel`."""
    poses, centres = _poses(track, joints)
    pose = poses[hand][rows]
    moved = centres[rows] - centres[rows[0]]
    return {"pose": pose, "change": pose - pose[:LENGTH].mean(0), "travel": np.stack([norm(moved), moved[:, UP]], 1)}


@lru_cache(maxsize=1)
def _poses(track: Track, joints: tuple[str, ...]) -> tuple[list[Array], Array]:
    """The pose in each frame for each acting hand, and the trunk's centre.

    A pose is the joints about that centre, turned to face one way, and mirrored for the left hand.
    """
    places = smooth(np.stack([track.joints[joint] for joint in joints], 1), 1) / scene_of(track).unit
    trunk = [index for index, joint in enumerate(joints) if joint.endswith(("torso", "pelvis", "hip"))] or [0]
    centres = places[:, trunk].mean(1)
    pose = places - centres[:, None]
    opposites = [_opposite(joint) for joint in joints]
    mirror = [joints.index(opposite) if opposite in joints else index for index, opposite in enumerate(opposites)]
    right = [index for index, joint in enumerate(joints) if joint in ("right shoulder", "right hip")]
    if track.dimensions == 3 and right:
        left_to_right = smooth((pose[:, right] - pose[:, mirror][:, right]).sum(1), 3)
        heading = np.arctan2(left_to_right[:, 2:], left_to_right[:, :1])
        # As complex numbers, the places on the floor turn by one multiplication.
        turned = (pose[..., 0] + 1j * pose[..., 2]) * np.exp(-1j * heading)
        pose = np.stack([turned.real, pose[..., UP], turned.imag], 2)
    mirrored = pose[:, mirror] * [-1, 1, 1][: track.dimensions]
    return [mirrored.reshape(len(pose), -1), pose.reshape(len(pose), -1)], centres


def _opposite(joint: str) -> str:
    return joint.replace("left", "right") if "left" in joint else joint.replace("right", "left")
