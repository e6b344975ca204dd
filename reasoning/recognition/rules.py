"""The recogniser that runs fuzzy rules."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.errors import InputError
from reasoning import spans
from reasoning.engine.closed_world import rules_of
from reasoning.homes.domain import ACTIVITY, IDLE, WINDOW, Domain
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c
from reasoning.language import theory as t


class Evidence(NamedTuple):
    """What a recogniser makes of windows: a windows × activities matrix, and where it had no data to judge by."""

    degrees: NDArray[np.float32]
    blind: NDArray[np.bool_]


class RuleRecogniser:
    """An activity is a subclass of Activity that has a rule. The first is Idle: without a rule, none of the others.

    With `alone`, only the given rules make activities, and classes defined in the ontologies do not.
    """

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
        if not self.rules.get(IDLE):
            self.rules[IDLE] = [c.Not(c.joined("g-or", *map(c.Name, self.activities[1:])))]
        self.program = self.domain.compile([(WINDOW, c.Name(name)) for name in self.activities], self.rules)

    def evidence(self, recording: Recording, windows: Windows) -> Evidence:
        """A sensor that is unavailable is no evidence either way.

        A degree is the lesser of those with such sensors silent and with them firing, and a window that looks idle
        only in the first case has no data.
        """
        from reasoning.homes.scene import Scene

        stream, zone = recording.stream, recording.zone
        degrees = Scene(self.program, self.domain, stream, windows, zone).degrees()
        suspected = stream.suspected(recording.end)
        if suspected is None:
            return Evidence(degrees, np.zeros(len(windows), bool))
        otherwise = Scene(self.program, self.domain, suspected, windows, zone).degrees()
        busy = degrees.argmax(axis=1) + otherwise.argmax(axis=1) > 0
        np.minimum(degrees, otherwise, out=degrees)
        outages = spans.united(stream.outages(recording.end)[:, :2])
        blind = busy & (degrees.argmax(axis=1) == 0) & spans.contain(outages, windows.middle)
        degrees[blind, 0] = 1  # Or a tie would carry the activity before the outage through it.
        return Evidence(degrees, blind)


def subclasses(theory: t.Theory, root: str) -> set[str]:
    """The root and the names that the theory puts under it."""
    children: dict[str, list[str]] = {}
    for each in theory.of(t.Inclusion):
        head = each.head
        for parent in head.operands if isinstance(head, c.Connective) and head.kind in c.CONJUNCTIONS else (head,):
            if isinstance(each.body, c.Name) and isinstance(parent, c.Name):
                children.setdefault(parent.name, []).append(each.body.name)
    found, waiting = set[str](), [root]
    while waiting:
        found.add(name := waiting.pop())
        waiting += [child for child in children.get(name, ()) if child not in found]
    return found


def _is_kind(body: c.Concept, kinds: set[str], own: list[c.Concept]) -> bool:
    return isinstance(body, c.Name) and body.name in kinds and body not in own
