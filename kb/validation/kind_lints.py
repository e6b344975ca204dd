"""Restrictions that no home can satisfy, because their filler is another kind of thing than the role leads to."""

from collections.abc import Iterator
from typing import NamedTuple

from kb.validation.findings import Finding, lint
from reasoning.homes.domain import ACTIVE, FEATURES, PERFORMS, PRODUCED_BY, Domain
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.patterns import premises
from reasoning.language.theory import subclasses
from reasoning.language.writer import concept_text
from reasoning.learning.literals import ATTACHED_TO, LOCATED_AT

KINDS = ("Window", "Event", "Sensor", "Object", "Room")


class Ends(NamedTuple):
    """The kinds of thing that a role leads from and to. It has no `target` if that is a value, or of several kinds."""

    source: str
    target: str | None


def kind_lints(domain: Domain, rules: t.Theory) -> Iterator[Finding]:
    """The premises that describe no sensor, and the restrictions whose role cannot reach their filler."""
    kinds = _Kinds(domain, rules)
    for rule in rules.of(t.EventRule):
        for premise in premises(rule.pattern):
            if wrong := kinds.of(premise.sources) - {"Sensor"}:
                message = f"a premise describes sensors, but {concept_text(premise.sources)} is about {min(wrong)}s."
                yield lint("RuleCannotFire", rule.name.name, f"{message} Name a sensor.", rule.place, "Violation")
    temporal = {inclusion.sub for inclusion in domain.theory.of(t.RoleInclusion) if inclusion.role.name == "nearEvent"}
    restrictions = [part for part in rules.concepts() if isinstance(part, c.Some | c.All | c.SigmaCount | c.AtLeast)]
    for restriction in dict.fromkeys(restrictions):
        role = restriction.role
        ends = kinds.ends.get(role)
        if ends is None and role in temporal:
            message = f"{role.name} reaches no event, because it has no time:membership. Give it one."
            yield lint("RuleCannotFire", role.name, message, role.place, "Violation")
        elif ends and ends.target and (wrong := kinds.of(restriction.operand) - {ends.target}):
            filler = concept_text(restriction.operand)
            fault = f"{role.name} leads to {ends.target}s, but {filler} is about {min(wrong)}s."
            message = f"{fault} Add or change the role between them."
            yield lint("RuleCannotFire", role.name, message, role.place, "Violation")


class _Kinds:
    """Tells which of the `KINDS` a concept is about, by the classes that it names and the roles that it follows."""

    def __init__(self, domain: Domain, rules: t.Theory) -> None:
        self.ends = {role: Ends(sort.title(), "Event") for sort, role in domain.temporal}
        self.ends |= {c.Role(name): Ends(sort.title(), None) for sort, names in FEATURES.items() for name in names}
        self.ends |= {
            ACTIVE: Ends("Window", "Sensor"),
            PERFORMS: Ends("Window", None),  # It leads to sub-activities and sensors alike.
            PRODUCED_BY: Ends("Event", "Sensor"),
            ATTACHED_TO: Ends("Sensor", "Object"),
            LOCATED_AT: Ends("Sensor", "Room"),
        }
        self._by_name = {name: {kind} for kind in KINDS for name in subclasses(domain.theory, kind)}
        self._by_name |= {rule.name.name: {"Sensor"} for rule in rules.of(t.EventRule)}
        self._definitions = {definition.name.name: definition.concept for definition in rules.of(t.Definition)}

    def of(self, concept: c.Concept) -> set[str]:
        """The concept's kinds. It has none if nothing tells."""
        if isinstance(concept, c.Restriction):
            return {self.ends[concept.role].source} if concept.role in self.ends else set()
        if not isinstance(concept, c.Name):
            return {kind for part in c.parts(concept) for kind in self.of(part)}
        if concept.name not in self._by_name:
            self._by_name[concept.name] = set()  # What a cyclic definition finds for its own name.
            self._by_name[concept.name] = self.of(self._definitions.get(concept.name, c.TOP))
        return self._by_name[concept.name]
