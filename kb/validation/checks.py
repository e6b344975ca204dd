"""Everything that `kb validate` checks, on a workspace or on named files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from kb.data.fleet import Fleet
from kb.models.model import all_models
from kb.ontology.documents import read_document
from kb.ontology.fuzzy_owl import read_fuzzy_owl
from kb.ontology.loading import Ontology, load, load_workspace
from kb.ontology.names import Names
from kb.ontology.rule_files import is_fuzzydl, read_rules
from kb.ontology.vocabulary import load_vocabulary
from kb.support.files import inside
from kb.support.scheduler import Scheduler
from kb.support.starters import artefacts
from kb.validation.findings import Validation
from kb.validation.homes import CheckedHomes, model_lints
from kb.validation.ontology_lints import idle_shapes, ontology_lints, unimported
from kb.validation.query_lints import query_lints
from kb.validation.rule_lints import rule_lints
from kb.validation.shacl import check_shapes
from kb.validation.shapes import Shapes, shape_documents
from reasoning.homes.domain import ACTIVITY
from reasoning.language.theory import Theory, subclasses


def check_workspace(
    root: Path, extra_shapes: Sequence[Path], scheduler: Scheduler, timeout: float | None = None
) -> Validation:
    loaded = cache(partial(load_workspace, root))  # The vocabulary needs it too, unless that is cached.
    fleet, ontology = Fleet.of(root, ontology=loaded), loaded()
    own = [inside(root, path) for path in _files(inside(root, "ontologies", "shapes"))]
    documents = shape_documents(own, ontology, root) | shape_documents(extra_shapes, ontology)
    shapes = Shapes(list(documents.values()), timeout)
    models = all_models(root)
    homes = CheckedHomes(fleet, models, ontology, shapes, scheduler)
    lints = [*ontology_lints(ontology), *unimported(ontology, root / "ontologies"), *homes.lints, *query_lints(root)]
    for model in (model for model in models if model not in homes.used):
        learned = model.description.learned
        vocabulary = (
            fleet.vocabulary_of(learned.home) if learned and learned.home in fleet.entries else fleet.vocabulary
        )
        lints += model_lints(model, vocabulary, None)
    notes = [*idle_shapes(ontology, shapes, homes.samples), *["ontologies/shapes holds no shapes."] * (not own)]
    return replace(check_shapes(ontology, shapes, homes), lints=lints, notes=notes)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_file() and not path.name.endswith(("~", "v001.xml")))


def validate(*files: str | Path, shapes: Sequence[str | Path] = (), timeout: float | None = None) -> Validation:
    """Checks RDF and rule files without a workspace.

    RDF is checked against the given shapes, or else those in it. Without either, the shipped shapes and lints apply.
    Shapes are stopped after `timeout` seconds; by default a minute, and one more for each million triples.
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
    ontology = Ontology(list(documents.values()), [], [missing for each in loaded for missing in each.missing])
    given = shape_documents([Path(path) for path in shapes], ontology)
    used = Shapes(list(given.values()) or ontology.documents, timeout)
    notes = [str(missing.error) for missing in ontology.missing]
    if given or used.targeted:
        notes += idle_shapes(ontology, used, [])
    else:
        used = Shapes([read_document(path) for path in _files(artefacts() / "ontologies" / "shapes")], timeout)
        lints += ontology_lints(ontology)
        named = set(Names(ontology.graph).classes.values())
        for document in (each.documents[0] for each in loaded if "fuzzyLabel" in each.documents[0].text):
            lints += rule_lints(read_fuzzy_owl(document), named, named)
    return replace(check_shapes(ontology, used), lints=lints, notes=notes)
