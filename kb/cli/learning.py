"""Commands that use labels."""

from fractions import Fraction
from typing import Annotated, Any

import typer

import kb
from kb.cli.app import From, Home, Json, Method, Scheduler, To, aligned, app, counted, listed, say, say_json, working

Actor = Annotated[str | None, typer.Option(metavar="NAME", help="One resident's labels.")]
Causal = Annotated[bool, typer.Option("--causal", help="Use no later reading, as a live home must.")]
StartFrom = Annotated[str | None, typer.Option(metavar="MODEL", help="Keep this model's terms, and add to them.")]
Perceived = Annotated[bool, typer.Option("--perceived", help="Take sub-activities from the tracks.")]
Window = Annotated[str | None, typer.Option(metavar="KIND", help="Seconds, 20events, activity or statistical.")]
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
        return say_json(models)
    for each in models:
        whose = each.home + (f", resident {each.actor}" if each.actor else "")
        what = {"rules": counted(each.terms, "term"), "ann": f"a network of {each.terms} inputs"}.get(method, "a model")
        source = counted(each.recordings, "recording") if each.recordings else f"{each.days:.1f} days"
        say(f"Learned {what} for {counted(len(each.activities), 'activity', 'activities')}, from {source} of {whose}.")
        if each.unlearned:
            cause = "No example, or nothing to tell it by" if method in ("celoe", "ocel") else "No example"
            say(f"{cause}, so no rule, for: {listed(each.unlearned)}.")
        say(f"Read or edit them in {each.path}")
    pinned = workspace.settings.model
    if method != "rules":
        return say(f"kb recognise --method {method} now uses it.")
    return say(
        f"kb.toml pins {pinned}, so give --model to use the new rules." if pinned else "kb recognise now uses them."
    )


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
    try:
        windows = [each or None for each in window.split(",")]
        methods, noises = method.split(","), [float(Fraction(each)) for each in noise.split(",")]
    except (ValueError, ZeroDivisionError):
        raise kb.InputError("write --noise as 0.5 or 1/5,1/2,1.") from None
    workspace = kb.Workspace(scheduler=scheduler)
    with working("Evaluating") as status:
        options: dict[str, Any] = dict(  # noqa: C408
            split=split, model=model, start=start, end=end, causal=causal, start_from=start_from, home=home,
            weights_only=weights_only, actor=actor, perceived=perceived, certainties=certainties, seed=seed,
            decoder=decoder, progress=lambda done, total: status and status.update(f"Evaluated {done} of {total}"),
        )  # fmt: skip
        if len(methods) * len(windows) * len(noises) > 1:
            table, page = workspace.sweep(methods, windows, noises, **options)
            text = aligned([table.columns, *(list(map(str, each)) for each in table.rows())])
            return say_json({"sweep": table.to_dicts(), "plots": page}) if json else say(f"{text}\nPlots: {page}")
        found = workspace.evaluate(method=method, window=windows[0], noise=noises[0], **options)
    if json:
        return say_json(found)

    def row(name: str, count: int | None, *shares: float) -> list[str]:
        return [name, "" if count is None else f"{count:,}", *(f"{share:.1%}" for share in shares)]

    say(f"Evaluated {found.subject}; split {found.split}, {counted(found.folds, 'fold')}.\n")
    rows = [row(each.activity, each.windows, each.precision, each.recall, each.f1) for each in found.classes]
    rows.append(row("macro average", found.n, found.macro_precision, found.macro_recall, found.macro_f1))
    rows.append(row("instances", None, found.instance_precision, found.instance_recall, found.instance_f1))
    say(aligned([["activity", "windows", "precision", "recall", "F1"], *rows]))
    say(f"\nAccuracy {found.accuracy:.1%}, macro-F1 {found.macro_f1:.1%}.")
    say("Always answering the commonest activity: {accuracy:.1%} and {macro_f1:.1%}.".format(**found.majority))
    return say(
        "The noise was simulated, and is not kept." if noises[0] else "kb report now shows the confusion matrix."
    )
