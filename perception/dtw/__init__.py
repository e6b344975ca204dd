"""Dynamic time warping: the least sum of Euclidean distances between frames along a warping path."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from perception.errors import InputError
from perception.jit import kernel


class Templates:
    def __init__(self, templates: Sequence[ArrayLike]) -> None:
        self._series = [np.ascontiguousarray(each, np.float64) for each in templates]

    def __len__(self) -> int:
        return len(self._series)

    def distances(
        self, queries: Sequence[ArrayLike], band: int | None = None, threads: int | None = None
    ) -> NDArray[np.float64]:
        series = [np.ascontiguousarray(each, np.float64) for each in queries]
        for each in series + self._series:
            if each.ndim != 2 or not each.size or each.shape[1] != (series + self._series)[0].shape[1]:
                raise InputError("Each series needs at least one frame, and the same features.")
        costs = [[_cost(a, b, 2**40 if band is None else band) for b in self._series] for a in series]
        return np.array(costs).reshape(len(series), len(self))


def distances(
    queries: Sequence[ArrayLike], templates: Sequence[ArrayLike], band: int | None = None, threads: int | None = None
) -> NDArray[np.float64]:
    return Templates(templates).distances(queries, band, threads)


@kernel
def _cost(a: NDArray[np.float64], b: NDArray[np.float64], band: int) -> float:
    n, m = len(a), len(b)
    row = np.full(m, np.inf)
    for i in range(n):
        diagonal, left = 0.0 if i == 0 else np.inf, np.inf
        for j in range(m):
            square = 0.0 if min(0, m - n) - band <= j - i <= max(0, m - n) + band else np.inf
            for k in range(a.shape[1]):
                square += (a[i, k] - b[j, k]) ** 2
            left = np.sqrt(square) + min(diagonal, left, row[j])
            diagonal, row[j] = row[j], left
    return float(row[-1])
