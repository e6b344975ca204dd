"""OWL class expressions in RDF, read as concepts."""

import math
from contextlib import suppress

from rdflib import OWL, RDF, RDFS, XSD, Graph, Literal, URIRef
from rdflib.term import Node

from kb.ontology.names import Names
from perception.errors import InputError
from reasoning.language import concepts as c
from reasoning.language.sexpr import MAX_NESTING
from reasoning.language.theory import Refusal

MAX_PARTS = 10_000
FACETS = {XSD.minInclusive: ">=", XSD.minExclusive: ">=", XSD.maxInclusive: "<=", XSD.maxExclusive: "<="}
CARDINALITIES = {
    OWL.minCardinality: "min", OWL.minQualifiedCardinality: "min",
    OWL.maxCardinality: "max", OWL.maxQualifiedCardinality: "max",
    OWL.cardinality: "exactly", OWL.qualifiedCardinality: "exactly",
}  # fmt: skip


def literal_value(literal: Node) -> float | str:
    value = literal.toPython() if isinstance(literal, Literal) else None
    if isinstance(value, bool) and str(literal) in ("0", "1"):
        return str(value).lower()
    if isinstance(literal, Literal) and not isinstance(value, bool | str) and hasattr(value, "__float__"):
        with suppress(OverflowError, ValueError):
            if math.isfinite(number := float(literal.toPython())):
                return number
    return str(literal)


