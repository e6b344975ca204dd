"""What the default method sees of a segment: several short series, called views, and a summary."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from perception.motion.scene import FAR, Scene, norm, scene_of, smooth
from perception.motion.tracks import Array, Track

LENGTH = 10  # Every view is resampled to this many frames.
STEPS = np.linspace(0, 1, LENGTH)
AROUND = np.array([6, 15, 30])  # Rows before and after a segment that are its context.


class PartNames(NamedTuple):
    """The parts that a model knows."""

    joints: tuple[str, ...]
    kinds: tuple[str, ...]


def describe(track: Track, known: PartNames, start: int, stop: int) -> dict[str, Array]:
    """Each view of these rows, as frames × features. `summary`, `context` and `outline` have one frame."""
    scene = scene_of(track)
    hand, thing, _ = scene.focus(start, stop)
    inside = (start + STEPS * (stop - 1 - start)).round().astype(int)
    rows = np.concatenate([inside, start - AROUND, stop - 1 + AROUND]).clip(0, len(track.frames) - 1)
    views = {"hand": _hand(scene, hand, rows)}
    if known.kinds:
        views |= _object(scene, hand, thing, rows)
    if known.joints:
        views |= _body(track, known.joints, hand, rows)
    series = np.concatenate(list(views.values()), 1)
    within, before, after = series[:LENGTH], series[LENGTH : -len(AROUND)], series[-len(AROUND) :]
    first, last = within[0], within[-1]
    levels = [within.mean(0), within.std(0), within.min(0), within.max(0), first, last]
    return {name: view[:LENGTH] for name, view in views.items()} | {
        "summary": np.concatenate([*levels, last - first, last - within[-4], within[3] - first])[None],
        "context": np.concatenate([before - first, after - last]).reshape(1, -1),
        "outline": np.array([[np.log(stop - start), *(scene.kinds[thing] == kind for kind in known.kinds)]]),
    }


def scale_of(values: Array) -> Array:
    """What to divide each feature by. One that hardly varies is not blown up to the size of the others."""
    deviations = values.reshape(-1, values.shape[-1]).std(0)
    scale: Array = deviations + 0.25 * (np.median(deviations) or deviations.mean() or 1.0)
    return scale


def _hand(scene: Scene, hand: int, rows: Array) -> Array:
    own, other, head = scene.hands[rows, hand], scene.hands[rows, 1 - hand], scene.head[rows]
    moved, speed = own - own[0], np.sqrt(scene.hand_speed[rows])
    return np.stack([
        norm(own - head), (own - head)[:, 1], norm(moved), moved[:, 1], norm(own - own[LENGTH - 1]),
        speed[:, hand], speed[:, 1 - hand], np.tanh(20 * scene.hand_velocity[rows, hand, 1]), norm(own - other),
        norm(other - head), (head - head[0])[:, 1], np.sqrt(norm(scene.head_velocity[rows])),
    ], 1)  # fmt: skip


def _object(scene: Scene, hand: int, thing: int, rows: Array) -> dict[str, Array]:
    everything, size = scene.objects[rows], scene.sizes[rows, thing]
    place, touch = everything[:, thing], scene.touch[rows]
    moved, offset = place - place[0], (scene.hands[rows, hand] - place).clip(-FAR, FAR)
    others = norm(everything - place[:, None])
    others[:, thing] = FAR
    shape = np.log(size + 0.1)
    resting = scene.objects[[0, -1], thing, 1].min()
    return {
        "grip": np.stack([
            touch[:, hand, thing], touch[:, 1 - hand, thing], touch[:, hand].max(1), norm(offset), offset[:, 1],
            norm(offset - offset[0]), np.sqrt(scene.carried[rows, hand, thing]),
            np.sqrt(scene.carried[rows].max((1, 2))),
            np.sqrt(norm(scene.hand_velocity[rows, hand] - scene.velocity[rows, thing])),
            scene.hand_seen[rows, hand],
        ], 1),
        "object": np.stack([
            np.sqrt(norm(moved)), np.tanh(2 * moved[:, 1]), np.sqrt(norm(place - place[LENGTH - 1])),
            np.sqrt(scene.speed[rows, thing]), np.tanh(20 * scene.velocity[rows, thing, 1]),
            np.tanh(place[:, 1] - resting),
            np.sqrt(scene.head_gaps[rows, thing]), others.min(1), *shape.T,
            *np.tanh(3 * (shape - shape[0])).T, scene.seen[rows, thing],
            np.tanh(20 * (scene.growth[rows, :, 0] * touch[:, hand]).sum(1)),
        ], 1),
    }  # fmt: skip


def _body(track: Track, joints: tuple[str, ...], hand: int, rows: Array) -> dict[str, Array]:
    poses, root = _poses(track, joints)
    pose, root = poses[hand][rows], root[rows]
    moved = root - root[0]
    return {"pose": pose, "change": pose - pose[:LENGTH].mean(0), "travel": np.stack([norm(moved), moved[:, 1]], 1)}


@lru_cache(maxsize=1)
def _poses(track: Track, joints: tuple[str, ...]) -> tuple[list[Array], Array]:
    """The joints about their centre, turned to face one way: mirrored for the left hand, and as they are."""
    places = smooth(np.stack([track.joints[joint] for joint in joints], 1), 1) / scene_of(track).unit
    trunk = [index for index, joint in enumerate(joints) if joint.endswith(("torso", "pelvis", "hip"))] or [0]
    root = places[:, trunk].mean(1)
    pose = places - root[:, None]
    swapped = [_opposite(joint) for joint in joints]
    mirror = [joints.index(other) if other in joints else index for index, other in enumerate(swapped)]
    right = [index for index, joint in enumerate(joints) if joint in ("right shoulder", "right hip")]
    if track.dimensions == 3 and right:
        across = smooth((pose[:, right] - pose[:, mirror][:, right]).sum(1), 3)
        turned = (pose[..., 0] + 1j * pose[..., 2]) * np.exp(-1j * np.arctan2(across[:, 2:], across[:, :1]))
        pose = np.stack([turned.real, pose[..., 1], turned.imag], 2)
    mirrored = pose[:, mirror] * [-1, 1, 1][: track.dimensions]
    return [each.reshape(len(each), -1) for each in (mirrored, pose)], root


def _opposite(joint: str) -> str:
    return joint.replace("left", "right") if "left" in joint else joint.replace("right", "left")
