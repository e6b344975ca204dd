"""Learns one defined class for each activity, against all other time (Salguero et al., §5)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perception.errors import InputError
from reasoning.expressions.facts import Facts
from reasoning.expressions.learner import instances, learn
from reasoning.homes.domain import ACTIVE, ACTIVITY, ORDER
from reasoning.homes.windows import Recording
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.parser import parse
from reasoning.language.writer import theory_text
from reasoning.learning.event_sequences import sequences
from reasoning.learning.examples import systematic
from reasoning.learning.habits import learn_decoder
from reasoning.learning.labels import UNCOVERED, Labels
from reasoning.learning.learner import LearnedModel
from reasoning.learning.vectors import Vectoriser
from reasoning.recognition.rules import RuleRecogniser

EXPRESSIONS = 150_000  # For each activity. A count, unlike a time, gives the same classes on every machine.
EXAMPLES = 1000  # Of one activity, at most.
SCALE = 4.0


def learn_classes(
    vectoriser: Vectoriser, recordings: Sequence[Recording], labels: Labels, algorithm: str
) -> LearnedModel:
    """Where two classes hold, the decoder prefers the one that was more often right."""
    domain = vectoriser.domain
    cuts = [(each, vectoriser.segmentation.cut(each)) for each in recordings]
    cuts = [cut for cut in cuts if (labels.at(cut[1].middle) != UNCOVERED).any()]
    truth = np.concatenate([[UNCOVERED], *(labels.at(windows.middle) for _, windows in cuts)])[1:]
    covered = np.flatnonzero(truth != UNCOVERED)
    if len(np.unique(truth[covered])) < 2:
        raise InputError("no two kinds of labelled time have windows with data. Label more, or shorten --window.")
    near = [c.Role(name) for name in domain.horizons if name in ORDER and (ORDER[name][0] < 0 or not vectoriser.causal)]
    facts, windows, _ = sequences(domain, cuts, [ACTIVE, *near])
    windows, truth = windows[covered], truth[covered]
    members = {int(kind): windows[truth == kind] for kind in np.unique(truth)}
    taken = {kind: own[systematic(np.full(len(own), min(1, EXAMPLES / len(own))))] for kind, own in members.items()}
    statements: list[t.Statement] = [t.Logic("zadeh")]
    bonuses = {}
    for kind in sorted(taken.keys() - {0}):
        rest = np.concatenate([own for other, own in taken.items() if other != kind])
        concept = learn(facts, taken[kind], rest, algorithm, np.inf, expressions=EXPRESSIONS).best[0].concept
        if concept in (c.TOP, c.BOTTOM):
            continue
        name, claimed = c.Name(labels.names[kind]), truth[instances(facts, concept, windows)]
        bonuses[name.name] = float(np.log(((claimed == kind).sum() + 1) / (len(claimed) + 2)))
        # In OWL a negation holds of sensors and events too, and they are no activities.
        whole = c.joined("g-and", c.Name("Window"), *c.conjuncts(_rounded(concept, facts)))
        statements += [t.Inclusion(name, c.Name(ACTIVITY)), t.Definition(name, whole)]
    if not bonuses:
        raise InputError(
            "no sensor tells the labels apart, so there is no class to learn. Label more, and other, time."
        )
    text = theory_text(t.Theory(tuple(statements)))
    recogniser = RuleRecogniser(domain, parse(text, "the learned classes"), alone=True)
    return LearnedModel(
        text, learn_decoder(recogniser, recordings, labels, vectoriser, SCALE, 1.0, bonuses), recogniser
    )


def _rounded(concept: c.Concept, facts: Facts) -> c.Concept:
    """With each threshold in the fewest decimals that leave all values on their side of it."""
    if not isinstance(concept, c.Compare) or isinstance(concept.value, str):
        return c.rebuilt(concept, lambda part: _rounded(part, facts))
    values, exact = facts.numbers[concept.role.name][1], concept.value
    test = np.greater_equal if concept.test == ">=" else np.less_equal
    shorter = (round(exact, digits) for digits in range(7))
    return replace(concept, value=next((v for v in shorter if (test(values, v) == test(values, exact)).all()), exact))
