"""Finds the class that a name in a log speaks of, by the ontology's labels, synonyms and name patterns."""

import re
from collections.abc import Iterator

import polars as pl
from rdflib import OWL, RDF, RDFS, SKOS
from rdflib.term import Node

from kb.ontology.loading import Ontology
from kb.ontology.terms import KERNEL, local_name
from perception.errors import InputError

Words = tuple[str, ...]


def words(name: str) -> Words:
    """My_name, myName2 and "MY NAME" start with the same words."""
    return tuple(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


class Synonyms:
    """The names of the classes under a root."""

    def __init__(self, ontology: Ontology, root: Node) -> None:
        self.ontology, graph = ontology, ontology.graph
        kinds = sorted(
            (kind for kind in graph.subjects(RDF.type, OWL.Class) if root in ontology.ancestors(kind)[1:]), key=str
        )
        self.exact = {
            words(str(name)): kind for kind in kinds for name in (local_name(kind), *graph.objects(kind, RDFS.label))
        }
        self.phrases = {
            words(str(name)): kind for kind in kinds for name in graph.objects(kind, SKOS.altLabel)
        } | self.exact
        self.patterns = [(kind, str(pattern)) for kind in kinds for pattern in graph.objects(kind, KERNEL.namePattern)]
        self.longest = max(map(len, self.phrases), default=0)

    def within(self, name: str | None) -> Node | None:
        """The class of the longest phrase in the name; of two, the later, which heads an English compound."""
        return max(self._found(words(name or "")), default=(0, 0, None), key=lambda found: found[:2])[2]

    def all_within(self, name: str | None) -> list[Node]:
        """The classes of all phrases in the name."""
        return [kind for *_, kind in self._found(words(name or "")) if kind]

    def _found(self, said: Words) -> Iterator[tuple[int, int, Node | None]]:
        for start in range(len(said)):
            for length in range(1, min(self.longest, len(said) - start) + 1):
                if kind := self.phrases.get(said[start : start + length]):
                    yield length, start, kind

    def matching(self, names: pl.Series) -> dict[str, Node]:
        """For each name that fits a pattern, the class of the first."""
        found: dict[str, Node] = {}
        for kind, pattern in reversed(self.patterns):
            try:
                # Polars matches in linear time, whatever pattern a workspace holds.
                found |= dict.fromkeys(names.filter(names.str.contains(pattern)), kind)
            except pl.exceptions.ComputeError:
                place = self.ontology.place(kind, KERNEL.namePattern)
                raise InputError(f"{pattern} is no regular expression. Mend this namePattern.", place) from None
        return found