class Expressions:
    """`conjunction` and `disjunction` are the connectives that intersections and unions stand for."""

    def __init__(self, graph: Graph, names: Names, conjunction: str = "g-and", disjunction: str = "g-or") -> None:
        self.graph, self.names = graph, names
        self.connectives = {OWL.intersectionOf: conjunction, OWL.unionOf: disjunction}
        self.unfolded = 0  # Nameless parts of the expression being read.

    def items(self, head: Node) -> list[Node]:
        try:
            return list(self.graph.items(head))
        except ValueError:
            raise InputError("an RDF list leads back to itself. Save the file again from Protégé.") from None

    def _unfold(self, depth: int) -> None:
        """A part that is used twice at each level would make a short file into an endless expression."""
        self.unfolded = self.unfolded + 1 if depth else 0
        if self.unfolded > MAX_PARTS:
            raise InputError(f"a class expression has over {MAX_PARTS:,} parts. Name its inner parts.")

    def role(self, node: Node) -> c.Role:
        inverse = None if isinstance(node, URIRef) else self.graph.value(node, OWL.inverseOf)
        return c.Role(self.names.of(inverse or node), inverse is not None)

    def concept(self, node: Node, depth: int = 0) -> c.Concept:
        if isinstance(node, URIRef):
            return {OWL.Thing: c.TOP, OWL.Nothing: c.BOTTOM}.get(node) or c.Name(self.names.of(node))
        if depth > MAX_NESTING // 2:
            raise InputError(f"a class expression is nested more than {MAX_NESTING // 2} deep. Name its inner part.")
        self._unfold(depth)
        said = dict(self.graph.predicate_objects(node))
        for predicate, kind in self.connectives.items():
            if predicate in said and (members := self.items(said[predicate])):
                return c.joined(kind, *(self.concept(member, depth + 1) for member in members))
        if OWL.complementOf in said:
            return c.Not(self.concept(said[OWL.complementOf], depth + 1))
        if OWL.oneOf in said and (members := self.items(said[OWL.oneOf])):
            return c.joined("g-or", *(c.Nominal(self.names.of(member)) for member in members))
        if OWL.onProperty in said:
            return self._restriction(said, depth + 1)
        raise Refusal("an anonymous class is no OWL 2 class expression. Save the file again from Protégé.")

    def _restriction(self, said: dict[Node, Node], depth: int) -> c.Concept:
        role = self.role(said[OWL.onProperty])
        valued = (said[OWL.onProperty], RDF.type, OWL.DatatypeProperty) in self.graph
        # The property may be declared in another file, which a datatype as its filler gives away.
        fillers = [said[each] for each in (OWL.someValuesFrom, OWL.allValuesFrom, OWL.onDataRange) if each in said]
        valued |= any(
            str(each).startswith(str(XSD)) or (each, RDF.type, RDFS.Datatype) in self.graph for each in fillers
        )
        if OWL.hasSelf in said:
            return c.Self(role)
        if (value := said.get(OWL.hasValue)) is not None:
            if isinstance(value, Literal):
                return c.Compare("=", role, literal_value(value))
            return c.Some(role, c.Nominal(self.names.of(value)))
        if OWL.someValuesFrom in said:
            filler = said[OWL.someValuesFrom]
            return self._values(role, filler, depth) if valued else c.Some(role, self.concept(filler, depth))
        if OWL.allValuesFrom in said:
            filler = said[OWL.allValuesFrom]
            if not valued:
                return c.All(role, self.concept(filler, depth))
            return c.joined("g-or", c.Not(c.Some(role, c.TOP)), self._values(role, filler, depth))
        for predicate, kind in CARDINALITIES.items():
            if predicate in said and isinstance(count := literal_value(said[predicate]), float):
                least = [self._at_least(count, role, said, valued, depth)] if kind != "max" else []
                most = [c.Not(self._at_least(count + 1, role, said, valued, depth))] if kind != "min" else []
                return c.joined("g-and", *least, *most)
        raise Refusal(f"the restriction on {role.name} is incomplete. Save the file again from Protégé.")

    def _at_least(self, count: float, role: c.Role, said: dict[Node, Node], valued: bool, depth: int) -> c.Concept:
        if valued:  # A feature has one value at most.
            values = self._values(role, said.get(OWL.onDataRange, RDFS.Literal), depth)
            return c.TOP if count == 0 else values if count == 1 else c.BOTTOM
        filler = self.concept(said.get(OWL.onClass, OWL.Thing), depth)
        return c.Some(role, filler) if count == 1 else c.AtLeast(count, role, filler)

    def _values(self, role: c.Role, node: Node, depth: int) -> c.Concept:
        """That the feature's value is in a data range."""
        said = dict(self.graph.predicate_objects(node))
        if depth > MAX_NESTING // 2:
            raise InputError(f"a data range of {role.name} is nested too deeply, or in itself. Flatten it.")
        self._unfold(depth)
        if isinstance(node, URIRef) and self.is_fuzzy(node):
            return c.Some(role, c.Name(self.names.of(node)))
        if OWL.equivalentClass in said:
            return self._values(role, said[OWL.equivalentClass], depth + 1)
        for predicate, kind in ((OWL.intersectionOf, "g-and"), (OWL.unionOf, "g-or")):
            if predicate in said:
                return c.joined(kind, *(self._values(role, each, depth + 1) for each in self.items(said[predicate])))
        if OWL.datatypeComplementOf in said:
            return c.joined(
                "g-and", c.Some(role, c.TOP), c.Not(self._values(role, said[OWL.datatypeComplementOf], depth + 1))
            )
        if OWL.oneOf in said:
            return c.joined(
                "g-or", *(c.Compare("=", role, literal_value(each)) for each in self.items(said[OWL.oneOf]))
            )
        facets = [
            pair
            for each in self.items(said.get(OWL.withRestrictions, RDF.nil))
            for pair in self.graph.predicate_objects(each)
        ]
        return c.joined("g-and", *(_facet(role, *pair) for pair in facets)) if facets else c.Some(role, c.TOP)

    def is_fuzzy(self, datatype: Node) -> bool:
        return any(str(predicate).endswith("fuzzyLabel") for predicate in self.graph.predicates(datatype))


def _facet(role: c.Role, facet: Node, literal: Node) -> c.Concept:
    bound = literal_value(literal)
    if not isinstance(facet, URIRef) or facet not in FACETS or isinstance(bound, str):
        raise Refusal(f"{role.name} is restricted by {facet}; only bounds on numbers can be evaluated.")
    if facet in (XSD.minExclusive, XSD.maxExclusive):
        bound = math.nextafter(bound, math.inf if facet == XSD.minExclusive else -math.inf)
    return c.Compare(FACETS[facet], role, bound)
