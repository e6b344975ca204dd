"""A learned expression in Manchester syntax, with values of the types that the ontology gives them."""

from rdflib import OWL, RDF, XSD, BNode, Graph, Literal, Variable
from rdflib.term import Node

from kb.description.assertions import Assertions
from kb.ontology.manchester import Axiom, manchester
from kb.ontology.terms import local_name
from reasoning.language import concepts as c

FACETS = {">=": XSD.minInclusive, "<=": XSD.maxInclusive}


def rendered(concept: c.Concept, assertions: Assertions) -> str:
    graph = Graph(store="SimpleMemory")  # In which a variable is a word that is printed as it is.

    def described(said: dict[Node, Node]) -> Node:
        subject = BNode()
        for predicate, value in said.items():
            graph.add((subject, predicate, value))
        return subject

    def items(nodes: list[Node]) -> Node:
        return described({RDF.first: nodes[0], RDF.rest: items(nodes[1:])}) if nodes else RDF.nil

    def word(name: str) -> Node:
        return Variable(f"<{name}>" if "/" in name else name)

    def restriction(role: c.Role, said: dict[Node, Node]) -> Node:
        term = described({OWL.inverseOf: word(role.name)}) if role.inverse else word(role.name)
        return described({OWL.onProperty: term, **said})

    def node(concept: c.Concept) -> Node:
        match concept:
            case c.Name(name):
                return word(name)
            case c.Nominal(name):
                return described({OWL.oneOf: items([word(name)])})
            case c.Not(c.AtLeast(count, role, filler)):
                return restriction(role, {OWL.maxQualifiedCardinality: Literal(count - 1), OWL.onClass: node(filler)})
            case c.AtLeast(count, role, filler):
                return restriction(role, {OWL.minQualifiedCardinality: Literal(count), OWL.onClass: node(filler)})
            case c.Not(operand):
                return described({OWL.complementOf: node(operand)})
            case c.Connective(kind, operands):
                connective = OWL.intersectionOf if kind in c.CONJUNCTIONS else OWL.unionOf
                return described({connective: items(list(map(node, operands)))})
            case c.Some(role, c.Nominal(name)):
                return restriction(role, {OWL.hasValue: word(name)})
            case c.Some(role, filler):
                return restriction(role, {OWL.someValuesFrom: node(filler)})
            case c.All(role, filler):
                return restriction(role, {OWL.allValuesFrom: node(filler)})
            case c.Compare(_, role, str(text)):
                literal = assertions.literals[role.name, text]
                written = text if isinstance(literal.value, bool) else _quoted(literal)
                return restriction(role, {OWL.hasValue: Variable(written)})
            case c.Compare(test, role, value):
                facets = items([described({FACETS[test]: Variable(str(value).removesuffix(".0"))})])
                datatype = Variable(f"xsd:{local_name(assertions.datatypes[role.name])}")
                values = described({OWL.onDatatype: datatype, OWL.withRestrictions: facets})
                return restriction(role, {OWL.someValuesFrom: values})
        return OWL.Thing if concept == c.TOP else OWL.Nothing

    whole = Axiom(node(concept), None, None, [])
    return manchester(whole, graph, lambda term: str(term) if isinstance(term, Variable) else local_name(term))


def _quoted(literal: Literal) -> str:
    text = str(literal).replace("\\", "\\\\").replace('"', '\\"')
    if literal.datatype in (None, XSD.string):
        return f'"{text}"' + (f"@{literal.language}" if literal.language else "")
    return f'"{text}"^^<{literal.datatype}>'
