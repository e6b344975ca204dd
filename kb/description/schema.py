"""The axioms from which memberships and edges follow."""

from collections.abc import Iterator

from rdflib import OWL, RDF, RDFS, BNode, URIRef
from rdflib.term import Node

from kb.ontology.expressions import Expressions
from reasoning.language import concepts as c
from reasoning.language.theory import Refusal

# Concepts that stay true when more becomes known. Only these can be evaluated soundly on what is asserted.
POSITIVE = (c.Name, c.Nominal, c.Constant, c.Connective, c.Some, c.AtLeast, c.Compare)


def class_inclusions(expressions: Expressions) -> Iterator[tuple[str, str]]:
    """Pairs of a named class and a wider one, which may be an operand of an intersection that includes it."""
    classes = expressions.names.classes
    for narrow, wide in _inclusion_axioms(expressions):
        if narrow in classes:
            operands = expressions.items(expressions.graph.value(wide, OWL.intersectionOf) or RDF.nil)
            for parent in (wide, *operands):
                if parent in classes:
                    yield classes[narrow], classes[parent]


def role_inclusions(expressions: Expressions) -> Iterator[tuple[c.Role, c.Role]]:
    """Pairs of a role and a wider one, from sub-, equivalent, inverse and symmetric properties."""
    graph = expressions.graph
    for predicate in (RDFS.subPropertyOf, OWL.equivalentProperty, OWL.inverseOf):
        for first, second in graph.subject_objects(predicate):
            is_anonymous_inverse = predicate == OWL.inverseOf and isinstance(first, BNode)
            is_built_in = str(second).startswith((str(OWL), str(RDFS)))
            if is_anonymous_inverse or is_built_in:
                continue
            narrow = expressions.role(first)
            wide = expressions.role(second)
            if predicate == OWL.inverseOf:
                wide = wide.inverted()
            yield narrow, wide
            if predicate != RDFS.subPropertyOf:
                yield wide, narrow
    for symmetric in graph.subjects(RDF.type, OWL.SymmetricProperty):
        role = expressions.role(symmetric)
        yield role, role.inverted()


def sufficient_conditions(expressions: Expressions, unused: list[str]) -> Iterator[tuple[c.Concept, str]]:
    """Pairs of a concept and a named class that all its instances are in, from domains, ranges and definitions.

    A definition that rests on absence, such as one with `not` or `only`, entails nothing and is added to `unused`.
    """
    graph = expressions.graph
    classes = expressions.names.classes
    roles = expressions.names.roles
    for term, domain in graph.subject_objects(RDFS.domain):
        if domain in classes and term in roles:
            yield c.Some(expressions.role(term), c.TOP), classes[domain]
    for term, range_ in graph.subject_objects(RDFS.range):
        if range_ in classes and term in roles and (term, RDF.type, OWL.DatatypeProperty) not in graph:
            yield c.Some(expressions.role(term).inverted(), c.TOP), classes[range_]
    for narrow, wide in _inclusion_axioms(expressions):
        if wide in classes and not isinstance(narrow, URIRef) and (wide, RDF.type, RDFS.Datatype) not in graph:
            if concept := _positive_concept(expressions, narrow):
                yield concept, classes[wide]
            else:
                unused.append(f"the definition of {classes[wide]}")


def _positive_concept(expressions: Expressions, node: Node) -> c.Concept | None:
    """The class expression at the node, or None if it cannot be read or does not stay true as more becomes known."""
    try:
        concept = expressions.concept(node)
    except Refusal:
        return None
    return concept if all(isinstance(part, POSITIVE) for part in c.walk(concept)) else None


def _inclusion_axioms(expressions: Expressions) -> list[tuple[Node, Node]]:
    """The narrower and the wider side of each subclass axiom, and of each equivalence in both directions."""
    graph = expressions.graph
    equivalent = list(graph.subject_objects(OWL.equivalentClass))
    return [*graph.subject_objects(RDFS.subClassOf), *equivalent, *((second, first) for first, second in equivalent)]
