"""Commands that recognise activities and show them."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import kb
from kb.cli.app import (
    CSV,
    DayStart,
    From,
    Home,
    Json,
    Method,
    ModelName,
    Output,
    Scheduler,
    To,
    aligned,
    app,
    counted,
    listed,
    note,
    say,
    say_json,
    working,
)
from kb.cli.learning import Actor, Window

if TYPE_CHECKING:
    import polars as pl

    from kb.recognition.explanation import Candidate, Explanation, Observation
    from kb.recognition.timeline import Timeline

NO_DATA = "(no data)"
TROUBLES_SHOWN = 5
DecoderName = Annotated[
    str | None, typer.Option(metavar="NAME", help="viterbi, plain, conditions or agacy, in place of the model's.")
]


@app.command("recognize", hidden=True)
@app.command()
def recognise(
    start: From = None,
    end: To = None,
    output: Output = None,
    gaps: Annotated[bool, typer.Option("--gaps", help=f"Give time without data rows too, as {NO_DATA}.")] = False,
    home: Home = None,
    method: Method = "rules",
    model: ModelName = None,
    decoder: DecoderName = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Write the timeline of activities as CSV."""
    import polars as pl

    from kb.exports.tables import json_rows
    from kb.support.build import Build

    workspace = kb.Workspace(scheduler=scheduler)
    build = Build.of(workspace.root)
    with working("Recognising"):
        timeline = workspace.recognise(start=start, end=end, home=home, method=method, model=model, decoder=decoder)
        table, missing = timeline.instances, timeline.gaps
    if gaps and missing.height:
        table = pl.concat([table, missing.with_columns(activity=pl.lit(NO_DATA))], how="diagonal")
        table = table.sort(pl.col("^(home|actor)$"), "start", maintain_order=True)
    if json:
        tables = {"instances": table, "gaps": missing, "troubles": timeline.troubles}
        say_json({"models": timeline.models} | {name: json_rows(rows) for name, rows in tables.items()})
    if not json and output is None and sys.stdout.isatty():
        length, unit = pl.col("end") - pl.col("start"), "frames" if "recording" in table.columns else "hours"
        hours = (length + 1).sum() if unit == "frames" else length.dt.total_seconds().sum() / 3600
        totals = table.group_by("activity").agg(pl.len(), hours).sort("activity").rows()
        say(aligned([["activity", "instances", unit], *([name, f"{n:,}", f"{h:,.1f}"] for name, n, h in totals)]))
        with build.writing():
            _deliver(table, build.path("timeline.csv"), timeline, json)
    else:
        _deliver(table, output and workspace.output(output, *CSV), timeline, json)
    for first, last, *owner in missing.select("start", "end", pl.col("^home$")).head(3).rows():
        where = f" in {owner[0]}" if owner else ""
        note(f"No data{where} from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}; that time is not idle.")
    if missing.height and not gaps:
        note(f"{counted(missing.height, 'gap')} in all; --gaps gives them rows.")


def _deliver(table: "pl.DataFrame", output: Path | None, timeline: "Timeline", json: bool) -> None:
    from kb.exports.tables import csv_text, write_csv

    if output:
        note(f"Wrote {counted(table.height, 'row')} to {write_csv(output, table)}.")
    elif not json:
        typer.echo(csv_text(table), nl=False)
    for model in timeline.models:
        note(f"Used the model {_identity(model)}.")
    troubles = timeline.troubles
    for trouble in troubles.head(TROUBLES_SHOWN).iter_rows(named=True):
        note(f"{trouble['home']}: {trouble['message']}" if "home" in trouble else trouble["message"])
    if troubles.height > TROUBLES_SHOWN:
        note(f"kb validate lists all {troubles.height:,} silences, absences and sick sensors.")


def _identity(model: dict[str, str]) -> str:
    return f"{model['name']} (version {model['version']}, hash {model['hash']})"


@app.command()
def explain(
    time: Annotated[list[str], typer.Argument(metavar="TIME", help="As 2024-03-31T14:05, or RECORDING[:FRAME].")],
    home: Home = None,
    method: Method = "rules",
    model: ModelName = None,
    decoder: DecoderName = None,
    json: Json = False,
) -> None:
    """Show why an activity is recognised at a time."""
    with working("Recognising"):
        explanations = kb.Workspace().explain(" ".join(time), home=home, method=method, model=model, decoder=decoder)
    if json:
        return say_json(explanations if len(explanations) > 1 else explanations[0])
    return say("\n\n".join("\n".join(_explained(each)) for each in explanations))


def _explained(found: "Explanation") -> list[str]:
    lasting = f", from {found.start:%H:%M} to {found.end:%H:%M}" if found.start and found.end else ""
    when, lasting = (found.recording, "") if found.recording else (f"{found.time:%Y-%m-%d %H:%M}", lasting)
    who = f", resident {found.actor}" if found.actor else ""
    lines = [f"{when}{who}: {found.activity or 'no data'}{lasting}"]
    lines += [f"Labelled as: {', '.join(found.labels)}"] if found.labels else []
    lines += [f"Unavailable, so no evidence either way: {', '.join(found.unavailable)}"] if found.unavailable else []
    lines += ["", "Filters, with the ratio of each candidate:"] * bool(found.filters)
    for each in found.filters:
        kept, dropped = ([f"{name} {ratio:.2f}" for name, ratio in side.items()] for side in (each.kept, each.dropped))
        lines += [f"  {each.name}: kept {listed(kept) or 'none'}", *[f"    dropped {listed(dropped)}"] * bool(dropped)]
    if found.result and found.runner_up:
        lines += ["", *_terms("", found.result), "", *_terms("Runner-up: ", found.runner_up)]
        if found.runner_up.degree > found.result.degree:
            lines += [
                "",
                "The runner-up leads here. The decoder overrules it for rare activities, and to avoid fragments.",
            ]
    return [*lines, "", f"Used the model {_identity(found.model)}."]


