"""Learns one defined class for each activity, against all other time (Salguero et al., §5)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perception.errors import InputError
from reasoning.arrays import Ints
from reasoning.expressions.facts import Facts
from reasoning.expressions.learner import instances, learn
from reasoning.homes.domain import ACTIVE, ACTIVITY, ORDER
from reasoning.homes.windows import Recording
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.parser import parse
from reasoning.language.writer import theory_text
from reasoning.learning.decoder_settings import learn_decoder
from reasoning.learning.event_sequences import sequences
from reasoning.learning.examples import systematic
from reasoning.learning.labels import UNCOVERED, Labels
from reasoning.learning.learner import LearnedModel
from reasoning.learning.vectors import Vectoriser
from reasoning.recognition.rules import RuleRecogniser

EXPRESSIONS = 150_000  # For each activity. A count, unlike a time, gives the same classes on every machine.
EXAMPLES = 1000  # Of one activity, at most.
SCALE = 4.0  # The log odds between a class that holds and one that does not.


def learn_classes(
    vectoriser: Vectoriser, recordings: Sequence[Recording], labels: Labels, algorithm: str
) -> LearnedModel:
    """A model of one crisp class for each activity. Where two hold, its decoder prefers the one more often right."""
    facts, windows, truth = _labelled_windows(vectoriser, recordings, labels)
    samples = {int(activity): _sample(windows[truth == activity]) for activity in np.unique(truth)}
    statements: list[t.Statement] = [t.Logic("zadeh")]
    bonuses = {}
    for activity in sorted(samples.keys() - {0}):  # Idle gets no class.
        negatives = np.concatenate([sample for other, sample in samples.items() if other != activity])
        concept = learn(facts, samples[activity], negatives, algorithm, np.inf, expressions=EXPRESSIONS).best[0].concept
        if concept in (c.TOP, c.BOTTOM):
            continue
        name = c.Name(labels.names[activity])
        claimed = truth[instances(facts, concept, windows)]
        smoothed_precision = ((claimed == activity).sum() + 1) / (len(claimed) + 2)
        bonuses[name.name] = float(np.log(smoothed_precision))
        # In OWL a negation holds of sensors and events too, and they are no activities.
        definition = c.joined("g-and", c.Name("Window"), *c.conjuncts(_rounded(concept, facts)))
        statements += [t.Inclusion(name, c.Name(ACTIVITY)), t.Definition(name, definition)]
    if not bonuses:
        raise InputError(
            "no sensor tells the labels apart, so there is no class to learn. Label more, and other, time."
        )
    text = theory_text(t.Theory(tuple(statements)))
    recogniser = RuleRecogniser(vectoriser.domain, parse(text, "the learned classes"), alone=True)
    decoder = learn_decoder(recogniser, recordings, labels, vectoriser, SCALE, 1.0, bonuses)
    return LearnedModel(text, decoder, recogniser)


def _labelled_windows(
    vectoriser: Vectoriser, recordings: Sequence[Recording], labels: Labels
) -> tuple[Facts, Ints, Ints]:
    """The facts to learn from, the individuals in them that are covered windows, and the activity of each."""
    cuts = []
    truths = [np.zeros(0, np.int64)]
    for recording in recordings:
        cut = vectoriser.segmentation.cut(recording)
        activities = labels.at(cut.middle)
        if (activities != UNCOVERED).any():
            cuts.append((recording, cut))
            truths.append(activities)
    truth = np.concatenate(truths)
    covered = truth != UNCOVERED
    if len(np.unique(truth[covered])) < 2:
        raise InputError("no two kinds of labelled time have windows with data. Label more, or shorten --window.")
    domain = vectoriser.domain
    order_roles = [name for name in domain.horizons if name in ORDER]
    if vectoriser.causal:
        order_roles = [name for name in order_roles if ORDER[name][0] < 0]
    facts, windows, _ = sequences(domain, cuts, [ACTIVE, *map(c.Role, order_roles)])
    return facts, windows[covered], truth[covered]


def _sample(windows: Ints) -> Ints:
    """At most EXAMPLES of the windows, evenly spread."""
    share = min(1, EXAMPLES / len(windows))
    return windows[systematic(np.full(len(windows), share))]


def _rounded(concept: c.Concept, facts: Facts) -> c.Concept:
    """The concept with each threshold in the fewest decimals that leave all values on their side of it."""
    if not isinstance(concept, c.Compare) or isinstance(concept.value, str):
        return c.rebuilt(concept, lambda part: _rounded(part, facts))
    _, values = facts.numbers[concept.role.name]
    compare = np.greater_equal if concept.test == ">=" else np.less_equal
    for digits in range(7):
        threshold = round(concept.value, digits)
        if (compare(values, threshold) == compare(values, concept.value)).all():
            return replace(concept, value=threshold)
    return concept
