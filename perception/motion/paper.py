"""The scorer of Díaz-Rodríguez et al. (2014), §3.1: Table 1, Equations 1 and 2, Algorithms 1 and 2."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from perception.dtw import Templates
from perception.errors import InputError
from perception.motion.examples import Example
from perception.motion.features import PartNames
from perception.motion.scene import norm, scene_of
from perception.motion.tracks import Array, Track

ALPHA = 1 / 7
COMPRESSION = 2
REACH = 1.75  # The paper's 40 cm, in heads.
REPEATS = 5
ANGLES = [
    [f"{side} {joint}" for joint in corner]
    for corner in (("elbow", "shoulder", "hip"), ("hand", "elbow", "shoulder"))
    for side in ("left", "right")
]


def table_1(track: Track, known: PartNames, start: int, stop: int) -> Array:
    """Frames × features: arm angles, hand distances by kind and by number, and the sum of objects' distances."""
    columns = []
    for corner in ANGLES:
        if set(corner) <= set(known.joints):
            one, middle, other = (track.joints[joint][start:stop] for joint in corner)
            one, other = one - middle, other - middle
            columns.append(np.arccos(((one * other).sum(1) / (norm(one) * norm(other)).clip(1e-12)).clip(-1, 1)))
    if known.kinds:
        scene = scene_of(track)
        objects, counts = scene.objects[start:stop], Counter(scene.kinds)
        to_hand = norm(objects[:, None] - scene.hands[start:stop, :, None]).min(1)
        cells, repeats = np.full((len(known.kinds) + REPEATS, stop - start), REACH), Counter[str]()
        for kind, distance in zip(scene.kinds, to_hand.T, strict=True):
            if counts[kind] > 1:
                cell = len(known.kinds) + min(repeats[kind], REPEATS - 1)
                repeats[kind] += 1
            elif kind in known.kinds:
                cell = known.kinds.index(kind)
            else:
                continue
            cells[cell] = np.minimum(cells[cell], distance)
        columns += [*cells, norm(objects[:, None] - objects[:, :, None]).sum((1, 2)) / 2]
    if not columns:
        raise InputError("the paper's method needs objects, or shoulders and elbows. Use the default method.")
    return np.stack(columns, 1)


def paa(series: Array) -> Array:
    """Equation 1. A series too short for one piece stays as it is."""
    pieces = len(series) // COMPRESSION
    return series[: pieces * COMPRESSION].reshape(pieces, COMPRESSION, -1).mean(1) if pieces else series


class Paper:
    def __init__(self, known: PartNames, arrays: Mapping[str, Array]) -> None:
        self.known, self.arrays = known, arrays
        if arrays["lengths"].sum() != len(arrays["frames"]):
            raise ValueError("the templates' lengths do not add up")
        self.templates = Templates(np.split(arrays["frames"], arrays["lengths"].cumsum()[:-1]))

    @staticmethod
    def fit(known: PartNames, examples: Sequence[Example], classes: int) -> dict[str, Array]:
        series = [paa(table_1(track, known, *span)) for track, rows, _ in examples for span in rows]
        frames, lengths = np.concatenate(series), np.array([len(each) for each in series])
        low, span = frames.min(0), np.ptp(frames, axis=0)
        span[span == 0] = 1
        labels, averages = np.concatenate([example.labels for example in examples]), np.zeros(classes)
        for label in range(classes):  # Algorithm 1.
            own = np.flatnonzero(labels == label)
            scaled = [(series[index] - low) / span for index in own]
            averages[label] = (Templates(scaled).distances(scaled) / (lengths[own, None] + lengths[own])).mean()
        templates = {"frames": (frames - low) / span, "lengths": lengths, "labels": labels}
        return templates | {"low": low, "span": span, "averages": averages}

    def scores(self, track: Track, rows: Array) -> Array:
        """Algorithm 2."""
        arrays = self.arrays
        series = [
            ((paa(table_1(track, self.known, *span)) - arrays["low"]) / arrays["span"]).clip(0, 1) for span in rows
        ]
        costs = self.templates.distances(series) / np.add.outer([len(each) for each in series], arrays["lengths"])
        by_class = [costs[:, arrays["labels"] == label] for label in range(len(arrays["averages"]))]
        scores = [
            1 / (1 + own.min(1)) - ALPHA * abs(average - own.mean(1))
            for own, average in zip(by_class, arrays["averages"], strict=True)
        ]
        return np.stack(scores, 1).clip(0)
