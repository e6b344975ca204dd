"""Writes concepts as OWL class expressions in an RDF graph."""

from collections.abc import Mapping, Sequence
from itertools import count
from urllib.parse import quote

from rdflib import OWL, RDF, RDFS, XSD, BNode, Graph, Literal, Namespace, URIRef
from rdflib.term import Node

from reasoning.language import concepts as c

KnownTerms = Mapping[tuple[str, str], str]  # The IRI of each kind (concept, role or individual) and name.


class OwlWriter:
    """Adds terms and class expressions to `graph`. A name that is not `known` becomes a term of the ontology `iri`."""

    def __init__(self, iri: str, known: KnownTerms) -> None:
        self.known = known
        self.namespace = Namespace(f"{iri}#")
        self.graph = Graph(store="SimpleMemory", bind_namespaces="core")
        self.graph.bind("", self.namespace)
        self.features: set[str] = set()  # The roles that lead to values, and not to individuals.
        self.writes_counts = True
        self._blank_numbers = count(1)

    def say(self, subject: Node, said: Mapping[URIRef, Node]) -> Node:
        """The subject, after these properties and values are added to it."""
        self.graph += ((subject, predicate, value) for predicate, value in said.items())
        return subject

    def blank(self, said: Mapping[URIRef, Node]) -> Node:
        """A new blank node. They are numbered, so that the same concepts give the same file."""
        return self.say(BNode(f"n{next(self._blank_numbers)}"), said)

    def items(self, nodes: Sequence[Node]) -> Node:
        """The head of a new RDF list."""
        rest: Node = RDF.nil
        for node in reversed(nodes):
            rest = self.blank({RDF.first: node, RDF.rest: rest})
        return rest

    def term(self, kind: str, name: str, declaration: URIRef) -> Node:
        """The IRI of a concept, role or individual, which is declared in the graph."""
        iri = self.known.get((kind, name)) or self.namespace[quote(name, safe="")]
        return self.say(URIRef(iri), {RDF.type: declaration})

    def named(self, name: c.Name) -> Node:
        return self.term("concept", name.name, OWL.Class)

    def individual(self, name: str) -> Node:
        return self.term("individual", name, OWL.NamedIndividual)

    def role(self, role: c.Role) -> Node:
        declaration = OWL.DatatypeProperty if role.name in self.features else OWL.ObjectProperty
        term = self.term("role", role.name, declaration)
        return self.blank({OWL.inverseOf: term}) if role.inverse else term

    def expression(self, concept: c.Concept) -> Node:
        """The class expression of a concept that OWL can express."""
        node = self.in_owl(concept)
        if node is None:
            raise ValueError(f"OWL cannot express {concept}")
        return node

    def in_owl(self, concept: c.Concept) -> Node | None:
        """The concept's class expression, or None if OWL lacks its outermost constructor."""
        match concept:
            case c.TOP:
                return OWL.Thing
            case c.BOTTOM:
                return OWL.Nothing
            case c.Name():
                return self.named(concept)
            case c.Nominal(name):
                return self._anonymous_class(OWL.oneOf, self.items([self.individual(name)]))
            case c.AtLeast(least, role, filler) if self.writes_counts:
                return self._cardinality(OWL.minQualifiedCardinality, int(least), role, filler)
            case c.Not(c.AtLeast(least, role, filler)) if self.writes_counts:
                return self._cardinality(OWL.maxQualifiedCardinality, int(least) - 1, role, filler)
            case c.Not(operand):
                return self._anonymous_class(OWL.complementOf, self.expression(operand))
            case c.Connective(kind, operands) if kind not in c.IMPLICATIONS:
                connective = OWL.intersectionOf if kind in c.CONJUNCTIONS else OWL.unionOf
                return self._anonymous_class(connective, self.items(list(map(self.expression, operands))))
            case c.Compare():
                return self.comparison(concept)
            case c.Some(role, c.Nominal(name)):
                return self.restriction(role, OWL.hasValue, self.individual(name))
            case c.Some(role, filler):
                return self.restriction(role, OWL.someValuesFrom, self.expression(filler))
            case c.All(role, filler):
                return self.restriction(role, OWL.allValuesFrom, self.expression(filler))
            case c.Self(role):
                return self.restriction(role, OWL.hasSelf, Literal(True))
        return None

    def comparison(self, comparison: c.Compare) -> Node:
        """The restriction of a feature to one value, or to the numbers on one side of a bound."""
        role, value = comparison.role, comparison.value
        if isinstance(value, str):
            return self.restriction(role, OWL.hasValue, Literal(value))
        if comparison.test == "=":
            return self.restriction(role, OWL.hasValue, Literal(float(value)))
        numbers = self.interval(value, None) if comparison.test == ">=" else self.interval(None, value)
        return self.restriction(role, OWL.someValuesFrom, numbers)

    def interval(self, low: float | None, high: float | None) -> Node:
        """The data range of the doubles between two bounds, of which one may be missing."""
        bounds = {XSD.minInclusive: low, XSD.maxInclusive: high}
        facets = {facet: Literal(float(bound)) for facet, bound in bounds.items() if bound is not None}
        return self.data_range(XSD.double, facets)

    def data_range(self, datatype: Node, facets: Mapping[URIRef, Node]) -> Node:
        limits = self.items([self.blank({facet: limit}) for facet, limit in facets.items()])
        return self.blank({RDF.type: RDFS.Datatype, OWL.onDatatype: datatype, OWL.withRestrictions: limits})

    def restriction(self, role: c.Role, quantifier: URIRef, filler: Node) -> Node:
        return self.blank({RDF.type: OWL.Restriction, OWL.onProperty: self.role(role), quantifier: filler})

    def _cardinality(self, kind: URIRef, bound: int, role: c.Role, filler: c.Concept) -> Node:
        restriction = self.restriction(role, OWL.onClass, self.expression(filler))
        return self.say(restriction, {kind: Literal(bound, datatype=XSD.nonNegativeInteger)})

    def _anonymous_class(self, constructor: URIRef, operand: Node) -> Node:
        return self.blank({RDF.type: OWL.Class, constructor: operand})
