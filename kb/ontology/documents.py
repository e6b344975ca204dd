"""One ontology file as a graph, in whichever syntax it was saved."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from rdflib import OWL, RDF, Graph, URIRef
from rdflib.term import Node

from kb.ontology.syntaxes import parse_graph
from kb.ontology.terms import local_name
from perception.errors import InputError, Place
from perception.text import decoded, read_bytes

MAX_BYTES, REMEMBERED = 256 * 2**20, 2**18
XML_ENCODING = re.compile(r"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
# Where each syntax starts to describe a term: RDF/XML, Turtle, Manchester, then functional and OWL/XML assertions.
SUBJECT = re.compile(
    r"""rdf:(?:about|ID)="([^"]*)"[^/]*$|^(?:<([^>\s]+)>|([\w-]*:[^\s;,]+))\s+(?:a|\S+:\S+)|^\w+:\s+(\S+)\s*$"""
    r"""|^# \w+(?: Property)?: (\S+)"""
)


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
        # Homes have sensors of the same names.
        if not (lines := self._described.get(str(subject)) or self._described.get(name)):
            return self.mention(name, predicate)
        first, last = lines
        word = predicate and local_name(predicate)
        named = (n for n in range(first, last) if word and word in self._lines[n])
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
            written = found[found.lastindex or 0].strip("<>")
            for name in (written, re.split(r"[#/:;]", written.rstrip("#/"))[-1]):
                described.setdefault(name, (first, last))
        return described


def read_document(path: Path) -> Document:
    text = _text(path)
    if len(text) > REMEMBERED:
        return Document(path, text, parse_graph(text, path))
    parsed, graph = _parsed(text, path.absolute(), path), Graph(store="SimpleMemory", bind_namespaces="none")
    for prefix, namespace in parsed.namespaces():
        graph.bind(prefix, namespace)
    graph += parsed  # A copy, which the caller may edit.
    return Document(path, text, graph)


def _text(path: Path) -> str:
    """XML that is not Unicode is in the encoding that it declares. An editor that saves as UTF-8 leaves that line."""
    raw = read_bytes(path, MAX_BYTES)
    text, encoding = decoded(raw, str(path))
    declared = XML_ENCODING.match(text)
    if declared and not any(name.lower().startswith("utf") for name in (encoding, declared[1])):
        with suppress(InputError):  # Python does not know the declared name.
            return decoded(raw, str(path), declared[1])[0]
    return text


@lru_cache(64)
def _parsed(text: str, base: Path, path: Path) -> Graph:
    """A notebook or the workbench reads the same modules again and again. Relative IRIs depend on `base`."""
    return parse_graph(text, path)
