"""Converts between rule and ontology syntaxes."""

import stat
from contextlib import suppress
from pathlib import Path

from kb.models.model import Model
from kb.ontology.catalogs import CATALOG
from kb.ontology.documents import read_document
from kb.ontology.fuzzy_owl import switched_off_rules
from kb.ontology.fuzzy_owl_writer import fuzzy_owl
from kb.ontology.graph_files import rdf_syntax, write_graph
from kb.ontology.importing import Imported
from kb.ontology.rule_files import FUZZYDL_SUFFIXES, is_fuzzydl, read_rules
from kb.ontology.terms import BASE, slug
from kb.support.files import write_whole
from kb.support.root import find_root
from perception.errors import InputError, Place
from reasoning.language.theory import Logic, Theory
from reasoning.language.writer import statement_text, theory_text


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
        root = find_root(target.parent)
    if root is None:
        return write_graph(fuzzy_owl(theory, iri, {}), target, shared=shared)
    imported = Imported(root)
    write_graph(fuzzy_owl(theory, iri, imported.known, list(imported.files)[:1]), target, shared=shared)
    if not target.with_name(CATALOG).exists():
        imported.write_catalog(target.parent)
    return target


def _switched_off(source: Path) -> str:
    """The source's switched-off rules as comments, since fuzzyDL has no switch."""
    rules = [] if is_fuzzydl(source) else switched_off_rules(read_document(source))
    return "".join(f"% Switched off: {' '.join(statement_text(rule).split())}\n" for rule in rules)
