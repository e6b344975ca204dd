"""The default scorer: kernel ridge regression on the DTW distances of several views, then the order of steps."""

from collections.abc import Mapping, Sequence

import numpy as np

from perception.dtw import Templates
from perception.motion.examples import Example, transitions
from perception.motion.features import PartNames, describe, scale_of
from perception.motion.tracks import Array, Track

SHARES = {"summary": 0.3, "context": 0.15, "outline": 0.1}  # The views that are series share the rest equally.
RIDGE = 0.03
SHARPNESS = 7.0  # Of the softmax.
ORDER = 0.5  # Below 1, so that clear motion outweighs an unusual order.


class Blend:
    """Scores a segment by a weighted sum of its views' distances to every training segment."""

    def __init__(self, known: PartNames, arrays: Mapping[str, Array]) -> None:
        self.known = known
        self.arrays = arrays
        views = [key.removeprefix("view ") for key in arrays if key.startswith("view ")]
        self.templates = {name: Templates(arrays[f"view {name}"]) for name in views}

    @staticmethod
    def fit(known: PartNames, examples: Sequence[Example], classes: int) -> dict[str, Array]:
        """Each view's templates, scale and weight; the regression; and how classes follow each other."""
        segments = [describe(track, known, start, stop) for track, rows, _ in examples for start, stop in rows]
        names = list(segments[0])
        share_of_series = (1 - sum(SHARES.values())) / (len(names) - len(SHARES))
        arrays: dict[str, Array] = {}
        distances = np.zeros((len(segments), len(segments)))
        for name in names:
            views = np.stack([segment[name] for segment in segments])
            scale = np.ones(views.shape[2]) if name == "outline" else scale_of(views)
            views = (views / scale).astype(np.float32)
            costs = Templates(views).distances(views)
            weight = np.array(SHARES.get(name, share_of_series) / (costs.mean() or 1.0))
            distances += weight * costs
            arrays |= {f"view {name}": views, f"scale {name}": scale, f"weight {name}": weight}

        targets = np.eye(classes)[np.concatenate([example.labels for example in examples])]
        prior = targets.mean(0)
        coefficients = np.linalg.solve(np.exp(-distances) + RIDGE * np.eye(len(distances)), targets - prior)
        follows = transitions([example.labels for example in examples], classes)
        return arrays | {"coefficients": coefficients, "prior": prior, "order": (follows / prior) ** ORDER}

    def scores(self, track: Track, rows: Array) -> Array:
        """Segments × classes: probabilities, given all the segments in their order."""
        arrays = self.arrays
        segments = [describe(track, self.known, start, stop) for start, stop in rows]
        distances = np.zeros((len(rows), len(arrays["coefficients"])))
        for name in segments[0]:
            views = [segment[name] / arrays[f"scale {name}"] for segment in segments]
            distances += arrays[f"weight {name}"] * self.templates[name].distances(views)
        predictions = np.exp(-distances) @ arrays["coefficients"] + arrays["prior"]
        return in_sequence(np.exp(SHARPNESS * predictions), arrays["order"])


def in_sequence(evidence: Array, order: Array) -> Array:
    """Each step's probabilities given the whole chain: the forward-backward algorithm."""
    forward = evidence.copy()
    backward = np.ones_like(evidence)
    for step in range(1, len(evidence)):
        forward[step] *= forward[step - 1] @ order / forward[step - 1].sum()
        later = backward[-step] * evidence[-step]
        backward[-step - 1] = order @ later / later.sum()
    joint = forward * backward
    shares: Array = joint / joint.sum(1, keepdims=True)
    return shares
