"""OWL class expressions in RDF, read as concepts."""

import math
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

from rdflib import OWL, RDF, RDFS, XSD, Graph, Literal, URIRef
from rdflib.term import Node

from kb.ontology.names import Names
from perception.errors import InputError
from reasoning.language import concepts as c
from reasoning.language.sexpr import MAX_NESTING
from reasoning.language.theory import Refusal

MAX_PARTS = 10_000
DEEPEST = MAX_NESTING // 2
FACETS = {XSD.minInclusive: ">=", XSD.minExclusive: ">=", XSD.maxInclusive: "<=", XSD.maxExclusive: "<="}
CARDINALITIES = {
    OWL.minCardinality: "min", OWL.minQualifiedCardinality: "min",
    OWL.maxCardinality: "max", OWL.maxQualifiedCardinality: "max",
    OWL.cardinality: "exactly", OWL.qualifiedCardinality: "exactly",
}  # fmt: skip


def literal_value(literal: Node) -> float | str:
    """A finite number of any datatype as a float, and any other term as its text."""
    value = literal.toPython() if isinstance(literal, Literal) else None
    if isinstance(value, bool):
        return str(value).lower() if str(literal) in ("0", "1") else str(literal)
    if isinstance(value, int | float | Decimal | Fraction):
        with suppress(OverflowError, ValueError):
            if math.isfinite(number := float(value)):
                return number
    return str(literal)


