"""Grows a softmax model whose scores are short sums of terms, one activity at a time."""

from dataclasses import dataclass

import numpy as np

from reasoning.arrays import Floats
from reasoning.learning.examples import Examples
from reasoning.learning.logistic import OneVsRestProblem
from reasoning.learning.search import Search, Term

MOST_TERMS = 8
SWAPS = 8  # Further rounds, in each of which one term must defend its place.
LEAST_GAIN = 1.0


@dataclass
class Sum:
    """An activity's score. The first term is the empty one, for the bias; the first `fixed` are never replaced."""

    terms: list[Term]
    weights: Floats
    fixed: int


def backfit(
    search: Search, examples: Examples, given: list[list[Term]], grow: bool, swaps: int = SWAPS, most: int = MOST_TERMS
) -> list[Sum]:
    """A sum for each activity, which starts from its given terms."""
    weight = examples.balanced.astype(np.float32)
    shares = np.bincount(examples.activity, weight, len(given)) / weight.sum()
    sums = [
        Sum([(), *terms], np.r_[np.log(share + 1e-9), np.zeros(len(terms))], 1 + len(terms))
        for terms, share in zip(given, shares, strict=True)
    ]
    odds = np.exp([each.weights @ search.degrees(each.terms) for each in sums])
    for turn in range(most + swaps):
        total = odds.sum(axis=0)
        for activity in np.argsort(-shares, kind="stable"):
            rivals = np.maximum(total - odds[activity], total * 1e-14)
            contest = OneVsRestProblem(
                (examples.activity == activity).astype(np.float32), weight, np.log(rivals).astype(np.float32)
            )
            own = sums[activity] = _improved(sums[activity], contest, search, turn if grow else None, most)
            odds[activity] = np.exp(own.weights @ search.degrees(own.terms))
            total = rivals + odds[activity]
    return sums


def _improved(own: Sum, contest: OneVsRestProblem, search: Search, turn: int | None, most: int) -> Sum:
    """Refits the weights, then tries to add a term or, if the sum is full, to replace one."""
    degrees = search.degrees(own.terms)
    current = rest = contest.fit(degrees, own.weights, 1)
    best, terms, place = Sum(own.terms, current.weights, own.fixed), own.terms, len(own.terms)
    if turn is None or own.fixed > most:
        return best
    if full := len(terms) > most:
        place = own.fixed + turn % (len(terms) - own.fixed)
        terms, degrees = terms[:place] + terms[place + 1 :], np.delete(degrees, place, axis=0)
        rest = contest.fit(degrees, np.delete(current.weights, place), 2)
    if (term := search.best(rest, degrees)) and term not in terms:
        trial = contest.fit(
            np.insert(degrees, place, search.degrees([term])[0], axis=0), np.insert(rest.weights, place, 0), 3
        )
        if trial.loss < current.loss - LEAST_GAIN * (not full):
            best = Sum([*terms[:place], term, *terms[place:]], trial.weights, own.fixed)
    kept = [index for index, weight in enumerate(best.weights) if index < own.fixed or weight > 0]
    return Sum([best.terms[index] for index in kept], best.weights[kept], own.fixed)
