"""What every recogniser does, and the one that only runs fuzzy rules."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.errors import InputError
from reasoning import spans
from reasoning.arrays import Floats, Singles
from reasoning.engine.closed_world import rules_of
from reasoning.engine.compiler import Rules
from reasoning.engine.program import Program
from reasoning.homes.domain import ACTIVITY, IDLE, WINDOW, Domain
from reasoning.homes.stream import Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.theory import subclasses

SCALE = 20.0


def as_degrees(scores: Floats, scale: float = SCALE) -> Floats:
    """Degrees from an activities × windows matrix of scores: 1 + log(share) / scale, for the shares of their softmax.

    The decoder's softmax of scale × degree then gives the same shares back.
    """
    scores = scores - scores.max(axis=0)
    log_shares = scores - np.log(np.exp(scores).sum(axis=0))
    degrees: Floats = (1 + log_shares / scale).clip(0, 1)
    return degrees


class WindowDegrees(NamedTuple):
    """What a recogniser makes of windows."""

    degrees: Singles  # Windows × activities.
    blind: NDArray[np.bool_]  # For each window, whether it has no data to judge by.


class Term(NamedTuple):
    """One weighted part of an activity's rule."""

    weight: float
    concept: c.Concept

    @property
    def literals(self) -> tuple[c.Concept, ...]:
        """The operands of a conjunction, or else the concept alone."""
        if isinstance(self.concept, c.Connective) and self.concept.kind in c.CONJUNCTIONS:
            return self.concept.operands
        return (self.concept,)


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
    """An activity's bounds by Dempster's rule. At a conflict of 1 the rule is undefined, and they are 0 and 1."""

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
        """All the programs that it runs on windows."""
        return [self.program]

    def combined(self, outputs: Floats) -> Floats:
        """The activities × windows matrix of degrees, from the program's outputs × windows."""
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

        interpreter = WindowInterpreter(self.program, self.domain, recording.stream, windows, recording.zone)
        (block,) = interpreter.blocks(window, window + 1)
        return self.program.run(block.interpretation)[:, 0]

    def belief(self, activity: str, recording: Recording, windows: Windows, window: int) -> Belief | None:
        """The activity's belief and plausibility in one window; None unless the recogniser combines evidence."""
        return None

    def evidence(self, recording: Recording, windows: Windows) -> WindowDegrees:
        """Each activity's degree in each window, and the windows without data.

        An unavailable sensor is no evidence either way. So a degree is the lesser of two: with such sensors silent,
        and with them firing. A window that then looks idle, but did not in both cases, has no data.
        """
        from reasoning.homes.interpreter import WindowInterpreter

        def degrees_from(stream: Stream) -> Singles:
            interpreter = WindowInterpreter(self.program, self.domain, stream, windows, recording.zone)
            return interpreter.degrees(self.combined, len(self.activities))

        degrees = degrees_from(recording.stream)
        suspected = recording.stream.suspected(recording.end)
        if suspected is None:
            return WindowDegrees(degrees, np.zeros(len(windows), bool))
        if_firing = degrees_from(suspected)
        busy_in_either = (degrees.argmax(axis=1) > 0) | (if_firing.argmax(axis=1) > 0)
        np.minimum(degrees, if_firing, out=degrees)
        outages = spans.united(recording.stream.outages(recording.end)[:, :2])
        blind = busy_in_either & (degrees.argmax(axis=1) == 0) & spans.contain(outages, windows.middle)
        degrees[blind, 0] = 1  # Or a tie would carry the activity before the outage through it.
        return WindowDegrees(degrees, blind)


class RuleRecogniser(Recogniser):
    """An activity is a subclass of Activity that has a rule. If Idle has none, it is "none of the others".

    With `alone`, only the given rules make activities, and classes defined in the ontologies do not.
    """

    is_rule_based = True

    def __init__(self, domain: Domain, rules: t.Theory, alone: bool = False) -> None:
        _refuse_axioms_on_temporal_roles(rules, domain)
        self.domain = replace(domain, theory=domain.theory + rules)
        given = rules_of(rules)
        # In a rule file, only naming Activity makes a new one: (implies C A) is a rule for A.
        declared = {body.name for body in given.get(ACTIVITY, []) if isinstance(body, c.Name)}
        classes = subclasses(domain.theory, ACTIVITY) | declared
        self.rules = {name: list(bodies) for name, bodies in self.domain.rules.items()}
        for name in sorted(classes):
            if alone:
                self.rules[name] = given.get(name, [])
            elif name in self.rules:
                # The ontology's subclasses are no rules for their parent, or it would be a rival to each of them.
                stated = given.get(name, [])
                self.rules[name] = [body for body in self.rules[name] if not _names(body, classes) or body in stated]
        with_rules = sorted(name for name in classes - {IDLE, ACTIVITY} if self.rules.get(name))
        if not with_rules:
            raise InputError("the model has no rule for any activity. Define a subclass of Activity in a rule file.")
        self.activities = [IDLE, *with_rules]
        self.idle_is_the_rest = not self.rules.get(IDLE)
        if self.idle_is_the_rest:
            self.rules[IDLE] = [c.Not(c.joined("g-or", *map(c.Name, with_rules)))]
        self.program = self.domain.compile([(WINDOW, c.Name(name)) for name in self.activities], self.rules)

    def rule(self, activity: str, outputs: Floats | None = None) -> Rule:
        """The activity's terms, which are the same in every window."""
        bodies = self._bodies(activity)
        match bodies:
            case [c.Aggregate("w-sum", weights, operands)]:
                return Rule("the sum of", list(map(Term, weights, operands)))
            case [c.Connective("g-or", operands)]:
                bodies = list(operands)
            case [c.Connective("or", operands)] if self.domain.theory.logic != "lukasiewicz":
                bodies = list(operands)
        return Rule("the best of", [_as_term(body) for body in bodies])

    def _bodies(self, activity: str) -> list[c.Concept]:
        """The bodies of the activity's rules. A lone name gives way to the aggregate or name that it stands for."""
        bodies = self.rules.get(activity, [])
        seen = {activity}
        while len(bodies) == 1 and isinstance(bodies[0], c.Name) and bodies[0].name not in seen:
            seen.add(bodies[0].name)
            inner = self.rules.get(bodies[0].name, [])
            if len(inner) == 1 and isinstance(inner[0], c.Aggregate | c.Name):
                bodies = inner
        return list(bodies)


def _refuse_axioms_on_temporal_roles(rules: t.Theory, domain: Domain) -> None:
    temporal = {role.name for _, role in domain.temporal}
    for axiom in rules.statements:
        if isinstance(axiom, t.RoleInclusion):
            clash = temporal & {axiom.role.name, axiom.sub.name}
        elif isinstance(axiom, t.RoleTrait):
            clash = temporal & {axiom.role.name}
        else:
            continue
        if clash:
            message = f"{min(clash)} comes from the order of events, so no role axiom can change it. Remove this."
            raise t.Refusal(message, axiom.place)


def _names(body: c.Concept, classes: set[str]) -> bool:
    """Whether the body is just the name of one of the classes."""
    return isinstance(body, c.Name) and body.name in classes


def _as_term(body: c.Concept) -> Term:
    """The body with its weight, which is 1 unless it is a weighted sum of one concept."""
    match body:
        case c.Aggregate("w-sum", (weight,), (operand,)):
            return Term(weight, operand)
    return Term(1.0, body)
