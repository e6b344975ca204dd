"""DTW on simulated series against dtaidistance's C matrix (pip install dtaidistance).

One core is compared in CPU time, packing included. For another processor's code, set NUMBA_CPU_NAME,
NUMBA_CPU_FEATURES and NUMBA_CACHE_DIR: haswell and +avx2,+fma for AVX2, or generic and nothing.
"""

import time

import numpy as np
from dtaidistance import dtw_ndim
from harness import compare

from perception.dtw import Templates, distances


def simulated(random, count, features):
    """Segments with the lengths of sub-activities: mostly a second or so, a few much longer."""
    lengths = (25 * np.exp(random.normal(0, 0.6, count))).round().clip(5, 255).astype(int)
    return [random.random((length, features)) for length in lengths]


def peer(queries, templates, band=None):
    """dtaidistance's matrix of queries × templates, on one core."""
    count = len(queries)
    costs = dtw_ndim.distance_matrix_fast(
        queries + templates,
        block=((0, count), (count, count + len(templates))),
        window=None if band is None else band + 1,
        inner_dist="euclidean",
        compact=True,
        parallel=False,
    )
    return np.reshape(costs, (count, -1))


def interleaved(*works, clock=time.process_time, repeats=5):
    """The shortest time of each piece of work. They take turns, so that a busy machine slows all alike."""
    times = np.empty((repeats, len(works)))
    for repeat, index in np.ndindex(times.shape):
        start = clock()
        works[index]()
        times[repeat, index] = clock() - start
    return times.min(axis=0)


def compare_matrix(queries, templates, band=None):
    error = np.abs(distances(queries, templates, band) / peer(queries, templates, band) - 1).max()
    assert error < 1e-4, error
    ours, theirs = interleaved(
        lambda: distances(queries, templates, band, threads=1), lambda: peer(queries, templates, band)
    )
    compare(f"{queries[0].shape[1]} features, band {band}, error {error:.0e}", ours, "dtaidistance", theirs)


def main():
    random = np.random.default_rng(0)
    for features in (3, 60, 20):
        templates = simulated(random, 900, features)
        queries = simulated(random, 100, features)
        compare_matrix(queries, templates)
    compare_matrix(queries, templates, band=5)

    packed = Templates(templates)
    ours, theirs = interleaved(
        lambda: [packed.distances([query]) for query in queries],
        lambda: [peer([query], templates) for query in queries],
    ) / len(queries)
    compare("mean segment against packed templates", ours, "dtaidistance", theirs)

    two, one = interleaved(
        lambda: distances(queries, templates, threads=2),
        lambda: distances(queries, templates, threads=1),
        clock=time.perf_counter,
        repeats=40,
    )
    compare("two threads, wall time", two, "one thread", one)


if __name__ == "__main__":
    main()
