"""Learned classes as plain OWL, which imports the workspace's ontology."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path

from rdflib import OWL, RDF, XSD, BNode, Literal, URIRef
from rdflib.term import Node

from kb.ontology.fuzzy_owl_writer import Writer
from kb.ontology.graph_files import write_graph
from kb.ontology.importing import Imported
from kb.ontology.terms import BASE
from reasoning.language import concepts as c
from reasoning.language.theory import Theory


class CrispWriter(Writer):
    """Writes counts as OWL's cardinalities, and numbers its blank nodes so that the same classes give the same file."""

    def __init__(self, theory: Theory, iri: str, known: Mapping[tuple[str, str], str]) -> None:
        super().__init__(theory, iri, known)
        self.blanks = count(1)

    def say(self, subject: Node, said: Mapping[URIRef, Node]) -> Node:
        return super().say(BNode(f"n{next(self.blanks)}") if isinstance(subject, BNode) else subject, said)

    def in_owl(self, concept: c.Concept) -> Node | None:
        match concept:
            case c.AtLeast(least, role, filler):
                kind, bound = OWL.minQualifiedCardinality, int(least)
            case c.Not(c.AtLeast(least, role, filler)):
                kind, bound = OWL.maxQualifiedCardinality, int(least) - 1
            case _:
                return super().in_owl(concept)
        said = {RDF.type: OWL.Restriction, OWL.onProperty: self.role(role), OWL.onClass: self.expression(filler)}
        return self.say(BNode(), said | {kind: Literal(bound, datatype=XSD.nonNegativeInteger)})


def write_classes(theory: Theory, root: Path, home: str, target: Path) -> Path:
    """Also writes the catalog by which Protégé finds the import."""
    imported = Imported(root, home)
    writer = CrispWriter(theory, f"{BASE}rules/{target.stem}", imported.known)
    writer.say(writer.ontology, {RDF.type: OWL.Ontology, OWL.imports: URIRef(next(iter(imported.files)))})
    for statement in theory.statements:
        writer.statement(statement)
    imported.write_catalog(target.parent)
    return write_graph(writer.graph, target, shared=True)
