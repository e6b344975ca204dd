"""What every recogniser does, and the one that only runs fuzzy rules."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.errors import InputError
from reasoning import spans
from reasoning.arrays import Floats
from reasoning.engine.closed_world import rules_of
from reasoning.engine.compiler import Rules
from reasoning.engine.program import Program
from reasoning.homes.domain import ACTIVITY, IDLE, WINDOW, Domain
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.theory import subclasses

SCALE = 20.0


def as_degrees(scores: Floats, scale: float = SCALE) -> Floats:
    """1 + log(share) / scale for each column's softmax, so that the decoder's softmax gives the shares back."""
    scores = scores - scores.max(axis=0)
    degrees: Floats = (1 + (scores - np.log(np.exp(scores).sum(axis=0))) / scale).clip(0, 1)
    return degrees


class WindowDegrees(NamedTuple):
    """What a recogniser makes of windows: a windows × activities matrix, and where it had no data to judge by."""

    degrees: NDArray[np.float32]
    blind: NDArray[np.bool_]


class Term(NamedTuple):
    weight: float
    concept: c.Concept

    @property
    def literals(self) -> tuple[c.Concept, ...]:
        concept = self.concept
        return concept.operands if isinstance(concept, c.Connective) and concept.kind in c.CONJUNCTIONS else (concept,)


class Rule(NamedTuple):
    """How an activity's degree comes from its weighted terms."""

    kind: Literal["the sum of", "the best of", "led by", "supported by"]
    terms: list[Term]


class FilterStage(NamedTuple):
    """What one filter made of the candidates. `ratios` and `kept` are windows × `columns`."""

    name: str
    columns: list[int]  # The activities that are filtered, as indices into the recogniser's.
    ratios: Floats
    kept: NDArray[np.bool_]


@dataclass(frozen=True)
class Belief:
    """By Dempster's rule. Where the conflict is 1 the rule is undefined, and the bounds are those of ignorance."""

    belief: float
    plausibility: float
    conflict: float


class Recogniser(ABC):
    """Runs a program on windows, and makes the degrees of activities from its outputs. The first activity is Idle."""

    domain: Domain
    rules: Rules
    activities: list[str]
    program: Program
    is_rule_based = False  # Whether its degrees come from fuzzy rules, with no arithmetic outside the program.

    @property
    def programs(self) -> list[Program]:
        """All that it runs on windows."""
        return [self.program]

    def combined(self, outputs: Floats) -> Floats:
        """Activities × windows, from outputs × windows."""
        return outputs

    @abstractmethod
    def rule(self, activity: str, outputs: Floats | None = None) -> Rule:
        """The activity's terms: in general, or in a window in which the program gave these outputs."""

    def term_count(self) -> int:
        """How many terms the model has over all activities, not counting constants."""
        terms = (term for activity in self.activities for term in self.rule(activity).terms)
        return sum(not isinstance(term.concept, c.Constant) for term in terms)

    def fitted_arrays(self) -> dict[str, Any]:
        """The arrays, by name, that must be saved beside the rule files to load the model again."""
        return {}

    def filter_stages(self, recording: Recording, windows: Windows) -> list[FilterStage]:
        """What each of its filters made of the windows, in the order in which they run. Most recognisers have none."""
        return []

    def outputs(self, recording: Recording, windows: Windows, window: int) -> Floats:
        """What the program gives in one window."""
        from reasoning.homes.interpreter import WindowInterpreter

        (own,) = WindowInterpreter(self.program, self.domain, recording.stream, windows, recording.zone).blocks(
            window, window + 1
        )
        return self.program.run(own.interpretation)[:, 0]

    def belief(self, activity: str, recording: Recording, windows: Windows, window: int) -> Belief | None:
        return None

    def evidence(self, recording: Recording, windows: Windows) -> WindowDegrees:
        """A sensor that is unavailable is no evidence either way.

        A degree is the lesser of those with such sensors silent and with them firing, and a window that looks idle
        only in the first case has no data.
        """
        from reasoning.homes.interpreter import WindowInterpreter

        stream, zone, width = recording.stream, recording.zone, len(self.activities)
        degrees = WindowInterpreter(self.program, self.domain, stream, windows, zone).degrees(self.combined, width)
        suspected = stream.suspected(recording.end)
        if suspected is None:
            return WindowDegrees(degrees, np.zeros(len(windows), bool))
        otherwise = WindowInterpreter(self.program, self.domain, suspected, windows, zone).degrees(self.combined, width)
        busy = degrees.argmax(axis=1) + otherwise.argmax(axis=1) > 0
        np.minimum(degrees, otherwise, out=degrees)
        outages = spans.united(stream.outages(recording.end)[:, :2])
        blind = busy & (degrees.argmax(axis=1) == 0) & spans.contain(outages, windows.middle)
        degrees[blind, 0] = 1  # Or a tie would carry the activity before the outage through it.
        return WindowDegrees(degrees, blind)


