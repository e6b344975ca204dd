"""The default scorer: kernel ridge regression on the DTW distances of several views, then the order of steps."""

from collections.abc import Mapping, Sequence

import numpy as np

from perception.dtw import Templates
from perception.motion.examples import Example, transitions
from perception.motion.features import PartNames, describe, scale_of
from perception.motion.tracks import Array, Track

SHARES = {"summary": 0.3, "context": 0.15, "outline": 0.1}  # The views that are series share the rest equally.
RIDGE = 0.03
SHARPNESS = 7.0
ORDER = 0.5  # Below 1, so that clear motion outweighs an unusual order.


class Blend:
    def __init__(self, known: PartNames, arrays: Mapping[str, Array]) -> None:
        self.known, self.arrays = known, arrays
        views = [key.removeprefix("view ") for key in arrays if key.startswith("view ")]
        self.templates = {name: Templates(arrays[f"view {name}"]) for name in views}

    @staticmethod
    def fit(known: PartNames, examples: Sequence[Example], classes: int) -> dict[str, Array]:
        described = [describe(track, known, *span) for track, rows, _ in examples for span in rows]
        arrays: dict[str, Array] = {}
        apart = np.zeros((len(described), len(described)))
        rest = (1 - sum(SHARES.values())) / (len(described[0]) - len(SHARES))
        for name in described[0]:
            views = np.stack([each[name] for each in described])
            scale = np.ones(views.shape[2]) if name == "outline" else scale_of(views)
            views = (views / scale).astype(np.float32)
            costs = Templates(views).distances(views)
            weight = np.array(SHARES.get(name, rest) / (costs.mean() or 1.0))
            apart += weight * costs
            arrays |= {f"view {name}": views, f"scale {name}": scale, f"weight {name}": weight}
        targets = np.eye(classes)[np.concatenate([example.labels for example in examples])]
        prior = targets.mean(0)
        follows = transitions([example.labels for example in examples], classes)
        coefficients = np.linalg.solve(np.exp(-apart) + RIDGE * np.eye(len(apart)), targets - prior)
        return arrays | {"coefficients": coefficients, "prior": prior, "order": (follows / prior) ** ORDER}

    def scores(self, track: Track, rows: Array) -> Array:
        described, arrays = [describe(track, self.known, *span) for span in rows], self.arrays
        apart = np.zeros((len(rows), len(arrays["coefficients"])))
        for name in described[0]:
            views = [each[name] / arrays[f"scale {name}"] for each in described]
            apart += arrays[f"weight {name}"] * self.templates[name].distances(views)
        evidence = np.exp(SHARPNESS * (np.exp(-apart) @ arrays["coefficients"] + arrays["prior"]))
        return in_sequence(evidence, arrays["order"])


def in_sequence(evidence: Array, order: Array) -> Array:
    """Each step's probabilities given the whole chain: the forward-backward algorithm."""
    forward, backward = evidence.copy(), np.ones_like(evidence)
    for step in range(1, len(evidence)):
        forward[step] *= forward[step - 1] @ order / forward[step - 1].sum()
        later = backward[-step] * evidence[-step]
        backward[-step - 1] = order @ later / later.sum()
    joint = forward * backward
    shares: Array = joint / joint.sum(1, keepdims=True)
    return shares
