"""The triples of an OWL file, read as statements of a theory."""

from collections.abc import Iterator

from rdflib import OWL, RDF, RDFS, Literal, URIRef
from rdflib.term import Node

from kb.ontology.expressions import Expressions, literal_value
from kb.ontology.names import STANDARD
from reasoning.language import concepts as c
from reasoning.language import theory as t

TRAITS = {
    OWL.FunctionalProperty: "functional",
    OWL.TransitiveProperty: "transitive",
    OWL.ReflexiveProperty: "reflexive",
}


def statements(read: Expressions, subject: Node, predicate: Node, value: Node) -> Iterator[t.Statement]:
    """What one triple states. Individuals are called by their IRIs. Annotations and declarations state nothing."""
    names = read.names
    graph = read.graph
    if (subject, RDF.type, RDFS.Datatype) in graph or (subject, RDF.type, OWL.AnnotationProperty) in graph:
        return
    if predicate == RDFS.subClassOf:
        yield t.Inclusion(read.concept(subject), read.concept(value))
    elif predicate == OWL.equivalentClass:
        first, second = sorted(map(read.concept, (subject, value)), key=lambda side: not isinstance(side, c.Name))
        if isinstance(first, c.Name) and not isinstance(second, c.Name):
            yield t.Definition(first, second)
        else:
            yield from (t.Inclusion(first, second), t.Inclusion(second, first))
    elif predicate == OWL.disjointWith:
        yield t.Disjoint((read.concept(subject), read.concept(value)))
    elif predicate == OWL.members and (subject, RDF.type, OWL.AllDisjointClasses) in graph:
        yield t.Disjoint(tuple(map(read.concept, read.items(value))))
    elif predicate == OWL.disjointUnionOf:
        pieces = tuple(map(read.concept, read.items(value)))
        yield t.Disjoint(pieces)
        yield t.Definition(c.Name(names.of(subject)), c.joined(read.connectives[OWL.unionOf], *pieces))
    elif subject in names.individuals and predicate == RDF.type and not str(value).startswith(STANDARD):
        yield t.Assertion(str(subject), read.concept(value))
    elif subject in names.individuals and predicate in names.roles and isinstance(value, Literal):
        yield t.Assertion(str(subject), c.Compare("=", read.role(predicate), literal_value(value)))
    elif subject in names.individuals and predicate in names.roles and isinstance(value, URIRef):
        yield t.Assertion(str(subject), c.Some(read.role(predicate), c.Nominal(str(value))))
    elif subject in names.roles:
        yield from _about_role(read, subject, predicate, value)


def _about_role(read: Expressions, subject: Node, predicate: Node, value: Node) -> Iterator[t.Statement]:
    role = read.role(subject)
    if predicate == RDF.type and isinstance(value, URIRef) and value in TRAITS:
        yield t.RoleTrait(TRAITS[value], role)
    elif (predicate, value) == (RDF.type, OWL.InverseFunctionalProperty):
        yield t.RoleTrait("functional", role.inverted())
    elif (predicate, value) == (RDF.type, OWL.SymmetricProperty):
        yield t.RoleInclusion(role.inverted(), role)
    elif predicate == RDFS.subPropertyOf and not str(value).startswith(STANDARD):
        yield t.RoleInclusion(role, read.role(value))
    elif predicate in (OWL.inverseOf, OWL.equivalentProperty):
        other = read.role(value).inverted() if predicate == OWL.inverseOf else read.role(value)
        yield from (t.RoleInclusion(role, other), t.RoleInclusion(other, role))
    elif predicate == RDFS.domain:
        yield t.Inclusion(c.Some(role, c.TOP), read.concept(value))
    elif predicate == RDFS.range and (subject, RDF.type, OWL.DatatypeProperty) not in read.graph:
        yield t.Inclusion(c.Some(role.inverted(), c.TOP), read.concept(value))
