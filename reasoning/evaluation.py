"""Scores any recogniser on labelled time that it was not fitted on."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reasoning import spans
from reasoning.arrays import Ints
from reasoning.homes.domain import IDLE
from reasoning.homes.segmentation import Segmentation
from reasoning.homes.windows import Recording
from reasoning.learning.labels import UNCOVERED, Labels
from reasoning.recognition.decoder import NO_DATA, Decoder
from reasoning.recognition.rules import Recogniser

Fit = Callable[[Labels], tuple[Recogniser, Decoder]]
Instance = tuple[int, int, str]


class Fold(NamedTuple):
    train: Ints
    test: Ints


class FoldOutcome(NamedTuple):
    """For each scored window, its middle and the true and recognised activity; then the instances of each."""

    moments: Ints
    truth: list[str]
    guess: list[str]
    majority: str  # The commonest activity of the training time.
    labelled: list[Instance]
    recognised: list[Instance]


def run_fold(
    fold: Fold, fit: Fit, recordings: Sequence[Recording], labels: Labels, segmentation: Segmentation
) -> FoldOutcome:
    """The fit is given labels cut to the training time, and nothing else of them."""
    known, hidden = labels.within(fold.train), labels.within(fold.test)
    recogniser, decoder = fit(known)
    moments, truth, guess, recognised, scored, seen = (
        [np.zeros(0, np.int64)],
        [],
        [],
        [],
        [spans.united([])],
        Counter[int](),
    )
    for recording in recordings:
        windows = segmentation.at(labels.start, labels.end).cut(recording)
        seen.update(known.at(windows.middle).tolist())
        answers = hidden.at(windows.middle)
        if (answers == UNCOVERED).all():
            continue
        path, found = decoder.decode(recogniser.evidence(recording, windows), windows, recogniser.activities)
        judged = (answers != UNCOVERED) & (path != NO_DATA)
        moments.append(windows.middle[judged])
        truth += [hidden.names[each] for each in answers[judged]]
        guess += [recogniser.activities[each] for each in path[judged]]
        scored.append(spans.of_mask(judged, windows.start, windows.end))
        bounds = windows.start[found.first], windows.end[found.last - 1]
        recognised += _instances(Labels(recogniser.activities, *bounds, found.activity, scored[-1]).within(scored[-1]))
    del seen[UNCOVERED]
    majority = known.names[max(seen, key=seen.__getitem__, default=0)]
    return FoldOutcome(
        np.concatenate(moments), truth, guess, majority, _instances(hidden.within(np.concatenate(scored))), recognised
    )


def _instances(labels: Labels) -> list[Instance]:
    return list(
        zip(labels.start.tolist(), labels.end.tolist(), (labels.names[each] for each in labels.activity), strict=True)
    )


@dataclass(frozen=True)
class ClassScores:
    activity: str
    windows: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Scores:
    """Shares from 0 to 1, pooled over folds. Macro averages are over the activities that truly occur, Idle included.

    `confusion` has a row for each true and a column for each recognised activity, in the order of `classes`.
    """

    accuracy: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    n: int
    classes: list[ClassScores] = field(repr=False)
    confusion: list[list[int]] = field(repr=False)


def scores(pairs: Counter[tuple[str, str]]) -> Scores:
    """From the number of windows for each true and recognised activity."""
    names = sorted({name for pair in pairs for name in pair}, key=lambda name: (name != IDLE, name.casefold(), name))
    confusion = np.array([[pairs[true, guessed] for guessed in names] for true in names])
    hits, actual, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    shares = np.array([hits / claimed.clip(1), hits / actual.clip(1), 2 * hits / (actual + claimed)])
    classes = [
        ClassScores(name, int(count), *each) for name, count, each in zip(names, actual, shares.T.tolist(), strict=True)
    ]
    precision, recall, f1 = shares[:, actual > 0].mean(axis=1).tolist()
    return Scores(float(hits.sum() / pairs.total()), precision, recall, f1, pairs.total(), classes, confusion.tolist())


def matches(labelled: Sequence[Instance], recognised: Sequence[Instance]) -> int:
    """The most pairs of overlapping instances of one activity, each used once: a fragment more is a false one."""
    count = 0
    for name in {name for *_, name in labelled}:
        waiting = sorted((each for each in recognised if each[2] == name), reverse=True)
        for start, end, _ in sorted((each for each in labelled if each[2] == name), key=lambda each: each[1]):
            while waiting and waiting[-1][1] <= start:
                waiting.pop()
            if waiting and waiting[-1][0] < end:
                waiting.pop()
                count += 1
    return count
