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
from reasoning.recognition.recogniser import Recogniser
from reasoning.spans import MINUTE, SECOND, contain

LENGTH_COST = 0.2  # A start costs this much of the log of the usual length, since the rules already look around.
LAG = 30  # Windows that the decoder may look ahead.
IDLE_COST = 0.3
LONGEST_GAP = 30 * MINUTE


def learn_decoder(
    recogniser: Recogniser, recordings: Sequence[Recording], labels: Labels, vectoriser: Vectoriser, scale: float,
    sharpness: float, bonuses: Mapping[str, float],
) -> Decoder:  # fmt: skip
    """The decoder for a learned recogniser.

    `scale` turns its degrees into scores. Calibration has multiplied those by `sharpness`, and has lowered each
    activity's by its entry in `bonuses`.
    """
    decodings = {name: ActivityDecoding(bonus=round(bonus, 2)) for name, bonus in bonuses.items()}
    lag = 0 if vectoriser.causal else LAG
    decoder = Decoder(scale, lag, round(IDLE_COST * sharpness, 2), decodings)
    if vectoriser.segmentation.kind != "time":
        return replace(decoder, start_cost=0.0)  # Such a window is often a whole instance.
    window_length = vectoriser.segmentation.length
    decoder = _with_start_costs(decoder, labels, window_length, sharpness)
    if vectoriser.causal:
        return decoder  # Joining across a gap would change an earlier result.
    return _with_gaps(decoder, recogniser, recordings, labels, window_length)


def _with_start_costs(decoder: Decoder, labels: Labels, window_length: int, sharpness: float) -> Decoder:
    """The decoder in which long activities are dearer to start, so that they do not come in fragments."""
    decodings = dict(decoder.activities)
    for activity, name in enumerate(labels.names):
        lengths = (labels.end - labels.start)[labels.activity == activity]
        if name in decodings and len(lengths):
            decodings[name] = replace(
                decodings[name],
                start_cost=round(sharpness * LENGTH_COST * np.log1p(lengths.mean() / window_length).item(), 2),
                least_seconds=int(np.quantile(lengths, 0.1)) // SECOND,
            )
    return replace(decoder, activities=decodings)


def _with_gaps(
    decoder: Decoder, recogniser: Recogniser, recordings: Sequence[Recording], labels: Labels, window_length: int
) -> Decoder:
    """The decoder that joins each activity's instances across gaps up to the length that best fits the labels."""
    activities = recogniser.activities
    decoded = []
    for recording in recordings:
        windows = Windows.by_clock(recording.start, recording.end, window_length)
        if contain(labels.covered, windows.middle).any():
            path = decoder.decode(recogniser.window_degrees(recording, windows), windows, activities).path
            decoded.append((windows, runs(path)))

    decodings = dict(decoder.activities)
    for activity, name in enumerate(activities[1:], 1):
        is_this_activity = labels.activity == labels.names.index(name)
        inside = [other for other in _often_nested(labels, is_this_activity) if other in activities]
        # Each gap between two recognised runs votes for joining if one label spans it, and otherwise against.
        gaps = [np.zeros(1, np.int64)]
        votes = [np.zeros(1, np.int64)]
        for windows, (first, last, kinds) in decoded:
            earlier, later = interruptions(kinds, activity, inside, activities).T
            start, end = windows.end[last[earlier] - 1], windows.start[first[later]]
            may_vote = (end - start <= LONGEST_GAP) & labels.cover(start, end)
            gaps.append((end - start)[may_vote])
            votes.append(np.where(_within_a_label(labels, is_this_activity, start, end), 1, -1)[may_vote])
        lengths, length_index = np.unique(np.concatenate(gaps), return_inverse=True)
        votes_up_to = np.cumsum(np.bincount(length_index, np.concatenate(votes)))
        if votes_up_to.max() > 1:  # A majority of one may be chance.
            gap_seconds = int(lengths[votes_up_to.argmax()]) / SECOND
            decodings[name] = replace(decodings.get(name, ActivityDecoding()), gap_seconds=gap_seconds, inside=inside)
    return replace(decoder, activities=decodings)


def _often_nested(labels: Labels, outer: NDArray[np.bool_]) -> list[str]:
    """The other activities that are labelled more than once within one of the `outer` labels."""
    is_nested = _within_a_label(labels, outer, labels.start, labels.end) & ~outer
    counts = np.bincount(labels.activity, is_nested, len(labels.names))
    return [name for name, count in zip(labels.names, counts, strict=True) if count > 1]


def _within_a_label(labels: Labels, chosen: NDArray[np.bool_], start: Ints, end: Ints) -> NDArray[np.bool_]:
    """Which of the intervals lie strictly within one of the chosen labels."""
    last_begun = np.searchsorted(labels.start[chosen], start) - 1
    latest_end = np.maximum.accumulate(labels.end[chosen])
    within: NDArray[np.bool_] = (last_begun >= 0) & (latest_end[last_begun] > end)
    return within
