"""An ontology with everything that it imports, found offline through Protégé's catalogs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from rdflib import OWL, RDF, RDFS, Graph, URIRef
from rdflib.term import Node

from kb.ontology.catalogs import CATALOG, Catalogs, split_address
from kb.ontology.documents import Document, read_document
from kb.ontology.terms import KERNEL, LOCATION, SENSOR
from kb.support.files import inside
from perception.errors import InputError, Place

ROOT = "home.owl"
DRAFT = "ingested.owl"
OVERRIDDEN = (LOCATION.locatedAt, SENSOR.attachedTo, KERNEL.denotes)  # The user's value replaces the draft's.
KINDS = (KERNEL.Sensor, LOCATION.Room, SENSOR.Object)


class MissingImport(NamedTuple):
    iri: Node
    importer: Document

    @property
    def error(self) -> InputError:
        entry = f'<uri name="{self.iri}" uri="FILE"/>'
        remedy = f"Save it beside this file and put {entry} first in {CATALOG}; nothing is downloaded."
        return InputError(f"the import {self.iri} is not found. {remedy}", self.importer.mention(str(self.iri)))


@dataclass
class Ontology:
    """The import closure, the importing file first."""

    documents: list[Document]
    catalogs: list[Path]
    missing: list[MissingImport]

    @cached_property
    def graph(self) -> Graph:
        """The triples and prefixes of all documents."""
        union = Graph(store="SimpleMemory", bind_namespaces="core")
        for document in self.documents:
            union += document.graph
            for prefix, namespace in document.graph.namespaces():
                if prefix:
                    union.bind(prefix, namespace, override=False)
        return union

    def whole(self) -> "Ontology":
        """This ontology. Raises `InputError` if an import is missing."""
        if self.missing:
            raise self.missing[0].error
        return self

    def place(self, subject: Node, predicate: Node | None = None, value: Node | None = None) -> Place:
        """Where a statement is made or, failing that, where its subject is described."""
        for pattern in ((subject, predicate, value), (subject, predicate, None), (subject, None, None)):
            for document in self.documents:
                if pattern in document.graph:
                    return document.place(subject, pattern[1])
        return Place(str(self.documents[0].path))

    def ancestors(self, kind: Node) -> list[Node]:
        """The class and its named superclasses, nearest first."""
        ancestors = [kind]
        for ancestor in ancestors:
            for parent in self.graph.objects(ancestor, RDFS.subClassOf):
                if isinstance(parent, URIRef) and parent not in ancestors:
                    ancestors.append(parent)
        return ancestors

    def kinds(self, individual: Node) -> list[Node]:
        """The individual's classes, most specific first."""
        kinds = {kind for stated in self.graph.objects(individual, RDF.type) for kind in self.ancestors(stated)}
        return sorted(kinds, key=lambda kind: (-len(self.ancestors(kind)), str(kind)))


def load(path: Path, confine: Path | None = None) -> Ontology:
    """The file and its imports. Nothing is fetched, and with `confine` no file outside that folder is read."""
    return with_imports(read_document(path), [path.parent], confine)


def with_imports(
    first: Document, folders: Sequence[Path], confine: Path | None, known: Sequence[Document] = ()
) -> Ontology:
    """The import closure. An import is one of the `known` documents, or is looked for from each folder in turn."""
    catalogs = [Catalogs(folder, confine) for folder in folders]
    already_read = {document.path.resolve(): document for document in known}
    documents = {first.path.resolve(): first}
    waiting = [first]
    missing = []
    for document in waiting:
        for iri in sorted(document.graph.objects(None, OWL.imports), key=str):
            candidates = chain(
                (other.path for other in (*waiting, *known) if other.is_named(iri)),
                (catalog.locate(str(iri)) for catalog in catalogs),
                (_beside(folder, iri, document) for folder in folders),
            )
            file = next(filter(None, candidates), None)
            if file is None or not os.path.isfile(file):  # noqa: PTH113
                missing.append(MissingImport(iri, document))
            elif (real := file.resolve()) not in documents:
                documents[real] = already_read.get(real) or read_document(inside(confine, file) if confine else file)
                waiting.append(documents[real])
    return Ontology(waiting, [path for catalog in catalogs for path in catalog.entries], missing)


def _beside(folder: Path, iri: Node, importer: Document) -> Path | None:
    """A file named as the IRI ends, which is where Protégé looks when its catalog is out of date."""
    name = Path(split_address(str(iri))[1]).name
    files = [file for file in sorted(folder.iterdir()) if name in (file.name, file.stem) and file.is_file()]
    if (iri, RDF.type, OWL.Ontology) not in importer.graph:  # It imports another ontology of a like name.
        files = [file for file in files if file.resolve() != importer.path.resolve()]
    return files[0] if files else None


def load_workspace(root: Path) -> Ontology:
    """The home's ontology, without the drafted statements that the user's own files contradict."""
    ontology = load(inside(root, "ontologies", ROOT).absolute(), root.absolute()).whole()
    draft = next((document.graph for document in ontology.documents if document.path.name == DRAFT), Graph())
    for document in ontology.documents:
        if document.graph is not draft:
            _remove_overridden(draft, document.graph, ontology)
    return Ontology(ontology.documents, ontology.catalogs, [])  # A new one, since the union of the graphs is cached.


def _remove_overridden(draft: Graph, stated: Graph, ontology: Ontology) -> None:
    """Removes from the draft each room, object, class or binding for which the user has stated another."""
    for subject in set(draft.subjects(unique=True)) & set(stated.subjects(unique=True)):
        for predicate in OVERRIDDEN:
            if (subject, predicate, None) in stated:
                draft.remove((subject, predicate, None))
        specific_kinds = set(stated.objects(subject, RDF.type)) - {SENSOR.NumericSensor, *KINDS}
        if any(ancestor in KINDS for kind in specific_kinds for ancestor in ontology.ancestors(kind)):
            for kind in set(draft.objects(subject, RDF.type)) - {SENSOR.NumericSensor, OWL.NamedIndividual}:
                draft.remove((subject, RDF.type, kind))
