"""The default search: beams over ever longer literals, with the price of length set by cross-validation."""

from collections.abc import Iterator
from itertools import product
from math import log, sqrt
from random import Random

import numpy as np

from reasoning.expressions.beam import Beam
from reasoning.expressions.bitsets import unpacked
from reasoning.expressions.enumeration import ExpressionEnumerator
from reasoning.expressions.labels import ExampleLabels
from reasoning.expressions.refinement import Operator
from reasoning.expressions.terms import Expression
from reasoning.expressions.uniformity import uniform

ROUNDS = (2, 3, 4, 5, 7, 9, 11, 13)  # The longest literal of each.
WIDTH = 2
REFINED, GROWTH = 3, 4  # How many restrictions a round refines, and by how much length.
ENOUGH = 300  # Held-out examples of the rarer kind.
FOLDS, REPEATS = 5, 2
PRICES = (0.03, 0.02, 0.014, 0.01, 0.007, 0.005, 0.0035, 0.0025, 0.0015, 0.001, 0.0005, 0.0002, 0.0)
UNVALIDATED_PRICE, LEAST_PRICE = 0.002, 0.0001
ERROR_SHARE = 1 / 6
DOUBT = 2  # Standard errors that a price must gain, for each factor of e by which it is off that share.
MARGIN = 0.0005  # What each unit of length must add to the validated quality.

Front = list[tuple[float, Expression]]


def validated(stock: ExpressionEnumerator, labels: ExampleLabels, seed: int) -> Iterator[list[Expression]]:
    """Yields the best expressions, best first, whenever they change."""
    scope, operator, parts = stock.examples, Operator(stock), _parts(labels, Random(seed))
    literals, agreed, done = list[Expression](), list[Expression](), 0
    for longest in ROUNDS:
        new = [each for length in range(done + 1, longest + 1) for each in stock.literals(scope, length)]
        for literal, growth in product(agreed, range(min(longest, GROWTH) + 1)):
            for batch in operator.refinements(scope, literal, growth, widen=False):
                new += stock.novel(scope, batch)
        first, done = not literals, longest
        if not new:
            continue
        literals = sorted(literals + new, key=lambda each: each.length)
        beam, front = Beam(literals, scope.size, WIDTH, stock.budget), Front()
        for found in beam.front(labels):
            front.append(found)
            if first:
                yield _ranked(front, UNVALIDATED_PRICE)
        inner = [list(beam.front(labels.among(~part))) for part in parts]
        best, *others = _ranked(front, _price(labels, parts, inner, front) if parts else UNVALIDATED_PRICE)
        yield [best, *others]
        yield [uniform(stock, best), *others]
        if labels.quality(best.bits) == 1 and best.length <= longest + 1:  # No longer literal could do better.
            return
        agreed = _agreed(inner or [front])


def folds(labels: ExampleLabels, count: int, random: Random) -> list[int]:
    """Parts of the examples, each with its share of the positives and of the negatives."""
    parts, dealt = [0] * count, 0
    for bits in labels:
        examples = np.flatnonzero(unpacked(bits, bits.bit_length())).tolist()
        random.shuffle(examples)
        for example in examples:
            parts[dealt % count] |= 1 << example
            dealt += 1
    return parts


def _parts(labels: ExampleLabels, random: Random) -> list[int]:
    """The parts to hold out in turn: folds, dealt again and again until enough examples have been held out."""
    rarer = min(bits.bit_count() for bits in labels)
    if rarer < 2:  # It could not be held out and still be learned from.
        return []
    parts = [part for _ in range(REPEATS) for part in folds(labels, min(FOLDS, rarer), random)]
    return parts[: -(-ENOUGH * FOLDS // rarer)]


def _price(labels: ExampleLabels, parts: list[int], inner: list[Front], front: Front) -> float:
    """The price that does best on the held-out parts, drawn towards a share of the standard error found there.

    The best price alone is so noisy a choice that it often loses to a fixed one.
    """
    qualities = {price: _held_out(labels, parts, inner, price) for price in PRICES}
    top = max(qualities.values())
    error = sqrt(top * (1 - top) / (2 * min(bits.bit_count() for bits in labels)))

    def merit(price: float) -> float:
        distance = abs(log((price + LEAST_PRICE) / (error * ERROR_SHARE + LEAST_PRICE)))
        return qualities[price] - MARGIN * _ranked(front, price)[0].length - DOUBT * error * distance

    return max(PRICES, key=merit)


def _held_out(labels: ExampleLabels, parts: list[int], fronts: list[Front], price: float) -> float:
    """The quality of the answers for each part by what the other examples teach, all taken together."""
    size, positives, negatives, answers = labels.everyone.bit_length(), 0, 0, 0
    for part, front in zip(parts, fronts, strict=True):
        positives, negatives = positives << size | labels.positives & part, negatives << size | labels.negatives & part
        answers = answers << size | _ranked(front, price)[0].bits
    return ExampleLabels(positives, negatives).quality(answers)


def _agreed(fronts: list[Front]) -> list[Expression]:
    """Restrictions to refine. Every fit uses them, so no held-out part has chosen what it then judges."""
    used = [{each.bits: each for _, term in front for each in term.literals() if each.parts} for front in fronts]
    return [each for bits, each in used[0].items() if all(bits in other for other in used)][:REFINED]


def _ranked(front: Front, price: float) -> list[Expression]:
    return [term for _, term in sorted(front, key=lambda found: price * found[1].length - found[0])]
