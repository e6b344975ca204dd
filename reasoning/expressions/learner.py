"""Learns class expressions from positive and negative examples, and finds their instances."""

import gc
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from random import Random
from time import perf_counter

import numpy as np

from perception.errors import InputError
from reasoning.arrays import Ints
from reasoning.expressions.bitsets import Flags, packed, unpacked
from reasoning.expressions.budget import Budget, Spent
from reasoning.expressions.enumeration import ExpressionEnumerator
from reasoning.expressions.facts import Facts
from reasoning.expressions.labels import ExampleLabels
from reasoning.expressions.scopes import ExampleScope
from reasoning.expressions.terms import atom
from reasoning.expressions.top_down import HEURISTICS, top_down
from reasoning.expressions.validated import folds, validated
from reasoning.language import concepts as c

ALGORITHMS = ("beam", *HEURISTICS)
SHOWN = 5

Individuals = Sequence[int] | Ints


@dataclass(frozen=True)
class Scored:
    """An expression, and how it does on the examples that it was learned from."""

    concept: c.Concept
    length: int
    f1: float
    accuracy: float


@dataclass(frozen=True)
class Learned:
    best: list[Scored]  # The answer, then its runners-up.
    tested: int
    seconds: float


def learn(
    facts: Facts,
    positives: Individuals,
    negatives: Individuals,
    algorithm: str = "beam",
    seconds: float = 2.0,
    seed: int = 0,
    expressions: int | None = None,
) -> Learned:
    """The best expressions found in `seconds`, or by the end of the batch in which `expressions` have been tested.

    A search that the clock does not stop gives the same result for the same seed.
    """
    if algorithm not in ALGORITHMS:
        raise InputError(f"there is no algorithm {algorithm}. Choose from {', '.join(ALGORITHMS)}.")
    if not seconds > 0 or (expressions is not None and expressions < 1):
        raise InputError("a search needs some time and some expressions. Give numbers above 0.")
    if not len(positives) or not len(negatives) or np.intersect1d(positives, negatives).size:
        raise InputError("learning needs positive examples and negative ones, and none that is both.")
    _load_kernels()
    collecting = gc.isenabled()
    gc.disable()  # A pass over a million stored expressions frees none, and would overrun the time.
    try:
        budget = Budget(seconds, expressions)
        best = _search(facts, positives, negatives, algorithm, budget, seed)
        return Learned(best, budget.tested, perf_counter() - budget.started)
    finally:
        if collecting:
            gc.enable()


def instances(facts: Facts, concept: c.Concept, individuals: Individuals | None = None) -> Flags:
    """Whether each of the individuals, by default all, is an instance of the concept."""
    asked = np.arange(facts.size) if individuals is None else np.asarray(individuals, np.int64)
    scope = ExampleScope(facts, np.unique(asked))
    return unpacked(scope.extension(concept), scope.size)[scope.position[asked]]


def cross_validate(
    facts: Facts,
    positives: Individuals,
    negatives: Individuals,
    count: int,
    algorithm: str = "beam",
    seconds: float = 2.0,
    seed: int = 0,
    expressions: int | None = None,
) -> tuple[float, float]:
    """The mean F1 and accuracy on `count` stratified folds, each answered by a search on the others alone."""
    if not 2 <= count <= (most := min(len(positives), len(negatives))):
        raise InputError(
            f"each fold needs examples of both kinds, and the rarer has {most}. Ask for 2 up to that many."
        )
    examples, labels = np.concatenate([positives, negatives]), ExampleLabels.in_order(len(positives), len(negatives))
    scores = []
    for part in folds(labels, count, Random(seed)):
        wanted, unwanted = (examples[unpacked(bits, len(examples))] for bits in labels.among(~part))
        concept = learn(facts, wanted, unwanted, algorithm, seconds, seed, expressions).best[0].concept
        [answers] = packed(instances(facts, concept, examples)[None])
        scores.append((labels.among(part).f1(answers), labels.among(part).accuracy(answers)))
    f1, accuracy = np.mean(scores, axis=0).tolist()
    return f1, accuracy


def _search(
    facts: Facts, positives: Individuals, negatives: Individuals, algorithm: str, budget: Budget, seed: int
) -> list[Scored]:
    scope = ExampleScope(facts, np.union1d(positives, negatives))
    labels = ExampleLabels(scope.bits(np.asarray(positives)), scope.bits(np.asarray(negatives)))
    stock, best = ExpressionEnumerator(scope, budget, seed), [atom(c.TOP, scope.everyone)]
    search = validated(stock, labels, seed) if algorithm == "beam" else top_down(stock, labels, HEURISTICS[algorithm])
    with suppress(Spent):
        for found in search:
            best = found
    return [Scored(t.concept(), t.length, labels.f1(t.bits), labels.accuracy(t.bits)) for t in best[:SHOWN]]


@cache
def _load_kernels() -> None:
    """A tiny search that calls every kernel, so that compiling them takes none of a real one's time."""
    edges = (np.array([0, 0, 1]), np.array([1, 2, 2]))
    _search(Facts(3, roles={"r": edges, "t": edges}, transitive=["t"]), [0], [1, 2], "beam", Budget(np.inf, None), 0)
