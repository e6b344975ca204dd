"""The command that exports, and its table of exports."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

import kb
from kb.cli.app import (
    CSV,
    Actor,
    DayStart,
    DecoderName,
    From,
    Home,
    Json,
    Method,
    ModelName,
    Output,
    To,
    Window,
    Windows,
    app,
)
from kb.cli.printing import say, say_json, working
from kb.cli.results import deliver
from kb.models.methods import DEFAULT_METHOD


class Request(NamedTuple):
    """What `kb export` was asked for. `options` holds only those that were given, by their names in Python."""

    output: Path | None
    options: dict[str, Any]
    day_start: str
    json: bool

    def ends_in(self, *endings: str) -> bool:
        return self.output is not None and self.output.name.lower().endswith(endings)

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these options that were given, with the span and the home."""
        return {name: value for name, value in self.options.items() if name in (*names, *SCOPE)}


class Export(NamedTuple):
    title: str
    is_asked_for: Callable[[Request], bool]
    options: tuple[str, ...]  # Those that it takes, beside the span and the home.
    write: Callable[["kb.Workspace", Request], None]


def _examples(workspace: "kb.Workspace", request: Request) -> None:
    if request.output is None or request.ends_in(*XES):
        raise kb.InputError("--examples writes a new folder. Give it as -o FOLDER.")
    workspace.export_examples(request.output, request.options["examples"], **request.given("window", "actor"))
    _tell(request)


def _xes(workspace: "kb.Workspace", request: Request) -> None:
    assert request.output
    log = request.options.get("log", "windows" if "window" in request.options else "sensors")
    workspace.export_xes(request.output, log=log, **request.given("window", "actor"))
    _tell(request)


def _daily(workspace: "kb.Workspace", request: Request) -> None:
    from kb.exports.tables import json_rows

    timeline = workspace.recognise(**request.given(*RECOGNITION))
    table = timeline.daily(request.day_start)
    if request.json:
        say_json(json_rows(table))
    deliver(table, request.output and workspace.output(request.output, *CSV), timeline, request.json)


def _owl(workspace: "kb.Workspace", request: Request) -> None:
    assert request.output
    workspace.export_owl(workspace.recognise(**request.given(*RECOGNITION)), request.output)
    _tell(request)


def _rdf(workspace: "kb.Workspace", request: Request) -> None:
    if request.output is None and (request.json or sys.stdout.isatty()):
        raise kb.InputError("say what to export: -o all.trig, --daily, or --from T --to T -o day.owl.")
    workspace.export_rdf(request.output or sys.stdout.buffer, **request.given("model", "windows"))
    if request.output:
        _tell(request)


def _tell(request: Request) -> None:
    if request.json:
        say_json({"output": request.output})
    else:
        say(f"Wrote {request.output}, which holds private data.")


SCOPE = ("start", "end", "home")
RECOGNITION = ("method", "model", "decoder")
XES = (".xes", ".xes.gz")
# The first that is asked for is written.
EXPORTS = [
    Export("examples", lambda request: "examples" in request.options, ("examples", "window", "actor"), _examples),
    Export("XES logs", lambda request: request.ends_in(*XES), ("log", "window", "actor"), _xes),
    Export("daily measures", lambda request: "daily" in request.options, ("daily", *RECOGNITION), _daily),
    Export(".owl files", lambda request: request.ends_in(".owl", ".rdf"), ("windows", *RECOGNITION), _owl),
    Export("RDF", lambda request: True, ("model", "windows"), _rdf),
]


@app.command()
def export(
    daily: Annotated[bool, typer.Option("--daily", help="Measures for each home, day and activity, as CSV.")] = False,
    windows: Windows = False,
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
    options = {
        "daily": daily, "windows": windows, "log": log, "examples": examples, "window": window, "actor": actor,
        "start": start, "end": end, "home": home, "method": method if method != DEFAULT_METHOD else None,
        "model": model, "decoder": decoder,
    }  # fmt: skip
    request = Request(output, {name: value for name, value in options.items() if value}, day_start, json)
    chosen = next(kind for kind in EXPORTS if kind.is_asked_for(request))
    unused = [name for name in request.options if name not in (*SCOPE, *chosen.options)]
    if unused:
        takers = " and ".join(kind.title for kind in EXPORTS if unused[0] in kind.options)
        raise kb.InputError(f"--{unused[0]} is for {takers}, and not for {chosen.title}. Leave it out.")
    with working("Exporting"):
        chosen.write(kb.Workspace(), request)
