"""The command that takes files in, and its account of them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import kb
from kb.cli.app import Columns, Dates, Home, Json, Scheduler, Zone, app
from kb.cli.printing import counted, listed, say, say_json, working

if TYPE_CHECKING:
    from kb.data.intake.ingest import Ingested, Taken
    from kb.ontology.draft import Unclassified

SHOWN = 5


@app.command()
def ingest(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH…", help="Files or folders.")],
    format: Annotated[str | None, typer.Option(metavar="NAME", help="Such as table, casas, aras or xes.")] = None,
    columns: Columns = None,
    zone: Zone = None,
    dates: Dates = None,
    home: Home = None,
    homes: Annotated[bool, typer.Option("--homes", help="Each path is a home, named after it.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Drop what came from these paths before.")] = False,
    partial: Annotated[bool, typer.Option("--partial", help="Time without a label is unknown, not idle.")] = False,
    unforget: Annotated[bool, typer.Option("--unforget", help="Take in what kb forget removed, too.")] = False,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Of the text, such as cp1251.")] = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Take in sensor logs, labels or a list of sensors."""
    with working("Reading"):
        result = kb.Workspace(scheduler=scheduler).ingest(
            *paths, format=format, columns=columns, zone=zone, dates=dates, home=home, homes=homes, replace=replace,
            partial=partial, unforget=unforget, encoding=encoding,
        )  # fmt: skip
    if json:
        say_json(result)
    else:
        _tell(result)


def _name(taken: "Taken") -> str:
    return f"{taken.file}[{taken.part}]" if taken.part else taken.file


def _tell_rows(taken: "Taken") -> None:
    counts = {"frame": taken.frames, "reading": taken.readings, "sensor": taken.sensors, "label": taken.labels}
    text = ", ".join(counted(count, noun) for noun, count in counts.items() if count) or "nothing"
    if taken.home != "home":
        text += f" in {taken.home}"
    if taken.known:
        text += f"; {taken.known:,} of the rows were here already"
    if taken.forgotten:
        text += f"; left out {counted(taken.forgotten, 'forgotten row')}, which --unforget lets back in"
    say(f"{_name(taken)}: {text}")
    for row in taken.refused[:SHOWN]:
        say(f"  {_name(taken)}:{row['line']}: kept aside, {row['reason']}: {(row['text'] or '').strip()[:100]}")
    if len(taken.refused) > SHOWN:
        say(f"  and {len(taken.refused) - SHOWN:,} more rows kept aside; kb validate --json lists the first 1,000")


def _tell_columns(files: list["Taken"]) -> None:
    """One line for all files whose columns were read alike."""
    alike: dict[str, dict[str, Taken]] = {}
    for taken in files:
        if taken.columns:
            uses = ", ".join(f"{field}={_column_names(field, names)}" for field, names in taken.columns.items())
            left_out = f"; left out {listed(taken.left_out)}" if taken.left_out else ""
            alike.setdefault(uses + left_out, {})[_name(taken)] = taken
    for text, group in list(alike.items())[:SHOWN]:
        say(f"Columns of {listed(list(group), 1)}: {text}")
    others = [taken for group in list(alike.values())[SHOWN:] for taken in group.values()]
    if others:
        names = list(dict.fromkeys(name for taken in others for name in taken.left_out))
        say(f"Columns of {counted(len(others), 'more file')}: see --json; left out {listed(names) or 'none'}")


def _column_names(field: str, names: list[str]) -> str:
    return f"({listed(names)})" if field == "sensors" else "+".join(names)


def _tell(result: "Ingested") -> None:
    noted: dict[str, list[str]] = {}
    for taken in result.files:
        _tell_rows(taken)
        for remark in taken.notes:
            noted.setdefault(remark, []).append(_name(taken))
    _tell_columns(result.files)
    for remark, files in noted.items():
        say(f"note: {listed(list(dict.fromkeys(files)), 1)}: {remark}")
    for remark in result.similar_labels:
        say(f"note: {remark}")
    for reason in result.skipped:
        say(f"skipped {reason}")
    _tell_unclassified(result.unclassified)


def _tell_unclassified(vague: "Unclassified") -> None:
    if vague.sensors:
        say(f"Sensors with no known object or room: {listed(vague.sensors)}.")
        say("  Learning can use them; the starter rules cannot. Ingest a sensor,type,object,room CSV, or use Protégé.")
    if vague.ignored:
        say(f"Left out of recognition, as health channels or the like: {listed(vague.ignored)}.")
        say("  To use one, give it another type in a sensor,type CSV.")
    if vague.labels:
        say(f"Labels that became new classes: {listed(vague.labels)}.")
    if vague.values:
        values = [f"{sensor} ({listed(words, 3)})" for sensor, words in vague.values.items()]
        say(f"Values that are neither on nor off: {listed(values)}.")
        say("  Declare onWord, offWord or activeAbove for these sensors in ontologies/home.owl.")
