"""Scores any recogniser on labelled time that it was not fitted on."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from reasoning import spans
from reasoning.arrays import Ints
from reasoning.homes.domain import IDLE
from reasoning.homes.segmentation import Segmentation
from reasoning.homes.windows import Recording
from reasoning.learning.labels import UNCOVERED, Labels
from reasoning.recognition.decoder import NO_DATA, Decoder
from reasoning.recognition.recogniser import Recogniser

Fit = Callable[[Labels], tuple[Recogniser, Decoder]]
Instance = tuple[int, int, str]  # Start, end and activity.


class Fold(NamedTuple):
    """The spans of time to learn from, and those to score."""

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
    """What a model makes of the test time. `fit` gets the labels cut to the training time, and nothing else of them."""
    training_labels = labels.within(fold.train)
    test_labels = labels.within(fold.test)
    recogniser, decoder = fit(training_labels)
    segmentation = segmentation.at(labels.start, labels.end)

    training_windows = Counter[int]()  # By activity.
    moments = [np.zeros(0, np.int64)]
    scored_time = [spans.united([])]
    truth: list[str] = []
    guess: list[str] = []
    recognised: list[Instance] = []
    for recording in recordings:
        windows = segmentation.cut(recording)
        training_windows.update(training_labels.at(windows.middle).tolist())
        answers = test_labels.at(windows.middle)
        if (answers == UNCOVERED).all():
            continue
        path, instances = decoder.decode(recogniser.window_degrees(recording, windows), windows, recogniser.activities)
        is_scored = (answers != UNCOVERED) & (path != NO_DATA)
        moments.append(windows.middle[is_scored])
        truth += [test_labels.names[activity] for activity in answers[is_scored]]
        guess += [recogniser.activities[activity] for activity in path[is_scored]]
        time = spans.covered_by_windows(is_scored, windows.start, windows.end)
        scored_time.append(time)
        start, end = windows.start[instances.first], windows.end[instances.last - 1]
        recognised += _instances(Labels(recogniser.activities, start, end, instances.activity, time).within(time))

    del training_windows[UNCOVERED]
    majority = training_labels.names[max(training_windows, key=training_windows.__getitem__, default=0)]
    labelled = _instances(test_labels.within(np.concatenate(scored_time)))
    return FoldOutcome(np.concatenate(moments), truth, guess, majority, labelled, recognised)


def _instances(labels: Labels) -> list[Instance]:
    names = [labels.names[activity] for activity in labels.activity]
    return list(zip(labels.start.tolist(), labels.end.tolist(), names, strict=True))


@dataclass(frozen=True)
class ClassScores:
    """The scores of one activity, and the number of windows that truly have it."""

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
    """The scores, from the number of windows for each pair of a true and a recognised activity."""
    names = sorted({name for pair in pairs for name in pair}, key=lambda name: (name != IDLE, name.casefold(), name))
    confusion = np.array([[pairs[true, recognised] for recognised in names] for true in names])
    hits = confusion.diagonal()
    actual = confusion.sum(axis=1)
    claimed = confusion.sum(axis=0)
    # The rows are precision, recall and F1.
    shares = np.array([hits / claimed.clip(1), hits / actual.clip(1), 2 * hits / (actual + claimed)])
    classes = [
        ClassScores(name, int(count), *column)
        for name, count, column in zip(names, actual, shares.T.tolist(), strict=True)
    ]
    precision, recall, f1 = shares[:, actual > 0].mean(axis=1).tolist()
    accuracy = float(hits.sum() / pairs.total())
    return Scores(accuracy, precision, recall, f1, pairs.total(), classes, confusion.tolist())


def matches(labelled: Sequence[Instance], recognised: Sequence[Instance]) -> int:
    """The greatest number of pairs of a labelled and a recognised instance that overlap and have one activity.

    Each instance is in one pair at most, so of two fragments of one label, one is false.
    """
    count = 0
    for activity in {name for _, _, name in labelled}:
        labels_by_end = sorted(((start, end) for start, end, name in labelled if name == activity), key=itemgetter(1))
        unmatched = deque(sorted((start, end) for start, end, name in recognised if name == activity))
        for start, end in labels_by_end:
            while unmatched and unmatched[0][1] <= start:
                unmatched.popleft()
            if unmatched and unmatched[0][0] < end:
                unmatched.popleft()
                count += 1
    return count
