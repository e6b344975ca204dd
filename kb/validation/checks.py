"""Everything that `kb validate` checks, on a workspace or on named files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rdflib import Graph

from kb.data.deduced import chained
from kb.data.home import Home
from kb.files import inside
from kb.models import Model, all_models, chosen
from kb.ontology.documents import read_document
from kb.ontology.fuzzy_owl import read_fuzzy_owl
from kb.ontology.loading import Ontology, load, load_workspace
from kb.ontology.names import Names
from kb.ontology.vocabulary import Vocabulary, load_vocabulary
from kb.rdf_view import Table, tables
from kb.rule_files import is_fuzzydl, read_rules
from kb.settings import read_settings
from kb.starters import artefacts
from kb.validation.data_lints import data_lints
from kb.validation.findings import Finding, Validation, lint
from kb.validation.kind_lints import kind_lints
from kb.validation.ontology_lints import idle_shapes, ontology_lints, unimported
from kb.validation.rule_lints import home_lints, rule_lints
from kb.validation.shacl import check_shapes
from kb.validation.shapes import Shapes
from perception.errors import InputError
from reasoning.homes.domain import ACTIVITY
from reasoning.language.theory import EventRule, Theory
from reasoning.recognition.rules import subclasses


def check_workspace(root: Path, homes: Sequence[Home], extra_shapes: Sequence[Path]) -> Validation:
    ontology = load_workspace(root)
    vocabulary = homes[0].vocabulary if homes else load_vocabulary(root)
    own = [inside(root, path) for path in _files(inside(root, "ontologies", "shapes"))]
    shapes, names = Shapes([read_document(path) for path in (*own, *extra_shapes)]), Names(ontology.graph)
    rows, mentioned = list[Table](), Graph()
    for found, types in (tables(home, names) for home in homes):
        rows += found
        mentioned += types
    lints = [*ontology_lints(ontology), *unimported(ontology, root / "ontologies")]
    models, settings = all_models(root), read_settings(root)
    for model in models:
        users = [home for home in homes if home.sources and model in chosen(models, settings, home.name, "rules", None)]
        lints += _model_lints(model, vocabulary, users)
    lints += (finding for home in homes for finding in data_lints(home))
    notes = [*idle_shapes(ontology, shapes, rows), *["ontologies/shapes holds no shapes."] * (not own)]
    return replace(check_shapes(ontology, shapes, rows, mentioned), lints=lints, notes=notes)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_file() and not path.name.endswith(("~", "v001.xml")))


def _model_lints(model: Model, vocabulary: Vocabulary, homes: Sequence[Home]) -> Iterator[Finding]:
    rules = vocabulary.resolved(model.rules)
    found = list(rule_lints(rules, set(vocabulary.classes), subclasses(vocabulary.domain.theory, ACTIVITY)))
    yield from found
    if not any(each.severity == "Violation" for each in found):
        try:
            if rules.of(EventRule):
                vocabulary, _ = chained(vocabulary, "", rules)
            recogniser = model.recogniser(vocabulary)
            yield from kind_lints(recogniser.domain, rules)
            yield from dict.fromkeys(each for home in homes for each in home_lints(recogniser, rules, home))
        except InputError as error:
            yield lint("RulesDoNotCompile", model.name, error.message, error.place, "Violation")


def validate(*files: str | Path, shapes: Sequence[str | Path] = ()) -> Validation:
    """Checks RDF and rule files without a workspace.

    RDF is checked against the given shapes, or else those in it. Without either, the shipped shapes and lints apply.
    """
    paths = [Path(file) for file in files]
    rdf = [path for path in paths if not is_fuzzydl(path)]
    rules = sum((read_rules(path) for path in paths if path not in rdf), Theory())
    known, theory = set[str](), rules
    # A model's rules may use the names of their workspace's ontology.
    for root in {
        root
        for path in paths
        for root in path.resolve().parents[2:3]
        if (root / "kb.toml").exists() and rules.statements
    }:
        vocabulary = load_vocabulary(root)
        rules, known, theory = vocabulary.resolved(rules), set(vocabulary.classes), vocabulary.domain.theory + rules
    lints = list(rule_lints(rules, known, subclasses(theory, ACTIVITY)))
    loaded = [load(path) for path in rdf]
    if not loaded:
        return Validation(lints=lints)
    documents = {document.path.resolve(): document for each in loaded for document in each.documents}
    ontology = Ontology(list(documents.values()), [], [error for each in loaded for error in each.missing])
    given = [documents.get(Path(path).resolve()) or read_document(Path(path)) for path in shapes]
    used = Shapes(given or ontology.documents)
    notes = list(map(str, ontology.missing))
    if given or used.targeted:
        notes += idle_shapes(ontology, used, [])
    else:
        used = Shapes([read_document(path) for path in _files(artefacts() / "ontologies" / "shapes")])
        lints += ontology_lints(ontology)
        named = set(Names(ontology.graph).classes.values())
        for document in (each.documents[0] for each in loaded if "fuzzyLabel" in each.documents[0].text):
            lints += rule_lints(read_fuzzy_owl(document), named, named)
    return replace(check_shapes(ontology, used), lints=lints, notes=notes)
