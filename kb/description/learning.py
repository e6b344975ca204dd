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

    Args:
        ontology: A file in any of Protégé's syntaxes.
        pos: A file that lists the positive examples, with one IRI or name on each line.
        neg: The same for the negative examples.
        seconds: The most time for each search.
        folds: If given, the search is also cross-validated on this many folds, each with a search of its own.
        algorithm: `beam`, `celoe` or `ocel`.
        exclude: Properties that the expression must not use, such as one that gives the label away.
        seed: For folds and samples.
        expressions: If given, each search ends after the batch in which this many have been tested.

    >>> _ = Path("things.ttl").write_text("@prefix : <urn:things#> . :mug a :Cup . :glass a :Cup . :sofa a :Seat .")
    >>> _ = Path("pos.txt").write_text("mug")
    >>> _ = Path("neg.txt").write_text("sofa")
    >>> kb.describe("things.ttl", "pos.txt", "neg.txt").expression
    'Cup'
    """
    documents = load(Path(ontology)).whole()
    # The union is a copy, which takes half as long again as the reading.
    graph = documents.graph if len(documents.documents) > 1 else documents.documents[0].graph
    assertions = Assertions(graph, [exclude] if isinstance(exclude, str) else exclude)
    positives, negatives = read_examples(assertions, Path(pos), Path(neg))
    options = (algorithm, seconds, seed, expressions)
    cv_f1 = cv_accuracy = None
    if folds is not None:
        cv_f1, cv_accuracy = cross_validate(assertions.facts, positives, negatives, folds, *options)
    learned = learn(assertions.facts, positives, negatives, *options)
    best, *others = (
        ScoredExpression(rendered(scored.concept, assertions), scored.f1, scored.accuracy, scored.length)
        for scored in learned.best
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
        cv_f1=cv_f1,
        cv_accuracy=cv_accuracy,
    )
