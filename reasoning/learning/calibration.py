"""Makes confidences probabilities, without changing what is recognised."""

import numpy as np

from reasoning.arrays import Floats
from reasoning.learning.backfitting import Sum, backfit
from reasoning.learning.examples import Examples
from reasoning.learning.search import Search, Term
from reasoning.spans import DAY

SHARPNESS = np.arange(0.4, 1.21, 0.05)


def _scores(sums: list[Sum], search: Search) -> Floats:
    scores = np.array([each.weights @ search.degrees(each.terms) for each in sums])
    shifted: Floats = scores - scores.max(axis=0)
    return shifted


def excess(scores: Floats, examples: Examples) -> Floats:
    """By how much to lower each activity's score, so that its mean confidence is its true share of the time."""
    odds, wanted = np.exp(scores), np.bincount(examples.activity, examples.natural, len(scores)) + 1e-6
    factors = np.ones(len(scores))
    for _ in range(20):
        factors = wanted / (odds @ (examples.natural / (factors @ odds)) + 1e-6)
    amounts: Floats = np.log(np.median(factors) / factors)
    return amounts


def calibrate(
    sums: list[Sum], search: Search, examples: Examples, given: list[list[Term]], grow: bool
) -> tuple[float, Floats]:
    """Scales the weights and lowers the biases. Returns the factor, and the amounts that the decoder must add back.

    The factor is that which suits a trial model best on every third day, from which the trial did not learn.
    """
    held = np.unique(examples.moments // DAY, return_inverse=True)[1] % 3 == 2
    sharpness = 1.0
    if held.any() and examples.activity[~held].any():
        rest = Examples(*(column[~held] for column in examples))
        trial = _scores(
            backfit(Search(search.literals[:, ~held], search.searched), rest, given, grow, swaps=0),
            search,
        )
        judged = held & np.isin(examples.activity, rest.activity)

        def loss(factor: float) -> float:
            scores = factor * trial[:, judged] - excess(factor * trial[:, ~held], rest)[:, None]
            own = scores[examples.activity[judged], np.arange(judged.sum())]
            return float(examples.natural[judged] @ (np.log(np.exp(scores).sum(axis=0)) - own))

        sharpness = round(float(min(SHARPNESS, key=loss)), 2) if judged.any() else 1.0
    amounts = excess(sharpness * _scores(sums, search), examples)
    for each, amount in zip(sums, amounts, strict=True):
        each.weights *= sharpness
        each.weights[0] -= amount
    return sharpness, amounts
