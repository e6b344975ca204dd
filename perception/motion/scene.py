"""A track in the person's own measure, and what the hands do with the objects."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from perception.errors import InputError
from perception.motion.log import kind_of
from perception.motion.tracks import Array, Track

HANDS = ("left hand", "right hand")
# A length of the body, in heads: the first pair of joints that a track has gives its unit.
LENGTHS = {("head", "torso"): 2.0, ("head", "pelvis"): 2.6, ("left shoulder", "right shoulder"): 1.5}
TOUCH = 0.3  # Heads: the gap at which a hand's contact with an object has fallen to 1/e.
FAR = 4.0  # Heads: greater distances count as this.
IN_USE = 0.15  # The least evidence that an object is in use.


def norm(vectors: Array) -> Array:
    """The length of each vector along the last axis."""
    lengths: Array = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return lengths


def smooth(series: Array, reach: int = 2) -> Array:
    """The moving average over `reach` frames on each side."""
    padded_rows = np.arange(-reach - 1, len(series) + reach).clip(0, len(series) - 1)
    sums = np.cumsum(series[padded_rows], 0)
    mean: Array = (sums[2 * reach + 1 :] - sums[: -2 * reach - 1]) / (2 * reach + 1)
    return mean


def velocity(series: Array) -> Array:
    """The smoothed change from each frame to the next."""
    return smooth(np.diff(series, axis=0, prepend=series[:1]))


class Focus(NamedTuple):
    """Which hand acts in a segment, and on which object."""

    hand: int
    target: int
    in_use: float  # The evidence that the object is in use.


class Scene:
    """Arrays by frame, with lengths in heads, so that pixels, metres and millimetres all give the same."""

    def __init__(self, track: Track) -> None:
        if "head" not in track.joints or not track.joints.keys() & set(HANDS):
            raise InputError(f"recording {track.recording} needs tracks of the head and of a hand. Add those joints.")
        self.unit = _unit(track)
        self._place_person(track)
        self._place_objects(track)
        self.head_gaps = self.gap(self.head)
        hand_gaps = np.stack([self.gap(self.hands[:, hand]) for hand in (0, 1)], 1)
        self.touch = np.exp(-hand_gaps / TOUCH)  # Frames × hands × objects.
        # An object that is held moves as the hand does; one that a hand only passes does not.
        common_motion = np.einsum("thd,tod->tho", self.hand_velocity, self.velocity).clip(0)
        self.carried = self.touch * np.sqrt(common_motion)

    def _place_person(self, track: Track) -> None:
        self.head = track.joints["head"] / self.unit
        self.head_velocity = velocity(self.head)
        # A hand that is never in view is taken to be where the other is.
        hands = [hand if hand in track.joints else other for hand, other in (HANDS, HANDS[::-1])]
        self.hands = np.stack([track.joints[hand] for hand in hands], 1) / self.unit
        self.hand_seen = np.stack([track.seen[hand] for hand in hands], 1)
        self.hand_velocity = velocity(self.hands)
        self.hand_speed = norm(self.hand_velocity)

    def _place_objects(self, track: Track) -> None:
        """A track without objects gets a nameless one far away, so that no array is empty."""
        no_size = np.zeros((len(track.frames), 2))
        far_away = np.full_like(self.head, 1e6) * self.unit
        always = np.ones(len(track.frames), bool)
        self.kinds = [kind_of(part) for part in track.objects] or [""]
        self.objects = np.stack(list(track.objects.values()) or [far_away], 1) / self.unit
        self.sizes = np.stack([track.sizes.get(part, no_size) for part in track.objects] or [no_size], 1) / self.unit
        self.seen = np.stack([track.seen[part] for part in track.objects] or [always], 1)
        self.velocity = velocity(self.objects)
        self.speed = norm(self.velocity)
        self.growth = velocity(self.sizes)

    def gap(self, point: Array) -> Array:
        """Frames × objects: the distance from a point to each object's box."""
        apart = abs(self.objects - point[:, None])
        apart[..., :2] = (apart[..., :2] - self.sizes / 2).clip(0)
        return norm(apart).clip(max=FAR)

    def focus(self, start: int, stop: int) -> Focus:
        """The hand and object with the most evidence in these rows: it is carried, or the hand moves and ends at it."""
        touch = self.touch[start:stop]
        final_touch = touch[-1 - len(touch) // 5 :].mean(0)
        # A small object wins over the large one in front of which it is handled.
        to_centres = norm(self.hands[stop - 1, :, None] - self.objects[stop - 1])
        final_touch = final_touch * np.exp(-to_centres / FAR)
        speed = self.hand_speed[start:stop].mean(0)[:, None]
        reached = final_touch * (speed + 0.005)
        carried = self.carried[start:stop]
        carried_next = self.carried[stop : stop + 30].sum(0).clip(max=0.5)
        evidence = 4 * carried.mean(0) + reached + 0.1 * speed + reached * 4 * carried_next  # Hands × objects.
        hand, target = divmod(int(evidence.argmax()), evidence.shape[1])
        return Focus(hand, target, float(final_touch[hand, target] + 20 * carried[:, hand, target].mean()))


def _unit(track: Track) -> float:
    """The length of a head, from its box, else from the trunk, else from how far the hands are from it."""
    if "head" in track.sizes:
        return float(np.median(track.sizes["head"][:, 1])) or 1.0
    for (one, other), heads in LENGTHS.items():
        if one in track.joints and other in track.joints:
            return float(np.median(norm(track.joints[one] - track.joints[other]))) / heads or 1.0
    reach = [norm(track.joints[hand] - track.joints["head"]) for hand in HANDS if hand in track.joints]
    return float(np.median(reach)) / 2.5 or 1.0


scene_of = lru_cache(maxsize=1)(Scene)  # Segments of one track come one after another.


def objects_used(track: Track, segments: Array) -> list[list[str]]:
    """For each segment, a list of the kind of object in use, or an empty one. Only positions are looked at.

    Args:
        track: One recording, from `tracks_of`.
        segments: The first and last frame of each segment.

    >>> from perception import objects_used, read_motion, tracks_of
    >>> rows = ["recording,frame,part,x,y"]
    >>> for frame in range(40):
    ...     height = min(frame, 40 - frame) / 10
    ...     rows += [f"a,{frame},head,0,3", f"a,{frame},right hand,1,{height}", f"a,{frame},cup,1,{height}"]
    >>> _ = Path("cup.csv").write_text("\\n".join(rows), "utf-8")
    >>> track = tracks_of(read_motion(Path("cup.csv")).tracks)["a"]
    >>> objects_used(track, [[0, 19]])
    [['cup']]
    """
    if not track.objects:
        return [[] for _ in track.rows(segments)]
    scene = scene_of(track)
    foci = [scene.focus(start, stop) for start, stop in track.rows(segments)]
    return [[scene.kinds[focus.target]] if focus.in_use > IN_USE else [] for focus in foci]
