"""One activity's weights, with the scores of the others held still: a logistic regression with an offset."""

from typing import NamedTuple

import numpy as np

from reasoning.arrays import Floats, Singles

RIDGE = 4.0  # On the weights of terms, against examples whose weights sum to their time in windows.
LONGEST_STEP = 4.0
STEP_SIZES = (1, 0.4, 0.1)  # The shares of a Newton step that are tried, until one does not raise the loss.
CONVERGED = 0.05  # A step that lowers the loss by less is the last.


class Fit(NamedTuple):
    """Weights, and the loss and its derivatives under them."""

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
        """The fit after at most so many projected Newton steps from `weights`.

        `terms` holds degrees, terms × examples. Its first row is all ones, for the bias.
        """
        fit = self._at(terms, weights)
        for _ in range(steps):
            before = fit
            step = _newton_step(terms, before)
            for size in STEP_SIZES:
                moved = before.weights + size * step
                trial = self._at(terms, np.r_[moved[:1], moved[1:].clip(0)])
                if trial.loss <= before.loss:
                    fit = trial
                    break
            if before.loss - fit.loss < CONVERGED:
                break
        return fit

    def _at(self, terms: Singles, weights: Floats) -> Fit:
        """The fit that these weights give as they are."""
        log_odds = weights.astype(np.float32) @ terms - self.rivals
        lesser_odds = np.exp(-np.minimum(np.abs(log_odds), 30))  # Bounded, since subnormal numbers are slow.
        probability = np.where(log_odds > 0, 1, lesser_odds) / (1 + lesser_odds)
        loss = self.weight @ (np.maximum(log_odds, 0) + np.log1p(lesser_odds) - self.truth * log_odds)
        penalty = penalties(len(weights)) @ weights**2 / 2
        gradient = self.weight * (self.truth - probability)
        curvature = self.weight * probability * (1 - probability)
        return Fit(weights, float(loss + penalty), gradient, curvature)


def _newton_step(terms: Singles, fit: Fit) -> Floats:
    """The change of weights towards the least loss. A weight of 0 that would turn negative stays where it is."""
    ridge = penalties(len(terms))
    slope = terms @ fit.gradient - ridge * fit.weights
    hessian = (terms * fit.curvature) @ terms.T + np.diag(ridge)
    free = (fit.weights > 0) | (slope > 0)
    free[0] = True  # The bias may be negative.
    step = np.zeros(len(terms))
    step[free] = np.linalg.solve(hessian[np.ix_(free, free)], slope[free])
    step /= max(1, np.abs(step).max() / LONGEST_STEP)
    return step


def penalties(count: int) -> Floats:
    """The ridge penalty on each of so many weights. The first is the bias, which has next to none."""
    return np.array([1e-3] + [RIDGE] * (count - 1))
