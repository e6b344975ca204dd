"""Cutting a home's events into recordings, against a naive search."""

from collections import defaultdict
from itertools import groupby

import numpy as np
import pytest

from reasoning.homes.event_state import State
from reasoning.homes.recordings import RecordingCutter
from reasoning.homes.stream import Stream

LENGTH = 300


def naive_recordings(stream, watched, excluded):
    """For each recording's start, its end and the rows of its events."""
    recordings = {}
    for since, until in watched:
        heard = stream.time[(since <= stream.time) & (stream.time < until)]
        instants = range(heard[0], heard[-1] + 1) if len(heard) else []
        for is_excluded, run in groupby(instants, lambda time: any(start <= time < end for start, end in excluded)):
            if is_excluded:
                continue
            times = list(run)
            latest = {stream.sensor[row]: row for row in stream.row if stream.time[row] < times[0]}
            carried = [
                row
                for row in sorted(latest.values())
                if stream.state[row] == State.FAULTY
                or (stream.state[row] in (State.ON, State.UNAVAILABLE) and stream.time[row] >= since)
            ]
            recordings[times[0]] = times[-1] + 1, carried + [row for row in stream.row if stream.time[row] in times]
    return recordings


@pytest.mark.parametrize("events_at_once", [1, 7, 60])
@pytest.mark.parametrize("seed", range(20))
def test_the_pieces_of_recordings_add_up_to_the_naive_ones(seed, events_at_once):
    random = np.random.default_rng(seed)

    def times(count):
        return np.sort(random.choice(LENGTH, count, replace=False))

    states = random.choice([State.ON, State.OFF, State.UNAVAILABLE, State.FAULTY], 60).astype(np.int8)
    stream = Stream(times(60), random.integers(4, size=60), states, np.ones(60), np.ones(60), np.arange(60))
    watched = times(6).reshape(-1, 2)
    excluded = times(6).reshape(-1, 2).tolist()
    cutter = RecordingCutter(watched, excluded, "UTC")
    ends = {}
    rows = defaultdict(list)
    for first in range(0, 60, events_at_once):
        part = stream[first : first + events_at_once]
        for piece in cutter.pieces(part, part.time):
            ends[piece.start] = piece.end
            rows[piece.start] += piece.stream.row.tolist()
    assert {start: (end, rows[start]) for start, end in ends.items()} == naive_recordings(stream, watched, excluded)
