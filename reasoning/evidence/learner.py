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
from reasoning.learning.decoder_settings import learn_decoder
from reasoning.learning.examples import Examples
from reasoning.learning.labels import Labels
from reasoning.learning.learner import LearnedModel
from reasoning.learning.rule_text import needed
from reasoning.learning.search import Search
from reasoning.learning.vectors import Vectoriser, examples_of
from reasoning.recognition.recogniser import SCALE

HEADER = """\
% A learned evidence network. (supports C (A) r) puts the mass r × C on A, and the rest on all activities.
% The supports of *top* say how usual each activity is. Edit freely: kb learn never overwrites this file.
"""
STRONGEST = 9.0  # As a weight of evidence, −log(1 − r): no learned reliability rounds to 1.
RIDGE = 3.0
MOST_SUPPORTS = 16  # For an activity.
MOST_FEATURES = 2  # In a support.
LEAST_RELIABILITY = 0.01


def learn_evidence(vectoriser: Vectoriser, recordings: Sequence[Recording], labels: Labels) -> LearnedModel:
    """An evidence network. The rule learner chooses its supports, whose reliabilities are then fitted together."""
    examples, names = examples_of(recordings, labels, vectoriser.segmentation)
    vectors = vectoriser.vectors(recordings, labels, examples, [], t.Theory((t.Logic("zadeh"),)))
    literals = [*vectors.concepts, *map(c.Not, vectors.concepts)]
    search = Search(np.concatenate([vectors.holds, vectors.fails]), len(literals), MOST_FEATURES)
    sums = backfit(search, examples, [[] for _ in names], grow=bool(literals), most=MOST_SUPPORTS)

    # Each term but a bias becomes a support for its activity.
    terms = [term for weighted_sum in sums for term in weighted_sum.terms[1:]]
    supported = [activity for activity, weighted_sum in enumerate(sums) for _ in weighted_sum.terms[1:]]
    biases = [weighted_sum.weights[0] for weighted_sum in sums]
    weights = [weight for weighted_sum in sums for weight in weighted_sum.weights[1:]]
    membership = np.eye(len(names))[:, supported]
    degrees = search.degrees(terms).astype(np.float64).reshape(len(terms), len(examples.moments))
    priors, reliabilities = _fitted(degrees, membership, examples, np.r_[biases, weights])
    log_plausibilities = priors[:, None] - membership @ np.log1p(-reliabilities[:, None] * degrees)
    amounts = excess(log_plausibilities, examples)

    supports = []
    for activity, term, reliability in zip(supported, terms, reliabilities.tolist(), strict=True):
        if reliability >= LEAST_RELIABILITY:
            concept = c.joined("and", *(literals[index] for index in term))
            supports.append(t.Support(concept, (c.Name(names[activity]),), round(reliability, 4)))
    sections: list[Sequence[t.Statement]] = [
        [t.Logic("zadeh"), *(t.Inclusion(c.Name(name), c.Name(ACTIVITY)) for name in names[1:])],
        supports,
        _prior_supports(priors - amounts, names),
        needed(vectors.support, [support.concept for support in supports]),
    ]
    text = HEADER + "\n".join(theory_text(t.Theory(tuple(section))) for section in sections)
    recogniser = EvidenceRecogniser(vectoriser.domain, parse(text, "the learned network"), SCALE)
    bonuses = dict(zip(names, amounts.tolist(), strict=True))
    decoder = learn_decoder(recogniser, recordings, labels, vectoriser, SCALE, 1.0, bonuses)
    return LearnedModel(text, decoder, recogniser)


def _fitted(degrees: Floats, membership: Floats, examples: Examples, start: Floats) -> tuple[Floats, Floats]:
    """The log priors and the reliabilities under which the true activities are most plausible.

    `degrees` is supports × examples. `membership` is activities × supports, with 1 where a support is for an activity.
    `start` holds first guesses: the log priors, then the weights of evidence.
    """
    from scipy.optimize import minimize

    count = len(membership)
    truth = (examples.activity == np.arange(count)[:, None]) * examples.balanced

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        priors, weights = parameters[:count], parameters[count:]
        unassigned = 1 + np.expm1(-weights)[:, None] * degrees  # The mass that each support leaves on all activities.
        log_shares = priors[:, None] - membership @ np.log(unassigned)
        log_shares -= log_shares.max(axis=0)
        log_shares -= np.log(np.exp(log_shares).sum(axis=0))
        loss = RIDGE * weights @ weights / 2 - (truth * log_shares).sum()
        errors = np.exp(log_shares) * examples.balanced - truth
        slopes = (membership.T @ errors * degrees / unassigned).sum(axis=1) * np.exp(-weights) + RIDGE * weights
        return float(loss), np.r_[errors.sum(axis=1), slopes]

    bounds = [(None, None)] * count + [(0, STRONGEST)] * len(degrees)
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 60}).x
    return best[:count], -np.expm1(-best[count:])


def _prior_supports(priors: Floats, names: list[str]) -> list[t.Statement]:
    """Supports of *top* that give these log priors: one for the likeliest activity, one for the two likeliest, …

    The sets are nested, so they never conflict with each other.
    """
    order = np.argsort(-priors, kind="stable")
    ranked = [c.Name(names[activity]) for activity in order]
    drops = np.diff(priors[order]).clip(-STRONGEST)
    reliabilities = [*(-np.expm1(drops)).tolist(), 0.0]  # The last set only names every activity.
    return [
        t.Support(c.TOP, tuple(ranked[:size]), round(reliability, 4))
        for size, reliability in enumerate(reliabilities, 1)
    ]
