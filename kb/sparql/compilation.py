"""`kb compile`: checks that every model compiles, and writes the queries."""

from pathlib import Path

from kb.models.model import all_models
from kb.sparql.queries import model_query
from kb.sparql.query_files import query_files, runnable
from kb.sparql.scope import Scope
from kb.sparql.syntax import SparqlQuery
from kb.sparql.templates import specialised
from kb.support.files import inside
from reasoning.language.theory import Refusal


def compile_workspace(root: Path) -> list[dict[str, object]]:
    """Each model's identity, activities and number of instructions, with a `note` if it has no query."""
    scope = Scope(root)
    recognisers = {model: model.recogniser(scope.vocabulary) for model in all_models(root)}
    notes = _write_queries(scope)
    summaries = []
    for model, recogniser in recognisers.items():
        summary: dict[str, object] = {
            **model.identity,
            "activities": recogniser.activities,
            "instructions": len(recogniser.program.code),
        }
        if model.name in notes:
            summary["note"] = notes[model.name]
        summaries.append(summary)
    return summaries


def _write_queries(scope: Scope) -> dict[str, str]:
    """Writes each query and model to build/queries as plain SPARQL. Returns why some models have no query."""
    folder = scope.build.path("queries")
    written = set()
    for name, path in runnable(query_files(scope.root)).items():
        query = SparqlQuery(specialised(path, scope), scope.knowledge.prefixes, str(path))
        query.check_syntax()
        written.add(scope.build.write(inside(folder, f"{name}.rq"), query.bound({}, scope.zone).whole))
    notes = {}
    for model in all_models(scope.root):
        path = inside(folder, f"{model.name}.rq")
        if path in written:
            notes[model.name] = "a file in queries/ has the same name. Rename one of the two."
            continue
        try:
            written.add(scope.build.write(path, model_query(model, scope)))
        except Refusal as refusal:
            notes[model.name] = str(refusal)
    for stale in set(folder.glob("*.rq")) - written:
        stale.unlink()
    return notes
