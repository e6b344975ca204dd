"""Converts between rule and ontology syntaxes."""

import re
import stat
from contextlib import suppress
from pathlib import Path

from rdflib import Graph

from kb.files import write_whole
from kb.models import Model
from kb.ontology.catalogs import CATALOG
from kb.ontology.documents import read_document
from kb.ontology.fuzzy_owl import switched_off_rules
from kb.ontology.fuzzy_owl_writer import fuzzy_owl
from kb.ontology.importing import Imported
from kb.ontology.terms import BASE, slug
from kb.ontology.turtle import turtle_text
from kb.rule_files import FUZZYDL_SUFFIXES, is_fuzzydl, read_rules
from kb.workspace import Workspace
from perception.errors import InputError, Place
from reasoning.language.theory import Logic, Theory
from reasoning.language.writer import statement_text, theory_text

SYNTAXES = {".owl": "xml", ".rdf": "xml", ".ttl": "turtle", ".nt": "nt"}
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def convert(source: str | Path, target: str | Path) -> Path:
    """Writes a new file, in the syntax of its ending: .fdl, .seq, .owl, .rdf, .ttl or .nt. No degree changes.

    Rules written into a workspace import its ontology, and get a catalog by which Protégé finds that.
    """
    source, target = Path(source), Path(target)
    if target.exists():
        raise InputError("already exists, and is left as it is. Choose another name.", Place(str(target)))
    shared = source.exists() and bool(source.stat().st_mode & stat.S_IROTH)  # The source may be a private export.
    if target.suffix.lower() in FUZZYDL_SUFFIXES:
        return write_whole(target, theory_text(read_rules(source)) + _switched_off(source), shared=shared)
    rdf_syntax(target)
    if not is_fuzzydl(source):
        return write_graph(read_document(source).graph, target, shared=shared)
    theory, iri, root = read_rules(source), f"{BASE}rules/{slug(target.stem)}", None
    if source.resolve().parent.parent.name == "rules" and not theory.of(Logic):
        # The files of a model share one logic, which OWL has to state.
        theory += Theory((Logic(Model(source.resolve().parent).rules.logic),))
    with suppress(InputError):
        root = Workspace(target.parent).root
    if root is None:
        return write_graph(fuzzy_owl(theory, iri, {}), target, shared=shared)
    imported = Imported(root)
    write_graph(fuzzy_owl(theory, iri, imported.known, list(imported.files)[:1]), target, shared=shared)
    if not target.with_name(CATALOG).exists():
        imported.write_catalog(target.parent)
    return target


def rdf_syntax(path: Path) -> str:
    if path.suffix.lower() not in SYNTAXES:
        raise InputError(f"cannot be written with this ending. Use one of {', '.join(SYNTAXES)}.", Place(str(path)))
    return SYNTAXES[path.suffix.lower()]


def write_graph(graph: Graph, path: Path, *, shared: bool = False) -> Path:
    """Every literal keeps its text."""
    syntax = rdf_syntax(path)
    if syntax == "turtle":
        text = turtle_text(graph)
    elif syntax == "xml":
        text = _rdf_xml(graph, Place(str(path)))
    else:
        text = graph.serialize(format=syntax)
    return write_whole(path, text, shared=shared)


def _rdf_xml(graph: Graph, place: Place) -> str:
    try:
        text = graph.serialize(format="xml")
    except ValueError as error:
        message = f"RDF/XML cannot hold the property {str(error).split()[-1]}. Rename it, or write a .ttl file."
        raise InputError(message, place) from None
    if character := NOT_IN_XML.search(text):
        message = f"RDF/XML cannot hold the character U+{ord(character[0]):04X}. Remove it, or write a .ttl file."
        raise InputError(message, place)
    return text


def _switched_off(source: Path) -> str:
    """The source's switched-off rules as comments, since fuzzyDL has no switch."""
    rules = [] if is_fuzzydl(source) else switched_off_rules(read_document(source))
    return "".join(f"% Switched off: {' '.join(statement_text(rule).split())}\n" for rule in rules)
