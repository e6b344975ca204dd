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
from reasoning.expressions.beam_search import beam_search, folds
from reasoning.expressions.bitsets import Flags, packed, unpacked
from reasoning.expressions.budget import Budget, Spent
from reasoning.expressions.enumeration import ExpressionEnumerator
from reasoning.expressions.expression import atom
from reasoning.expressions.facts import Facts
from reasoning.expressions.labels import ExampleLabels
from reasoning.expressions.scopes import ExampleScope
from reasoning.expressions.top_down import HEURISTICS, top_down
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
class SearchResult:
    """The result of a search, with the number of expressions that it tested and the time that it took."""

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
) -> SearchResult:
    """The class expressions that best tell the positive examples from the negative ones, in a closed world.

    A search that the clock does not stop gives the same result for the same seed.

    Args:
        facts: What is known of the individuals.
        positives: The numbers of the individuals that the expression should cover.
        negatives: The numbers of those that it should not.
        algorithm: `beam`, `celoe` or `ocel`.
        seconds: The most time that the search may take.
        seed: For inner folds and samples.
        expressions: If given, the search ends after the batch in which this many have been tested.

    >>> import numpy as np
    >>> from reasoning import Facts
    >>> answer = learn(Facts(3, classes={"Open": np.array([0, 1])}), positives=[0, 1], negatives=[2]).best[0]
    >>> answer.concept, answer.f1
    (Name(name='Open'), 1.0)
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
        return SearchResult(best, budget.tested, perf_counter() - budget.started)
    finally:
        if collecting:
            gc.enable()


def instances(facts: Facts, concept: c.Concept, individuals: Individuals | None = None) -> Flags:
    """For each of the individuals, whether it is an instance of the concept.

    Args:
        facts: What is known of the individuals.
        concept: A crisp class expression, such as one that `learn` gave.
        individuals: Their numbers; by default all.

    >>> import numpy as np
    >>> from reasoning import Facts, learn
    >>> facts = Facts(4, classes={"Open": np.array([0, 3])})
    >>> concept = learn(facts, positives=[0], negatives=[1]).best[0].concept
    >>> instances(facts, concept, [2, 3]).tolist()
    [False, True]
    """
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
    rarer = min(len(positives), len(negatives))
    if not 2 <= count <= rarer:
        raise InputError(
            f"each fold needs examples of both kinds, and the rarer has {rarer}. Ask for 2 up to that many."
        )
    examples = np.concatenate([positives, negatives])
    labels = ExampleLabels.in_order(len(positives), len(negatives))
    scores = []
    for fold in folds(labels, count, Random(seed)):
        training = labels.among(~fold)
        training_positives = examples[unpacked(training.positives, len(examples))]
        training_negatives = examples[unpacked(training.negatives, len(examples))]
        learned = learn(facts, training_positives, training_negatives, algorithm, seconds, seed, expressions)
        [covered] = packed(instances(facts, learned.best[0].concept, examples)[None])
        held_out = labels.among(fold)
        scores.append((held_out.f1(covered), held_out.accuracy(covered)))
    f1, accuracy = np.mean(scores, axis=0).tolist()
    return f1, accuracy


def _search(
    facts: Facts, positives: Individuals, negatives: Individuals, algorithm: str, budget: Budget, seed: int
) -> list[Scored]:
    """The best expressions that the algorithm has found when it ends, or when its budget is spent."""
    scope = ExampleScope(facts, np.union1d(positives, negatives))
    labels = ExampleLabels(scope.bits(np.asarray(positives)), scope.bits(np.asarray(negatives)))
    enumerator = ExpressionEnumerator(scope, budget, seed)
    if algorithm == "beam":
        rankings = beam_search(enumerator, labels, seed)
    else:
        rankings = top_down(enumerator, labels, HEURISTICS[algorithm])
    best = [atom(c.TOP, scope.everyone)]
    with suppress(Spent):
        for ranking in rankings:
            best = ranking
    return [
        Scored(expression.concept(), expression.length, labels.f1(expression.bits), labels.accuracy(expression.bits))
        for expression in best[:SHOWN]
    ]


@cache
def _load_kernels() -> None:
    """Runs a tiny search that calls every kernel, so that compiling them takes none of a real one's time."""
    edges = (np.array([0, 0, 1]), np.array([1, 2, 2]))
    facts = Facts(3, roles={"r": edges, "t": edges}, transitive=["t"])
    _search(facts, [0], [1, 2], "beam", Budget(np.inf, None), 0)
