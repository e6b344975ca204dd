"""Finds the conjunction of literals that would most lower an activity's loss."""

import numpy as np
from numpy.typing import NDArray

from perception.jit import kernel
from reasoning.arrays import Ints, Singles
from reasoning.learning.examples import FULL, Literals, systematic
from reasoning.learning.logistic import RIDGE, Fit, penalties

Term = tuple[int, ...]
MOST_LITERALS = 3
ROWS = 1500  # Examples in a search, drawn by how much they matter to it.
BEAM, BRANCHES, FINALISTS = 2, 4, 12
WORTH = 1.15  # What each further literal must multiply the gain by.
CAUTION = 6.0  # Curvature added to every candidate's, so that a few examples cannot make a gain.


@kernel
def moments(
    by_example: Literals, rows: Ints, ceiling: NDArray[np.uint8], gradient: Singles, curvature: Singles
) -> Singles:
    """Σ gradient·x, Σ curvature·x and Σ curvature·x², where x is each literal capped by the ceiling."""
    sums = np.zeros((3, by_example.shape[1]), np.float32)
    first, second, third = sums[0], sums[1], sums[2]
    for k in range(len(rows)):
        literals, cap, g, h = by_example[rows[k]], ceiling[k], gradient[k], curvature[k]
        for j in range(len(literals)):
            x = np.float32(min(literals[j], cap))
            first[j] += g * x
            second[j] += h * x
            third[j] += h * x * x
    return sums


class Search:
    """Terms are made of the first `searched` literals; the others are the user's own terms."""

    def __init__(self, literals: Literals, searched: int, longest: int = MOST_LITERALS) -> None:
        self.literals, self.searched, self.longest = np.ascontiguousarray(literals), searched, longest
        self._by_example = np.ascontiguousarray(literals[:searched].T)
        self._random = np.random.default_rng(0)

    def degrees(self, terms: list[Term]) -> Singles:
        rows = [self.literals[list(term)].min(axis=0, initial=FULL) for term in terms]
        return np.array(rows, np.float32) / np.float32(FULL)

    def best(self, fit: Fit, present: Singles) -> Term | None:
        """Among the finalists of a beam search, the one that adds most to the terms that are present."""
        finalists = self._finalists(fit)
        if not finalists:
            return None
        degrees, weighted = self.degrees(finalists), present * fit.curvature
        shared = weighted @ degrees.T
        explained = (shared * np.linalg.solve(weighted @ present.T + np.diag(penalties(len(present))), shared)).sum(
            axis=0
        )
        gains = np.maximum(degrees @ fit.gradient, 0) ** 2 / ((degrees * degrees) @ fit.curvature - explained + RIDGE)
        return finalists[int(np.argmax(gains / WORTH ** np.array(list(map(len, finalists)))))]

    def _finalists(self, fit: Fit) -> list[Term]:
        importance = np.abs(fit.gradient, dtype=np.float64) + fit.curvature + 1e-12
        shares = np.minimum(1, importance * ROWS / importance.sum())
        rows = systematic(shares, self._random.random())
        gradient, curvature = ((each[rows] / shares[rows]).astype(np.float32) for each in (fit.gradient, fit.curvature))
        total = curvature.sum() + 1e-9
        gradient -= curvature * gradient.sum() / total
        found: dict[Term, float] = {}
        beam: list[tuple[float, Term]] = [(0.0, ())]
        for length in range(1, self.longest + 1):
            longer = {}
            for gain, term in beam:
                ceiling = self.literals[list(term)][:, rows].min(axis=0, initial=FULL)
                held = np.flatnonzero(ceiling)
                g, h, hh = moments(self._by_example, rows[held], ceiling[held], gradient[held], curvature[held]).astype(
                    float
                )
                gains = np.maximum(g, 0) ** 2 / (np.maximum(hh - h * h / total, 0) + CAUTION * FULL**2)
                for _ in range(BRANCHES):
                    # Of equals the first wins, and the plainest literals come first.
                    if gains[literal := int(gains.argmax())] > gain * WORTH:
                        longer[tuple(sorted((*term, literal)))] = float(gains[literal])
                    gains[literal] = 0
            found |= {term: gain / WORTH**length for term, gain in longer.items()}
            beam = sorted(((gain, term) for term, gain in longer.items()), reverse=True)[:BEAM]
        return sorted(found, key=lambda term: -found[term])[:FINALISTS]
