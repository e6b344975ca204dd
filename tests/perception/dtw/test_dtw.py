import os
import subprocess
import sys

import numpy as np
import pytest

from perception import dtw
from perception.dtw import Templates, distances
from perception.errors import InputError


def naive(a, b, band=None):
    n, m = len(a), len(b)
    local = np.linalg.norm(a[:, None] - b[None], axis=2)
    total = np.full((n + 1, m + 1), np.inf)
    total[0, 0] = 0
    for i, j in np.ndindex(n, m):
        if band is None or min(0, m - n) - band <= j - i <= max(0, m - n) + band:
            total[i + 1, j + 1] = local[i, j] + min(total[i, j], total[i, j + 1], total[i + 1, j])
    return total[n, m]


def agree(queries, templates, band=None):
    expected = [[naive(a, b, band) for b in templates] for a in queries]
    np.testing.assert_allclose(distances(queries, templates, band), expected, rtol=1e-4)


def simulated(seed, count, features=3, longest=24):
    random = np.random.default_rng(seed)
    return [random.random((length, features)) for length in random.integers(1, longest, count)]


def test_costs_worked_by_hand():
    assert distances([[[0, 0], [3, 4]]], [[[0, 0]], [[0, 0], [0, 0], [3, 4]], [[6, 8]]]).tolist() == [[5, 0, 15]]
    early, late = [[0], [1], [0], [0], [0]], [[0], [0], [0], [1], [0]]
    assert [distances([early], [late], band).item() for band in (0, 1, 2, None, 10**30)] == [2, 2, 0, 0, 0]


@pytest.mark.parametrize("band", [None, 0, 1, 5, 20])
@pytest.mark.parametrize(("features", "count"), [(1, 1), (2, 16), (3, 37), (20, 17), (61, 15)])
def test_random_series_agree_with_the_oracle(features, count, band):
    agree(simulated(features, 9, features), simulated(100 + count, count, features), band)


@pytest.mark.parametrize("band", [None, 0, 2])
@pytest.mark.parametrize(
    "change",
    [
        lambda x: x + 1e12,
        lambda x: x + 1e7 * (len(x) % 3),
        lambda x: x + 1e6 * np.arange(len(x))[:, None],
        lambda x: x.round() + 1e-7 * x,
        lambda x: x * 10.0 ** (len(x) * 4 - 40),
        *(lambda x, scale=scale: x * scale for scale in (1e-100, 1e-22, 1e-12, 2e19, 1e39, 1e149)),
    ],
)
def test_values_that_float32_cannot_hold(change, band):
    series = [change(frames) for frames in simulated(1, 20)]
    agree(series[:5] + [change(frames) for frames in simulated(2, 5)], series, band)


def test_a_shared_offset_stays_on_the_fast_path():
    costs = distances([frames + 1e9 for frames in simulated(1, 5)], [frames + 1e9 for frames in simulated(2, 20)])
    assert (costs == costs.astype(np.float32)).all()


@pytest.mark.parametrize("band", [None, 3])
def test_a_long_series_among_short_ones(band):
    series = [np.random.default_rng(0).random((900, 3)), *simulated(1, 4)]
    agree(series, simulated(2, 4), band)
    agree(simulated(2, 4), series, band)


def test_very_long_series_neither_drift_nor_need_a_full_matrix():
    low, high = np.zeros((300_000, 1)), np.full((300_000, 1), 0.1)
    np.testing.assert_allclose(distances([low], [high, low], band=2), [[30_000, 0]], rtol=1e-6)
    np.testing.assert_allclose(distances([low], [high[:3]]), [[30_000]], rtol=1e-6)


def test_very_many_features_do_not_drift():
    agree([np.full((2, 200_000), 0.1)], [np.zeros((3, 200_000))])


@pytest.mark.parametrize("share", [1, 9_000])
def test_threads_change_nothing(monkeypatch, share):
    queries, templates = simulated(1, 7), Templates(simulated(2, 50))
    expected = templates.distances(queries, 3, threads=1)
    monkeypatch.setattr(dtw, "SHARE", share)
    assert (templates.distances(queries, 3, threads=3) == expected).all()


def test_one_segment_starts_no_thread(monkeypatch):
    monkeypatch.delattr(dtw, "ThreadPoolExecutor")
    assert distances(simulated(1, 1, 20, 60), simulated(2, 900, 20, 60), threads=8).shape == (1, 900)


def test_templates_keep_their_own_copy():
    series = np.ones((4, 2))
    templates = Templates([series])
    series[:] = 7
    assert templates.distances([np.ones((3, 2))]).item() == 0


def test_any_layout_and_real_type():
    a, b = np.arange(12).reshape(4, 3), np.arange(15).reshape(5, 3)[::-1]
    forms = [a, a.tolist(), a.astype(np.uint8), a.astype(">f4"), np.asfortranarray(a)]
    np.testing.assert_allclose([distances([form], b[None]).item() for form in forms], naive(a, b), rtol=1e-6)


def test_empty_lists_give_empty_matrices():
    some = simulated(0, 2)
    assert [distances(a, b).shape for a, b in [([], some), (some, []), ([], [])]] == [(0, 2), (2, 0), (0, 0)]


@pytest.mark.parametrize(
    ("series", "message"),
    [
        (np.empty((0, 2)), "is empty"),
        (np.empty((2, 0)), "is empty"),
        ([1, 2], "not frames × features"),
        ([[1, 2, 3]], "has 3 features, but .* has 2"),
        ([[1, 2], [3]], "different sizes"),
        ([[1, 2], [np.nan, 4]], "nan in frame 1, feature 0"),
        ([[1, -np.inf]], "-inf in frame 0, feature 1"),
        ([[1e200, 1]], r"1e\+200 in frame 0"),
        ([[1, None]], "missing"),
        (np.ma.masked_equal([[1, 2]], 2), "missing"),
        ([["a", "b"]], "not real numbers"),
        ([[1j, 2]], "not real numbers"),
    ],
)
def test_a_bad_series_is_named(series, message):
    good = np.ones((3, 2))
    with pytest.raises(InputError, match=rf"queries\[1\] .*{message}"):
        distances([good, series], [good])
    with pytest.raises(InputError, match=rf"templates\[1\] .*{message}"):
        Templates([good, series])


def test_queries_need_the_features_of_the_templates():
    with pytest.raises(InputError, match=r"queries\[0\] has 2 features, but templates\[0\] has 1"):
        distances([[[1, 2]]], [[[1]]])


@pytest.mark.parametrize("option", [{"band": -1}, {"band": 0.1}, {"threads": 0}, {"threads": "2"}])
def test_bad_options(option):
    with pytest.raises(InputError, match="whole number"):
        distances([[[1]]], [[[1]]], **option)


def test_a_processor_without_wide_registers(tmp_path):
    arguments = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--noconftest",
        "-p",
        "no:cacheprovider",
        __file__,
        "-k",
        "oracle",
    ]
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    run = subprocess.run(arguments, env=os.environ | generic, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
