"""Sensors' states, and the ways to cut a recording into windows."""

import numpy as np
import pytest
from helpers.streams import stream_of
from hypothesis import given
from hypothesis import strategies as st

from reasoning import spans
from reasoning.homes.event_state import State
from reasoning.homes.segmentation import Segmentation
from reasoning.homes.states import MISSING, States
from reasoning.homes.windows import Recording


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=1, max_size=30))
def test_states_pair_each_on_with_the_off_that_follows(readings):
    expected, last = [], {}
    for index, (sensor, on) in enumerate(readings):
        before = last.get(sensor)
        if on:
            expected.append([sensor, index, MISSING])
        elif before and before[2] == MISSING:
            before[2] = index
        elif sensor in last:
            expected.append([sensor, MISSING, index])
        last[sensor] = expected[-1] if on else None
    states = States.of(stream_of(*((t, s, on, np.nan) for t, (s, on) in enumerate(readings))), 99 * spans.SECOND)
    assert np.column_stack(states[:3]).tolist() == sorted(expected, key=lambda row: row[0])


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("time", [(0, 60), (60, 120)]),
        ("events", [(10, 30), (30, 100)]),
        ("activity", [(10, 25), (25, 100)]),
        ("recording", [(10, 100)]),
        ("step", [(10, 20), (20, 70)]),  # The first step is cut short by the second.
    ],
)
def test_each_kind_of_window(kind, expected):
    readings = [(10, 0, State.ON), (20, 1, State.ON), (30, 0, State.OFF), (70, 1, State.OFF)]
    stream = stream_of(*((*reading, np.nan) for reading in readings))
    label = np.array([25]) * spans.SECOND, np.array([200]) * spans.SECOND
    recording = Recording(stream, 10 * spans.SECOND, 100 * spans.SECOND, "UTC")
    windows = Segmentation(kind, events=2).at(*label).cut(recording)
    assert list(zip(windows.start // spans.SECOND, windows.end // spans.SECOND, strict=True)) == expected
