"""Commands that use labels."""

from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import kb
from kb.cli.app import Actor, From, Home, Json, Method, Scheduler, To, Window, app
from kb.cli.printing import aligned, counted, listed, say, say_json, working
from kb.models.methods import DEFAULT_METHOD, METHODS

if TYPE_CHECKING:
    import polars as pl

    from kb.learning.evaluation import Evaluation
    from kb.learning.new_models import NewModel

Causal = Annotated[bool, typer.Option("--causal", help="Use no later reading, as a live home must.")]
StartFrom = Annotated[str | None, typer.Option(metavar="MODEL", help="Keep this model's terms, and add to them.")]
Perceived = Annotated[bool, typer.Option("--perceived", help="Take sub-activities from the tracks.")]
WeightsOnly = Annotated[bool, typer.Option("--weights-only", help="With --start-from: add no terms.")]


@app.command()
def learn(
    start: From = None,
    end: To = None,
    causal: Causal = False,
    start_from: StartFrom = None,
    weights_only: WeightsOnly = False,
    perceived: Perceived = False,
    window: Window = None,
    shared: Annotated[bool, typer.Option("--shared", help="One model for all homes, which speaks of classes.")] = False,
    home: Home = None,
    actor: Actor = None,
    method: Method = "rules",
    json: Json = False,
) -> None:
    """Learn readable rules, or another model, from the labels."""
    workspace = kb.Workspace()
    with working("Learning"):
        models = workspace.learn(
            start=start,
            end=end,
            causal=causal,
            start_from=start_from,
            weights_only=weights_only,
            home=home,
            actor=actor,
            method=method,
            perceived=perceived,
            window=window,
            shared=shared,
        )
    if json:
        say_json(models)
        return
    for model in models:
        _tell_learned(model, method)
    pinned = workspace.settings.model
    if method != DEFAULT_METHOD:
        say(f"kb recognise --method {method} now uses it.")
    elif pinned:
        say(f"kb.toml pins {pinned}, so give --model to use the new rules.")
    else:
        say("kb recognise now uses them.")


def _tell_learned(model: "NewModel", method: str) -> None:
    owner = f"{model.home}, resident {model.actor}" if model.actor else model.home
    what = METHODS[method].summary(model.terms)
    source = counted(model.recordings, "recording") if model.recordings else f"{model.days:.1f} days"
    say(f"Learned {what} for {counted(len(model.activities), 'activity', 'activities')}, from {source} of {owner}.")
    if model.unlearned:
        say(f"{METHODS[method].why_unlearned}, so no rule, for: {listed(model.unlearned)}.")
    say(f"Read or edit them in {model.path}")


@app.command()
def evaluate(
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="holdout (the last 30% of days), day, subject or home.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Score this model as it stands.")] = None,
    start: From = None,
    end: To = None,
    causal: Causal = False,
    start_from: StartFrom = None,
    weights_only: WeightsOnly = False,
    perceived: Perceived = False,
    home: Home = None,
    actor: Actor = None,
    method: Annotated[str, typer.Option(metavar="NAME,…", help="The recogniser; several make a sweep.")] = "rules",
    window: Annotated[str, typer.Option(metavar="KIND,…", help="Seconds, 20events, activity or statistical.")] = "",
    noise: Annotated[str, typer.Option(metavar="RATIO,…", help="Simulated false readings for each true one.")] = "0",
    certainties: Annotated[str, typer.Option(metavar="NAME", help="Of the noise: paper or overlapping.")] = "paper",
    seed: Annotated[int, typer.Option(min=0, help="Of the noise.")] = 0,
    decoder: Annotated[str | None, typer.Option(metavar="NAME", help="viterbi, plain, conditions or agacy.")] = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Score recognition on labels that it has not seen."""
    methods = method.split(",")
    windows = [kind or None for kind in window.split(",")]
    try:
        noises = [float(Fraction(ratio)) for ratio in noise.split(",")]
    except (ValueError, ZeroDivisionError):
        raise kb.InputError("write --noise as 0.5 or 1/5,1/2,1.") from None
    workspace = kb.Workspace(scheduler=scheduler)
    with working("Evaluating") as status:

        def progress(done: int, total: int) -> None:
            if status:
                status.update(f"Evaluated {done} of {total}")

        options: dict[str, Any] = {
            "split": split, "model": model, "start": start, "end": end, "causal": causal, "start_from": start_from,
            "home": home, "weights_only": weights_only, "actor": actor, "perceived": perceived,
            "certainties": certainties, "seed": seed, "decoder": decoder, "progress": progress,
        }  # fmt: skip
        if len(methods) * len(windows) * len(noises) > 1:
            _tell_sweep(*workspace.sweep(methods, windows, noises, **options), json)
            return
        evaluation = workspace.evaluate(method=method, window=windows[0], noise=noises[0], **options)
    if json:
        say_json(evaluation)
        return
    _tell_scores(evaluation)
    say("The noise was simulated, and is not kept." if noises[0] else "kb report now shows the confusion matrix.")


def _tell_sweep(table: "pl.DataFrame", page: Path, json: bool) -> None:
    if json:
        say_json({"sweep": table.to_dicts(), "plots": page})
    else:
        say(aligned([table.columns, *([str(cell) for cell in row] for row in table.rows())]))
        say(f"Plots: {page}")


def _tell_scores(scores: "Evaluation") -> None:
    def row(name: str, count: int | None, *shares: float) -> list[str]:
        return [name, "" if count is None else f"{count:,}", *(f"{share:.1%}" for share in shares)]

    say(f"Evaluated {scores.subject}; split {scores.split}, {counted(scores.folds, 'fold')}.\n")
    rows = [row(kind.activity, kind.windows, kind.precision, kind.recall, kind.f1) for kind in scores.classes]
    rows.append(row("macro average", scores.n, scores.macro_precision, scores.macro_recall, scores.macro_f1))
    rows.append(row("instances", None, scores.instance_precision, scores.instance_recall, scores.instance_f1))
    say(aligned([["activity", "windows", "precision", "recall", "F1"], *rows]))
    say(f"\nAccuracy {scores.accuracy:.1%}, macro-F1 {scores.macro_f1:.1%}.")
    say("Always answering the commonest activity: {accuracy:.1%} and {macro_f1:.1%}.".format(**scores.majority))
