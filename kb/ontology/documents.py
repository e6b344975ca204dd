"""One ontology file as a graph, in whichever syntax it was saved."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from xml.sax import SAXParseException

import rdflib
from rdflib import OWL, RDF, Graph, URIRef
from rdflib.exceptions import ParserError
from rdflib.plugins.parsers.notation3 import BadSyntax
from rdflib.term import Node

from kb.ontology.terms import local_name
from perception.errors import InputError, Place
from perception.text import read_text

MAX_BYTES = 256 * 2**20
# Where each syntax starts to describe a term: RDF/XML, Turtle, Manchester, then functional and OWL/XML assertions.
SUBJECT = re.compile(
    r"""rdf:(?:about|ID)="([^"]*)"[^/]*$|^(?:<([^>\s]+)>|([\w-]*:[^\s;,]+))\s+(?:a|\S+:\S+)|^\w+:\s+(\S+)\s*$"""
    r"""|^# \w+(?: Property)?: (\S+)"""
)

# rdflib logs a traceback for each ill-typed literal, which validation reports properly.
logging.getLogger("rdflib.term").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Document:
    path: Path
    text: str
    graph: Graph

    def is_named(self, iri: Node) -> bool:
        return (iri, RDF.type, OWL.Ontology) in self.graph and len(
            set(self.graph.subjects(RDF.type, OWL.Ontology))
        ) == 1

    def place(self, subject: Node, predicate: Node | None = None) -> Place:
        """The line that starts to describe the subject, or the one below it that names the predicate."""
        name = local_name(subject)
        if not isinstance(subject, URIRef):
            return Place(str(self.path))
        if name not in self._described:
            return self.mention(name, predicate)
        first, last = self._described[name]
        named = (n for n in range(first, last) if predicate is not None and local_name(predicate) in self._lines[n])
        return Place(str(self.path), next(named, first) + 1)

    def mention(self, text: str, predicate: Node | None = None) -> Place:
        """The first line with this text as a whole word, by preference one that also names the predicate."""
        word = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
        found = [n for n, line in enumerate(self._lines) if text in line and word.search(line)]
        best = [n for n in found if predicate is not None and local_name(predicate) in self._lines[n]] or found
        return Place(str(self.path), best[0] + 1 if best else 0)

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _described(self) -> dict[str, tuple[int, int]]:
        starts = [(n, found) for n, line in enumerate(self._lines) if (found := SUBJECT.search(line[:1000]))]
        ends = [n for n, _ in starts[1:]] + [len(self._lines)]
        described: dict[str, tuple[int, int]] = {}
        for (first, found), last in zip(starts, ends, strict=False):
            name = re.split(r"[#/:;]", found[found.lastindex or 0].strip("<>").rstrip("#/"))[-1]
            described.setdefault(name, (first, last))
        return described


@contextmanager
def as_written() -> Iterator[None]:
    """Keeps rdflib from rewriting literals as it parses them: "none"^^xsd:boolean must stay wrong."""
    before, rdflib.NORMALIZE_LITERALS = rdflib.NORMALIZE_LITERALS, False
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        rdflib.NORMALIZE_LITERALS = before


def read_document(path: Path) -> Document:
    text = read_text(path, MAX_BYTES)
    graph = Graph(store="SimpleMemory", bind_namespaces="core")
    xml = re.match(r"\s*<(\?xml|!|[\w:]+\s)", text) is not None
    try:
        with as_written():
            graph.parse(data=text, format="xml" if xml else "turtle", publicID=path.absolute().as_uri())
    except SAXParseException as error:
        raise InputError(f"RDF/XML: {error.getMessage()}.", Place(str(path), error.getLineNumber() or 0)) from None
    except BadSyntax as error:
        raise InputError(f"Turtle: {error._why}.", Place(str(path), error.lines + 1)) from None
    except ParserError as error:
        raise InputError(f"RDF/XML: {error}.", Place(str(path))) from None
    return Document(path, text, graph)
