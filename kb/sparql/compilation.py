"""`kb compile`: checks that every model compiles, and writes the queries."""

from pathlib import Path

from kb.models.model import all_models
from kb.sparql.queries import compile_queries
from kb.sparql.scope import Scope


def compile_workspace(root: Path) -> list[dict[str, object]]:
    """Each model's identity, activities and number of instructions, with a `note` if it has no query."""
    scope = Scope(root)
    recognisers = {model: model.recogniser(scope.vocabulary) for model in all_models(root)}
    notes = compile_queries(scope)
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