def _seen(seen: "Observation") -> str:
    return (
        f"{seen.time:%H:%M:%S} {seen.sensor} {seen.value}"
        if seen.frame is None
        else f"frame {seen.frame} {seen.sensor}"
    )


def _grounds(seen: "Observation", indent: str) -> list[str]:
    lines = [f"{indent}{_seen(seen)}{f' (certainty {seen.certainty:.2f})' * (seen.certainty < 1)}  [{seen.source}]"]
    lines += [f"{indent}  by {seen.rule}"] * bool(seen.premises)
    return lines + [line for premise in seen.premises for line in _grounds(premise, f"{indent}  ")]


def _terms(title: str, candidate: "Candidate") -> list[str]:
    scores = f"confidence {candidate.confidence:.0%}, degree {candidate.degree:.3f}"
    lines = [f"{title}{candidate.activity}: {scores}, {candidate.kind}"]
    if found := candidate.belief:
        lines.append(
            f"  belief {found.belief:.3f}, plausibility {found.plausibility:.3f}, conflict {found.conflict:.4f}"
        )
        lines += ["  The conflict is total, so the evidence says nothing for or against."] * (found.conflict >= 1)
    for term in candidate.terms:
        lines.append(f"  {term.weight * term.degree:.3f} of {term.weight:.3f}  {term.reading}")
        lines += dict.fromkeys(
            "\n".join(_grounds(seen, " " * 20))
            for condition in term.conditions
            for seen in condition.observations
            if term.degree > 0
        )
        missing = [each.reading for each in term.conditions if each.degree < 0.5]
        lines += [f"{'':20}missing or weak: {'; '.join(missing)}"] if missing and len(term.conditions) > 1 else []
    return lines


@app.command()
def report(
    output: Output = None,
    day_start: DayStart = "00:00",
    start: From = None,
    end: To = None,
    home: Home = None,
    method: Method = "rules",
    model: ModelName = None,
    decoder: DecoderName = None,
    json: Json = False,
) -> None:
    """Write the report, one HTML file that works offline."""
    with working("Writing the report"):
        path = kb.Workspace().report(
            output, day_start=day_start, start=start, end=end, home=home, method=method, model=model, decoder=decoder
        )
    return say_json({"report": path}) if json else say(str(path))


@app.command()
def export(
    daily: Annotated[bool, typer.Option("--daily", help="Measures for each home, day and activity, as CSV.")] = False,
    windows: Annotated[bool, typer.Option("--windows", help="Add the facts that a model's query reads.")] = False,
    log: Annotated[str | None, typer.Option(metavar="NAME", help="For .xes: sensors, activities or windows.")] = None,
    examples: Annotated[
        str | None, typer.Option(metavar="NAME", help="For DL-Learner, as salguero, oma, sphere, cosar or noor.")
    ] = None,
    window: Window = None,
    actor: Actor = None,
    output: Output = None,
    day_start: DayStart = "00:00",
    start: From = None,
    end: To = None,
    home: Home = None,
    method: Method = "rules",
    model: ModelName = None,
    decoder: DecoderName = None,
    json: Json = False,
) -> None:
    """Write everything as RDF, windows as OWL, logs as XES, examples, or daily measures."""
    from kb.exports.tables import json_rows

    xes = output is not None and output.name.lower().endswith((".xes", ".xes.gz"))
    if xes or log or examples or window or actor:
        if output is None or xes == bool(examples) or (log and examples):
            message = "--log is for -o FILE.xes, --examples for -o FOLDER, and --window and --actor for either."
            raise kb.InputError(f"{message} Give one of the two.")
        if daily or windows or model or decoder or method != "rules":
            raise kb.InputError("XES logs and examples hold what was ingested. Leave out the options of recognition.")
        scope: dict[str, Any] = {"window": window, "start": start, "end": end, "home": home, "actor": actor}
        with working("Exporting"):
            if examples:
                kb.Workspace().export_examples(output, examples, **scope)
            else:
                kb.Workspace().export_xes(output, log=log or ("windows" if window else "sensors"), **scope)
        return _exported(output, json)
    if not daily and output is None and (json or sys.stdout.isatty()):
        raise kb.InputError("say what to export: -o all.trig, --daily, or --from T --to T -o day.owl.")
    workspace = kb.Workspace()
    if not daily and not (output and output.suffix.lower() in (".owl", ".rdf")):
        if decoder:
            raise kb.InputError("--decoder is for --daily and .owl files. For RDF, set it in the model's model.toml.")
        with working("Exporting"):
            workspace.export_rdf(
                output or sys.stdout.buffer, start=start, end=end, home=home, model=model, windows=windows
            )
        return _exported(output, json) if output else None
    with working("Recognising"):
        timeline = workspace.recognise(start=start, end=end, home=home, method=method, model=model, decoder=decoder)
        if not daily and output:
            workspace.export_owl(timeline, output)
            return _exported(output, json)
        table = timeline.daily(day_start)
    if json:
        say_json(json_rows(table))
    return _deliver(table, output and workspace.output(output, *CSV), timeline, json)


def _exported(output: Path, json: bool) -> None:
    return say_json({"output": output}) if json else say(f"Wrote {output}, which holds private data.")
