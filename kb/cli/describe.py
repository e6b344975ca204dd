"""The command that learns a class expression on any ontology."""

from pathlib import Path
from typing import Annotated

import typer

import kb
from kb.cli.app import Json, app
from kb.cli.printing import counted, listed, note, say, say_json, working


@app.command()
def describe(
    ontology: Annotated[Path, typer.Argument(metavar="ONTOLOGY", help="In any of Protégé's syntaxes.")],
    pos: Annotated[Path, typer.Option(metavar="FILE", help="The positive examples, one IRI or name a line.")],
    neg: Annotated[Path, typer.Option(metavar="FILE", help="The negative examples.")],
    seconds: Annotated[float, typer.Option(metavar="N", help="The time for each search.")] = 2.0,
    folds: Annotated[int | None, typer.Option(metavar="K", help="Also cross-validate.")] = None,
    algorithm: Annotated[str, typer.Option(metavar="NAME", help="beam, celoe or ocel.")] = "beam",
    exclude: Annotated[list[str] | None, typer.Option(metavar="PROPERTY", help="Leave it out. Repeatable.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For folds and samples.")] = 0,
    expressions: Annotated[int | None, typer.Option(metavar="N", help="Stop after testing this many.")] = None,
    json: Json = False,
) -> None:
    """Learn a class expression that tells some individuals from others."""
    with working("Searching"):
        best = kb.describe(
            ontology,
            pos,
            neg,
            seconds=seconds,
            folds=folds,
            algorithm=algorithm,
            exclude=exclude or (),
            seed=seed,
            expressions=expressions,
        )
    if best.unused:
        note(f"warning: nothing is inferred from {listed(best.unused)}. Assert what follows from them.")
    if json:
        say_json({name: value for name, value in vars(best).items() if value is not None})
        return
    say(f"{best.expression}\n")
    say(f"   F1  accuracy  on {best.positives:,} positive and {best.negatives:,} negative examples")
    alternatives = [scored for scored in best.alternatives if scored.expression != "Thing"]
    for scored in (best, *alternatives, best.baseline):
        say(f"{scored.f1:.3f}  {scored.accuracy:8.3f}  {scored.expression}")
    if folds:
        say(f"\nHeld out, over {folds} folds: F1 {best.cv_f1:.3f}, accuracy {best.cv_accuracy:.3f}.")
    note(f"Tested {counted(best.tested, 'expression')} in {best.seconds:.2f} s.")
