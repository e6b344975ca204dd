"""Dynamic time warping: the least sum of Euclidean distances between frames along a warping path."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from perception.dtw.kernels import ROUNDING, TOLERANCE, Floats, Series, fill, pack
from perception.errors import InputError

LARGEST = 1e150  # Beyond this, squares overflow.
SHARE = 10**8  # Cells × features that repay a thread: a millisecond or two.


class Templates:
    """Series that are copied and packed once, to be compared with many queries, from any thread.

    Args:
        templates: Arrays of frames × features, of any lengths.

    >>> from perception import Templates
    >>> Templates([[[0], [3]], [[1]]]).distances([[[0], [1], [3]]])
    array([[1., 3.]])
    """

    def __init__(self, templates: Iterable[ArrayLike]) -> None:
        self._series = _joined(templates, "templates")
        frames, _, lengths = self._series
        if len(self):
            sample = frames[:: len(frames) // 64 + 1]
            self._centre = np.median(sample, axis=0)
            longest_first = np.argsort(-lengths, kind="stable")
            self._blocks = pack(self._series, longest_first, self._centre)

    def __len__(self) -> int:
        return len(self._series.lengths)

    def distances(
        self, queries: Iterable[ArrayLike], band: int | None = None, threads: int | None = None
    ) -> NDArray[np.float64]:
        """The costs, queries × templates. See `distances`."""
        _check_count("band", band, 0)
        _check_count("threads", threads, 1)
        series = _joined(queries, "queries")
        costs = np.empty((len(series.lengths), len(self)))
        if not costs.size:
            return costs
        features = len(self._centre)
        if series.frames.shape[1] != features:
            raise _unequal("queries[0]", series.frames.shape[1], "templates[0]", features)
        steps = int(series.lengths.max() + self._series.lengths.max())
        band = steps if band is None else min(int(band), steps)
        # This carries only a type: on long paths, the rounding of float32 sums would pass the tolerance.
        sums: Floats = np.empty(0, np.float32 if steps * ROUNDING < TOLERANCE else np.float64)
        pairs = len(costs) * len(self._blocks.starts)
        shares = max(1, min(pairs, self._cells(series, band) * features // SHARE))

        def work(share: int) -> None:
            first = pairs * share // shares
            stop = pairs * (share + 1) // shares
            fill(costs, series, self._series, self._blocks, self._centre, band, sums, first, stop)

        threads = min(shares, threads or numba.config.NUMBA_DEFAULT_NUM_THREADS)  # type: ignore[attr-defined]
        if threads == 1:
            for share in range(shares):
                work(share)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(work, range(shares)))
        return costs

    def _cells(self, queries: Series, band: int) -> int:
        """About how many pairs of frames there are to compare."""
        lengths = self._series.lengths
        width = 2 * band + 1 + np.abs(lengths - len(queries.frames) // len(queries.lengths))
        return len(queries.frames) * int(np.minimum(lengths, width).sum())


def distances(
    queries: Iterable[ArrayLike], templates: Iterable[ArrayLike], band: int | None = None, threads: int | None = None
) -> NDArray[np.float64]:
    """The costs, queries × templates, each within a relative 1e-4.

    A path runs from both first frames to both last frames. Raises InputError for a series that is empty, is not finite
    or has another number of features. To reuse templates, see `Templates`.

    Args:
        queries: Arrays of frames × features, of any lengths.
        templates: Likewise.
        band: How many frames a path may stray beyond the diagonals through its two ends, so that series of any lengths
            have a path. For equal lengths this is Sakoe and Chiba's band.
        threads: The most that a large job uses. By default, one a core.

    >>> from perception.dtw import distances
    >>> distances([[[0], [1], [3]]], [[[0], [3]], [[1]]])
    array([[1., 3.]])
    """
    return Templates(templates).distances(queries, band, threads)


def _joined(series: Iterable[ArrayLike], name: str) -> Series:
    """The series end to end, once each is checked. Errors call them by this name."""
    arrays = [_checked(frames, f"{name}[{index}]") for index, frames in enumerate(series)]
    for index, array in enumerate(arrays):
        if array.shape[1] != arrays[0].shape[1]:
            raise _unequal(f"{name}[{index}]", array.shape[1], f"{name}[0]", arrays[0].shape[1])
    lengths = np.array([len(array) for array in arrays], np.int64)
    frames = np.ascontiguousarray(np.concatenate(arrays or [np.empty((0, 0))], dtype=np.float64))
    starts = lengths.cumsum() - lengths
    if arrays and not -LARGEST <= frames.min() <= frames.max() <= LARGEST:
        row, feature = np.argwhere(~(np.abs(frames) <= LARGEST))[0]
        owner = starts.searchsorted(row, "right") - 1
        raise InputError(
            f"{name}[{owner}] has {frames[row, feature]} in frame {row - starts[owner]}, feature {feature}. "
            f"Fill in or drop that frame: values must be numbers within ±{LARGEST}."
        )
    return Series(frames, starts, lengths)


def _checked(series: ArrayLike, name: str) -> NDArray[np.float64]:
    try:
        array = np.asarray(series)
    except ValueError:
        raise InputError(f"{name} has frames of different sizes. Give every frame the same features.") from None
    if array.dtype.kind not in "biuf" or np.ma.is_masked(series):
        raise InputError(f"{name} has values that are missing or are not real numbers. Fill them in or convert them.")
    if array.ndim != 2:
        raise InputError(
            f"{name} has shape {array.shape}, not frames × features. "
            "Put a lone series in a list, and reshape a lone feature to (-1, 1)."
        )
    if not array.size:
        raise InputError(f"{name} is empty. A series needs at least one frame and one feature.")
    return array


def _unequal(name: str, count: int, other: str, expected: int) -> InputError:
    return InputError(f"{name} has {count} features, but {other} has {expected}. Give every series the same features.")


def _check_count(name: str, value: object, least: int) -> None:
    if value is not None and not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"{name} is {value!r}. Give a whole number from {least} up, or None.")
