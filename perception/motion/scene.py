"""A track in the person's own measure, and what the hands do with the objects."""

from functools import lru_cache

import numpy as np

from perception.errors import InputError
from perception.motion.log import kind_of
from perception.motion.tracks import Array, Track

HANDS = ("left hand", "right hand")
# A length of the body, in heads: the first pair of joints that a track has gives its unit.
LENGTHS = {("head", "torso"): 2.0, ("head", "pelvis"): 2.6, ("left shoulder", "right shoulder"): 1.5}
TOUCH = 0.3  # Heads.
FAR = 4.0
IN_USE = 0.15


def norm(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return lengths


def smooth(series: Array, reach: int = 2) -> Array:
    """The moving average over `reach` frames on each side."""
    sums = np.cumsum(series[np.clip(np.arange(-reach - 1, len(series) + reach), 0, len(series) - 1)], 0)
    mean: Array = (sums[2 * reach + 1 :] - sums[: -2 * reach - 1]) / (2 * reach + 1)
    return mean


def velocity(series: Array) -> Array:
    return smooth(np.diff(series, axis=0, prepend=series[:1]))


class Scene:
    """Arrays by frame, with lengths in heads, so that pixels, metres and millimetres all give the same."""

    def __init__(self, track: Track) -> None:
        if "head" not in track.joints or not track.joints.keys() & set(HANDS):
            raise InputError(f"recording {track.recording} needs tracks of the head and of a hand. Add those joints.")
        self.unit = unit = _unit(track)
        count, still = len(track.frames), np.zeros((len(track.frames), 2))
        self.head = track.joints["head"] / unit
        # A hand that is never in view is taken to be where the other is.
        hands = [hand if hand in track.joints else other for hand, other in (HANDS, HANDS[::-1])]
        self.hands = np.stack([track.joints[hand] for hand in hands], 1) / unit
        self.hand_seen = np.stack([track.seen[hand] for hand in hands], 1)
        self.hand_velocity, self.head_velocity = velocity(self.hands), velocity(self.head)
        self.hand_speed = norm(self.hand_velocity)
        self.kinds = [kind_of(part) for part in track.objects] or [""]
        nowhere = [np.full_like(self.head, 1e6) * unit]
        self.objects = np.stack(list(track.objects.values()) or nowhere, 1) / unit
        self.sizes = np.stack([track.sizes.get(part, still) for part in track.objects] or [still], 1) / unit
        self.seen = np.stack([track.seen[part] for part in track.objects] or [np.ones(count, bool)], 1)
        self.velocity, self.growth = velocity(self.objects), velocity(self.sizes)
        self.speed = norm(self.velocity)
        self.gaps = np.stack([self.gap(self.hands[:, hand]) for hand in (0, 1)], 1)  # Frames × hands × objects.
        self.touch = np.exp(-self.gaps / TOUCH)
        # An object that is held moves as the hand does; one that a hand only passes does not.
        along = np.einsum("thd,tod->tho", self.hand_velocity, self.velocity).clip(0)
        self.carried = self.touch * np.sqrt(along)
        self.head_gaps = self.gap(self.head)

    def gap(self, point: Array) -> Array:
        """From a point to each object's box."""
        apart = abs(self.objects - point[:, None])
        apart[..., :2] = (apart[..., :2] - self.sizes / 2).clip(0)
        return norm(apart).clip(max=FAR)

    def focus(self, start: int, stop: int) -> tuple[int, int, float]:
        """The hand that acts in these rows, the object that it acts on, and the evidence that the object is in use."""
        touch, speed = self.touch[start:stop], self.hand_speed[start:stop].mean(0)[:, None]
        late = touch[-1 - len(touch) // 5 :].mean(0)
        # A small object wins over the large one in front of which it is handled.
        late = late * np.exp(-norm(self.hands[stop - 1, :, None] - self.objects[stop - 1]) / FAR)
        evidence = 4 * self.carried[start:stop].mean(0) + late * (speed + 0.005) + 0.1 * speed
        evidence += late * (speed + 0.005) * 4 * self.carried[stop : stop + 30].sum(0).clip(max=0.5)
        hand, thing = divmod(int(evidence.argmax()), evidence.shape[1])
        return hand, thing, float(late[hand, thing] + 20 * self.carried[start:stop, hand, thing].mean())


def _unit(track: Track) -> float:
    if "head" in track.sizes:
        return float(np.median(track.sizes["head"][:, 1])) or 1.0
    for (one, other), heads in LENGTHS.items():
        if one in track.joints and other in track.joints:
            return float(np.median(norm(track.joints[one] - track.joints[other]))) / heads or 1.0
    reach = [norm(track.joints[hand] - track.joints["head"]) for hand in HANDS if hand in track.joints]
    return float(np.median(reach)) / 2.5 or 1.0


scene_of = lru_cache(maxsize=1)(Scene)  # Segments of one track come one after another.


def objects_used(track: Track, segments: Array) -> list[list[str]]:
    """The kinds of object in use in each segment, from the positions alone."""
    if not track.objects:
        return [[] for _ in track.rows(segments)]
    scene = scene_of(track)
    found = (scene.focus(start, stop) for start, stop in track.rows(segments))
    return [[scene.kinds[thing]] if touch > IN_USE else [] for _, thing, touch in found]
