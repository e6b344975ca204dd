"""A theory prepared for open-world reasoning: its axioms as implications, and programs for their degrees."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import networkx as nx

from perception.errors import Place
from reasoning.arrays import Floats
from reasoning.engine.closed_world import detached
from reasoning.engine.compiler import compile_concepts
from reasoning.engine.interpretation import Signature
from reasoning.engine.program import Program
from reasoning.engine.structure import THING, Structure
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.open_world.bounds import LowerBounds


class Implication(NamedTuple):
    """Everywhere, an implication of this kind from body to head holds to at least this degree."""

    body: c.Concept
    head: c.Concept
    kind: str
    degree: float
    place: Place | None

    def required(self, premise: c.Concept) -> c.Concept:
        """The least degree that the head must have where the body has the degree of `premise`."""
        return detached(self.kind, premise, c.Constant(self.degree))


class KnowledgeBase:
    """A theory with two compiled programs, `lower` and `value`, to run on the structures that a chase builds.

    Each gives a row for every concept of `index`, then one for what each of `implications` requires of its head.
    """

    def __init__(self, theory: t.Theory, goals: Iterable[c.Concept]) -> None:
        concepts = list(theory.concepts())
        self.theory = theory
        self.crisp = {axiom.name.name for axiom in theory.of(t.Crisp)}
        self.macros = _macros(theory.of(t.Definition), self.crisp)
        self.implications = list(self._implications())
        self.features = _features(theory, concepts)
        self.individuals = _individuals(theory, concepts)
        self.index = {concept: row for row, concept in enumerate(self._tracked(goals))}

        names = {concept.name for concept in concepts if isinstance(concept, c.Name)}
        roles = {concept.role.name for concept in concepts if isinstance(concept, c.Restriction)} - self.features
        self._lower = self._program(LowerBounds(theory, self.features, self.macros).of, names, roles)
        self._value = self._program(lambda concept: concept, names - set(self.macros), roles)

    def lower(self, structure: Structure) -> Floats:
        """The degrees that every model must reach, given what the structure holds so far."""
        return self._lower.run(structure.interpretation(self._lower))

    def value(self, structure: Structure) -> Floats:
        """The degrees in the structure itself, read as a closed world."""
        return self._value.run(structure.interpretation(self._value))

    def _implications(self) -> Iterator[Implication]:
        for inclusion in self.theory.of(t.Inclusion):
            if inclusion.head != c.TOP:
                kind = c.in_logic(inclusion.kind, self.theory.logic)
                yield Implication(inclusion.body, inclusion.head, kind, inclusion.degree, inclusion.place)
        for definition in self.theory.of(t.Definition):
            if definition.name.name not in self.macros:
                yield Implication(definition.name, definition.concept, "z-implies", 1, definition.place)
                yield Implication(definition.concept, definition.name, "z-implies", 1, definition.place)

    def _tracked(self, goals: Iterable[c.Concept]) -> list[c.Concept]:
        """The concepts whose degrees a chase looks up: all that it may have to make true, and their parts."""
        asserted = [assertion.concept for assertion in self.theory.of(t.Assertion) if not is_edge(assertion.concept)]
        heads = [implication.head for implication in self.implications]
        wholes = [*goals, *asserted, *heads, *self.macros.values()]
        tracked = [part for whole in wholes for part in self._parts(whole)]
        for axiom in self.theory.of(t.Disjoint):
            tracked += axiom.concepts
        return list(dict.fromkeys(tracked))

    def _parts(self, concept: c.Concept) -> Iterator[c.Concept]:
        yield concept
        if isinstance(concept, c.Restriction) and concept.role.name in self.features:
            return  # Its filler is a set of values, and no concept.
        if isinstance(concept, c.All):
            yield c.Some(concept.role, c.Not(concept.operand))  # What denying it asks for.
        for part in c.parts(concept):
            yield from self._parts(part)

    def _program(self, rewrite: Callable[[c.Concept], c.Concept], stored: set[str], roles: set[str]) -> Program:
        """The program for the rows, with every concept rewritten. It reads the `stored` names from the structure."""
        outputs = [rewrite(concept) for concept in self.index]
        outputs += [implication.required(rewrite(implication.body)) for implication in self.implications]
        rules = {name: [rewrite(body)] for name, body in self.macros.items()}
        edges = {(THING, c.Role(name, inverse)): THING for name in roles for inverse in (False, True)}
        signature = Signature({THING: stored}, edges, {THING: self.features}, named={THING})
        return compile_concepts([(THING, output) for output in outputs], rules, self.theory, signature)


def is_edge(concept: c.Concept) -> bool:
    """Whether asserting it just stores an edge. Such assertions are many, and need no column."""
    return isinstance(concept, c.Some) and isinstance(concept.operand, c.Nominal)


def _individuals(theory: t.Theory, concepts: list[c.Concept]) -> list[str]:
    """The names of the individuals: first those that statements are about, then those in concepts."""
    subjects = [
        statement.individual
        for statement in theory.statements
        if isinstance(statement, t.Assertion | t.Query) and statement.individual
    ]
    nominals = [concept.name for concept in concepts if isinstance(concept, c.Nominal)]
    return list(dict.fromkeys(subjects + nominals))


def _features(theory: t.Theory, concepts: list[c.Concept]) -> set[str]:
    """The roles that lead to values: those with a datatype as range, and those that are used as if they had one."""
    declared = {axiom.role.name for axiom in theory.of(t.FeatureRange)}
    restrictions = [concept for concept in concepts if isinstance(concept, c.Restriction)]
    return declared | {restriction.role.name for restriction in restrictions if _on_values(restriction, theory)}


def _macros(definitions: list[t.Definition], crisp: set[str]) -> dict[str, c.Concept]:
    """The names with one definition that does not lead back to them. They only abbreviate."""
    counts = Counter(definition.name.name for definition in definitions)
    single = {
        definition.name.name: definition.concept for definition in definitions if counts[definition.name.name] == 1
    }
    graph = nx.DiGraph(
        (name, part.name) for name, concept in single.items() for part in c.walk(concept) if isinstance(part, c.Name)
    )
    cyclic = {name for group in nx.strongly_connected_components(graph) if len(group) > 1 for name in group}
    cyclic.update(nx.nodes_with_selfloops(graph), crisp)
    return {name: concept for name, concept in single.items() if name not in cyclic}


def _on_values(concept: c.Restriction, theory: t.Theory) -> bool:
    """Whether the restriction tests a value, by a comparison or a fuzzy set."""
    if not isinstance(concept, c.Some | c.All):
        return isinstance(concept, c.Compare)
    filler = concept.operand
    while isinstance(filler, c.Modified | c.Not):
        filler = filler.operand
    return isinstance(filler, c.Name) and filler.name in theory.fuzzy_sets
