"""Grows a softmax model whose scores are short sums of terms, one activity at a time."""

from dataclasses import dataclass

import numpy as np

from reasoning.arrays import Floats
from reasoning.learning.examples import Examples
from reasoning.learning.logistic import OneVsRestProblem
from reasoning.learning.search import Search, Term

MOST_TERMS = 8
SWAPS = 8  # Further rounds, in each of which one term may be replaced by a better one.
LEAST_GAIN = 1.0  # By how much a further term must lower the loss.


@dataclass
class Sum:
    """An activity's score. The first term is the empty one, for the bias; the first `fixed` are never replaced."""

    terms: list[Term]
    weights: Floats
    fixed: int

    def scores(self, search: Search) -> Floats:
        """Its value at each example."""
        return self.weights @ search.degrees(self.terms)


def backfit(
    search: Search, examples: Examples, given: list[list[Term]], grow: bool, swaps: int = SWAPS, most: int = MOST_TERMS
) -> list[Sum]:
    """A sum for each activity, which starts from its given terms. With `grow` it gains others, up to `most` in all.

    In each round the activities take turns, the commonest first, while the scores of the others are held still.
    """
    weight = examples.balanced.astype(np.float32)
    shares = np.bincount(examples.activity, weight, len(given)) / weight.sum()
    sums = []
    for terms, share in zip(given, shares, strict=True):
        bias = np.log(share + 1e-9)
        sums.append(Sum([(), *terms], np.r_[bias, np.zeros(len(terms))], fixed=1 + len(terms)))
    odds = np.exp([weighted_sum.scores(search) for weighted_sum in sums])
    for round_number in range(most + swaps):
        total_odds = odds.sum(axis=0)
        for activity in np.argsort(-shares, kind="stable"):
            rival_odds = np.maximum(total_odds - odds[activity], total_odds * 1e-14)
            truth = (examples.activity == activity).astype(np.float32)
            problem = OneVsRestProblem(truth, weight, np.log(rival_odds).astype(np.float32))
            sums[activity] = _improved(sums[activity], problem, search, round_number, grow, most)
            odds[activity] = np.exp(sums[activity].scores(search))
            total_odds = rival_odds + odds[activity]
    return sums


def _improved(old: Sum, problem: OneVsRestProblem, search: Search, round_number: int, grow: bool, most: int) -> Sum:
    """The sum with refitted weights and, where that lowers the loss, with one term added or replaced."""
    degrees = search.degrees(old.terms)
    refit = problem.fit(degrees, old.weights, steps=1)
    best = Sum(old.terms, refit.weights, old.fixed)
    if not grow or old.fixed > most:
        return best

    others = list(old.terms)
    if len(others) > most:
        # The sum is full, so each round takes out another of its terms, and looks for a better one.
        place = old.fixed + round_number % (len(others) - old.fixed)
        del others[place]
        degrees = np.delete(degrees, place, axis=0)
        fit_of_others = problem.fit(degrees, np.delete(refit.weights, place), steps=2)
        least_gain = 0.0
    else:
        place = len(others)
        fit_of_others = refit
        least_gain = LEAST_GAIN

    term = search.best(fit_of_others, degrees)
    if term and term not in others:
        degrees = np.insert(degrees, place, search.degrees([term])[0], axis=0)
        trial = problem.fit(degrees, np.insert(fit_of_others.weights, place, 0), steps=3)
        if trial.loss < refit.loss - least_gain:
            best = Sum([*others[:place], term, *others[place:]], trial.weights, old.fixed)
    kept = [index for index, weight in enumerate(best.weights) if index < old.fixed or weight > 0]
    return Sum([best.terms[index] for index in kept], best.weights[kept], old.fixed)
