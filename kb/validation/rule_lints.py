"""Likely mistakes in rules."""

from collections import defaultdict
from collections.abc import Iterator, Set

from kb.data.home import Home
from kb.recognition.abilities import unseen_activities
from kb.validation.findings import Finding, lint
from perception.errors import suggestion
from reasoning.engine.operators import ROUNDING
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.theory import subclasses
from reasoning.language.writer import canonical, concept_text
from reasoning.recognition.rules import Recogniser


def rule_lints(rules: t.Theory, known: Set[str], goals: Set[str]) -> Iterator[Finding]:
    """`known` names need no definition here, and `goals` need no use."""
    yield from _undefined(rules, known)
    yield from _defined_late(rules)
    yield from _unused(rules, goals)
    yield from _identical(rules)
    yield from _equivalences(rules)
    for each in rules.concepts():
        if (
            isinstance(each, c.Aggregate)
            and each.kind in ("w-sum", "w-sum-zero", "owa")
            and sum(each.weights) > 1 + ROUNDING
        ):
            message = f"these weights sum to {sum(each.weights):.6g}; lower them so that they sum to at most 1"
            yield lint("WeightsOverOne", each.kind, message, each.place, "Violation")


def _undefined(rules: t.Theory, known: Set[str]) -> Iterator[Finding]:
    declared = {*known, *rules.defined}
    heads = [each.concept for each in rules.of(t.Assertion)]
    for each in rules.of(t.Inclusion):
        heads += [each.body, *c.parts(each.head), each.head] if each.kind == "z-implies" else [each.head]
    declared |= {head.name for head in heads if isinstance(head, c.Name)}
    missing = {
        each.name: each
        for each in reversed(list(rules.concepts()))
        if isinstance(each, c.Name) and each.name not in declared
    }
    for name, use in reversed(missing.items()):
        hint = suggestion(name, declared).rstrip() or " Define it, or add the class to an ontology."
        yield lint("UndefinedName", name, f"{name} is not defined.{hint}", use.place, "Violation")


def _defined_late(rules: t.Theory) -> Iterator[Finding]:
    """In a file that otherwise defines names before it uses them, the exceptions are likely afterthoughts."""
    defined = {each.name: each.place for each in rules.of(t.Definition) if each.place}
    uses = [part for each in rules.of(t.Definition) for part in c.walk(each.concept) if isinstance(part, c.Name)]
    first = {use.name: (use.place, defined[use]) for use in reversed(uses) if use in defined and use.place}
    late = {name: (use, own) for name, (use, own) in first.items() if use.file == own.file and use.line < own.line}
    for name, (use, own) in reversed(late.items()) if len(late) < len(first) / 5 else ():
        message = f"{name} is undefined where it is first used; its definition only follows on line {own.line}"
        yield lint("UsedBeforeDefined", name, message, use, "Info")


def _unused(rules: t.Theory, goals: Set[str]) -> Iterator[Finding]:
    definitions = rules.of(t.Definition)
    uses = t.Theory(tuple(each for each in rules.statements if not isinstance(each, t.Definition)))
    concepts = [*uses.concepts(), *(part for each in definitions for part in c.walk(each.concept))]
    used = {*goals, *(each.name for each in concepts if isinstance(each, c.Name))}
    for each in definitions:
        is_rule = isinstance(each.concept, c.Connective) and each.concept.kind in c.IMPLICATIONS
        if (name := each.name.name) not in used and not is_rule:
            hint = suggestion(name, goals) or " Remove it or, if it is an activity, make it a subclass of Activity."
            yield lint("UnusedConcept", name, f"{name} is defined, but no rule uses it.{hint}", each.place)


def _identical(rules: t.Theory) -> Iterator[Finding]:
    groups = defaultdict(list)
    ordered = {each.activity: (each.subsequences, each.position) for each in rules.of(t.Subsequences)}
    for each in rules.of(t.Definition):
        if not _classes(each.concept):
            groups[canonical(each.concept, rules.logic), ordered.get(each.name)].append(each)
    for first, *others in groups.values():
        for each in (each for each in others if each.name != first.name):
            message = f"{each.name.name} and {first.name.name} have the same rule, so nothing tells them apart"
            yield lint("IdenticalRules", each.name.name, message, each.place)


def _classes(concept: c.Concept) -> set[str]:
    """The names, if the concept is only a name or a conjunction of names."""
    operands = concept.operands if isinstance(concept, c.Connective) and concept.kind in c.CONJUNCTIONS else (concept,)
    names = {each.name for each in operands if isinstance(each, c.Name)}
    return names if len(names) == len(operands) else set()


def _equivalences(rules: t.Theory) -> Iterator[Finding]:
    """Definitions that were probably meant as subclasses: they make one kind of thing another."""
    definitions = rules.of(t.Definition)
    defined = {each.name.name for each in definitions}
    plain = {each: names for each in definitions if (names := _classes(each.concept)) and not names & defined}
    hierarchy = rules + t.Theory(tuple(t.Inclusion(each.name, each.concept) for each in plain))
    under = {name: subclasses(hierarchy, name) for name in set[str]().union(*plain.values())}
    for each, names in plain.items():
        name, caught = each.name.name, set.intersection(*(under[name] for name in names)) - names
        others = sorted(caught - {name}, key=lambda other: (other not in defined, other))
        if others:
            message = f"{name} is defined as {concept_text(each.concept)}, so every {others[0]} is a {name}"
            also = f", and so are: {', '.join(others[1:8])}" if others[1:] else ""
            yield lint(
                "AccidentalEquivalence",
                name,
                f"{message}{also}. For a subclass, write define-primitive-concept.",
                each.place,
            )


def home_lints(recogniser: Recogniser, rules: t.Theory, home: Home) -> Iterator[Finding]:
    """Rules that this home's sensors cannot fire."""
    places = {each.name.name: each.place for each in recogniser.domain.theory.of(t.Definition)}
    for name in unseen_activities(recogniser, home):
        message = f"no sensor of {home.name} can fire the rule for {name}. Classify its sensors, or run kb learn."
        yield lint("RuleCannotFire", name, message, places.get(name))
    names = set(recogniser.domain.individuals.values())
    for each in dict.fromkeys(
        each for each in rules.concepts() if isinstance(each, c.Nominal) and each.name not in names
    ):
        yield lint(
            "UnknownIndividual",
            each.name,
            f"{each.name} is no sensor or other individual.{suggestion(each.name, names)}",
            each.place,
        )
