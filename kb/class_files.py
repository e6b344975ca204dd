"""Learned classes as plain OWL, which imports the workspace's ontology."""

import os
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rdflib import OWL, RDF, XSD, BNode, Literal, URIRef
from rdflib.term import Node

from kb.conversion import write_graph
from kb.files import write_whole
from kb.ontology.fuzzy_owl_writer import Writer
from kb.ontology.loading import CATALOG, load_workspace
from kb.ontology.names import Names
from kb.ontology.terms import BASE, local_name, of_home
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
    ontology = load_workspace(root)
    names = Names(ontology.graph)
    # Of two homes' sensors with one name, this home's comes last and so is the one meant.
    individuals = dict(sorted(names.individuals.items(), key=lambda pair: str(pair[0]).startswith(of_home(home))))
    kinds = {"concept": names.classes, "role": names.roles, "individual": individuals}
    known = {
        (kind, name): str(term) for kind in kinds for term, name in kinds[kind].items() if name == local_name(term)
    }
    files = {name: each.path for each in ontology.documents for name in each.graph.subjects(RDF.type, OWL.Ontology)}
    writer = CrispWriter(theory, f"{BASE}rules/{target.stem}", known)
    writer.say(writer.ontology, {RDF.type: OWL.Ontology, OWL.imports: next(iter(files))})
    for statement in theory.statements:
        writer.statement(statement)
    catalog = Element("catalog", prefer="public", xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog")
    for name, path in files.items():
        SubElement(catalog, "uri", name=str(name), uri=quote(Path(os.path.relpath(path, target.parent)).as_posix()))
    indent(catalog)
    write_whole(target.with_name(CATALOG), tostring(catalog))
    return write_graph(writer.graph, target)
