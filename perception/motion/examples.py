"""Labelled segments, as the scorers and the segmenter learn from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perception.motion.tracks import Array, Track


class Example(NamedTuple):
    """One recording with its labelled segments."""

    track: Track
    rows: Array  # The start and stop of each segment, in the order of time.
    labels: Array  # Indices of classes.


def transitions(sequences: Sequence[Array], classes: int) -> Array:
    """The probability of each class after each class. No order is impossible."""
    counts = np.full((classes, classes), 0.5)
    for labels in sequences:
        np.add.at(counts, (labels[:-1], labels[1:]), 1)
    shares: Array = counts / counts.sum(1, keepdims=True)
    return shares
