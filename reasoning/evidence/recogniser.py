"""The recogniser that combines evidence."""

from dataclasses import replace

import numpy as np

from perception.errors import InputError, suggestion
from reasoning.arrays import Floats
from reasoning.evidence.dempster import belief_in, combined
from reasoning.homes.domain import ACTIVITY, IDLE, WINDOW, Domain
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.theory import subclasses
from reasoning.recognition.rules import Belief, Recogniser, Rule, Term, as_degrees

IDLE_SUPPORT = 0.3  # Unless the network says otherwise: or the last activity would go on for want of evidence.


class EvidenceRecogniser(Recogniser):
    """Confidence is an activity's share of the plausibilities, which for simple supports are plain products."""

    def __init__(self, domain: Domain, rules: t.Theory, scale: float) -> None:
        self.scale = scale
        self.domain, self.supports = replace(domain, theory=domain.theory + rules), rules.of(t.Support)
        self.rules, kinds = self.domain.rules, subclasses(self.domain.theory, ACTIVITY) | {IDLE}
        named = [name for each in self.supports for name in each.activities]
        for name in (name for name in named if name.name not in kinds):
            hint = suggestion(name.name, kinds) or " Make it a subclass of Activity."
            raise InputError(f"{name.name} is no activity.{hint}", name.place)
        if c.Name(IDLE) not in named:
            self.supports.append(t.Support(c.TOP, (c.Name(IDLE),), IDLE_SUPPORT))
        self.activities = [IDLE, *sorted({name.name for name in named} - {IDLE})]
        if len(self.activities) == 1:
            raise InputError("the model supports no activity. Add a line such as (supports Feature (Activity) 0.9).")
        self.program = self.domain.compile([(WINDOW, each.concept) for each in self.supports])
        self.reliabilities = np.array([each.reliability for each in self.supports])
        self.excludes = np.array(
            [[c.Name(name) not in each.activities for each in self.supports] for name in self.activities], float
        )

    def combined(self, outputs: Floats) -> Floats:
        doubts = 1 - outputs * self.reliabilities[:, None]
        ruled_out = self.excludes @ (doubts <= 0) > 0
        scores = np.where(ruled_out, -np.inf, self.excludes @ np.log(np.where(doubts > 0, doubts, 1)))
        scores[0, ruled_out.all(axis=0)] = 0  # Under total conflict nothing is recognised.
        return as_degrees(scores, self.scale)

    def rule(self, activity: str, outputs: Floats | None = None) -> Rule:
        own = [each for each in self.supports if c.Name(activity) in each.activities and each.concept != c.TOP]
        return Rule("supported by", [Term(each.reliability, each.concept) for each in own])

    def belief(self, activity: str, recording: Recording, windows: Windows, window: int) -> Belief:
        masses = (self.outputs(recording, windows, window) * self.reliabilities).tolist()
        foci = [frozenset(name.name for name in each.activities) for each in self.supports]
        return belief_in(activity, combined(frozenset(self.activities), zip(foci, masses, strict=True)))
