"""Finds the conjunction of literals that would most lower an activity's loss."""

import numpy as np
from numpy.typing import NDArray

from perception.jit import kernel
from reasoning.arrays import Floats, Ints, Singles
from reasoning.learning.examples import FULL, Literals, systematic
from reasoning.learning.logistic import RIDGE, Fit, penalties

Term = tuple[int, ...]  # A conjunction, as the sorted numbers of its literals.
MOST_LITERALS = 3
SAMPLE_SIZE = 1500  # Examples in a search, drawn by how much they matter to it.
BEAM = 2  # Terms of one length that are extended.
BRANCHES = 4  # Extensions of each that are tried.
FINALISTS = 12  # Terms that are then judged on all examples.
WORTH = 1.15  # What each further literal must multiply the gain by.
CAUTION = 6.0  # Curvature added to every candidate's, so that a few examples cannot make a gain.


@kernel
def _weighted_sums(
    by_example: Literals, rows: Ints, ceiling: NDArray[np.uint8], gradient: Singles, curvature: Singles
) -> Singles:
    """Σ gradient·x, Σ curvature·x and Σ curvature·x² over the rows, where x is each literal capped by the ceiling."""
    sums = np.zeros((3, by_example.shape[1]), np.float32)
    sum_gx, sum_hx, sum_hxx = sums[0], sums[1], sums[2]
    for k in range(len(rows)):
        literals = by_example[rows[k]]
        cap = ceiling[k]
        g = gradient[k]
        h = curvature[k]
        for j in range(len(literals)):
            x = np.float32(min(literals[j], cap))
            sum_gx[j] += g * x
            sum_hx[j] += h * x
            sum_hxx[j] += h * x * x
    return sums


class Search:
    """A beam search over literals × examples. A term's gain is the fall in loss that one Newton step would bring.

    Terms are made of the first `searched` literals; the others are the user's own terms.
    """

    def __init__(self, literals: Literals, searched: int, longest: int = MOST_LITERALS) -> None:
        self.literals = np.ascontiguousarray(literals)
        self.searched = searched
        self.longest = longest
        self._by_example = np.ascontiguousarray(literals[:searched].T)
        self._random = np.random.default_rng(0)

    def degrees(self, terms: list[Term]) -> Singles:
        """Terms × examples, from 0 to 1. The empty term is 1 everywhere."""
        rows = [self.literals[list(term)].min(axis=0, initial=FULL) for term in terms]
        return np.array(rows, np.float32) / np.float32(FULL)

    def best(self, fit: Fit, present: Singles) -> Term | None:
        """The term that adds most to those whose degrees are `present`, or None if none would help."""
        finalists = self._finalists(fit)
        if not finalists:
            return None
        degrees = self.degrees(finalists)
        weighted = present * fit.curvature
        hessian = weighted @ present.T + np.diag(penalties(len(present)))
        overlap = weighted @ degrees.T
        # The part of a finalist's curvature that the present terms already account for.
        explained = (overlap * np.linalg.solve(hessian, overlap)).sum(axis=0)
        gains = np.maximum(degrees @ fit.gradient, 0) ** 2 / ((degrees * degrees) @ fit.curvature - explained + RIDGE)
        lengths = np.array([len(term) for term in finalists])
        return finalists[int(np.argmax(gains / WORTH**lengths))]

    def _finalists(self, fit: Fit) -> list[Term]:
        """The terms with the greatest gains for their length, on a sample of the examples."""
        rows, gradient, curvature = self._sample(fit)
        total_curvature = curvature.sum() + 1e-9
        gradient -= curvature * gradient.sum() / total_curvature  # What the bias can mend is no gain of a term.

        def gains_of_extending(term: Term) -> Floats:
            ceiling = self.literals[list(term)][:, rows].min(axis=0, initial=FULL)
            holds = np.flatnonzero(ceiling)
            sums = _weighted_sums(self._by_example, rows[holds], ceiling[holds], gradient[holds], curvature[holds])
            sum_gx, sum_hx, sum_hxx = sums.astype(float)
            variance = np.maximum(sum_hxx - sum_hx * sum_hx / total_curvature, 0)
            gains: Floats = np.maximum(sum_gx, 0) ** 2 / (variance + CAUTION * FULL**2)
            return gains

        merits: dict[Term, float] = {}
        beam: list[tuple[float, Term]] = [(0.0, ())]
        for length in range(1, self.longest + 1):
            extended = {}
            for gain, term in beam:
                gains = gains_of_extending(term)
                for _ in range(BRANCHES):
                    literal = int(gains.argmax())  # Of equals the first wins, and the plainest literals come first.
                    if gains[literal] > gain * WORTH:
                        extended[tuple(sorted((*term, literal)))] = float(gains[literal])
                    gains[literal] = 0
            merits |= {term: gain / WORTH**length for term, gain in extended.items()}
            beam = sorted(((gain, term) for term, gain in extended.items()), reverse=True)[:BEAM]
        return sorted(merits, key=lambda term: -merits[term])[:FINALISTS]

    def _sample(self, fit: Fit) -> tuple[Ints, Singles, Singles]:
        """The examples of an importance sample, with gradients and curvatures that stand for those left out too."""
        importance = np.abs(fit.gradient, dtype=np.float64) + fit.curvature + 1e-12
        shares = np.minimum(1, importance * SAMPLE_SIZE / importance.sum())
        rows = systematic(shares, self._random.random())
        gradient = (fit.gradient[rows] / shares[rows]).astype(np.float32)
        curvature = (fit.curvature[rows] / shares[rows]).astype(np.float32)
        return rows, gradient, curvature
