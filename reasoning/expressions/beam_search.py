"""The default search: beams over ever longer literals, with the price of length set by cross-validation."""

from collections.abc import Iterator
from itertools import pairwise, product
from math import ceil, log, sqrt
from random import Random

import numpy as np

from reasoning.expressions.beam import Beam
from reasoning.expressions.bitsets import unpacked
from reasoning.expressions.enumeration import ExpressionEnumerator
from reasoning.expressions.expression import Expression
from reasoning.expressions.labels import ExampleLabels
from reasoning.expressions.refinement import RefinementOperator
from reasoning.expressions.uniformity import uniform

ROUNDS = (2, 3, 4, 5, 7, 9, 11, 13)  # The longest literal of each.
WIDTH = 2
REFINED = 3  # How many restrictions a round refines.
GROWTH = 4  # By how much length at most.
FOLDS = 5
REPEATS = 2
ENOUGH = 300  # No more folds are used once this many examples of the rarer kind have been held out.
# A price is the quality that each unit of an expression's length must earn.
PRICES = (0.03, 0.02, 0.014, 0.01, 0.007, 0.005, 0.0035, 0.0025, 0.0015, 0.001, 0.0005, 0.0002, 0.0)
UNVALIDATED_PRICE = 0.002
LEAST_PRICE = 0.0001  # Added to prices, so that 0 has a logarithm.
ERROR_SHARE = 1 / 6  # The price to expect, as a share of the standard error of the held-out quality.
DOUBT = 2  # Standard errors that a price must gain, for each factor of e by which it is off that share.
MARGIN = 0.0005  # What each unit of length must add to the validated quality.

Front = list[tuple[float, Expression]]  # Ever longer and better expressions, each with its quality.


def beam_search(enumerator: ExpressionEnumerator, labels: ExampleLabels, seed: int) -> Iterator[list[Expression]]:
    """The best expressions, best first, each time that they change."""
    scope = enumerator.examples
    operator = RefinementOperator(enumerator)
    inner_folds = _inner_folds(labels, Random(seed))
    literals: list[Expression] = []
    agreed: list[Expression] = []
    for previous, longest in pairwise((0, *ROUNDS)):
        new = [literal for length in range(previous + 1, longest + 1) for literal in enumerator.literals(scope, length)]
        for literal, growth in product(agreed, range(min(longest, GROWTH) + 1)):
            for batch in operator.refinements(scope, literal, growth, widen=False):
                new += enumerator.novel(scope, batch)
        if not new:
            continue
        is_first_round = not literals
        literals = sorted(literals + new, key=lambda literal: literal.length)

        beam = Beam(literals, scope.size, WIDTH, enumerator.budget)
        front: Front = []
        for quality, expression in beam.front(labels):
            front.append((quality, expression))
            if is_first_round:  # There must be an answer even if the time ends before any validation.
                yield _ranked(front, UNVALIDATED_PRICE)

        inner_fronts = [list(beam.front(labels.among(~fold))) for fold in inner_folds]
        price = _price(labels, inner_folds, inner_fronts, front) if inner_folds else UNVALIDATED_PRICE
        best, *others = _ranked(front, price)
        yield [best, *others]
        yield [uniform(enumerator, best), *others]
        if labels.quality(best.bits) == 1 and best.length <= longest + 1:  # No longer literal could do better.
            return
        agreed = _agreed(inner_fronts or [front])


def folds(labels: ExampleLabels, count: int, random: Random) -> list[int]:
    """Stratified folds, as bitsets: each has its share of the positives and of the negatives."""
    parts = [0] * count
    dealt = 0
    for bits in labels:
        examples = np.flatnonzero(unpacked(bits, bits.bit_length())).tolist()
        random.shuffle(examples)
        for example in examples:
            parts[dealt % count] |= 1 << example
            dealt += 1
    return parts


def _inner_folds(labels: ExampleLabels, random: Random) -> list[int]:
    """The folds to hold out in turn. They are dealt repeatedly, until enough examples have been held out."""
    rarer = min(bits.bit_count() for bits in labels)
    if rarer < 2:  # It could not be held out and still be learned from.
        return []
    dealt = [fold for _ in range(REPEATS) for fold in folds(labels, min(FOLDS, rarer), random)]
    return dealt[: ceil(ENOUGH * FOLDS / rarer)]


def _price(labels: ExampleLabels, inner_folds: list[int], inner_fronts: list[Front], front: Front) -> float:
    """The price that does best on the held-out folds, drawn towards a share of the standard error found there.

    The best price alone is so noisy a choice that it often loses to a fixed one.
    """
    qualities = {price: _held_out(labels, inner_folds, inner_fronts, price) for price in PRICES}
    best_quality = max(qualities.values())
    error = sqrt(best_quality * (1 - best_quality) / (2 * min(bits.bit_count() for bits in labels)))

    def merit(price: float) -> float:
        distance = abs(log((price + LEAST_PRICE) / (error * ERROR_SHARE + LEAST_PRICE)))
        return qualities[price] - MARGIN * _ranked(front, price)[0].length - DOUBT * error * distance

    return max(PRICES, key=merit)


def _held_out(labels: ExampleLabels, inner_folds: list[int], fronts: list[Front], price: float) -> float:
    """The quality at this price over all the folds, each answered by what was learned without it."""
    size = labels.everyone.bit_length()
    positives = negatives = covered = 0
    for fold, front in zip(inner_folds, fronts, strict=True):
        # An example may be held out twice, so the folds' bitsets are laid end to end.
        positives = (positives << size) | (labels.positives & fold)
        negatives = (negatives << size) | (labels.negatives & fold)
        covered = (covered << size) | _ranked(front, price)[0].bits
    return ExampleLabels(positives, negatives).quality(covered)


def _agreed(fronts: list[Front]) -> list[Expression]:
    """The restrictions to refine: those that every front uses, so that no fold has chosen what it then judges."""
    first, *others = map(_restrictions, fronts)
    common = [restriction for bits, restriction in first.items() if all(bits in other for other in others)]
    return common[:REFINED]


def _restrictions(front: Front) -> dict[int, Expression]:
    """The restrictions that the front's expressions are joined from, by extension."""
    return {literal.bits: literal for _, expression in front for literal in expression.literals() if literal.parts}


def _ranked(front: Front, price: float) -> list[Expression]:
    """The front's expressions, best first by their quality less the price of their length."""
    ranked = sorted(front, key=lambda entry: price * entry[1].length - entry[0])
    return [expression for _, expression in ranked]
