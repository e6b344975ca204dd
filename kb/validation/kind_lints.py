"""Restrictions that no home can satisfy, because their filler is another kind of thing than the role leads to."""

from collections.abc import Iterator

from kb.validation.findings import Finding, lint
from reasoning.homes.domain import ACTIVE, FEATURES, PERFORMS, PRODUCED_BY, Domain
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.patterns import premises
from reasoning.language.theory import subclasses
from reasoning.language.writer import concept_text
from reasoning.learning.literals import ATTACHED_TO, LOCATED_AT

KINDS = ("Window", "Event", "Sensor", "Object", "Room")


def kind_lints(domain: Domain, rules: t.Theory) -> Iterator[Finding]:
    ends = {role: (sort.title(), "Event") for sort, role in domain.temporal}
    ends |= {c.Role(name): (sort.title(), "") for sort, names in FEATURES.items() for name in names}
    ends |= {
        ACTIVE: ("Window", "Sensor"),
        PERFORMS: ("Window", ""),  # It leads to sub-activities and sensors alike.
        PRODUCED_BY: ("Event", "Sensor"),
        ATTACHED_TO: ("Sensor", "Object"),
        LOCATED_AT: ("Sensor", "Room"),
    }
    named = {name: {kind} for kind in KINDS for name in subclasses(domain.theory, kind)}
    named |= {each.name.name: {"Sensor"} for each in rules.of(t.EventRule)}
    defined = {each.name.name: each.concept for each in rules.of(t.Definition)}
    timeless = {each.sub for each in domain.theory.of(t.RoleInclusion) if each.role.name == "nearEvent"} - ends.keys()

    def kinds(concept: c.Concept) -> set[str]:
        if isinstance(concept, c.Restriction):
            return {ends[concept.role][0]} if concept.role in ends else set()
        if not isinstance(concept, c.Name):
            return set[str]().union(*map(kinds, c.parts(concept)))
        if concept.name not in named:
            named[concept.name] = set()  # Within a cycle.
            named[concept.name] = kinds(defined.get(concept.name, c.TOP))
        return named[concept.name]

    for rule in rules.of(t.EventRule):
        for sources in (each.sources for each in premises(rule.pattern)):
            if wrong := kinds(sources) - {"Sensor"}:
                message = f"a premise describes sensors, but {concept_text(sources)} is about {min(wrong)}s."
                yield lint("RuleCannotFire", rule.name.name, f"{message} Name a sensor.", rule.place, "Violation")
    for each in dict.fromkeys(
        each for each in rules.concepts() if isinstance(each, c.Some | c.All | c.SigmaCount | c.AtLeast)
    ):
        role, wanted = each.role, ends.get(each.role, ("", ""))[1]
        if role in timeless:
            message = f"{role.name} reaches no event, because it has no time:membership. Give it one."
            yield lint("RuleCannotFire", role.name, message, role.place, "Violation")
        elif wanted and (wrong := kinds(each.operand) - {wanted}):
            message = f"{role.name} leads to {wanted}s, but {concept_text(each.operand)} is about {min(wrong)}s."
            yield lint(
                "RuleCannotFire", role.name, f"{message} Add or change the role between them.", role.place, "Violation"
            )
