"""Everything that `kb validate` checks, on a workspace or on named files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from kb.data.fleet import Fleet
from kb.models.model import Model, all_models
from kb.ontology.documents import read_document
from kb.ontology.fuzzy_owl import read_fuzzy_owl
from kb.ontology.loading import Ontology, load, load_workspace
from kb.ontology.names import Names
from kb.ontology.rule_files import is_fuzzydl, read_rules
from kb.ontology.vocabulary import Vocabulary, load_vocabulary
from kb.support.files import inside
from kb.support.scheduler import Scheduler
from kb.support.starters import artefacts
from kb.validation.findings import Finding, Validation
from kb.validation.homes import CheckedHomes, model_lints
from kb.validation.ontology_lints import channel_lints, ontology_lints, unimported
from kb.validation.query_lints import query_lints
from kb.validation.rule_lints import rule_lints
from kb.validation.shacl import check_shapes
from kb.validation.shape_lints import idle_shapes
from kb.validation.shapes import Shapes, shape_documents
from reasoning.homes.domain import ACTIVITY
from reasoning.language.theory import Theory, subclasses


def check_workspace(
    root: Path, extra_shapes: Sequence[Path], scheduler: Scheduler, timeout: float | None = None
) -> Validation:
    """The findings on a workspace's ontologies, rules, queries and data."""
    load_once = cache(partial(load_workspace, root))  # The vocabulary needs it too, unless that is cached.
    fleet = Fleet.of(root, ontology=load_once)
    ontology = load_once()
    shape_files = [inside(root, path) for path in _shape_files(inside(root, "ontologies", "shapes"))]
    documents = shape_documents(shape_files, ontology, root) | shape_documents(extra_shapes, ontology)
    shapes = Shapes(list(documents.values()), timeout)
    models = all_models(root)
    homes = CheckedHomes(fleet, models, ontology, shapes, scheduler)
    lints = [*ontology_lints(ontology), *unimported(ontology, root / "ontologies"), *channel_lints(ontology, root)]
    lints += [*homes.lints, *query_lints(root)]
    for model in models:
        if model not in homes.used:
            lints += model_lints(model, _vocabulary_for(model, fleet), None)
    notes = list(idle_shapes(ontology, shapes, homes.samples))
    if not shape_files:
        notes.append("ontologies/shapes holds no shapes.")
    return replace(check_shapes(ontology, shapes, homes), lints=lints, notes=notes)


def _vocabulary_for(model: Model, fleet: Fleet) -> Vocabulary:
    """The vocabulary of the home in which the model was learned, or else that of the whole workspace."""
    learned = model.description.learned
    return fleet.vocabulary_of(learned.home) if learned and learned.home in fleet.entries else fleet.vocabulary


def _shape_files(folder: Path) -> list[Path]:
    """The files in the folder, without hidden ones, an editor's backups and Protégé's catalog."""
    return sorted(path for path in folder.glob("[!.]*") if path.is_file() and not path.name.endswith(("~", "v001.xml")))


def validate(*files: str | Path, shapes: Sequence[str | Path] = (), timeout: float | None = None) -> Validation:
    """The findings of SHACL and of the lints on RDF and rule files. It needs no workspace.

    Args:
        files: Ontologies or other RDF, which are checked together with their imports, and files of rules.
        shapes: Files of shapes. By default the shapes in `files` apply or, if there are none, the shipped ones.
        timeout: The seconds after which shapes are stopped; by default 60, and 60 more for each million triples.

    >>> path = Path("coffee.fdl")
    >>> _ = path.write_text("(define-concept Coffee (w-sum (0.7 *top*) (0.5 *top*)))")
    >>> validation = kb.validate(path)
    >>> validation.conforms, validation.results[0].component
    (False, 'WeightsOverOne')
    """
    paths = [Path(file) for file in files]
    rdf_paths = [path for path in paths if not is_fuzzydl(path)]
    lints = _rule_file_lints([path for path in paths if path not in rdf_paths])
    if not rdf_paths:
        return Validation(lints=lints)
    closures = [load(path) for path in rdf_paths]
    ontology = _united(closures)
    given = shape_documents([Path(path) for path in shapes], ontology)
    used = Shapes(list(given.values()) or ontology.documents, timeout)
    notes = [str(missing.error) for missing in ontology.missing]
    if given or used.targeted:
        notes += idle_shapes(ontology, used, [])
    else:
        used = Shapes([read_document(path) for path in _shape_files(artefacts() / "ontologies" / "shapes")], timeout)
        lints += ontology_lints(ontology)
        classes = set(Names(ontology.graph).classes.values())
        for closure in closures:
            if "fuzzyLabel" in closure.documents[0].text:
                lints += rule_lints(read_fuzzy_owl(closure.documents[0]), classes, classes)
    return replace(check_shapes(ontology, used), lints=lints, notes=notes)


def _rule_file_lints(paths: list[Path]) -> list[Finding]:
    """The lints on files of rules, taken together. A model's file may use the names of its workspace's ontology."""
    rules = sum(map(read_rules, paths), Theory())
    # A model's file is ROOT/rules/MODEL/FILE.
    roots = [root for path in paths for root in path.resolve().parents[2:3] if (root / "kb.toml").exists()]
    if not roots or not rules.statements:
        return list(rule_lints(rules, set(), subclasses(rules, ACTIVITY)))
    vocabulary = load_vocabulary(roots[0])
    activities = subclasses(vocabulary.domain.theory + rules, ACTIVITY)
    return list(rule_lints(vocabulary.resolved(rules), set(vocabulary.classes), activities))


def _united(closures: list[Ontology]) -> Ontology:
    """One ontology that has each of their files once."""
    documents = {document.path.resolve(): document for closure in closures for document in closure.documents}
    return Ontology(list(documents.values()), [], [missing for closure in closures for missing in closure.missing])
