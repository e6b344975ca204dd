"""The default learner: from recordings and labels to weighted fuzzy rules and their decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perception.errors import InputError
from reasoning.homes.domain import ACTIVITY, IDLE, ORDER
from reasoning.homes.windows import Recording
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.parser import parse
from reasoning.learning.backfitting import Sum, backfit
from reasoning.learning.calibration import calibrate
from reasoning.learning.decoder_settings import learn_decoder
from reasoning.learning.examples import Examples
from reasoning.learning.labels import Labels
from reasoning.learning.rule_text import rule_text
from reasoning.learning.search import Search
from reasoning.learning.vectors import Vectoriser, examples_of
from reasoning.recognition.decoder import Decoder
from reasoning.recognition.recogniser import Recogniser, Term
from reasoning.recognition.rules import RuleRecogniser


class LearnedModel(NamedTuple):
    """What every learner gives."""

    text: str  # Of the rule file.
    decoder: Decoder
    recogniser: Recogniser  # Read back from the text, so that what is scored is what is saved.


@dataclass(frozen=True)
class RuleLearner:
    """The same input always gives the same file. The terms of `start` are kept; with `weights_only`, none is added."""

    vectoriser: Vectoriser
    start: t.Theory | None = None
    weights_only: bool = False

    def learn(self, recordings: Sequence[Recording], labels: Labels) -> LearnedModel:
        """The model that is learned from the time that the labels cover."""
        examples, names = examples_of(recordings, labels, self.vectoriser.segmentation)
        given_by_activity, support = self._given(names)
        given = list(dict.fromkeys(concept for terms in given_by_activity for concept in terms))
        vectors = self.vectoriser.vectors(recordings, labels, examples, given, support, search=not self.weights_only)

        # The literals are the candidates, then their negations, and then the user's terms.
        count = vectors.candidate_count
        candidates = vectors.concepts[:count]
        literals = [*candidates, *map(c.Not, candidates), *given]
        degrees = np.concatenate([vectors.holds[:count], vectors.fails[:count], vectors.holds[count:]])
        search = Search(degrees, searched=2 * count)
        first_terms: list[list[tuple[int, ...]]] = [
            [(2 * count + given.index(concept),) for concept in terms] for terms in given_by_activity
        ]

        sums = backfit(search, examples, first_terms, grow=count > 0)
        if all(len(weighted_sum.terms) == 1 for weighted_sum in sums):
            raise InputError(
                "no sensor tells the labels apart, so there is no rule to learn. Label more, and other, time."
            )
        sharpness, amounts = calibrate(sums, search, examples, first_terms, grow=count > 0)

        conjunction = "g-and" if vectors.support.logic == "lukasiewicz" else "and"  # The minimum, in either logic.
        rules = {}
        for activity, name in enumerate(names):
            ordered = _strongest_first(sums[activity], activity, search, examples)
            concepts = [
                c.joined(conjunction, *(literals[index] for index in term)) if term else c.TOP for term in ordered.terms
            ]
            rules[name] = list(map(Term, ordered.weights.tolist(), concepts))
        text, scale = rule_text(rules, vectors.support)
        recogniser = RuleRecogniser(self.vectoriser.domain, parse(text, "the learned rules"), alone=True)
        bonuses = dict(zip(names, amounts.tolist(), strict=True))
        decoder = learn_decoder(recogniser, recordings, labels, self.vectoriser, scale, sharpness, bonuses)
        return LearnedModel(text, decoder, recogniser)

    def _given(self, names: list[str]) -> tuple[list[list[c.Concept]], t.Theory]:
        """The user's terms for each activity, and the user's theory without its rules for activities."""
        if self.start is None:
            return [[] for _ in names], t.Theory((t.Logic("zadeh"),))
        recogniser = RuleRecogniser(self.vectoriser.domain, self.start, alone=True)
        if self.vectoriser.causal and _looks_ahead(recogniser):
            raise InputError("those rules look at later readings, so they cannot start a causal model. Choose others.")

        given = [_terms_of(recogniser, name) for name in names]
        activities = {c.Name(name) for name in (*recogniser.activities, *names, ACTIVITY)}
        rest = [statement for statement in self.start.statements if not _defines_any(statement, activities)]
        used = list(t.Theory(tuple(rest)).concepts())
        used += [part for terms in given for concept in terms for part in c.walk(concept)]
        for part in used:
            if isinstance(part, c.Name) and part in activities:
                message = f"the activity {part.name} is used in a rule, but learning changes its degree."
                raise InputError(f"{message} Use its conditions.", part.place)
        return given, t.Theory((t.Logic(recogniser.domain.theory.logic), *rest))


def _strongest_first(weighted_sum: Sum, activity: int, search: Search, examples: Examples) -> Sum:
    """The sum with its bias first, and then its terms by how much they add over the activity's own time."""
    time = examples.natural * (examples.activity == activity)
    contributions = weighted_sum.weights * (search.degrees(weighted_sum.terms) @ time)
    order = [0, *(1 + np.argsort(-contributions[1:], kind="stable"))]
    return Sum([weighted_sum.terms[index] for index in order], weighted_sum.weights[order], weighted_sum.fixed)


def _looks_ahead(recogniser: RuleRecogniser) -> bool:
    """Whether its degrees depend on readings after the window."""
    _, ahead = recogniser.program.reach
    order_roles = [role.name for _, role in recogniser.program.roles if role.name in ORDER]
    return bool(ahead) or any(ORDER[name][0] > 0 for name in order_roles)


def _terms_of(recogniser: RuleRecogniser, activity: str) -> list[c.Concept]:
    """The terms, other than a bias, that the user wrote for the activity."""
    # Without a rule, Idle is the negation of the others, which is no term of the user's.
    if activity not in recogniser.activities or (activity == IDLE and not recogniser.domain.rules.get(IDLE)):
        return []
    return [term.concept for term in recogniser.rule(activity).terms if term.concept != c.TOP]


def _defines_any(statement: t.Statement, activities: set[c.Name]) -> bool:
    """Whether the statement is a rule for one of the activities."""
    if isinstance(statement, t.Definition):
        return statement.name in activities
    return isinstance(statement, t.Inclusion) and not activities.isdisjoint(c.walk(statement.head))
