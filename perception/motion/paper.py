"""The scorer of Díaz-Rodríguez et al. (2014), §3.1: Table 1, Equations 1 and 2, Algorithms 1 and 2."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from perception.dtw import Templates
from perception.errors import InputError
from perception.motion.examples import Example
from perception.motion.features import PartNames
from perception.motion.scene import Scene, norm, scene_of
from perception.motion.tracks import Array, Track

ALPHA = 1 / 7  # Of Equation 2.
COMPRESSION = 2  # Frames in a piece of the PAA.
REACH = 1.75  # The paper's 40 cm, in heads.
REPEATS = 5  # Cells for objects of which a kind has several.
ANGLES = [
    [f"{side} {joint}" for joint in corner]
    for corner in (("elbow", "shoulder", "hip"), ("hand", "elbow", "shoulder"))
    for side in ("left", "right")
]


def table_1(track: Track, known: PartNames, start: int, stop: int) -> Array:
    """Frames × features: arm angles, hand distances by kind and by number, and the sum of objects' distances."""
    columns = [_angle(track, corner, start, stop) for corner in ANGLES if set(corner) <= set(known.joints)]
    if known.kinds:
        scene = scene_of(track)
        objects = scene.objects[start:stop]
        columns += list(_hand_distances(scene, known.kinds, start, stop))
        columns.append(norm(objects[:, None] - objects[:, :, None]).sum((1, 2)) / 2)
    if not columns:
        raise InputError("the paper's method needs objects, or shoulders and elbows. Use the default method.")
    return np.stack(columns, 1)


def _angle(track: Track, corner: list[str], start: int, stop: int) -> Array:
    """By frame, the angle at the second of three joints."""
    one_end, vertex, other_end = (track.joints[joint][start:stop] for joint in corner)
    one_side = one_end - vertex
    other_side = other_end - vertex
    cosine = (one_side * other_side).sum(1) / (norm(one_side) * norm(other_side)).clip(1e-12)
    angle: Array = np.arccos(cosine.clip(-1, 1))
    return angle


def _hand_distances(scene: Scene, kinds: tuple[str, ...], start: int, stop: int) -> Array:
    """Cells × frames: how far objects are from the nearer hand, up to REACH.

    An object that is alone of its kind has that kind's cell. Several of one kind take the cells after those, in turn.
    """
    distances = norm(scene.objects[start:stop, None] - scene.hands[start:stop, :, None]).min(1)
    counts = Counter(scene.kinds)
    placed = Counter[str]()
    cells = np.full((len(kinds) + REPEATS, stop - start), REACH)
    for kind, distance in zip(scene.kinds, distances.T, strict=True):
        if counts[kind] > 1:
            cell = len(kinds) + min(placed[kind], REPEATS - 1)
            placed[kind] += 1
        elif kind in kinds:
            cell = kinds.index(kind)
        else:
            continue
        cells[cell] = np.minimum(cells[cell], distance)
    return cells


def paa(series: Array) -> Array:
    """The piecewise aggregate approximation of Equation 1. A series too short for one piece stays as it is."""
    pieces = len(series) // COMPRESSION
    return series[: pieces * COMPRESSION].reshape(pieces, COMPRESSION, -1).mean(1) if pieces else series


class Paper:
    """Scores a segment by its DTW distances to the training segments of each class."""

    def __init__(self, known: PartNames, arrays: Mapping[str, Array]) -> None:
        self.known = known
        self.arrays = arrays
        if arrays["lengths"].sum() != len(arrays["frames"]):
            raise ValueError("the templates' lengths do not add up")
        self.templates = Templates(np.split(arrays["frames"], arrays["lengths"].cumsum()[:-1]))

    @staticmethod
    def fit(known: PartNames, examples: Sequence[Example], classes: int) -> dict[str, Array]:
        """The templates scaled to [0, 1], and the average distance within each class (Algorithm 1)."""
        templates = [paa(table_1(track, known, start, stop)) for track, rows, _ in examples for start, stop in rows]
        frames = np.concatenate(templates)
        lengths = np.array([len(template) for template in templates])
        labels = np.concatenate([example.labels for example in examples])
        low = frames.min(0)
        span = np.ptp(frames, axis=0)
        span[span == 0] = 1
        averages = np.zeros(classes)
        for label in range(classes):
            members = np.flatnonzero(labels == label)
            scaled = [(templates[index] - low) / span for index in members]
            costs = Templates(scaled).distances(scaled) / np.add.outer(lengths[members], lengths[members])
            averages[label] = costs.mean()
        scaled_templates = {"frames": (frames - low) / span, "lengths": lengths, "labels": labels}
        return scaled_templates | {"low": low, "span": span, "averages": averages}

    def scores(self, track: Track, rows: Array) -> Array:
        """Segments × classes, by Algorithm 2."""
        arrays = self.arrays
        queries = []
        for start, stop in rows:
            features = paa(table_1(track, self.known, start, stop))
            queries.append(((features - arrays["low"]) / arrays["span"]).clip(0, 1))
        costs = self.templates.distances(queries) / np.add.outer([len(query) for query in queries], arrays["lengths"])
        scores = []
        for label, average in enumerate(arrays["averages"]):
            class_costs = costs[:, arrays["labels"] == label]
            scores.append(1 / (1 + class_costs.min(1)) - ALPHA * abs(average - class_costs.mean(1)))
        return np.stack(scores, 1).clip(0)
