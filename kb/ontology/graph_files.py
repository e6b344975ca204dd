"""Writes an RDF graph in the syntax that a file's ending names."""

import re
from pathlib import Path

from rdflib import Graph

from kb.ontology.turtle import turtle_text
from kb.support.files import write_whole
from perception.errors import InputError, Place

SYNTAXES = {".owl": "xml", ".rdf": "xml", ".ttl": "turtle", ".nt": "nt"}
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def rdf_syntax(path: Path) -> str:
    """rdflib's name for the syntax that the file's ending stands for."""
    if path.suffix.lower() not in SYNTAXES:
        raise InputError(f"cannot be written with this ending. Use one of {', '.join(SYNTAXES)}.", Place(str(path)))
    return SYNTAXES[path.suffix.lower()]


def write_graph(graph: Graph, path: Path, *, shared: bool = False) -> Path:
    """The path, after the graph is written there. Every literal keeps its text. Others may read a `shared` file."""
    syntax = rdf_syntax(path)
    if syntax == "turtle":
        text = turtle_text(graph)
    elif syntax == "xml":
        text = _rdf_xml(graph, Place(str(path)))
    else:
        text = graph.serialize(format=syntax)
    return write_whole(path, text, shared=shared)


def _rdf_xml(graph: Graph, place: Place) -> str:
    try:
        text = graph.serialize(format="xml")
    except ValueError as error:
        message = f"RDF/XML cannot hold the property {str(error).split()[-1]}. Rename it, or write a .ttl file."
        raise InputError(message, place) from None
    if character := NOT_IN_XML.search(text):
        message = f"RDF/XML cannot hold the character U+{ord(character[0]):04X}. Remove it, or write a .ttl file."
        raise InputError(message, place)
    return text
