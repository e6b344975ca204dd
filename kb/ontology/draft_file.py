"""Edits ingested.owl, and remembers which of its terms are as ingest wrote them."""

from collections.abc import Set
from hashlib import sha256
from pathlib import Path

from rdflib import OWL, RDF, RDFS, Graph, Literal, Namespace, URIRef
from rdflib.term import Node

from kb.ontology.loading import DRAFT, ROOT, Ontology
from kb.ontology.terms import PREFIXES
from kb.support.files import write_whole
from perception.errors import InputError, Place


class DraftFile:
    """The file may hold a user's edits too, since Protégé saves an edit where the statement stood.

    `drafted` has a digest of each term as ingest left it, and `save` updates it. Only such a term is ever removed.
    """

    def __init__(self, ontology: Ontology, root: Path, drafted: dict[str, str]) -> None:
        document = next((document for document in ontology.documents if document.path.name == DRAFT), None)
        if document is None:
            raise InputError(f"must import {DRAFT}. Add the import again.", Place(str(root / "ontologies" / ROOT)))
        self.ontology = ontology
        self.path = document.path
        self.graph = document.graph
        self.drafted = drafted
        self.unedited = {term for term in map(URIRef, drafted) if self._digest(term) == drafted[str(term)]}
        self._is_changed = False

    def is_as_drafted(self, term: Node) -> bool:
        """Whether the term is unedited, and no other file says anything of it."""
        others = (document.graph for document in self.ontology.documents if document.graph is not self.graph)
        return term in self.unedited and not any((term, None, None) in graph for graph in others)

    def new_term(self, namespace: Namespace, name: str, label: str, kind: URIRef = OWL.NamedIndividual) -> URIRef:
        """A newly declared and labelled term. It gets a number if the file has that name already."""
        term = namespace[name]
        number = 1
        while (term, None, None) in self.graph:
            number += 1
            term = namespace[f"{name}_{number}"]
        self.add(term, RDF.type, kind)
        self.add(term, RDFS.label, Literal(label))
        self.unedited.add(term)
        return term

    def add(self, subject: Node, predicate: Node, value: Node) -> None:
        triple = (subject, predicate, value)
        self._is_changed |= triple not in self.graph
        self.graph.add(triple)
        self.ontology.graph.add(triple)

    def remove(self, subject: Node, predicate: Node, value: Node) -> None:
        self._is_changed = True
        self.graph.remove((subject, predicate, value))
        self.ontology.graph.remove((subject, predicate, value))

    def remove_unused(self, needed: Set[Node | None]) -> None:
        """Removes each unedited term that is not needed, unless another file or a remaining statement names it."""
        kept = set(needed)
        for document in self.ontology.documents:
            if document.graph is not self.graph:
                kept |= document.graph.all_nodes()
        while unused := [term for term in self.unedited - kept if (None, None, term) not in self.ontology.graph]:
            for term in unused:
                for predicate, value in list(self.graph.predicate_objects(term)):
                    self.remove(term, predicate, value)
                self.unedited.discard(term)

    def save(self) -> None:
        """Updates `drafted`, and writes the file if it has changed."""
        self.drafted.clear()
        self.drafted.update({str(term): self._digest(term) for term in sorted(self.unedited)})
        if self._is_changed:
            ordered = Graph(store="SimpleMemory", bind_namespaces="core")  # It keeps the order, so diffs stay small.
            for prefix, namespace in PREFIXES.items():
                ordered.bind(prefix, namespace)
            ordered += sorted(self.graph, key=str)
            write_whole(self.path, ordered.serialize(format="xml"), shared=True)

    def _digest(self, term: Node) -> str:
        said = sorted(f"{predicate} {value}" for predicate, value in self.graph.predicate_objects(term))
        return sha256("\n".join(said).encode()).hexdigest()[:16]
