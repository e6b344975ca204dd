"""Finds the class that a name in a log speaks of, by the ontology's labels, synonyms and name patterns."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
from rdflib import OWL, RDF, RDFS, SKOS
from rdflib.term import Node

from kb.ontology.loading import Ontology
from kb.ontology.terms import KERNEL, local_name
from perception.errors import InputError

Words = tuple[str, ...]


def words(name: str) -> Words:
    """The words and numbers of a name, without case: My_name2, myName2 and "MY NAME 2" have the same."""
    return tuple(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


class Mention(NamedTuple):
    """A phrase in a name. Of two, the greater is the longer, or else the later, which heads an English compound."""

    length: int
    start: int
    kind: Node


class Synonyms:
    """The names of the classes under a root."""

    def __init__(self, ontology: Ontology, root: Node) -> None:
        self.ontology = ontology
        graph = ontology.graph
        classes = sorted(graph.subjects(RDF.type, OWL.Class), key=str)
        kinds = [kind for kind in classes if kind != root and root in ontology.ancestors(kind)]
        self.exact = {
            words(str(name)): kind for kind in kinds for name in (local_name(kind), *graph.objects(kind, RDFS.label))
        }
        synonyms = {words(str(name)): kind for kind in kinds for name in graph.objects(kind, SKOS.altLabel)}
        self.phrases = synonyms | self.exact
        self.patterns = [(kind, str(pattern)) for kind in kinds for pattern in graph.objects(kind, KERNEL.namePattern)]
        self.longest = max(map(len, self.phrases), default=0)

    def within(self, name: str | None) -> Node | None:
        """The class of the longest phrase in the name; of two as long, the later."""
        best = max(self._mentions(words(name or "")), default=None)
        return best.kind if best else None

    def all_within(self, name: str | None) -> list[Node]:
        """The classes of all phrases in the name."""
        return [mention.kind for mention in self._mentions(words(name or ""))]

    def _mentions(self, name: Words) -> Iterator[Mention]:
        for start in range(len(name)):
            for length in range(1, min(self.longest, len(name) - start) + 1):
                if kind := self.phrases.get(name[start : start + length]):
                    yield Mention(length, start, kind)

    def matching(self, names: pl.Series) -> dict[str, Node]:
        """For each name that fits a pattern, the class of the first."""
        classes: dict[str, Node] = {}
        for kind, pattern in reversed(self.patterns):
            try:
                # Polars matches in linear time, whatever pattern a workspace holds.
                classes |= dict.fromkeys(names.filter(names.str.contains(pattern)), kind)
            except pl.exceptions.ComputeError:
                place = self.ontology.place(kind, KERNEL.namePattern)
                raise InputError(f"{pattern} is no regular expression. Mend this namePattern.", place) from None
        return classes
