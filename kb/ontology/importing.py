"""What a new OWL file needs in order to import a workspace's ontology."""

import os
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rdflib import OWL, RDF

from kb.ontology.catalogs import CATALOG
from kb.ontology.loading import load_workspace
from kb.ontology.names import Names
from kb.ontology.terms import local_name, of_home
from kb.support.files import write_whole


class Imported:
    """`known` has the IRI of each kind and name, and `files` the path of each ontology, the workspace's own first."""

    def __init__(self, root: Path, home: str | None = None) -> None:
        ontology = load_workspace(root)
        names = Names(ontology.graph)
        individuals = names.individuals
        if home:  # Of two homes' sensors with one name, this home's comes last and so is the one meant.
            individuals = dict(sorted(individuals.items(), key=lambda pair: str(pair[0]).startswith(of_home(home))))
        self.known = {
            (kind, name): str(term)
            for kind, terms in (("concept", names.classes), ("role", names.roles), ("individual", individuals))
            for term, name in terms.items()
            if name == local_name(term)
        }
        self.files = {
            str(iri): document.path
            for document in ontology.documents
            for iri in document.graph.subjects(RDF.type, OWL.Ontology)
        }

    @property
    def iri(self) -> str:
        """The IRI of the workspace's own ontology, which imports the others."""
        return next(iter(self.files))

    def write_catalog(self, folder: Path) -> None:
        """Writes the catalog by which Protégé finds the imports of a file in this folder."""
        catalog = Element("catalog", prefer="public", xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog")
        for iri, path in self.files.items():
            relative = Path(os.path.relpath(path, folder))
            SubElement(catalog, "uri", name=iri, uri=quote(relative.as_posix()))
        indent(catalog)
        write_whole(folder / CATALOG, tostring(catalog), shared=True)
