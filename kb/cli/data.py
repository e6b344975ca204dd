"""Commands that make a workspace and fill it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import kb
from kb.cli.app import From, Home, Json, Scheduler, To, app, counted, listed, say, say_json, working

if TYPE_CHECKING:
    from kb.data.ingest import Ingested, Taken

Zone = Annotated[str | None, typer.Option("--tz", metavar="ZONE", help="A time zone, such as Europe/Madrid.")]
SHOWN = 5


@app.command()
def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A new folder; demo, demo-2, … by default.")
    ] = None,
    days: Annotated[int, typer.Option(min=2, max=3660)] = 28,
    seed: int = 0,
    tracks: Annotated[bool, typer.Option("--tracks", help="Simulate hands and objects, as in CAD-120.")] = False,
    json: Json = False,
) -> None:
    """Run the whole flow on a simulated home."""
    unused = (Path(f"demo-{n}" if n > 1 else "demo") for n in range(1, 10_000))
    folder = folder or next(path for path in unused if not path.exists())
    with working("Simulating and recognising; the first run also compiles the kernels"):
        report = kb.demo(folder, days=days, seed=seed, tracks=tracks)
    if json:
        return say_json({"simulated": True, "workspace": folder, "report": report})
    if tracks:
        say("Simulated the tracks of four people, learned sub-activities from three, and recognised activities of all.")
    else:
        say(f"Simulated {days} days of one home, and recognised its activities with the starter rules.")
    say(f"Next, try: cd {folder} && kb explain {'4-1' if tracks else '2024-04-02T08:10'}")
    return say(f"The report on this simulated home:\n{report}")


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    starter: Annotated[str, typer.Option(metavar="NAME", help="The ontologies and rules to start from.")] = "home",
    zone: Zone = None,
    json: Json = False,
) -> None:
    """Make a new workspace."""
    workspace = kb.Workspace.create(folder, starter=starter, zone=zone)
    zone = workspace.settings.timezone
    if json:
        return say_json({"workspace": workspace.root, "timezone": zone})
    return say(f"Made {folder}, in the time zone {zone}; kb.toml sets it.\nNext: cd {folder} && kb ingest FILE")


@app.command()
def ingest(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH…", help="Files or folders.")],
    format: Annotated[str | None, typer.Option(metavar="NAME", help="Such as table, casas, aras or xes.")] = None,
    columns: Annotated[str | None, typer.Option(metavar="MAP", help="As time=Day+Hour,sensor=Device.")] = None,
    zone: Zone = None,
    dates: Annotated[str | None, typer.Option(metavar="ORDER", help="dmy, mdy or ymd, for 01/02/24.")] = None,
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
    return say_json(result) if json else _tell(result)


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
    if others := [taken for group in list(alike.values())[SHOWN:] for taken in group.values()]:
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
    for reason in result.skipped:
        say(f"skipped {reason}")
    vague = result.unclassified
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


@app.command()
def impute(
    remove: Annotated[bool, typer.Option("--remove", help="Take the imputed readings away again.")] = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """Fill gaps in the readings, and mend missing opens and closes."""
    with working("Imputing"):
        homes = kb.Workspace().impute(home=home, remove=remove)
    if json:
        return say_json(homes)
    for each in homes:
        methods = ", ".join(f"{count:,} {method}" for method, count in each.imputed.items())
        say(f"{each.home}: {counted(each.readings, 'real reading')}; imputed: {methods or 'none'}.")
    return None if remove else say("Every command now uses these, and later ingests too, until kb impute --remove.")


@app.command()
def forget(
    file: Annotated[Path | None, typer.Option(metavar="FILE", help="An ingested file, by path or name.")] = None,
    start: From = None,
    end: To = None,
    home: Home = None,
    json: Json = False,
) -> None:
    """Delete ingested rows, and what was derived from them."""
    gone = kb.Workspace().forget(file=file, start=start, end=end, home=home)
    if json:
        return say_json(gone)
    *others, last = (counted(count, kind.removesuffix("s")) for kind, count in gone.items())
    say(f"Forgot {', '.join(others)} and {last}, and emptied build/.")
    say("They stay out of later ingests, unless you give kb ingest --unforget.")
    return say("Rows that another ingested file also holds remain. So do models in rules/, and your own files.")
