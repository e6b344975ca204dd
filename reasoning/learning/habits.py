"""Learns how each activity is decoded: what a start costs, which gaps it spans, and what can happen inside it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from reasoning.arrays import Ints
from reasoning.homes.windows import Recording, Windows
from reasoning.learning.labels import Labels
from reasoning.learning.vectors import Vectoriser
from reasoning.recognition.decoder import ActivityDecoding, Decoder, interruptions, runs
from reasoning.recognition.rules import Recogniser, WindowDegrees
from reasoning.spans import MINUTE, SECOND, contain

LENGTH_COST = 0.2  # A start costs this much of the log of the usual length, since the rules already look around.
LAG = 30
IDLE_COST = 0.3
LONGEST_GAP = 30 * MINUTE


def learn_decoder(
    recogniser: Recogniser, recordings: Sequence[Recording], labels: Labels, vectoriser: Vectoriser, scale: float,
    sharpness: float, bonuses: Mapping[str, float],
) -> Decoder:  # fmt: skip
    """`sharpness` is the factor by which calibration has scaled the recogniser's scores."""
    length, causal = vectoriser.segmentation.length, vectoriser.causal
    habits = {name: ActivityDecoding(bonus=round(bonus, 2)) for name, bonus in bonuses.items()}
    decoder = Decoder(scale, 0 if causal else LAG, round(IDLE_COST * sharpness, 2), habits)
    if vectoriser.segmentation.kind != "time":
        return replace(decoder, start_cost=0.0)  # Such a window is often a whole instance.
    decoder = with_start_costs(decoder, labels, length, sharpness)
    if causal:
        return decoder
    cut = [(each, Windows.by_clock(each.start, each.end, length)) for each in recordings]
    seen = [(recogniser.evidence(*pair), pair[1]) for pair in cut if contain(labels.covered, pair[1].middle).any()]
    return with_gaps(decoder, recogniser.activities, labels, seen)


def with_start_costs(decoder: Decoder, labels: Labels, length: int, sharpness: float) -> Decoder:
    """Long activities are dearer to start, so they do not come in fragments."""
    habits = dict(decoder.activities)
    for index, name in enumerate(labels.names):
        if name in habits and len(lengths := (labels.end - labels.start)[labels.activity == index]):
            habits[name] = replace(
                habits[name],
                start_cost=round(sharpness * LENGTH_COST * np.log1p(lengths.mean() / length).item(), 2),
                least_seconds=int(np.quantile(lengths, 0.1)) // SECOND,
            )
    return replace(decoder, activities=habits)


def with_gaps(
    decoder: Decoder, activities: list[str], labels: Labels, seen: Sequence[tuple[WindowDegrees, Windows]]
) -> Decoder:
    """For each activity, the longest gap such that joining across all shorter ones agrees best with the labels."""
    decoded = [(runs(decoder.decode(evidence, windows, activities).path), windows) for evidence, windows in seen]
    habits = dict(decoder.activities)
    for host, name in enumerate(activities[1:], 1):
        own = labels.activity == labels.names.index(name)
        nested = np.bincount(labels.activity, _hosted(labels, own, labels.start, labels.end) & ~own, len(labels.names))
        inside = [guest for guest, count in zip(labels.names, nested, strict=True) if count > 1 and guest in activities]
        gaps, votes = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)]
        for (first, last, kinds), windows in decoded:
            earlier, later = interruptions(kinds, host, inside, activities).T
            left, right = windows.end[last[earlier] - 1], windows.start[first[later]]
            judged = (right - left <= LONGEST_GAP) & labels.cover(left, right)
            gaps.append((right - left)[judged])
            votes.append(np.where(_hosted(labels, own, left, right), 1, -1)[judged])
        lengths, group = np.unique(np.concatenate(gaps), return_inverse=True)
        agreement = np.cumsum(np.bincount(group, np.concatenate(votes)))
        # One vote may be chance.
        if agreement.max() > 1:
            habits[name] = replace(
                habits.get(name, ActivityDecoding()),
                gap_seconds=int(lengths[agreement.argmax()]) / SECOND,
                inside=inside,
            )
    return replace(decoder, activities=habits)


def _hosted(labels: Labels, hosts: NDArray[np.bool_], first: Ints, last: Ints) -> NDArray[np.bool_]:
    """Which of the intervals lie within one of the chosen labels."""
    before = np.searchsorted(labels.start[hosts], first) - 1
    within: NDArray[np.bool_] = (before >= 0) & (np.maximum.accumulate(labels.end[hosts])[before] > last)
    return within
