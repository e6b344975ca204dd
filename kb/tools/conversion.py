"""Converts between rule and ontology syntaxes."""

import stat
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
    """The path of a new file that has the source's rules or ontology in another syntax. No degree changes.

    Rules that are written into a workspace as OWL import its ontology, and get a catalog by which Protégé finds that.

    Args:
        source: A file of fuzzyDL, or of OWL in any of Protégé's syntaxes.
        target: A file that does not exist yet. Its ending gives the syntax: .fdl, .seq, .owl, .rdf, .ttl or .nt.

    >>> path = Path("toast.fdl")
    >>> _ = path.write_text("(define-concept Toast (some hasEvent ToasterSensor))")
    >>> "owl:someValuesFrom :ToasterSensor" in kb.convert(path, "toast.ttl").read_text()
    True
    """
    source = Path(source)
    target = Path(target)
    if target.exists():
        raise InputError("already exists, and is left as it is. Choose another name.", Place(str(target)))
    shared = source.exists() and bool(source.stat().st_mode & stat.S_IROTH)  # The source may be a private export.
    if target.suffix.lower() in FUZZYDL_SUFFIXES:
        return write_whole(target, theory_text(read_rules(source)) + _switched_off(source), shared=shared)
    rdf_syntax(target)  # Refuses a wrong ending before anything is read.
    if not is_fuzzydl(source):
        return write_graph(read_document(source).graph, target, shared=shared)
    theory = _with_logic(source)
    iri = f"{BASE}rules/{slug(target.stem)}"
    root = _workspace_of(target)
    if root is None:
        return write_graph(fuzzy_owl(theory, iri, {}), target, shared=shared)
    imported = Imported(root)
    write_graph(fuzzy_owl(theory, iri, imported.known, [imported.iri]), target, shared=shared)
    if not target.with_name(CATALOG).exists():
        imported.write_catalog(target.parent)
    return target


def _with_logic(source: Path) -> Theory:
    """The file's rules. The files of a model share one logic, which is added, since OWL has to state it."""
    theory = read_rules(source)
    folder = source.resolve().parent
    if folder.parent.name == "rules" and not theory.of(Logic):
        theory += Theory((Logic(Model(folder).rules.logic),))
    return theory


def _workspace_of(file: Path) -> Path | None:
    try:
        return find_root(file.parent)
    except InputError:
        return None


def _switched_off(source: Path) -> str:
    """The source's switched-off rules as comments, since fuzzyDL has no switch."""
    rules = [] if is_fuzzydl(source) else switched_off_rules(read_document(source))
    return "".join(f"% Switched off: {' '.join(statement_text(rule).split())}\n" for rule in rules)
