"""An ontology with everything that it imports, found offline through Protégé's catalogs."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from rdflib import OWL, RDF, RDFS, Graph, URIRef
from rdflib.term import Node

from kb.files import inside
from kb.ontology.documents import Document, read_document
from kb.ontology.terms import KERNEL, LOCATION, SENSOR
from kb.ontology.xml_checks import checked_root
from perception.errors import InputError, Place
from perception.text import read_text

CATALOG, CATALOG_BYTES = "catalog-v001.xml", 4 * 2**20
ROOT, DRAFT = "home.owl", "ingested.owl"
OVERRIDDEN = (LOCATION.locatedAt, SENSOR.attachedTo, KERNEL.denotes)
KINDS = (KERNEL.Sensor, LOCATION.Room, SENSOR.Object)


@dataclass
class Ontology:
    """The import closure, the importing file first."""

    documents: list[Document]
    catalogs: list[Path]
    missing: list[InputError]  # Imports that were not found.

    @cached_property
    def graph(self) -> Graph:
        union = Graph(store="SimpleMemory", bind_namespaces="core")
        for document in self.documents:
            union += document.graph
            for prefix, namespace in document.graph.namespaces():
                if prefix:
                    union.bind(prefix, namespace, override=False)
        return union

    def whole(self) -> "Ontology":
        if self.missing:
            raise self.missing[0]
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
        found = [kind]
        for each in found:
            found += [
                up for up in self.graph.objects(each, RDFS.subClassOf) if isinstance(up, URIRef) and up not in found
            ]
        return found

    def kinds(self, individual: Node) -> list[Node]:
        """The individual's classes, most specific first."""
        told = {each for kind in self.graph.objects(individual, RDF.type) for each in self.ancestors(kind)}
        return sorted(told, key=lambda kind: (-len(self.ancestors(kind)), str(kind)))


def load(path: Path, confine: Path | None = None) -> Ontology:
    """Nothing is fetched, and with `confine` no file outside that folder is read."""
    catalog = path.parent / CATALOG
    located = _catalog(inside(confine, catalog) if confine else catalog) if catalog.exists() else {}
    documents = {path.resolve(): read_document(path)}
    waiting, missing = list(documents.values()), []
    for document in waiting:
        for iri in sorted(document.graph.objects(None, OWL.imports), key=str):
            if any(each.is_named(iri) for each in documents.values()):
                continue
            file = located.get(str(iri)) or _beside(path.parent, iri)
            if file is None or not file.is_file():
                message = (
                    f'the import {iri} is not found. Save it beside this file and add <uri name="{iri}" uri="FILE"/>'
                )
                missing.append(
                    InputError(f"{message} to {CATALOG}; nothing is downloaded.", document.mention(str(iri)))
                )
            elif file.resolve() not in documents:
                documents[file.resolve()] = read_document(inside(confine, file) if confine else file)
                waiting.append(documents[file.resolve()])
    return Ontology(waiting, [catalog] if catalog.exists() else [], missing)


def _catalog(path: Path) -> dict[str, Path]:
    checked_root(text := read_text(path, CATALOG_BYTES), path)
    entries = ElementTree.fromstring(text.lstrip()).findall(".//{*}uri")
    addresses = {entry.get("name", ""): _split(entry.get("uri", "")) for entry in entries}
    return {name: path.parent / file for name, (scheme, file) in addresses.items() if scheme in ("", "file")}


def _split(address: str) -> tuple[str, str]:
    """The scheme and the path, by RFC 3986, appendix B, which takes any text."""
    scheme, path = re.findall(r"(?:([^:/?#]+):)?(?://[^/?#]*)?([^?#]*)", address)[0]
    return scheme.lower(), unquote(path)


def _beside(folder: Path, iri: Node) -> Path | None:
    """A file named as the IRI ends, which is where Protégé looks when its catalog is out of date."""
    name = Path(_split(str(iri))[1]).name
    return next((file for file in sorted(folder.iterdir()) if name in (file.name, file.stem) and file.is_file()), None)


def load_workspace(root: Path) -> Ontology:
    """The home's ontology, without the drafted statements that the user's own files contradict."""
    ontology = load(inside(root, "ontologies", ROOT).absolute(), root.absolute()).whole()
    draft = next((document.graph for document in ontology.documents if document.path.name == DRAFT), Graph())
    for document in (document for document in ontology.documents if document.graph is not draft):
        for subject in set(draft.subjects(unique=True)) & set(document.graph.subjects(unique=True)):
            for predicate in OVERRIDDEN:
                if (subject, predicate, None) in document.graph:
                    draft.remove((subject, predicate, None))
            told = set(document.graph.objects(subject, RDF.type)) - {SENSOR.NumericSensor, *KINDS}
            if any(set(KINDS) & set(ontology.ancestors(kind)) for kind in told):
                for kind in set(draft.objects(subject, RDF.type)) - {SENSOR.NumericSensor, OWL.NamedIndividual}:
                    draft.remove((subject, RDF.type, kind))
    return Ontology(ontology.documents, ontology.catalogs, [])
