"""Commands that make a workspace."""

from pathlib import Path
from typing import Annotated

import typer

import kb
from kb.cli.app import Json, Zone, app
from kb.cli.printing import say, say_json, working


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
        say_json({"simulated": True, "workspace": folder, "report": report})
        return
    if tracks:
        say("Simulated the tracks of four people, learned sub-activities from three, and recognised activities of all.")
    else:
        say(f"Simulated {days} days of one home, and recognised its activities with the starter rules.")
    say(f"Next, try: cd {folder} && kb explain {'4-1' if tracks else '2024-04-02T08:10'}")
    say(f"The report on this simulated home:\n{report}")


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
        say_json({"workspace": workspace.root, "timezone": zone})
        return
    say(f"Made {folder}, in the time zone {zone}; kb.toml sets it.\nNext: cd {folder} && kb ingest FILE")
