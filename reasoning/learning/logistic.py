"""One activity's weights, with the scores of the others held still: a logistic regression with an offset."""

from typing import NamedTuple

import numpy as np

from reasoning.arrays import Floats, Singles

RIDGE = 4.0  # On the weights of terms, against examples whose weights sum to their time in windows.
LONGEST_STEP = 4.0


class Fit(NamedTuple):
    weights: Floats  # The bias, then the terms' weights, which are never negative.
    loss: float
    gradient: Singles  # For each example, how much a higher score would help,
    curvature: Singles  # and how soon that would wear off.


class OneVsRestProblem(NamedTuple):
    """For each example: whether it is the activity, its weight, and the log of its rivals' summed odds."""

    truth: Singles
    weight: Singles
    rivals: Singles

    def fit(self, terms: Singles, weights: Floats, steps: int) -> Fit:
        """Projected Newton steps. The first row of `terms` is all ones."""
        ridge = penalties(len(terms))
        fit = self._at(terms, weights)
        for _ in range(steps):
            slope = terms @ fit.gradient - ridge * fit.weights
            hessian = (terms * fit.curvature) @ terms.T + np.diag(ridge)
            free = (fit.weights > 0) | (slope > 0)
            free[0] = True
            step = np.zeros(len(terms))
            step[free] = np.linalg.solve(hessian[np.ix_(free, free)], slope[free])
            step /= max(1, np.abs(step).max() / LONGEST_STEP)
            trials = (
                self._at(terms, np.r_[(w := fit.weights + size * step)[:1], w[1:].clip(0)]) for size in (1, 0.4, 0.1)
            )
            fit, before = next((trial for trial in trials if trial.loss <= fit.loss), fit), fit.loss
            if before - fit.loss < 0.05:
                break
        return fit

    def _at(self, terms: Singles, weights: Floats) -> Fit:
        lead = weights.astype(np.float32) @ terms - self.rivals
        odds = np.exp(-np.minimum(np.abs(lead), 30))  # Bounded, since subnormal numbers are slow.
        chance = np.where(lead > 0, 1, odds) / (1 + odds)
        loss = self.weight @ (np.maximum(lead, 0) + np.log1p(odds) - self.truth * lead)
        penalty = penalties(len(weights)) @ weights**2 / 2
        return Fit(
            weights, float(loss + penalty), self.weight * (self.truth - chance), self.weight * chance * (1 - chance)
        )


def penalties(count: int) -> Floats:
    return np.array([1e-3] + [RIDGE] * (count - 1))
