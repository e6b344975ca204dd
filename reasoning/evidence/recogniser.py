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
from reasoning.recognition.recogniser import Belief, Recogniser, Rule, Term, as_degrees

# For a network that does not name Idle. With no support for it, the last activity would go on for want of evidence.
IDLE_SUPPORT = 0.3


class EvidenceRecogniser(Recogniser):
    """Confidence is an activity's share of the plausibilities, which for simple supports are plain products."""

    def __init__(self, domain: Domain, rules: t.Theory, scale: float) -> None:
        self.scale = scale
        self.domain = replace(domain, theory=domain.theory + rules)
        self.rules = self.domain.rules
        self.supports = rules.of(t.Support)

        known = subclasses(self.domain.theory, ACTIVITY) | {IDLE}
        named = [name for support in self.supports for name in support.activities]
        for name in named:
            if name.name not in known:
                hint = suggestion(name.name, known) or " Make it a subclass of Activity."
                raise InputError(f"{name.name} is no activity.{hint}", name.place)
        if c.Name(IDLE) not in named:
            self.supports.append(t.Support(c.TOP, (c.Name(IDLE),), IDLE_SUPPORT))
        self.activities = [IDLE, *sorted({name.name for name in named} - {IDLE})]
        if len(self.activities) == 1:
            raise InputError("the model supports no activity. Add a line such as (supports Feature (Activity) 0.9).")

        self.program = self.domain.compile([(WINDOW, support.concept) for support in self.supports])
        self.reliabilities = np.array([support.reliability for support in self.supports])
        # Activities × supports: 1 where the support's set leaves the activity out.
        self.excludes = np.array(
            [[c.Name(name) not in support.activities for support in self.supports] for name in self.activities], float
        )

    def combined(self, outputs: Floats) -> Floats:
        """Activities × windows. A plausibility is the product of 1 − mass over the supports that exclude it."""
        unassigned = 1 - outputs * self.reliabilities[:, None]
        ruled_out = self.excludes @ (unassigned <= 0) > 0
        log_plausibilities = self.excludes @ np.log(np.where(unassigned > 0, unassigned, 1))
        scores = np.where(ruled_out, -np.inf, log_plausibilities)
        scores[0, ruled_out.all(axis=0)] = 0  # Under total conflict nothing is recognised.
        return as_degrees(scores, self.scale)

    def rule(self, activity: str, outputs: Floats | None = None) -> Rule:
        """The supports for the activity, without those that only say how usual it is."""
        terms = [
            Term(support.reliability, support.concept)
            for support in self.supports
            if c.Name(activity) in support.activities and support.concept != c.TOP
        ]
        return Rule("supported by", terms)

    def belief(self, activity: str, recording: Recording, windows: Windows, window: int) -> Belief:
        """The activity's belief and plausibility in one window, and the conflict there."""
        masses = (self.outputs(recording, windows, window) * self.reliabilities).tolist()
        focal_sets = [frozenset(name.name for name in support.activities) for support in self.supports]
        return belief_in(activity, combined(frozenset(self.activities), zip(focal_sets, masses, strict=True)))
