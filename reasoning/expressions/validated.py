"""The default search: beams over ever longer literals, with the price of length set by cross-validation."""

from collections.abc import Iterator
from random import Random

import numpy as np

from reasoning.expressions.beam import Beam
from reasoning.expressions.bitsets import unpacked
from reasoning.expressions.labels import Labels
from reasoning.expressions.stock import Stock
from reasoning.expressions.terms import Term

ROUNDS = (2, 3, 4, 5, 7, 9, 11, 13)  # The longest literal of each.
WIDTH = 3
FOLDS, REPEATS = 5, 2
PRICES = (0.03, 0.02, 0.014, 0.01, 0.007, 0.005, 0.0035, 0.0025, 0.0015, 0.001, 0.0005, 0.0002, 0.0)
UNVALIDATED_PRICE = 0.002
MARGIN = 0.0005  # What each unit of length must add to the validated quality.

Front = list[tuple[float, Term]]


def validated(stock: Stock, labels: Labels, seed: int) -> Iterator[list[Term]]:
    """Yields the best expressions, best first, whenever they change."""
    scope, random = stock.examples, Random(seed)
    # With one example of a kind, none could be held out and still be learned from.
    count = min(FOLDS, labels.positives.bit_count(), labels.negatives.bit_count())
    splits = [folds(labels, count, random) for _ in range(REPEATS)] if count > 1 else []
    record, literals = -1.0, list[Term]()
    for longest in ROUNDS:
        before, literals = literals, [each for n in range(1, longest + 1) for each in stock.literals(scope, n)]
        if len(literals) == len(before):
            continue
        beam, front = Beam(literals, scope.size, WIDTH, stock.budget), Front()
        for found in beam.front(labels):
            front.append(found)
            if not before:
                yield _ranked(front, UNVALIDATED_PRICE)
        merits = {UNVALIDATED_PRICE: labels.quality(_ranked(front, UNVALIDATED_PRICE)[0].bits)}
        if splits:
            merits = dict(zip(PRICES, np.mean([_held_out(beam, labels, each) for each in splits], 0), strict=True))
        merits = {price: merit - MARGIN * _ranked(front, price)[0].length for price, merit in merits.items()}
        price = max(merits, key=merits.__getitem__)
        if merits[price] > record:
            record = merits[price]
            yield _ranked(front, price)
        if record >= 1 - MARGIN * (longest + 1):  # No longer literal could do better.
            return


def folds(labels: Labels, count: int, random: Random) -> list[int]:
    """Parts of the examples, each with its share of the positives and of the negatives."""
    parts, dealt = [0] * count, 0
    for bits in labels:
        examples = np.flatnonzero(unpacked(bits, bits.bit_length())).tolist()
        random.shuffle(examples)
        for example in examples:
            parts[dealt % count] |= 1 << example
            dealt += 1
    return parts


def _held_out(beam: Beam, labels: Labels, parts: list[int]) -> list[float]:
    """At each price, the quality of the answers for each part by what the other parts teach."""
    answers = [0] * len(PRICES)
    for part in parts:
        front = list(beam.front(labels.among(~part)))
        answers = [bits | _ranked(front, price)[0].bits & part for bits, price in zip(answers, PRICES, strict=True)]
    return list(map(labels.quality, answers))


def _ranked(front: Front, price: float) -> list[Term]:
    return [term for _, term in sorted(front, key=lambda found: price * found[1].length - found[0])]
