"""Sets of time, against Python's sets of instants."""

import numpy as np
import pytest

from reasoning import spans


def instants(pairs):
    return {instant for start, end in pairs.tolist() for instant in range(start, end)}


@pytest.mark.parametrize("seed", range(20))
def test_union_difference_and_membership(seed):
    kept, removed = np.random.default_rng(seed).integers(0, 40, (2, 5, 2))
    assert instants(spans.united(kept)) == instants(kept)
    left = spans.without(kept, removed)
    assert instants(left) == instants(kept) - instants(removed)
    assert (np.diff(left.ravel()) > 0).all()
    assert set(np.flatnonzero(spans.contain(left, np.arange(40)))) == instants(left)


def test_chosen_windows_join_only_where_they_touch():
    start = np.array([0, 10, 25, 35, 45])
    mask = np.array([True, True, True, False, True])
    assert spans.covered_by_windows(mask, start, start + 10).tolist() == [[0, 20], [25, 35], [45, 55]]


def test_ranges():
    indices, numbers = spans.ranges(np.array([5, 2, 0]), np.array([7, 2, 1]))
    assert indices.tolist() == [0, 0, 2]
    assert numbers.tolist() == [5, 6, 0]
