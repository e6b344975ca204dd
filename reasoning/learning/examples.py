"""The moments that rules are learned from, their weights, and the degree of each literal at each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.errors import InputError
from reasoning import spans
from reasoning.arrays import Floats, Ints
from reasoning.engine.program import Program
from reasoning.homes.domain import Domain
from reasoning.homes.interpreter import WindowInterpreter
from reasoning.homes.segmentation import Segmentation
from reasoning.homes.stream import Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.learning.labels import UNCOVERED, Labels

STEPS = 3  # Moments in a window. Short activities show more of themselves than one moment a window would.
NEAR = 6  # Steps from the edge of an activity within which every moment is taken; farther ones are thinned.
LEAST_SHARE = 1 / 30  # Of the moments, that thinning leaves.
RARE = 1500  # An activity with fewer moments keeps them all.
MOST_EXAMPLES = 30_000
RARITY = 0.45  # An activity's total weight grows with this power of its time,
BREVITY = 0.4  # and within it a moment's weight falls with this power of the length of its instance.
FULL = 255  # The degree 1, as a byte.
Literals = NDArray[np.uint8]


class Examples(NamedTuple):
    """Labelled moments in order of time, with two weights each."""

    moments: Ints
    activity: Ints
    natural: Floats  # The number of windows that it stands for.
    balanced: Floats  # The same in total, but favouring rare activities and short instances.
    lengths: Ints  # Of the window round it.

    def subset(self, chosen: Ints | NDArray[np.bool_]) -> "Examples":
        return Examples._make(column[chosen] for column in self)


def choose_examples(recordings: Sequence[Recording], labels: Labels, segmentation: Segmentation) -> Examples:
    """A weighted sample of the covered moments. A window by time offers several moments, and any other its middle."""
    by_time = segmentation.kind == "time"
    steps = STEPS if by_time else 1
    step = segmentation.length // STEPS if by_time else spans.DAY
    moments, lengths, to_event = _all_moments(recordings, replace(segmentation, length=step))
    if by_time:
        lengths = np.full(len(moments), segmentation.length)
    truth = labels.at(moments)
    covered = truth != UNCOVERED
    moments, lengths, to_event, truth = (column[covered] for column in (moments, lengths, to_event, truth))
    if not truth.any():
        raise InputError("no labelled activity has sensor data in this time. Check the labels' dates and time zone.")

    # A run is an unbroken series of moments with one activity.
    starts_run = np.r_[True, (np.diff(truth) != 0) | (np.diff(moments) > step)]
    run_bounds = np.r_[np.flatnonzero(starts_run), len(truth)]
    run = np.cumsum(starts_run) - 1
    index = np.arange(len(truth))
    steps_to_edge = np.minimum(index - run_bounds[run], run_bounds[run + 1] - 1 - index)
    shares = _sampling_shares(truth, steps_to_edge, to_event / step)
    taken = systematic(shares)

    activity = truth[taken]
    natural = 1 / shares[taken] / steps
    balanced = natural * np.diff(run_bounds)[run[taken]] ** -BREVITY
    balanced *= np.bincount(activity, natural)[activity] ** RARITY / np.bincount(activity, balanced)[activity]
    return Examples(moments[taken], activity, natural, balanced * natural.sum() / balanced.sum(), lengths[taken])


def _all_moments(recordings: Sequence[Recording], segmentation: Segmentation) -> tuple[Ints, Ints, Ints]:
    """The middle of each window that has it inside a recording, the window's length, and the time to an event."""
    moments = []
    lengths = []
    to_event = []
    for recording in recordings:
        windows = segmentation.cut(recording)
        inside = (windows.middle >= recording.start) & (windows.middle < recording.end)
        moments.append(windows.middle[inside])
        lengths.append((windows.end - windows.start)[inside])
        to_event.append(_distance(moments[-1], recording.stream.time))
    return np.concatenate(moments), np.concatenate(lengths), np.concatenate(to_event)


def _distance(moments: Ints, times: Ints) -> Ints:
    """For each moment, how far it is from the nearest of the sorted times."""
    padded = np.r_[0, times, spans.ALWAYS[1]]
    after = np.searchsorted(padded, moments)
    nearest: Ints = np.minimum(padded[after] - moments, moments - padded[after - 1])
    return nearest


def _sampling_shares(truth: Ints, steps_to_edge: Ints, steps_to_event: Floats) -> Floats:
    """Each moment's chance to be taken. Moments far from any event or change of label are much alike, so few are."""
    distance = np.minimum(steps_to_edge, 3 * steps_to_event + NEAR) + 1
    is_rare = np.bincount(truth)[truth] < RARE
    shares = np.where(is_rare, 1, np.clip(NEAR / distance, LEAST_SHARE, 1))
    if shares.sum() > MOST_EXAMPLES:
        counts = np.bincount(truth, shares)
        quotas = MOST_EXAMPLES * np.sqrt(counts) / np.sqrt(counts).sum()
        shares *= np.minimum(1, quotas / counts.clip(1))[truth]
    return shares


def systematic(shares: Floats, offset: float = 0.5) -> Ints:
    """The indices of a systematic sample: one that is evenly spread, and takes each index with the chance given."""
    return np.flatnonzero(np.diff(np.floor(np.cumsum(shares) + offset), prepend=0))


def literal_degrees(
    program: Program, domain: Domain, recordings: Sequence[Recording], moments: Ints, lengths: Ints
) -> tuple[Literals, Literals]:
    """Two literals × moments matrices, from 0 to FULL: the least degrees that they may have, and the greatest.

    They differ where a sensor is unavailable: as in recognition, that credits neither a literal nor its negation.
    """

    def blocks(recording: Recording, stream: Stream) -> Iterator[tuple[slice, Literals]]:
        first, last = np.searchsorted(moments, (recording.start, recording.end))
        if first == last:
            return
        start = moments[first:last] - lengths[first:last] // 2
        windows = Windows(start, start + lengths[first:last])
        for block in WindowInterpreter(program, domain, stream, windows, recording.zone).blocks(0, len(windows)):
            degrees = program.run(block.interpretation)
            degrees *= FULL
            degrees += 0.5  # So that the cast rounds.
            yield slice(first + block.windows.start, first + block.windows.stop), degrees.astype(np.uint8)

    low = np.empty((len(program.outputs), len(moments)), np.uint8)
    for recording in recordings:
        for columns, degrees in blocks(recording, recording.stream):
            low[:, columns] = degrees

    # The same streams with their unavailable sensors firing, where they have any.
    suspected = [recording.stream.suspected(recording.end) for recording in recordings]
    high = low.copy() if any(suspected) else low
    for recording, stream in zip(recordings, suspected, strict=True):
        if not stream:
            continue
        for columns, degrees in blocks(recording, stream):
            np.minimum(low[:, columns], degrees, out=low[:, columns])
            np.maximum(high[:, columns], degrees, out=high[:, columns])
    return low, high
