"""From recordings and labels to a rule file and its decoder."""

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
from reasoning.learning.backfitting import backfit
from reasoning.learning.calibration import calibrate
from reasoning.learning.habits import learn_decoder
from reasoning.learning.labels import Labels
from reasoning.learning.rule_text import rule_text
from reasoning.learning.search import Search
from reasoning.learning.vectors import Vectoriser, examples_of
from reasoning.recognition.decoder import Decoder
from reasoning.recognition.rules import Recogniser, RuleRecogniser, Term
from reasoning.spans import SECOND


class LearnedModel(NamedTuple):
    text: str
    decoder: Decoder
    recogniser: Recogniser  # Read back from the text.


@dataclass(frozen=True)
class RuleLearner:
    """The same input always gives the same file. The terms of `start` are kept; with `weights_only`, none is added."""

    vectoriser: Vectoriser
    start: t.Theory | None = None
    weights_only: bool = False

    def learn(self, recordings: Sequence[Recording], labels: Labels) -> LearnedModel:
        """Only the time that the labels cover is learned from."""
        examples, names = examples_of(recordings, labels, self.vectoriser.segmentation)
        given, support = self._given(names)
        own = list(dict.fromkeys(concept for terms in given for concept in terms))
        offered, found, holds, fails, support = self.vectoriser.vectors(
            recordings, labels, examples, own, support, not self.weights_only
        )
        concepts = [*offered[:found], *map(c.Not, offered[:found]), *own]
        search = Search(np.concatenate([holds[:found], fails[:found], holds[found:]]), 2 * found)
        starts: list[list[tuple[int, ...]]] = [
            [(2 * found + own.index(concept),) for concept in terms] for terms in given
        ]
        sums = backfit(search, examples, starts, found > 0)
        if all(len(each.terms) == 1 for each in sums):
            raise InputError(
                "no sensor tells the labels apart, so there is no rule to learn. Label more, and other, time."
            )
        sharpness, bonuses = calibrate(sums, search, examples, starts, found > 0)

        for index, each in enumerate(sums):
            # The terms that say most of the activity's usual moments come first.
            usual = each.weights * (search.degrees(each.terms) @ (examples.natural * (examples.activity == index)))
            order = [0, *(1 + np.argsort(-usual[1:], kind="stable"))]
            each.terms, each.weights = [each.terms[place] for place in order], each.weights[order]
        conjunction = "g-and" if support.logic == "lukasiewicz" else "and"
        terms = {
            name: [
                Term(weight, c.joined(conjunction, *(concepts[literal] for literal in term)) if term else c.TOP)
                for weight, term in zip(each.weights.tolist(), each.terms, strict=True)
            ]
            for name, each in zip(names, sums, strict=True)
        }
        text, scale = rule_text(terms, support)
        recogniser = RuleRecogniser(self.vectoriser.domain, parse(text, "the learned rules"), alone=True)
        decoder = learn_decoder(
            recogniser,
            recordings,
            labels,
            self.vectoriser,
            scale,
            sharpness,
            dict(zip(names, bonuses.tolist(), strict=True)),
        )
        return LearnedModel(text, decoder, recogniser)

    def _given(self, names: list[str]) -> tuple[list[list[c.Concept]], t.Theory]:
        """The user's terms for each activity, and their theory without its rules for activities."""
        if self.start is None:
            return [[] for _ in names], t.Theory((t.Logic("zadeh"),))
        theirs = RuleRecogniser(self.vectoriser.domain, self.start, alone=True)
        ahead = theirs.program.reach[1] / SECOND or any(
            ORDER.get(role.name, [0])[0] > 0 for _, role in theirs.program.roles
        )
        if self.vectoriser.causal and ahead:
            raise InputError("those rules look at later readings, so they cannot start a causal model. Choose others.")
        activities = {c.Name(name) for name in (*theirs.activities, *names, ACTIVITY)}
        ruled = [
            name for name in names if name in theirs.activities and (name != IDLE or theirs.domain.rules.get(IDLE))
        ]
        given = [
            [term.concept for term in theirs.rule(name).terms if term.concept != c.TOP] * (name in ruled)
            for name in names
        ]
        rest = [
            each
            for each in self.start.statements
            if not (isinstance(each, t.Definition) and each.name in activities)
            and not (isinstance(each, t.Inclusion) and activities & set(c.walk(each.head)))
        ]
        for part in (
            *t.Theory(tuple(rest)).concepts(),
            *(part for terms in given for each in terms for part in c.walk(each)),
        ):
            if isinstance(part, c.Name) and part in activities:
                message = (
                    f"the activity {part.name} is used in a rule, but learning changes its degree. Use its conditions."
                )
                raise InputError(message, part.place)
        return given, t.Theory((t.Logic(theirs.domain.theory.logic), *rest))
