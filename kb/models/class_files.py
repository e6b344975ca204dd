"""Learned classes as plain OWL, which imports the workspace's ontology."""

from pathlib import Path

from kb.ontology.fuzzy_owl_writer import crisp_owl
from kb.ontology.graph_files import write_graph
from kb.ontology.importing import Imported
from kb.ontology.terms import BASE
from reasoning.language.theory import Theory


def write_classes(theory: Theory, root: Path, home: str, target: Path) -> Path:
    """The file written. Beside it goes the catalog by which Protégé finds the import."""
    imported = Imported(root, home)
    graph = crisp_owl(theory, f"{BASE}rules/{target.stem}", imported.known, [imported.iri])
    imported.write_catalog(target.parent)
    return write_graph(graph, target, shared=True)