class Expressions:
    """Reads a graph's class expressions. Intersections and unions become `conjunction` and `disjunction`."""

    def __init__(self, graph: Graph, names: Names, conjunction: str = "g-and", disjunction: str = "g-or") -> None:
        self.graph = graph
        self.names = names
        self.connectives = {OWL.intersectionOf: conjunction, OWL.unionOf: disjunction}
        self._part_count = 0  # Nameless parts of the expression being read.

    def items(self, head: Node) -> list[Node]:
        try:
            return list(self.graph.items(head))
        except ValueError:
            raise InputError("an RDF list leads back to itself. Save the file again from Protégé.") from None

    def _count_part(self, depth: int) -> None:
        """Refuses too many parts. One that is used twice at each level would make a short file an endless concept."""
        self._part_count = self._part_count + 1 if depth else 0
        if self._part_count > MAX_PARTS:
            raise InputError(f"a class expression has over {MAX_PARTS:,} parts. Name its inner parts.")

    def role(self, node: Node) -> c.Role:
        inverse = None if isinstance(node, URIRef) else self.graph.value(node, OWL.inverseOf)
        return c.Role(self.names.of(inverse or node), inverse is not None)

    def concept(self, node: Node, depth: int = 0) -> c.Concept:
        """The concept of a class or a class expression. Raises `Refusal` for one that cannot be evaluated."""
        if isinstance(node, URIRef):
            return {OWL.Thing: c.TOP, OWL.Nothing: c.BOTTOM}.get(node) or c.Name(self.names.of(node))
        if depth > DEEPEST:
            raise InputError(f"a class expression is nested more than {DEEPEST} deep. Name its inner part.")
        self._count_part(depth)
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
        """The concept of a restriction that has these properties and values."""
        role = self.role(said[OWL.onProperty])
        is_on_data = self._is_on_data(said)
        if OWL.hasSelf in said:
            return c.Self(role)
        if (value := said.get(OWL.hasValue)) is not None:
            if isinstance(value, Literal):
                return c.Compare("=", role, literal_value(value))
            return c.Some(role, c.Nominal(self.names.of(value)))
        if OWL.someValuesFrom in said:
            filler = said[OWL.someValuesFrom]
            return self._values(role, filler, depth) if is_on_data else c.Some(role, self.concept(filler, depth))
        if OWL.allValuesFrom in said:
            filler = said[OWL.allValuesFrom]
            if not is_on_data:
                return c.All(role, self.concept(filler, depth))
            return c.joined("g-or", c.Not(c.Some(role, c.TOP)), self._values(role, filler, depth))
        for predicate, kind in CARDINALITIES.items():
            if predicate in said and isinstance(count := literal_value(said[predicate]), float):
                bounds = []
                if kind != "max":
                    bounds.append(self._at_least(count, role, said, depth))
                if kind != "min":
                    bounds.append(c.Not(self._at_least(count + 1, role, said, depth)))
                return c.joined("g-and", *bounds)
        raise Refusal(f"the restriction on {role.name} is incomplete. Save the file again from Protégé.")

    def _is_on_data(self, said: dict[Node, Node]) -> bool:
        """Whether a restriction is on a data property."""
        if (said[OWL.onProperty], RDF.type, OWL.DatatypeProperty) in self.graph:
            return True
        # The property may be declared in another file. Then a datatype as its filler tells.
        fillers = [said[link] for link in (OWL.someValuesFrom, OWL.allValuesFrom, OWL.onDataRange) if link in said]
        return any(
            str(filler).startswith(str(XSD)) or (filler, RDF.type, RDFS.Datatype) in self.graph for filler in fillers
        )

    def _at_least(self, count: float, role: c.Role, said: dict[Node, Node], depth: int) -> c.Concept:
        if not self._is_on_data(said):
            filler = self.concept(said.get(OWL.onClass, OWL.Thing), depth)
            return c.Some(role, filler) if count == 1 else c.AtLeast(count, role, filler)
        has_value = self._values(role, said.get(OWL.onDataRange, RDFS.Literal), depth)
        if count == 0:
            return c.TOP
        return has_value if count == 1 else c.BOTTOM  # A feature has one value at most.

    def _values(self, role: c.Role, node: Node, depth: int) -> c.Concept:
        """The concept of the things whose value of this feature is in a data range."""
        said = dict(self.graph.predicate_objects(node))
        if depth > DEEPEST:
            raise InputError(f"a data range of {role.name} is nested too deeply, or in itself. Flatten it.")
        self._count_part(depth)
        has_any_value = c.Some(role, c.TOP)
        if isinstance(node, URIRef) and self.is_fuzzy(node):
            return c.Some(role, c.Name(self.names.of(node)))
        if OWL.equivalentClass in said:
            return self._values(role, said[OWL.equivalentClass], depth + 1)
        for predicate, kind in ((OWL.intersectionOf, "g-and"), (OWL.unionOf, "g-or")):
            if predicate in said:
                return c.joined(kind, *(self._values(role, part, depth + 1) for part in self.items(said[predicate])))
        if OWL.datatypeComplementOf in said:
            excluded = self._values(role, said[OWL.datatypeComplementOf], depth + 1)
            return c.joined("g-and", has_any_value, c.Not(excluded))
        if OWL.oneOf in said:
            values = map(literal_value, self.items(said[OWL.oneOf]))
            return c.joined("g-or", *(c.Compare("=", role, value) for value in values))
        bounds = [
            _facet(role, facet, bound)
            for restriction in self.items(said.get(OWL.withRestrictions, RDF.nil))
            for facet, bound in self.graph.predicate_objects(restriction)
        ]
        return c.joined("g-and", *bounds) if bounds else has_any_value

    def is_fuzzy(self, datatype: Node) -> bool:
        return any(str(predicate).endswith("fuzzyLabel") for predicate in self.graph.predicates(datatype))


def _facet(role: c.Role, facet: Node, literal: Node) -> c.Concept:
    bound = literal_value(literal)
    if not isinstance(facet, URIRef) or facet not in FACETS or isinstance(bound, str):
        raise Refusal(f"{role.name} is restricted by {facet}; only bounds on numbers can be evaluated.")
    if facet in (XSD.minExclusive, XSD.maxExclusive):
        bound = math.nextafter(bound, math.inf if facet == XSD.minExclusive else -math.inf)
    return c.Compare(FACETS[facet], role, bound)