class RuleRecogniser(Recogniser):
    """An activity is a subclass of Activity that has a rule. Idle, without a rule, is none of the others.

    With `alone`, only the given rules make activities, and classes defined in the ontologies do not.
    """

    is_rule_based = True

    def __init__(self, domain: Domain, rules: t.Theory, alone: bool = False) -> None:
        for axiom in (each for each in rules.statements if isinstance(each, t.RoleInclusion | t.RoleTrait)):
            used = {axiom.role.name, (axiom.sub if isinstance(axiom, t.RoleInclusion) else axiom.role).name}
            if clash := used & {role.name for _, role in domain.temporal}:
                message = f"{min(clash)} comes from the order of events, so no role axiom can change it. Remove this."
                raise t.Refusal(message, axiom.place)
        self.domain = replace(domain, theory=domain.theory + rules)
        own = rules_of(rules)
        # In a rule file, only naming Activity makes a new one: (implies C A) is a rule for A.
        declared = {body.name for body in own.get(ACTIVITY, []) if isinstance(body, c.Name)}
        kinds = subclasses(domain.theory, ACTIVITY) | declared
        # An activity's degree is that of its own rules: a rule for a subclass does not make its parent a rival.
        self.rules = {
            name: [body for body in bodies if name not in kinds or not _is_kind(body, kinds, own.get(name, []))]
            for name, bodies in self.domain.rules.items()
        } | {name: own.get(name, []) for name in kinds if alone}
        self.activities = [IDLE, *sorted(name for name in kinds - {IDLE, ACTIVITY} if self.rules.get(name))]
        if len(self.activities) == 1:
            raise InputError("the model has no rule for any activity. Define a subclass of Activity in a rule file.")
        self.idle_is_the_rest = not self.rules.get(IDLE)
        if self.idle_is_the_rest:
            self.rules[IDLE] = [c.Not(c.joined("g-or", *map(c.Name, self.activities[1:])))]
        self.program = self.domain.compile([(WINDOW, c.Name(name)) for name in self.activities], self.rules)

    def rule(self, activity: str, outputs: Floats | None = None) -> Rule:
        bodies, seen = self.rules.get(activity, []), {activity}
        while len(bodies) == 1 and isinstance(only := bodies[0], c.Name) and only.name not in seen:
            seen.add(only.name)
            inner = self.rules.get(only.name, [])
            bodies = inner if len(inner) == 1 and isinstance(inner[0], c.Aggregate | c.Name) else bodies
        match bodies:
            case [c.Aggregate("w-sum", weights, operands)]:
                return Rule("the sum of", list(map(Term, weights, operands)))
            case [c.Connective("g-or", operands)]:
                bodies = list(operands)
            case [c.Connective("or", operands)] if self.domain.theory.logic != "lukasiewicz":
                bodies = list(operands)
        return Rule("the best of", [_weighted(body) for body in bodies])


def _weighted(body: c.Concept) -> Term:
    match body:
        case c.Aggregate("w-sum", (weight,), (operand,)):
            return Term(weight, operand)
    return Term(1.0, body)


def _is_kind(body: c.Concept, kinds: set[str], own: list[c.Concept]) -> bool:
    return isinstance(body, c.Name) and body.name in kinds and body not in own
