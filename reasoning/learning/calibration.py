"""Makes confidences probabilities, without changing what is recognised."""

import numpy as np

from reasoning.arrays import Floats
from reasoning.learning.backfitting import Sum, backfit
from reasoning.learning.examples import Examples
from reasoning.learning.search import Search, Term
from reasoning.spans import DAY

SHARPNESS = np.arange(0.4, 1.21, 0.05)  # The factors on all scores that are tried.


def calibrate(
    sums: list[Sum], search: Search, examples: Examples, given: list[list[Term]], grow: bool
) -> tuple[float, Floats]:
    """The factor by which it has scaled the sums, in place, and the amount by which it has then lowered each bias.

    The decoder adds those amounts back. `given` and `grow` are those with which the sums were fitted.
    """
    sharpness = _best_sharpness(search, examples, given, grow)
    amounts = excess(sharpness * _scores(sums, search), examples)
    for weighted_sum, amount in zip(sums, amounts, strict=True):
        weighted_sum.weights *= sharpness
        weighted_sum.weights[0] -= amount
    return sharpness, amounts


def excess(scores: Floats, examples: Examples) -> Floats:
    """By how much to lower each activity's score, so that its mean confidence is its true share of the time."""
    odds = np.exp(scores)
    true_time = np.bincount(examples.activity, examples.natural, len(scores)) + 1e-6
    factors = np.ones(len(scores))
    for _ in range(20):  # Iterative proportional fitting.
        factors = true_time / (odds @ (examples.natural / (factors @ odds)) + 1e-6)
    amounts: Floats = np.log(np.median(factors) / factors)
    return amounts


def _best_sharpness(search: Search, examples: Examples, given: list[list[Term]], grow: bool) -> float:
    """The factor that gives a trial model the least log loss on every third day, from which it did not learn."""
    _, day = np.unique(examples.moments // DAY, return_inverse=True)
    held_out = day % 3 == 2
    training = examples.subset(~held_out)
    scored = held_out & np.isin(examples.activity, training.activity)
    if not scored.any() or not training.activity.any():
        return 1.0
    training_search = Search(search.literals[:, ~held_out], search.searched)
    trial_scores = _scores(backfit(training_search, training, given, grow, swaps=0), search)

    def log_loss(factor: float) -> float:
        scores = factor * trial_scores[:, scored] - excess(factor * trial_scores[:, ~held_out], training)[:, None]
        true_scores = scores[examples.activity[scored], np.arange(scored.sum())]
        return float(examples.natural[scored] @ (np.log(np.exp(scores).sum(axis=0)) - true_scores))

    return round(float(min(SHARPNESS, key=log_loss)), 2)


def _scores(sums: list[Sum], search: Search) -> Floats:
    """Activities × examples, shifted so that the best score of each example is 0."""
    scores = np.array([weighted_sum.scores(search) for weighted_sum in sums])
    shifted: Floats = scores - scores.max(axis=0)
    return shifted
