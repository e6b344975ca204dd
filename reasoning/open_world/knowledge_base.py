"""A theory prepared for open-world reasoning: its axioms as demands, and two programs over the same concepts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import networkx as nx

from perception.errors import Place
from reasoning.arrays import Floats
from reasoning.engine.closed_world import detached
from reasoning.engine.compiler import Rules, compile_concepts
from reasoning.engine.interpretation import Signature
from reasoning.engine.program import Program
from reasoning.engine.structure import THING, Structure
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.open_world.bounds import lower_bound


class Demand(NamedTuple):
    """Everywhere, an implication of this kind from body to head holds to at least this degree."""

    body: c.Concept
    head: c.Concept
    kind: str
    degree: float
    place: Place | None

    def force(self, premise: c.Concept) -> c.Concept:
        return detached(self.kind, premise, c.Constant(self.degree))


class KnowledgeBase:
    """`lower` gives what every model must reach; `value` gives degrees in the structure read as a model."""

    def __init__(self, theory: t.Theory, goals: Iterable[c.Concept]) -> None:
        self.theory = theory
        self.crisp = {each.name.name for each in theory.of(t.Crisp)}
        self.macros = _macros(theory.of(t.Definition), self.crisp)
        self.demands = list(self._demands())
        concepts = list(theory.concepts())
        self.features = {each.role.name for each in theory.of(t.FeatureRange)} | {
            each.role.name for each in concepts if isinstance(each, c.Restriction) and _on_values(each, theory)
        }
        self.individuals = list(
            dict.fromkeys(
                [
                    *(
                        each.individual
                        for each in theory.statements
                        if isinstance(each, t.Assertion | t.Query) and each.individual
                    ),
                    *(each.name for each in concepts if isinstance(each, c.Nominal)),
                ]
            )
        )
        heads = [*goals, *(each.concept for each in theory.of(t.Assertion) if not is_plain(each.concept))]
        heads += [*(demand.head for demand in self.demands), *self.macros.values()]
        wanted = [part for head in heads for part in self._parts(head)]
        wanted += [each for axiom in theory.of(t.Disjoint) for each in axiom.concepts]
        self.index = {concept: row for row, concept in enumerate(dict.fromkeys(wanted))}
        names = {each.name for each in concepts if isinstance(each, c.Name)}
        roles = {each.role.name for each in concepts if isinstance(each, c.Restriction)} - self.features
        edges = {(THING, c.Role(name, inverse)): THING for name in roles for inverse in (False, True)}

        def program(outputs: Sequence[c.Concept], rules: Rules, told: set[str]) -> Program:
            signature = Signature({THING: told}, edges, {THING: self.features}, named={THING})
            return compile_concepts([(THING, each) for each in outputs], rules, theory, signature)

        def lower(concept: c.Concept) -> c.Concept:
            return lower_bound(concept, theory, self.features, self.macros)

        bounds = [*map(lower, self.index), *(demand.force(lower(demand.body)) for demand in self.demands)]
        self._lower = program(bounds, {name: [lower(body)] for name, body in self.macros.items()}, names)
        values = [*self.index, *(demand.force(demand.body) for demand in self.demands)]
        self._value = program(values, {name: [body] for name, body in self.macros.items()}, names - set(self.macros))

    def lower(self, structure: Structure) -> Floats:
        """A row for each concept of `index`, then one for what each demand asks of its head."""
        return self._lower.run(structure.interpretation(self._lower))

    def value(self, structure: Structure) -> Floats:
        return self._value.run(structure.interpretation(self._value))

    def _demands(self) -> Iterable[Demand]:
        for each in self.theory.of(t.Inclusion):
            if each.head != c.TOP:
                yield Demand(each.body, each.head, c.in_logic(each.kind, self.theory.logic), each.degree, each.place)
        for definition in self.theory.of(t.Definition):
            if definition.name.name not in self.macros:
                yield Demand(definition.name, definition.concept, "z-implies", 1, definition.place)
                yield Demand(definition.concept, definition.name, "z-implies", 1, definition.place)

    def _parts(self, concept: c.Concept) -> Iterable[c.Concept]:
        yield concept
        if not (isinstance(concept, c.Restriction) and concept.role.name in self.features):
            if isinstance(concept, c.All):
                yield c.Some(concept.role, c.Not(concept.operand))  # What denying it asks for.
            for part in c.parts(concept):
                yield from self._parts(part)


def is_plain(concept: c.Concept) -> bool:
    """Whether asserting it just stores an edge. Such assertions are many, and need no column."""
    return isinstance(concept, c.Some) and isinstance(concept.operand, c.Nominal)


def _macros(definitions: list[t.Definition], crisp: set[str]) -> dict[str, c.Concept]:
    """The names with one definition that does not lead back to them. They only abbreviate."""
    counts = Counter(each.name.name for each in definitions)
    single = {each.name.name: each.concept for each in definitions if counts[each.name.name] == 1}
    graph = nx.DiGraph(
        (name, part.name) for name, concept in single.items() for part in c.walk(concept) if isinstance(part, c.Name)
    )
    cyclic = {name for group in nx.strongly_connected_components(graph) if len(group) > 1 for name in group}
    cyclic.update(nx.nodes_with_selfloops(graph), crisp)
    return {name: concept for name, concept in single.items() if name not in cyclic}


def _on_values(concept: c.Restriction, theory: t.Theory) -> bool:
    if not isinstance(concept, c.Some | c.All):
        return isinstance(concept, c.Compare)
    filler = concept.operand
    while isinstance(filler, c.Modified | c.Not):
        filler = filler.operand
    return isinstance(filler, c.Name) and filler.name in theory.fuzzy_sets
