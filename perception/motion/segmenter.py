"""Cuts a stream into steps: classifies a window every few frames, and finds the likeliest chain of classes."""

from collections.abc import Mapping, Sequence

import numpy as np

from perception.motion.examples import Example, transitions
from perception.motion.features import PartNames, describe, scale_of
from perception.motion.tracks import Array, Track

STRIDE = 3  # Rows.
REACH = 8  # Rows on each side of a window's middle.
WINDOWS = 6000  # At most, to learn from.
LANDMARKS = 1000
RIDGE = 0.03
SHARPNESS = 8.0
BATCH = 2000
NEVER = -1e6


def fit(known: PartNames, examples: Sequence[Example], classes: int) -> dict[str, Array]:
    """Rows outside every segment make one more class, so that pauses between steps are left out."""
    sequences = []
    for track, rows, labels in examples:
        by_row = np.full(len(track.frames), classes)
        for (start, stop), label in zip(rows, labels, strict=True):
            by_row[start:stop] = label
        sequences.append(by_row[::STRIDE])
    every = -(-sum(map(len, sequences)) // WINDOWS)
    windows = np.concatenate([_windows(track, known, _middles(track)[::every]) for track, _, _ in examples])
    targets = np.eye(classes + 1)[np.concatenate([sequence[::every] for sequence in sequences])]
    scale = (scale_of(windows) * np.sqrt(2 * windows.shape[1])).astype(np.float32)
    windows /= scale
    landmarks = windows[np.random.default_rng(0).permutation(len(windows))[:LANDMARKS]]
    near, own = _similar(windows, landmarks), _similar(landmarks, landmarks) + 1e-3 * np.eye(len(landmarks))
    coefficients = np.linalg.solve(near.T @ near + RIDGE * own, near.T @ targets)
    # Dividing by the classes' shares keeps long pauses from swallowing short steps.
    moves = np.log(transitions(sequences, classes + 1) / (targets.mean(0) + 1e-3))
    moves[:, ~targets.any(0)] = NEVER
    return {"landmarks": landmarks, "window scale": scale, "window coefficients": coefficients, "moves": moves}


def cut(known: PartNames, arrays: Mapping[str, Array], track: Track) -> Array:
    middles = _middles(track)
    evidence = [
        _similar(_windows(track, known, batch) / arrays["window scale"], arrays["landmarks"])
        @ arrays["window coefficients"]
        for batch in np.split(middles, range(BATCH, len(middles), BATCH))
    ]
    path = viterbi(SHARPNESS * np.concatenate(evidence), arrays["moves"])
    changes = np.flatnonzero(np.diff(path, prepend=-1))
    starts = (middles[changes] - STRIDE // 2).clip(0)
    rows = np.stack([starts, np.append(starts[1:], len(track.frames)) - 1], 1)
    segments: Array = track.frames[rows[path[changes] < len(arrays["moves"]) - 1]]
    return segments


def viterbi(evidence: Array, moves: Array) -> Array:
    """The chain of classes with the greatest sum of evidence and moves."""
    best, origins = evidence[0], []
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
    views = (describe(track, known, max(0, row - REACH), min(len(track.frames), row + REACH + 1)) for row in middles)
    return np.array([np.concatenate([each["summary"][0], each["context"][0]]) for each in views], np.float32)


def _similar(windows: Array, landmarks: Array) -> Array:
    squares = (windows**2).sum(1)[:, None] + (landmarks**2).sum(1) - 2 * windows @ landmarks.T
    similarity: Array = np.exp(-np.sqrt(squares.clip(0), dtype=np.float64))
    return similarity
