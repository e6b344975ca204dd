"""Cuts a stream into steps: classifies a window every few frames, and finds the likeliest chain of classes."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from perception.motion.examples import Example, transitions
from perception.motion.features import PartNames, describe, scale_of
from perception.motion.tracks import Array, Track

STRIDE = 3  # Rows.
REACH = 8  # Rows on each side of a window's middle.
WINDOWS = 6000  # At most, to learn from.
LANDMARKS = 1000  # Training windows with which every window is compared (Nyström's approximation).
RIDGE = 0.03
SHARPNESS = 8.0  # The weight of a window's evidence against that of a move between classes.
BATCH = 2000  # Windows.
NEVER = -1e6  # The logarithm of an impossible move.


def fit(known: PartNames, examples: Sequence[Example], classes: int) -> dict[str, Array]:
    """The arrays that `cut` needs: a kernel ridge regression on windows, and the score of each move between classes.

    Rows outside every segment make one more class, so that pauses between steps are left out.
    """
    sequences = [_class_by_row(example, pause=classes)[::STRIDE] for example in examples]
    thinning = math.ceil(sum(map(len, sequences)) / WINDOWS)
    windows = np.concatenate([_windows(track, known, _middles(track)[::thinning]) for track, _, _ in examples])
    targets = np.eye(classes + 1)[np.concatenate([sequence[::thinning] for sequence in sequences])]
    scale = (scale_of(windows) * np.sqrt(2 * windows.shape[1])).astype(np.float32)
    windows /= scale

    landmarks = windows[np.random.default_rng(0).permutation(len(windows))[:LANDMARKS]]
    similarities = _similarities(windows, landmarks)
    penalty = _similarities(landmarks, landmarks) + 1e-3 * np.eye(len(landmarks))
    coefficients = np.linalg.solve(similarities.T @ similarities + RIDGE * penalty, similarities.T @ targets)
    # Dividing by the classes' shares keeps long pauses from swallowing short steps.
    moves = np.log(transitions(sequences, classes + 1) / (targets.mean(0) + 1e-3))
    moves[:, ~targets.any(0)] = NEVER
    return {"landmarks": landmarks, "window scale": scale, "window coefficients": coefficients, "moves": moves}


def _class_by_row(example: Example, pause: int) -> Array:
    classes = np.full(len(example.track.frames), pause)
    for (start, stop), label in zip(example.rows, example.labels, strict=True):
        classes[start:stop] = label
    return classes


def cut(known: PartNames, arrays: Mapping[str, Array], track: Track) -> Array:
    """The first and last frame of each run of one class in the track, without the pauses."""
    middles = _middles(track)
    evidence = []
    for batch in np.split(middles, range(BATCH, len(middles), BATCH)):
        windows = _windows(track, known, batch) / arrays["window scale"]
        evidence.append(_similarities(windows, arrays["landmarks"]) @ arrays["window coefficients"])
    path = viterbi(SHARPNESS * np.concatenate(evidence), arrays["moves"])

    changes = np.flatnonzero(np.diff(path, prepend=-1))
    first_rows = (middles[changes] - STRIDE // 2).clip(0)
    last_rows = np.append(first_rows[1:], len(track.frames)) - 1
    pause = len(arrays["moves"]) - 1
    is_step = path[changes] != pause
    segments: Array = track.frames[np.stack([first_rows, last_rows], 1)[is_step]]
    return segments


def viterbi(evidence: Array, moves: Array) -> Array:
    """The chain of classes with the greatest sum of evidence and moves."""
    best = evidence[0]
    origins = []
    for row in evidence[1:]:
        ways = best[:, None] + moves
        origins.append(ways.argmax(0))
        best = ways.max(0) + row
    path = [best.argmax()]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return np.array(path[::-1])


def _middles(track: Track) -> Array:
    return np.arange(0, len(track.frames), STRIDE)


def _windows(track: Track, known: PartNames, middles: Array) -> Array:
    """Windows × features: the summary and the context of the rows around each middle."""
    windows = []
    for middle in middles:
        views = describe(track, known, max(0, middle - REACH), min(len(track.frames), middle + REACH + 1))
        windows.append(np.concatenate([views["summary"][0], views["context"][0]]))
    return np.array(windows, np.float32)


def _similarities(windows: Array, landmarks: Array) -> Array:
    """Windows × landmarks: exp(−distance)."""
    squares = (windows**2).sum(1)[:, None] + (landmarks**2).sum(1) - 2 * windows @ landmarks.T
    similarity: Array = np.exp(-np.sqrt(squares.clip(0), dtype=np.float64))
    return similarity
