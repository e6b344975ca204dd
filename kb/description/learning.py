"""Learns a class expression from an ontology and two lists of examples, and cross-validates the learner."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from kb.description.assertions import Assertions
from kb.description.examples import read_examples
from kb.description.rendering import rendered
from kb.ontology.loading import load
from reasoning.expressions.labels import ExampleLabels
from reasoning.expressions.learner import cross_validate, learn


@dataclass(frozen=True)
class ScoredExpression:
    """An expression in Manchester syntax, with its scores on the examples."""

    expression: str
    f1: float
    accuracy: float
    length: int


@dataclass(frozen=True)
class Description(ScoredExpression):
    """The answer. `tested` and `seconds` are of the search on all examples; `cv_` scores are means over the folds."""

    tested: int
    seconds: float
    positives: int
    negatives: int
    alternatives: list[ScoredExpression]
    baseline: ScoredExpression
    unused: list[str]  # Axioms from which nothing was inferred.
    cv_f1: float | None = None
    cv_accuracy: float | None = None


def describe(
    ontology: Path | str,
    pos: Path | str,
    neg: Path | str,
    *,
    seconds: float = 2.0,
    folds: int | None = None,
    algorithm: str = "beam",
    exclude: Collection[str] = (),
    seed: int = 0,
    expressions: int | None = None,
) -> Description:
    """The class expression that best tells the individuals listed in `pos` from those in `neg`, in a closed world.

    `seconds` and `expressions` bound each search, and each fold has one of its own.
    """
    documents = load(Path(ontology)).whole()
    # The union is a copy, which takes half as long again as the reading.
    graph = documents.graph if len(documents.documents) > 1 else documents.documents[0].graph
    assertions = Assertions(graph, [exclude] if isinstance(exclude, str) else exclude)
    positives, negatives = read_examples(assertions, Path(pos), Path(neg))
    search = (algorithm, seconds, seed, expressions)
    held_out = (None, None) if folds is None else cross_validate(assertions.facts, positives, negatives, folds, *search)
    learned = learn(assertions.facts, positives, negatives, *search)
    best, *others = (
        ScoredExpression(rendered(e.concept, assertions), e.f1, e.accuracy, e.length) for e in learned.best
    )
    labels = ExampleLabels.in_order(len(positives), len(negatives))
    return Description(
        **vars(best),
        tested=learned.tested,
        seconds=learned.seconds,
        positives=len(positives),
        negatives=len(negatives),
        alternatives=others,
        baseline=ScoredExpression("Thing", labels.f1(labels.everyone), labels.accuracy(labels.everyone), 1),
        unused=sorted(set(assertions.unused)),
        cv_f1=held_out[0],
        cv_accuracy=held_out[1],
    )
