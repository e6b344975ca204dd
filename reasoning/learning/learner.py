"""From recordings and labels to a rule file and its decoder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from perception.errors import InputError
from reasoning.engine.interpretation import Ints
from reasoning.homes.domain import ACTIVITY, IDLE, ORDER, WINDOW, Domain
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.parser import parse
from reasoning.learning.backfitting import backfit
from reasoning.learning.calibration import calibrate
from reasoning.learning.examples import Examples, Literals, choose_examples, literal_degrees, systematic
from reasoning.learning.habits import with_gaps, with_start_costs
from reasoning.learning.labels import Labels
from reasoning.learning.literals import Candidates
from reasoning.learning.rule_text import rule_text
from reasoning.learning.search import Search
from reasoning.recognition.decoder import Decoder, Habit
from reasoning.recognition.reasons import Term, rule_for
from reasoning.recognition.rules import RuleRecogniser
from reasoning.spans import MINUTE, SECOND, contain

MOST_CANDIDATES = 1500
SCREENED = 3000  # Examples on which candidates are first compared, if there are very many.
LAG = 30
IDLE_COST = 0.3


class Learned(NamedTuple):
    text: str
    decoder: Decoder
    recogniser: RuleRecogniser  # Read back from the text.


@dataclass(frozen=True)
class RuleLearner:
    """The same input always gives the same file. The terms of `start` are kept; with `weights_only`, none is added."""

    domain: Domain
    titles: Mapping[str, str] = field(default_factory=dict)
    window: int = MINUTE
    causal: bool = False
    start: t.Theory | None = None
    weights_only: bool = False

    def learn(self, recordings: Sequence[Recording], labels: Labels) -> Learned:
        """Only the time that the labels cover is learned from."""
        examples = choose_examples(recordings, labels, self.window)
        present = np.union1d([0], examples.activity)
        names = [labels.names[index] for index in present]
        examples = examples._replace(activity=np.searchsorted(present, examples.activity))
        given, support = self._given(names)
        domain = replace(self.domain, theory=self.domain.theory + support)
        heard = [each.stream.sensor[contain(labels.covered, each.stream.time)] for each in recordings]
        candidates = Candidates(domain, np.unique(np.concatenate(heard)).tolist(), self.titles, self.causal)
        support += t.Theory(tuple(candidates.statements))
        domain = replace(domain, theory=self.domain.theory + support)

        own = list(dict.fromkeys(concept for terms in given for concept in terms))
        offered = [] if self.weights_only else candidates.names

        def degrees(concepts: Sequence[c.Concept], at: Examples) -> tuple[Literals, Literals]:
            program = domain.compile([(WINDOW, each) for each in concepts])
            return literal_degrees(program, domain, recordings, at.moments, self.window)

        if len(offered) > 2 * MOST_CANDIDATES:
            # With hundreds of sensors, all literals at all moments would not fit in memory.
            shares = np.minimum(1, SCREENED * examples.balanced / examples.balanced.sum())
            taken = systematic(shares)
            sample = Examples._make(column[taken] for column in examples._replace(balanced=examples.balanced / shares))
            offered = [offered[index] for index in _promising(degrees(offered, sample)[0], sample)]
        holds, fails = degrees([*offered, *own], examples)
        kept = _promising(holds[: len(offered)], examples)
        concepts = [*(offered[index] for index in kept), *(c.Not(offered[index]) for index in kept), *own]
        search = Search(np.concatenate([holds[kept], fails[kept], holds[len(offered) :]]), 2 * len(kept))
        starts: list[list[tuple[int, ...]]] = [
            [(2 * len(kept) + own.index(concept),) for concept in terms] for terms in given
        ]
        sums = backfit(search, examples, starts, len(kept) > 0)
        if all(len(each.terms) == 1 for each in sums):
            raise InputError(
                "no sensor tells the labels apart, so there is no rule to learn. Label more, and other, time."
            )
        sharpness, bonuses = calibrate(sums, search, examples, starts, len(kept) > 0)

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
        recogniser = RuleRecogniser(self.domain, parse(text, "the learned rules"), alone=True)
        habits = {name: Habit(bonus=round(bonus, 2)) for name, bonus in zip(names, bonuses.tolist(), strict=True)}
        decoder = with_start_costs(
            Decoder(scale, 0 if self.causal else LAG, round(IDLE_COST * sharpness, 2), habits),
            labels,
            self.window,
            sharpness,
        )
        if not self.causal:
            cut = [(each, Windows.by_clock(each.start, each.end, self.window)) for each in recordings]
            seen = [
                (recogniser.evidence(*pair), pair[1]) for pair in cut if contain(labels.covered, pair[1].middle).any()
            ]
            decoder = with_gaps(decoder, recogniser.activities, labels, seen)
        return Learned(text, decoder, recogniser)

    def _given(self, names: list[str]) -> tuple[list[list[c.Concept]], t.Theory]:
        """The user's terms for each activity, and their theory without its rules for activities."""
        if self.start is None:
            return [[] for _ in names], t.Theory((t.Logic("zadeh"),))
        theirs = RuleRecogniser(self.domain, self.start, alone=True)
        ahead = theirs.program.reach[1] / SECOND or any(
            ORDER.get(role.name, [0])[0] > 0 for _, role in theirs.program.roles
        )
        if self.causal and ahead:
            raise InputError("those rules look at later readings, so they cannot start a causal model. Choose others.")
        activities = {c.Name(name) for name in (*theirs.activities, *names, ACTIVITY)}
        ruled = [
            name for name in names if name in theirs.activities and (name != IDLE or theirs.domain.rules.get(IDLE))
        ]
        given = [
            [term.concept for term in rule_for(theirs, name).terms if term.concept != c.TOP] * (name in ruled)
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


def _promising(literals: Literals, examples: Examples) -> Ints:
    """The literals that vary and repeat no earlier one; of too many, those best correlated with some activity."""
    first = {row.tobytes(): index for index, row in reversed(list(enumerate(literals))) if row.min() < row.max()}
    kept = np.array(sorted(first.values()), np.int64)
    if len(kept) <= MOST_CANDIDATES:
        return kept
    weight = (examples.balanced / examples.balanced.sum()).astype(np.float32)
    members = (examples.activity == np.unique(examples.activity)[:, None]) * weight
    shares, scores = members.sum(axis=1), []
    for some in np.array_split(kept, len(kept) // 256):
        centred = literals[some] - (literals[some] @ weight)[:, None]
        scores.append(((centred @ members.T) ** 2 / shares).max(axis=1) / ((centred * centred) @ weight))
    return np.sort(kept[np.argsort(-np.concatenate(scores), kind="stable")[:MOST_CANDIDATES]])
