"""One ontology file as a graph, in whichever syntax it was saved."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path

from rdflib import OWL, RDF, Graph, URIRef
from rdflib.term import Node

from kb.ontology.syntaxes import parse_graph
from kb.ontology.terms import local_name
from perception.errors import InputError, Place
from perception.text import decoded, read_bytes

MAX_BYTES = 256 * 2**20
LONGEST_CACHED = 2**18  # Characters of a file whose graph is kept in memory.
XML_ENCODING = re.compile(r"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
# Where each syntax starts to describe a term: RDF/XML, Turtle, Manchester, then functional and OWL/XML assertions.
SUBJECT = re.compile(
    r"""rdf:(?:about|ID)="([^"]*)"[^/]*$|^(?:<([^>\s]+)>|([\w-]*:[^\s;,]+))\s+(?:a|\S+:\S+)|^\w+:\s+(\S+)\s*$"""
    r"""|^# \w+(?: Property)?: (\S+)"""
)


@dataclass(frozen=True)
class Document:
    """A file's graph, with the text in which to find the line of a statement."""

    path: Path
    text: str
    graph: Graph

    def is_named(self, iri: Node) -> bool:
        """Whether this is the IRI of the file's only ontology."""
        return set(self.graph.subjects(RDF.type, OWL.Ontology)) == {iri}

    def place(self, subject: Node, predicate: Node | None = None) -> Place:
        """The line that starts to describe the subject, or the one below it that names the predicate."""
        if not isinstance(subject, URIRef):
            return Place(str(self.path))
        name = local_name(subject)
        # The whole IRI is tried first, since homes have sensors of the same names.
        description = self._descriptions.get(str(subject)) or self._descriptions.get(name)
        if not description:
            return self.mention(name, predicate)
        word = local_name(predicate) if predicate else ""
        index = next((index for index in description if word in self._lines[index]), description.start)
        return Place(str(self.path), index + 1)

    def mention(self, text: str, predicate: Node | None = None) -> Place:
        """The first line with this text as a whole word, by preference one that also names the predicate."""
        word = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
        indices = [index for index, line in enumerate(self._lines) if text in line and word.search(line)]
        if predicate is not None:
            indices = [index for index in indices if local_name(predicate) in self._lines[index]] or indices
        return Place(str(self.path), indices[0] + 1 if indices else 0)

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _descriptions(self) -> dict[str, range]:
        """The indices of the lines that first describe each term, by its name as written and by its local name."""
        subjects = {}
        for index, line in enumerate(self._lines):
            if match := SUBJECT.search(line[:1000]):
                subjects[index] = match[match.lastindex or 0].strip("<>")
        descriptions: dict[str, range] = {}
        for start, end in pairwise([*subjects, len(self._lines)]):
            written = subjects[start]
            local = re.split(r"[#/:;]", written.rstrip("#/"))[-1]
            descriptions.setdefault(written, range(start, end))
            descriptions.setdefault(local, range(start, end))
        return descriptions


def read_document(path: Path) -> Document:
    """The file without its imports, with a graph that the caller may edit."""
    text = _text(path)
    if len(text) > LONGEST_CACHED:
        return Document(path, text, parse_graph(text, path))
    parsed = _parsed(text, path.absolute(), path)
    graph = Graph(store="SimpleMemory", bind_namespaces="none")
    for prefix, namespace in parsed.namespaces():
        graph.bind(prefix, namespace)
    graph += parsed
    return Document(path, text, graph)


def _text(path: Path) -> str:
    """The file's text. XML that is not Unicode is read in the encoding that it declares.

    Valid UTF-8 is taken as such whatever is declared, since an editor that saves as UTF-8 leaves the declaration.
    """
    raw = read_bytes(path, MAX_BYTES)
    text, encoding = decoded(raw, str(path))
    declared = XML_ENCODING.match(text)
    if declared and not any(name.lower().startswith("utf") for name in (encoding, declared[1])):
        with suppress(InputError):  # Python does not know the declared name.
            return decoded(raw, str(path), declared[1])[0]
    return text


@lru_cache(64)
def _parsed(text: str, base: Path, path: Path) -> Graph:
    """The graph, cached since a server reads the same modules many times. Relative IRIs depend on `base`."""
    return parse_graph(text, path)
