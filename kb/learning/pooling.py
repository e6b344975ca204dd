"""The labelled time of several homes, laid end to end, so that one model can be learned from all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kb.data.residents import Resident
from reasoning import spans
from reasoning.arrays import Ints
from reasoning.homes.domain import IDLE
from reasoning.homes.windows import Recording, wall_clock
from reasoning.learning.labels import Labels

WEEK = 7 * spans.DAY


def pooled(people: Sequence[Resident]) -> tuple[list[Recording], Labels]:
    """The recordings and labels of all residents on one timeline in UTC, at least a week apart.

    Each resident's local times are moved by whole weeks, which keeps the hour and the day of the week.
    """
    names = [IDLE, *sorted({name for resident in people for name in resident.labels.names[1:]})]
    recordings = []
    label_columns = []
    next_free = WEEK
    for resident in people:
        labels = resident.labels
        originals = resident.home.real.recordings
        first = min(originals[0].start, labels.covered[0, 0])
        last = max(originals[-1].end, labels.covered[-1, 1])
        moved = partial(_moved, zone=resident.home.zone, shift=next_free - first // WEEK * WEEK)
        next_free += (last - first) // WEEK * WEEK + 3 * WEEK

        for recording in originals:
            start, end = moved(np.array([recording.start, recording.end])).tolist()
            stream = replace(recording.stream, time=moved(recording.stream.time))
            recordings.append(Recording(stream, start, end, "UTC"))
        activity = np.array([names.index(name) for name in labels.names])[labels.activity]
        label_columns.append((moved(labels.start), moved(labels.end), activity, spans.united(moved(labels.covered))))
    return recordings, Labels(names, *map(np.concatenate, zip(*label_columns, strict=True)))


def _moved(times: Ints, zone: str, shift: int) -> Ints:
    """The times as the zone's clocks show them, plus the shift."""
    order = np.argsort(times, axis=None, kind="stable")
    # The hour that clocks repeat in autumn must not put events out of order.
    rising = np.maximum.accumulate(wall_clock(times.ravel()[order], zone))
    return (rising + shift)[np.argsort(order)].reshape(times.shape)
