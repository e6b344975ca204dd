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
THINNEST = 1 / 30
RARE = 1500  # An activity with fewer moments keeps them all.
MOST = 30_000
RARITY = 0.45  # An activity's total weight grows with this power of its time,
BREVITY = 0.4  # and within it a moment's weight falls with this power of the length of its instance.
FULL = 255
Literals = NDArray[np.uint8]


class Examples(NamedTuple):
    """Moments in order. `natural` weighs each by the windows that it stands for; `balanced` favours the rare."""

    moments: Ints
    activity: Ints
    natural: Floats
    balanced: Floats
    lengths: Ints  # Of the window round each moment.


def choose_examples(recordings: Sequence[Recording], labels: Labels, segmentation: Segmentation) -> Examples:
    """Windows by time give several moments each. Any other window gives its middle."""
    steps, step = (STEPS, segmentation.length // STEPS) if segmentation.kind == "time" else (1, spans.DAY)
    cuts = [replace(segmentation, length=step).cut(each) for each in recordings]
    inside = [(cut.middle >= each.start) & (cut.middle < each.end) for cut, each in zip(cuts, recordings, strict=True)]
    grids = [cut.middle[own] for cut, own in zip(cuts, inside, strict=True)]
    moments, lengths = (
        np.concatenate(grids),
        np.concatenate([(cut.end - cut.start)[own] for cut, own in zip(cuts, inside, strict=True)]),
    )
    lengths = lengths if steps == 1 else np.full(len(moments), segmentation.length)
    quiet = (
        np.concatenate([_distance(grid, each.stream.time) for grid, each in zip(grids, recordings, strict=True)]) / step
    )
    truth = labels.at(moments)
    moments, lengths, quiet, truth = (column[truth != UNCOVERED] for column in (moments, lengths, quiet, truth))
    if not truth.any():
        raise InputError("no labelled activity has sensor data in this time. Check the labels' dates and time zone.")
    starts = np.r_[True, (np.diff(truth) != 0) | (np.diff(moments) > step)]
    bounds, run, index = np.r_[np.flatnonzero(starts), len(truth)], np.cumsum(starts) - 1, np.arange(len(truth))
    distance = np.minimum(np.minimum(index - bounds[run], bounds[run + 1] - 1 - index), 3 * quiet + NEAR) + 1
    share = np.where(np.bincount(truth)[truth] < RARE, 1, np.clip(NEAR / distance, THINNEST, 1))
    if share.sum() > MOST:
        counts = np.bincount(truth, share)
        share *= np.minimum(1, MOST * np.sqrt(counts) / np.sqrt(counts).sum() / counts.clip(1))[truth]
    taken = systematic(share)
    activity, natural = truth[taken], 1 / share[taken] / steps
    balanced = natural * np.diff(bounds)[run[taken]] ** -BREVITY
    balanced *= np.bincount(activity, natural)[activity] ** RARITY / np.bincount(activity, balanced)[activity]
    return Examples(moments[taken], activity, natural, balanced * natural.sum() / balanced.sum(), lengths[taken])


def systematic(shares: Floats, offset: float = 0.5) -> Ints:
    """An even sample, in which each index has its share of the chance to be."""
    return np.flatnonzero(np.diff(np.floor(np.cumsum(shares) + offset), prepend=0))


def _distance(moments: Ints, times: Ints) -> Ints:
    padded = np.r_[0, times, spans.ALWAYS[1]]
    after = np.searchsorted(padded, moments)
    nearest: Ints = np.minimum(padded[after] - moments, moments - padded[after - 1])
    return nearest


def literal_degrees(
    program: Program, domain: Domain, recordings: Sequence[Recording], moments: Ints, lengths: Ints
) -> tuple[Literals, Literals]:
    """Two literals × moments matrices, from 0 to FULL: the least degrees that they may have, and the greatest.

    They differ where a sensor is unavailable: as in recognition, that credits neither a literal nor its negation.
    """
    doubts = [each.stream.suspected(each.end) for each in recordings]
    low = np.empty((len(program.outputs), len(moments)), np.uint8)

    def blocks(recording: Recording, stream: Stream) -> Iterator[tuple[slice, Literals]]:
        first, last = np.searchsorted(moments, (recording.start, recording.end))
        start = moments[first:last] - lengths[first:last] // 2
        windows = Windows(start, start + lengths[first:last])
        for each in (
            WindowInterpreter(program, domain, stream, windows, recording.zone).blocks(0, len(start))
            if len(start)
            else ()
        ):
            degrees = program.run(each.interpretation)
            degrees *= FULL
            degrees += 0.5
            yield slice(first + each.windows.start, first + each.windows.stop), degrees.astype(np.uint8)

    for recording in recordings:
        for own, degrees in blocks(recording, recording.stream):
            low[:, own] = degrees
    high = low.copy() if any(doubts) else low
    for recording, stream in zip(recordings, doubts, strict=True):
        for own, degrees in blocks(recording, stream) if stream else ():
            np.minimum(low[:, own], degrees, out=low[:, own])
            np.maximum(high[:, own], degrees, out=high[:, own])
    return low, high
