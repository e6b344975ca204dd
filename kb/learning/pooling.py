"""The labelled time of several homes, laid end to end, so that one model can be learned from all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kb.data.residents import Resident
from reasoning import spans
from reasoning.arrays import Ints
from reasoning.homes.domain import IDLE
from reasoning.homes.windows import Recording, wall_clock
from reasoning.learning.labels import Labels

WEEK = 7 * spans.DAY


def pooled(people: Sequence[Resident]) -> tuple[list[Recording], Labels]:
    """Each is moved by whole weeks on its own clock, which keeps the hour and the day of the week."""
    names = [IDLE, *sorted({name for each in people for name in each.labels.names[1:]})]
    recordings, columns, free = list[Recording](), list[tuple[Ints, ...]](), WEEK
    for home, _, labels, _ in people:
        own = home.real.recordings
        first, last = min(own[0].start, labels.covered[0, 0]), max(own[-1].end, labels.covered[-1, 1])
        shift, free = free - first // WEEK * WEEK, free + (last - first) // WEEK * WEEK + 3 * WEEK

        def moved(times: Ints, zone: str = home.zone, shift: int = shift) -> Ints:
            """The hour that clocks repeat must not put events out of order."""
            order = np.argsort(times, axis=None, kind="stable")
            return (np.maximum.accumulate(wall_clock(times.ravel()[order], zone)) + shift)[np.argsort(order)].reshape(
                times.shape
            )

        for each in own:
            start, end = moved(np.array([each.start, each.end])).tolist()
            recordings.append(Recording(replace(each.stream, time=moved(each.stream.time)), start, end, "UTC"))
        activity = np.array(list(map(names.index, labels.names)))[labels.activity]
        columns.append((moved(labels.start), moved(labels.end), activity, spans.united(moved(labels.covered))))
    return recordings, Labels(names, *map(np.concatenate, zip(*columns, strict=True)))
