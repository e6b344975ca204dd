"""Commands that recognise activities and write them down."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import kb
from kb.cli.app import CSV, DayStart, DecoderName, From, Home, Json, Method, ModelName, Output, Scheduler, To, app
from kb.cli.printing import aligned, counted, note, say, say_json, working

if TYPE_CHECKING:
    import polars as pl

    from kb.recognition.timeline import Timeline

NO_DATA = "(no data)"
TROUBLES_SHOWN = 5
GAPS_SHOWN = 3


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
        table = timeline.instances
        missing = timeline.gaps
    if gaps and missing.height:
        table = pl.concat([table, missing.with_columns(activity=pl.lit(NO_DATA))], how="diagonal")
        table = table.sort(pl.col("^(home|actor)$"), "start", maintain_order=True)
    if json:
        tables = {"instances": table, "gaps": missing, "troubles": timeline.troubles}
        say_json({"models": timeline.models} | {name: json_rows(rows) for name, rows in tables.items()})
    if not json and output is None and sys.stdout.isatty():
        say(_totals(table))
        with build.writing():
            deliver(table, build.path("timeline.csv"), timeline, json)
    else:
        deliver(table, output and workspace.output(output, *CSV), timeline, json)
    for gap in missing.head(GAPS_SHOWN).iter_rows(named=True):
        where = f" in {gap['home']}" if "home" in gap else ""
        period = f"from {gap['start']:%Y-%m-%d %H:%M} to {gap['end']:%Y-%m-%d %H:%M}"
        note(f"No data{where} {period}; that time is not idle.")
    if missing.height and not gaps:
        note(f"{counted(missing.height, 'gap')} in all; --gaps gives them rows.")


def _totals(instances: "pl.DataFrame") -> str:
    """A table of each activity's instances, and their hours or frames."""
    import polars as pl

    length = pl.col("end") - pl.col("start")
    if "recording" in instances.columns:
        total = (length + 1).sum().alias("frames")
    else:
        total = (length.dt.total_seconds().sum() / 3600).alias("hours")
    totals = instances.group_by("activity").agg(pl.len().alias("instances"), total).sort("activity")
    rows = [[activity, f"{count:,}", f"{amount:,.1f}"] for activity, count, amount in totals.rows()]
    return aligned([totals.columns, *rows])


def deliver(table: "pl.DataFrame", output: Path | None, timeline: "Timeline", json: bool) -> None:
    """Writes or prints a table of the timeline as CSV, with notes on the models and on the home's health."""
    from kb.exports.tables import csv_text, write_csv

    if output:
        note(f"Wrote {counted(table.height, 'row')} to {write_csv(output, table)}.")
    elif not json:
        typer.echo(csv_text(table), nl=False)
    for model in timeline.models:
        note(model_used(model))
    troubles = timeline.troubles
    for trouble in troubles.head(TROUBLES_SHOWN).iter_rows(named=True):
        note(f"{trouble['home']}: {trouble['message']}" if "home" in trouble else trouble["message"])
    if troubles.height > TROUBLES_SHOWN:
        note(f"kb validate lists all {troubles.height:,} silences, absences and sick sensors.")


def model_used(model: dict[str, str]) -> str:
    """The sentence that says which model gave a result."""
    return f"Used the model {model['name']} (version {model['version']}, hash {model['hash']})."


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
    if json:
        say_json({"report": path})
    else:
        say(str(path))
