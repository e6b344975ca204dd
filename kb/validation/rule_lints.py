"""Likely mistakes in rules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set

from kb.data.home import Home
from kb.recognition.abilities import unseen_activities
from kb.validation.findings import Finding, lint
from perception.errors import suggestion
from reasoning.engine.operators import ROUNDING
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.theory import subclasses
from reasoning.language.writer import canonical, concept_text
from reasoning.recognition.recogniser import Recogniser

SUMS = ("w-sum", "w-sum-zero", "owa")


def rule_lints(rules: t.Theory, known: Set[str], goals: Set[str]) -> Iterator[Finding]:
    """The lints that need no home. `known` names need no definition here, and `goals` need no use."""
    yield from _undefined(rules, known)
    yield from _defined_late(rules)
    yield from _unused(rules, goals)
    yield from _identical(rules)
    yield from _equivalences(rules)
    yield from _overweight(rules)


def _undefined(rules: t.Theory, known: Set[str]) -> Iterator[Finding]:
    """The first use of each name that nothing defines, asserts, concludes or puts in the hierarchy."""
    introduced = [assertion.concept for assertion in rules.of(t.Assertion)]
    for inclusion in rules.of(t.Inclusion):
        introduced.append(inclusion.head)
        if inclusion.kind == "z-implies":  # A subclass axiom.
            introduced += [inclusion.body, *c.parts(inclusion.head)]
    declared = {*known, *rules.defined, *_first_uses(introduced)}
    for name, use in _first_uses(rules.concepts()).items():
        if name not in declared:
            hint = suggestion(name, declared).rstrip() or " Define it, or add the class to an ontology."
            yield lint("UndefinedName", name, f"{name} is not defined.{hint}", use.place, "Violation")


def _first_uses(concepts: Iterable[c.Concept]) -> dict[str, c.Name]:
    """The first occurrence of each name among the concepts."""
    uses: dict[str, c.Name] = {}
    for concept in concepts:
        if isinstance(concept, c.Name):
            uses.setdefault(concept.name, concept)
    return uses


def _uses_in_definitions(rules: t.Theory) -> dict[str, c.Name]:
    return _first_uses(part for definition in rules.of(t.Definition) for part in c.walk(definition.concept))


def _defined_late(rules: t.Theory) -> Iterator[Finding]:
    """The names that are used above their definitions, in a file where that is rare. They are likely afterthoughts."""
    definitions = {definition.name.name: definition.place for definition in rules.of(t.Definition) if definition.place}
    uses = {name: use.place for name, use in _uses_in_definitions(rules).items() if name in definitions and use.place}
    late = [
        name for name, use in uses.items() if use.file == definitions[name].file and use.line < definitions[name].line
    ]
    if len(late) >= len(uses) / 5:
        return
    for name in late:
        line = definitions[name].line
        message = f"{name} is undefined where it is first used; its definition only follows on line {line}"
        yield lint("UsedBeforeDefined", name, message, uses[name], "Info")


def _unused(rules: t.Theory, goals: Set[str]) -> Iterator[Finding]:
    others = t.Theory(tuple(statement for statement in rules.statements if not isinstance(statement, t.Definition)))
    used = {*goals, *_first_uses(others.concepts()), *_uses_in_definitions(rules)}
    for definition in rules.of(t.Definition):
        name = definition.name.name
        is_rule = isinstance(definition.concept, c.Connective) and definition.concept.kind in c.IMPLICATIONS
        if name not in used and not is_rule:
            hint = suggestion(name, goals) or " Remove it or, if it is an activity, make it a subclass of Activity."
            yield lint("UnusedConcept", name, f"{name} is defined, but no rule uses it.{hint}", definition.place)


def _identical(rules: t.Theory) -> Iterator[Finding]:
    """The definitions that repeat an earlier one, and have no other subsequences to tell them apart."""
    filters = {rule.activity: (rule.subsequences, rule.position) for rule in rules.of(t.Subsequences)}
    groups = defaultdict(list)
    for definition in rules.of(t.Definition):
        if not _classes(definition.concept):
            groups[canonical(definition.concept, rules.logic), filters.get(definition.name)].append(definition)
    for first, *repeats in groups.values():
        for repeat in repeats:
            if repeat.name != first.name:
                message = f"{repeat.name.name} and {first.name.name} have the same rule, so nothing tells them apart"
                yield lint("IdenticalRules", repeat.name.name, message, repeat.place)


def _classes(concept: c.Concept) -> set[str]:
    """The names, if the concept is only a name or a conjunction of names."""
    operands = concept.operands if isinstance(concept, c.Connective) and concept.kind in c.CONJUNCTIONS else (concept,)
    names = {operand.name for operand in operands if isinstance(operand, c.Name)}
    return names if len(names) == len(operands) else set()


def _equivalences(rules: t.Theory) -> Iterator[Finding]:
    """Definitions that were probably meant as subclasses: they make one kind of thing another."""
    defined = {definition.name.name for definition in rules.of(t.Definition)}
    suspects = {}  # The definitions by primitive classes alone, with those classes.
    for definition in rules.of(t.Definition):
        parents = _classes(definition.concept)
        if parents and parents.isdisjoint(defined):
            suspects[definition] = parents
    hierarchy = rules + t.Theory(tuple(t.Inclusion(suspect.name, suspect.concept) for suspect in suspects))
    below = {parent: subclasses(hierarchy, parent) for parent in set[str]().union(*suspects.values())}
    for suspect, parents in suspects.items():
        name = suspect.name.name
        captured = set.intersection(*(below[parent] for parent in parents)) - parents - {name}
        if captured:
            first, *others = sorted(captured, key=lambda other: (other not in defined, other))
            message = f"{name} is defined as {concept_text(suspect.concept)}, so every {first} is a {name}"
            if others:
                message += f", and so are: {', '.join(others[:7])}"
            message += ". For a subclass, write define-primitive-concept."
            yield lint("AccidentalEquivalence", name, message, suspect.place)


def _overweight(rules: t.Theory) -> Iterator[Finding]:
    for concept in rules.concepts():
        if isinstance(concept, c.Aggregate) and concept.kind in SUMS and sum(concept.weights) > 1 + ROUNDING:
            message = f"these weights sum to {sum(concept.weights):.6g}; lower them so that they sum to at most 1"
            yield lint("WeightsOverOne", concept.kind, message, concept.place, "Violation")


def home_lints(recogniser: Recogniser, rules: t.Theory, home: Home) -> Iterator[Finding]:
    """Rules that this home's sensors cannot fire."""
    places = {definition.name.name: definition.place for definition in recogniser.domain.theory.of(t.Definition)}
    for name in unseen_activities(recogniser, home):
        message = f"no sensor of {home.name} can fire the rule for {name}. Classify its sensors, or run kb learn."
        yield lint("RuleCannotFire", name, message, places.get(name))
    individuals = set(recogniser.domain.individuals.values())
    for nominal in dict.fromkeys(concept for concept in rules.concepts() if isinstance(concept, c.Nominal)):
        if nominal.name not in individuals:
            message = f"{nominal.name} is no sensor or other individual.{suggestion(nominal.name, individuals)}"
            yield lint("UnknownIndividual", nominal.name, message, nominal.place)
