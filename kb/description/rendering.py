"""A learned expression in Manchester syntax, with values of the types that the ontology gives them."""

from rdflib import OWL, XSD, Literal, URIRef, Variable
from rdflib.term import Node

from kb.description.assertions import Assertions
from kb.ontology.manchester import Axiom, manchester
from kb.ontology.owl_writer import OwlWriter
from kb.ontology.terms import local_name
from reasoning.language import concepts as c

FACETS = {">=": XSD.minInclusive, "<=": XSD.maxInclusive}


def rendered(concept: c.Concept, assertions: Assertions) -> str:
    """The concept as one line of Manchester syntax."""
    writer = _WordWriter(assertions)
    whole = Axiom(writer.expression(concept), None, None, list(writer.graph))
    return manchester(whole, writer.graph, lambda term: str(term) if isinstance(term, Variable) else local_name(term))


class _WordWriter(OwlWriter):
    """Writes each name and value as a `Variable`, which stands for a word that is printed as it is."""

    def __init__(self, assertions: Assertions) -> None:
        super().__init__("", {})
        self.assertions = assertions

    def term(self, kind: str, name: str, declaration: URIRef) -> Node:
        return Variable(f"<{name}>" if "/" in name else name)

    def comparison(self, comparison: c.Compare) -> Node:
        """The restriction that tests a property's value, written with the type that the ontology gives that value."""
        role = comparison.role
        value = comparison.value
        if isinstance(value, str):
            literal = self.assertions.literals[role.name, value]
            written = value if isinstance(literal.value, bool) else _quoted(literal)
            return self.restriction(role, OWL.hasValue, Variable(written))
        datatype = Variable(f"xsd:{local_name(self.assertions.datatypes[role.name])}")
        bound = Variable(str(value).removesuffix(".0"))
        return self.restriction(role, OWL.someValuesFrom, self.data_range(datatype, {FACETS[comparison.test]: bound}))


def _quoted(literal: Literal) -> str:
    text = str(literal).replace("\\", "\\\\").replace('"', '\\"')
    if literal.datatype not in (None, XSD.string):
        return f'"{text}"^^<{literal.datatype}>'
    return f'"{text}"@{literal.language}' if literal.language else f'"{text}"'
