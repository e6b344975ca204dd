"""An ontology's individuals and what it says of them, as the arrays that the learner reads."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np
from rdflib import OWL, RDF, SKOS, XSD, Graph, Literal, URIRef
from rdflib.term import Node

from kb.description.schema import class_inclusions, role_inclusions, sufficient_conditions
from kb.ontology.expressions import Expressions, literal_value
from kb.ontology.names import STANDARD, Names
from kb.ontology.terms import local_name
from perception.errors import InputError, suggestion
from reasoning.arrays import Floats, Ints
from reasoning.expressions.facts import Facts, Pairs, included
from reasoning.expressions.learner import instances
from reasoning.language import concepts as c

UNUSED = {OWL.sameAs: "SameAs", OWL.propertyChainAxiom: "SubPropertyChain", OWL.hasKey: "HasKey"}
ANNOTATIONS = (str(SKOS), "http://purl.org/dc/")  # Namespaces of annotations that files use without declaring them.
PROPERTY_KINDS = (OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty)

RoleInclusions = list[tuple[c.Role, c.Role]]  # The narrower one first.


class Assertions:
    """The `facts` of a graph, without the properties in `exclude`, and what is needed to print results about them.

    `individuals` gives each individual's number, and `unused` names the axioms from which nothing was inferred.
    """

    def __init__(self, graph: Graph, exclude: Collection[str] = ()) -> None:
        self.graph = graph
        self.stated: dict[Node, list[tuple[Node, Node]]] = defaultdict(list)  # Subjects and values, by predicate.
        for subject, predicate, value in graph:
            self.stated[predicate].append((subject, value))
        self.properties = self._declare_properties()
        self.names = Names(graph)
        self.individuals = {term: index for index, term in enumerate(sorted(self._individuals(), key=str))}
        self.datatypes: dict[str, Node] = {}  # Of each numeric property.
        self.literals: dict[tuple[str, str], Literal] = {}  # Each property's texts, with their language or type.
        self.unused = [f"{word} axioms" for predicate, word in UNUSED.items() if predicate in self.stated]

        expressions = Expressions(graph, self.names)
        subroles = list(role_inclusions(expressions))
        conditions = list(sufficient_conditions(expressions, self.unused))
        asserted = self._facts(self._excluded(exclude, subroles), subroles, expressions)
        self.facts = _classified(asserted, conditions)

    def _declare_properties(self) -> list[Node]:
        """The object and data properties in use. Undeclared ones are declared, so that each gets a name."""
        properties = []
        for predicate, pairs in self.stated.items():
            kind = next((kind for kind in PROPERTY_KINDS if (predicate, RDF.type, kind) in self.graph), None)
            if kind is None and not str(predicate).startswith((*STANDARD, str(XSD), *ANNOTATIONS)):
                _, value = pairs[0]
                kind = OWL.DatatypeProperty if isinstance(value, Literal) else OWL.ObjectProperty
                self.graph.add((predicate, RDF.type, kind))
            if kind in (OWL.ObjectProperty, OWL.DatatypeProperty):
                properties.append(predicate)
        return properties

    def _individuals(self) -> set[Node]:
        """Whatever is declared an individual, is in one of the ontology's classes, or has or is a property's value."""
        typed = self.stated[RDF.type]
        types = {kind for _, kind in typed}
        classes = {kind for kind in types if not str(kind).startswith(STANDARD)} | {OWL.NamedIndividual, OWL.Thing}
        members = {term for term, kind in typed if kind in classes}
        related = {term for predicate in self.properties for pair in self.stated[predicate] for term in pair}
        return members | {term for term in related if not isinstance(term, Literal)}

    def _excluded(self, words: Collection[str], subroles: RoleInclusions) -> set[str]:
        """The properties that the words name, with their inverses and sub-properties, which would give them away."""
        known = self.names.roles.values()
        aliases = self.names.aliases()["role"] if any(word not in known for word in words) else {}
        below = _subproperties(list(known), subroles)
        excluded: set[str] = set()
        for word in words:
            name = aliases.get(word.strip("<>"), word)
            if name not in below:
                raise InputError(f"the ontology has no property {word} to exclude.{suggestion(word, below)}")
            excluded.update(below[name])
        return excluded

    def _facts(self, excluded: set[str], subroles: RoleInclusions, expressions: Expressions) -> Facts:
        """What is asserted, before definitions, domains and ranges add members to classes."""
        subroles = [pair for pair in subroles if excluded.isdisjoint(role.name for role in pair)]
        predicates = {self.names.of(predicate): predicate for predicate in self.properties}
        predicates = {name: predicate for name, predicate in predicates.items() if name not in excluded}
        numbers, texts = self._values(predicates, subroles)
        return Facts(
            size=len(self.individuals),
            classes=self._members(),
            roles=self._edges(predicates),
            numbers=numbers,
            texts=texts,
            names=self._unique_names(),
            subclasses=list(class_inclusions(expressions)),
            subroles=subroles,
            transitive={self.names.of(term) for term in self.graph.subjects(RDF.type, OWL.TransitiveProperty)},
        )

    def _members(self) -> dict[str, Ints]:
        members = defaultdict(list)
        for term, kind in self.stated[RDF.type]:
            if term in self.individuals and kind in self.names.classes:
                members[self.names.classes[kind]].append(self.individuals[term])
        return {name: _array(individuals) for name, individuals in members.items()}

    def _edges(self, predicates: dict[str, Node]) -> dict[str, Pairs]:
        edges = {}
        for name, predicate in predicates.items():
            pairs = [(source, target) for source, target in self.stated[predicate] if not isinstance(target, Literal)]
            if pairs:
                sources = _array(self.individuals[source] for source, _ in pairs)
                targets = _array(self.individuals[target] for _, target in pairs)
                edges[name] = (sources, targets)
        return edges

    def _values(
        self, predicates: dict[str, Node], subroles: RoleInclusions
    ) -> tuple[dict[str, tuple[Ints, Floats]], dict[str, dict[str, Ints]]]:
        """The `numbers` and the `texts` of the facts. A property has the values of its sub-properties too."""
        asserted = {
            name: [
                (self.individuals[term], value) for term, value in self.stated[predicate] if isinstance(value, Literal)
            ]
            for name, predicate in predicates.items()
        }
        numbers = {}
        texts = {}
        for name, below in _subproperties(asserted, subroles).items():
            held = [pair for subproperty in below for pair in asserted.get(subproperty, ())]
            measured, holders_of = self._numbers_and_texts(name, held)
            if measured:
                numbers[name] = (_array(holder for holder, _ in measured), np.array([value for _, value in measured]))
            texts[name] = {text: _array(holders) for text, holders in holders_of.items()}
        return numbers, texts

    def _numbers_and_texts(
        self, name: str, held: list[tuple[int, Literal]]
    ) -> tuple[list[tuple[int, float]], dict[str, list[int]]]:
        """One property's numbers with their holders, and the holders of each text. Notes their types, for printing."""
        measured = []
        holders_of = defaultdict(list)
        datatypes: Counter[URIRef] = Counter()
        for holder, literal in held:
            value = str(literal.value).lower() if isinstance(literal.value, bool) else literal_value(literal)
            if isinstance(value, str):
                holders_of[value].append(holder)
                self.literals[name, value] = literal
            else:
                measured.append((holder, value))
                datatypes[literal.datatype or XSD.double] += 1
        if datatypes:
            self.datatypes[name] = max(sorted(datatypes), key=datatypes.__getitem__)
        return measured, holders_of

    def _unique_names(self) -> dict[int, str]:
        """The local name of each individual that does not share it with another."""
        names = {index: local_name(term) for term, index in self.individuals.items() if isinstance(term, URIRef)}
        uses = Counter(names.values())
        return {index: name for index, name in names.items() if uses[name] == 1}


def _subproperties(names: Collection[str], subroles: RoleInclusions) -> dict[str, list[str]]:
    """For each property, itself and all that it includes in either direction."""
    return included(names, [(narrow.name, wide.name) for narrow, wide in subroles])


def _array(numbers: Iterable[int]) -> Ints:
    return np.fromiter(numbers, np.int64)


def _classified(facts: Facts, conditions: list[tuple[c.Concept, str]]) -> Facts:
    """The facts with the members that follow from the classes' sufficient conditions, which may build on each other."""
    while gained := list(_new_members(facts, conditions)):
        classes = dict(facts.classes)
        for name, members in gained:
            classes[name] = np.union1d(classes.get(name, members), members)
        facts = replace(facts, classes=classes)
    return facts


def _new_members(facts: Facts, conditions: list[tuple[c.Concept, str]]) -> Iterator[tuple[str, Ints]]:
    """Each class with the individuals that meet a condition of it and are not yet its members, if there are any."""
    for concept, name in conditions:
        is_new = instances(facts, concept)
        is_new[facts.members.get(name, [])] = False
        if is_new.any():
            yield name, np.flatnonzero(is_new)
