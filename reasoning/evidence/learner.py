"""Learns which features support which activities, and how reliably."""

from collections.abc import Sequence

import numpy as np

from reasoning.arrays import Floats
from reasoning.evidence.recogniser import EvidenceRecogniser
from reasoning.homes.domain import ACTIVITY
from reasoning.homes.windows import Recording
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.parser import parse
from reasoning.language.writer import theory_text
from reasoning.learning.backfitting import backfit
from reasoning.learning.calibration import excess
from reasoning.learning.examples import Examples
from reasoning.learning.habits import learn_decoder
from reasoning.learning.labels import Labels
from reasoning.learning.learner import LearnedModel
from reasoning.learning.rule_text import needed
from reasoning.learning.search import Search
from reasoning.learning.vectors import Vectoriser, examples_of
from reasoning.recognition.rules import SCALE

HEADER = """\
% A learned evidence network. (supports C (A) r) puts the mass r × C on A, and the rest on all activities.
% The supports of *top* say how usual each activity is. Edit freely: kb learn never overwrites this file.
"""
STRONGEST = 9.0  # As a weight of evidence, −log(1 − r): no learned reliability rounds to 1.
RIDGE = 3.0
SUPPORTS, FEATURES = 16, 2  # At most, for an activity and in a support.


def learn_evidence(vectoriser: Vectoriser, recordings: Sequence[Recording], labels: Labels) -> LearnedModel:
    examples, names = examples_of(recordings, labels, vectoriser.segmentation)
    vectors = vectoriser.vectors(recordings, labels, examples, [], t.Theory((t.Logic("zadeh"),)))
    concepts = [*vectors.concepts, *map(c.Not, vectors.concepts)]
    search = Search(np.concatenate([vectors.holds, vectors.fails]), len(concepts), FEATURES)
    sums = backfit(search, examples, [[] for _ in names], grow=bool(concepts), most=SUPPORTS)
    terms = [
        (own, term, weight)
        for own, each in enumerate(sums)
        for term, weight in zip(each.terms[1:], each.weights[1:], strict=True)
    ]
    owners = np.eye(len(names))[:, [own for own, _, _ in terms]]
    degrees = (
        search.degrees([term for _, term, _ in terms]).astype(np.float64).reshape(len(terms), len(examples.moments))
    )
    start = np.r_[[each.weights[0] for each in sums], [weight for *_, weight in terms]]
    priors, reliabilities = _fitted(degrees, owners, examples, start)
    bonuses = excess(priors[:, None] - owners @ np.log1p(-reliabilities[:, None] * degrees), examples)
    supports = [
        t.Support(c.joined("and", *(concepts[k] for k in term)), (c.Name(names[own]),), round(float(reliability), 4))
        for (own, term, _), reliability in zip(terms, reliabilities, strict=True)
        if reliability >= 0.01
    ]
    sections: list[Sequence[t.Statement]] = [
        [t.Logic("zadeh"), *(t.Inclusion(c.Name(name), c.Name(ACTIVITY)) for name in names[1:])],
        supports,
        _nested(priors - bonuses, names),
        needed(vectors.support, [each.concept for each in supports]),
    ]
    text = HEADER + "\n".join(theory_text(t.Theory(tuple(each))) for each in sections)
    recogniser = EvidenceRecogniser(vectoriser.domain, parse(text, "the learned network"), SCALE)
    moved = dict(zip(names, bonuses.tolist(), strict=True))
    return LearnedModel(text, learn_decoder(recogniser, recordings, labels, vectoriser, SCALE, 1.0, moved), recogniser)


def _fitted(degrees: Floats, owners: Floats, examples: Examples, start: Floats) -> tuple[Floats, Floats]:
    """The log priors and the reliabilities under which the true activities are most plausible."""
    from scipy.optimize import minimize

    count = len(owners)
    truth = (examples.activity == np.arange(count)[:, None]) * examples.balanced

    def loss(values: Floats) -> tuple[float, Floats]:
        priors, weights = values[:count], values[count:]
        doubts = 1 + np.expm1(-weights)[:, None] * degrees
        scores = priors[:, None] - owners @ np.log(doubts)
        scores -= scores.max(axis=0)
        scores -= np.log(np.exp(scores).sum(axis=0))
        errors = np.exp(scores) * examples.balanced - truth
        slopes = (owners.T @ errors * degrees / doubts).sum(axis=1) * np.exp(-weights) + RIDGE * weights
        return float(RIDGE * weights @ weights / 2 - (truth * scores).sum()), np.r_[errors.sum(axis=1), slopes]

    bounds = [(None, None)] * count + [(0, STRONGEST)] * len(degrees)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 60}).x
    return found[:count], -np.expm1(-found[count:])


def _nested(priors: Floats, names: list[str]) -> list[t.Statement]:
    """Supports for ever larger sets of the usual activities, which never conflict with each other."""
    order = np.argsort(-priors, kind="stable")
    steps = -np.expm1(np.diff(priors[order]).clip(-STRONGEST))
    kinds = [c.Name(names[k]) for k in order]
    return [t.Support(c.TOP, tuple(kinds[:n]), round(step, 4)) for n, step in enumerate([*steps.tolist(), 0.0], 1)]
