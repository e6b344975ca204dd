"""An ontology's individuals and what it says of them, as the arrays that the learner reads."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np
from rdflib import OWL, RDF, SKOS, XSD, Graph, Literal, URIRef
from rdflib.term import Node

from kb.description.schema import class_inclusions, definitions, role_inclusions
from kb.ontology.expressions import Expressions, literal_value
from kb.ontology.names import STANDARD, Names
from kb.ontology.terms import local_name
from perception.errors import InputError, suggestion
from reasoning.arrays import Ints
from reasoning.expressions.facts import Facts, included
from reasoning.expressions.learner import instances
from reasoning.language import concepts as c

UNUSED = {OWL.sameAs: "SameAs", OWL.propertyChainAxiom: "SubPropertyChain", OWL.hasKey: "HasKey"}
ANNOTATIONS = (str(SKOS), "http://purl.org/dc/")  # Which files use without declaring them.


class Assertions:
    def __init__(self, graph: Graph, exclude: Collection[str] = ()) -> None:
        self.graph = graph
        self.stated: dict[Node, list[tuple[Node, Node]]] = defaultdict(list)
        for subject, predicate, value in graph:
            self.stated[predicate].append((subject, value))
        self.properties = self._properties()
        self.names = Names(graph)
        self.individuals = {term: index for index, term in enumerate(sorted(self._individuals(), key=str))}
        self.datatypes: dict[str, Node] = {}  # Of each numeric property.
        self.literals: dict[tuple[str, str], Literal] = {}  # Each property's texts, with their language or type.
        self.unused = [f"{word} axioms" for predicate, word in UNUSED.items() if predicate in self.stated]
        expressions = Expressions(graph, self.names)
        subroles = list(role_inclusions(expressions))
        defined = list(definitions(expressions, self.unused))
        self.facts = _classified(self._facts(self._excluded(exclude, subroles), subroles, expressions), defined)

    def _properties(self) -> list[Node]:
        """Declares those that are only used, so that each gets a name of its own."""
        graph, found = self.graph, list[Node]()
        kinds = (OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty)
        for term, pairs in self.stated.items():
            told = [kind for kind in kinds if (term, RDF.type, kind) in graph]
            if not told and not str(term).startswith((*STANDARD, str(XSD), *ANNOTATIONS)):
                told = [kinds[isinstance(pairs[0][1], Literal)]]
                graph.add((term, RDF.type, told[0]))
            found += [term] * bool(told and told[0] != OWL.AnnotationProperty)
        return found

    def _individuals(self) -> set[Node]:
        typed = self.stated[RDF.type]
        kinds = {kind for kind in {kind for _, kind in typed} if not str(kind).startswith(STANDARD)}
        kinds |= {OWL.NamedIndividual, OWL.Thing}
        related = {term for each in self.properties for pair in self.stated[each] for term in pair}
        return {term for term, kind in typed if kind in kinds} | {t for t in related if not isinstance(t, Literal)}

    def _excluded(self, words: Collection[str], subroles: list[tuple[c.Role, c.Role]]) -> set[str]:
        """With their inverses and sub-properties, which would give them away."""
        known = self.names.roles.values()
        aliases = self.names.aliases()["role"] if any(word not in known for word in words) else {}
        below = included(list(known), [(narrow.name, wide.name) for narrow, wide in subroles])
        for word in words:
            if aliases.get(word.strip("<>"), word) not in below:
                raise InputError(f"the ontology has no property {word} to exclude.{suggestion(word, below)}")
        return {name for word in words for name in below[aliases.get(word.strip("<>"), word)]}

    def _facts(self, excluded: set[str], subroles: list[tuple[c.Role, c.Role]], expressions: Expressions) -> Facts:
        index, name_of, members = self.individuals, self.names.of, defaultdict[str, list[int]](list)
        for term, kind in self.stated[RDF.type]:
            if term in index and kind in self.names.classes:
                members[self.names.classes[kind]].append(index[term])
        subroles = [pair for pair in subroles if excluded.isdisjoint(role.name for role in pair)]
        edges, values = {}, {}
        for term in self.properties:
            if (name := name_of(term)) not in excluded:
                values[name] = [(index[s], value) for s, value in self.stated[term] if isinstance(value, Literal)]
                if pairs := [(index[s], index[o]) for s, o in self.stated[term] if not isinstance(o, Literal)]:
                    edges[name] = (_array(s for s, _ in pairs), _array(o for _, o in pairs))
        numbers, texts = {}, {}
        for name, below in included(values, [(narrow.name, wide.name) for narrow, wide in subroles]).items():
            held = [pair for each in below for pair in values.get(each, ())]
            measured, holders = self._values(name, held)
            if measured:
                numbers[name] = (_array(holder for holder, _ in measured), np.array([value for _, value in measured]))
            texts[name] = {text: _array(each) for text, each in holders.items()}
        local = {at: local_name(term) for term, at in index.items() if isinstance(term, URIRef)}
        uses = Counter(local.values())
        return Facts(
            len(index),
            {name: _array(each) for name, each in members.items()},
            edges,
            numbers,
            texts,
            {at: name for at, name in local.items() if uses[name] == 1},
            list(class_inclusions(expressions)),
            subroles,
            {name_of(term) for term in self.graph.subjects(RDF.type, OWL.TransitiveProperty)},
        )

    def _values(
        self, name: str, held: list[tuple[int, Literal]]
    ) -> tuple[list[tuple[int, float]], dict[str, list[int]]]:
        measured, holders, datatypes = [], defaultdict(list), Counter[URIRef]()
        for holder, literal in held:
            value = str(literal.value).lower() if isinstance(literal.value, bool) else literal_value(literal)
            if isinstance(value, str):
                holders[value].append(holder)
                self.literals[name, value] = literal
            else:
                measured.append((holder, value))
                datatypes[literal.datatype or XSD.double] += 1
        if datatypes:
            self.datatypes[name] = max(sorted(datatypes), key=datatypes.__getitem__)
        return measured, holders


def _array(numbers: Iterable[int]) -> Ints:
    return np.fromiter(numbers, np.int64)


def _classified(facts: Facts, defined: list[tuple[c.Concept, str]]) -> Facts:
    """With the members that follow from definitions, domains and ranges, which may build on each other."""

    def gains() -> Iterator[tuple[str, Ints]]:
        for concept, name in defined:
            holds = instances(facts, concept)
            holds[facts.members.get(name, [])] = False
            if holds.any():
                yield name, np.flatnonzero(holds)

    while gained := list(gains()):
        classes = dict(facts.classes)
        for name, members in gained:
            classes[name] = np.union1d(classes.get(name, members), members)
        facts = replace(facts, classes=classes)
    return facts
