"""The axioms from which memberships and edges follow."""

from collections.abc import Iterator

from rdflib import OWL, RDF, RDFS, BNode, URIRef
from rdflib.term import Node

from kb.ontology.expressions import Expressions
from reasoning.language import concepts as c
from reasoning.language.theory import Refusal

POSITIVE = (c.Name, c.Nominal, c.Constant, c.Connective, c.Some, c.AtLeast, c.Compare)


def class_inclusions(expressions: Expressions) -> Iterator[tuple[str, str]]:
    """Between named classes, also where the wider one is a part of an intersection."""
    graph, classes = expressions.graph, expressions.names.classes
    for narrow, wide in _subclasses(expressions):
        parts = expressions.items(graph.value(wide, OWL.intersectionOf) or RDF.nil) if narrow in classes else []
        yield from ((classes[narrow], classes[each]) for each in (wide, *parts) if {narrow, each} <= classes.keys())


def role_inclusions(expressions: Expressions) -> Iterator[tuple[c.Role, c.Role]]:
    graph, role = expressions.graph, expressions.role
    for predicate in (RDFS.subPropertyOf, OWL.equivalentProperty, OWL.inverseOf):
        for first, second in graph.subject_objects(predicate):
            anonymous_inverse = predicate == OWL.inverseOf and isinstance(first, BNode)
            if not anonymous_inverse and not str(second).startswith((str(OWL), str(RDFS))):
                narrow, wide = role(first), role(second).inverted() if predicate == OWL.inverseOf else role(second)
                yield narrow, wide
                if predicate != RDFS.subPropertyOf:
                    yield wide, narrow
    yield from ((role(each), role(each).inverted()) for each in graph.subjects(RDF.type, OWL.SymmetricProperty))


def definitions(expressions: Expressions, unused: list[str]) -> Iterator[tuple[c.Concept, str]]:
    """Sufficient conditions of named classes. One that rests on absence entails nothing, and is added to `unused`."""
    graph, classes = expressions.graph, expressions.names.classes
    for predicate in (RDFS.domain, RDFS.range):
        for term, kind in graph.subject_objects(predicate):
            valued = (term, RDF.type, OWL.DatatypeProperty) in graph
            if kind in classes and term in expressions.names.roles and not (valued and predicate == RDFS.range):
                role = expressions.role(term)
                yield c.Some(role.inverted() if predicate == RDFS.range else role, c.TOP), classes[kind]
    for narrow, wide in _subclasses(expressions):
        if wide in classes and not isinstance(narrow, URIRef) and (wide, RDF.type, RDFS.Datatype) not in graph:
            try:
                concept = expressions.concept(narrow)
            except Refusal:
                concept = None
            if concept and all(isinstance(each, POSITIVE) for each in c.walk(concept)):
                yield concept, classes[wide]
            else:
                unused.append(f"the definition of {classes[wide]}")


def _subclasses(expressions: Expressions) -> list[tuple[Node, Node]]:
    same = list(expressions.graph.subject_objects(OWL.equivalentClass))
    return [*expressions.graph.subject_objects(RDFS.subClassOf), *same, *((b, a) for a, b in same)]
