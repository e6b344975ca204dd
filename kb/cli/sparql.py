"""Commands that ask in SPARQL, and that load a SPARQL server."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import kb
from kb.cli.app import (
    CSV,
    From,
    Home,
    Json,
    ModelName,
    Output,
    To,
    Windows,
    app,
)
from kb.cli.printing import counted, note, say, say_json, working

if TYPE_CHECKING:
    from kb.sparql.answer import Answer

SHOWN = 200
JSON = (".json", ".srj")
ENDINGS = (*CSV, *JSON, ".ttl", ".nt")


@app.command()
def query(
    given: Annotated[str, typer.Argument(metavar="NAME|FILE|TEXT", help="As cq4, a model's name, a file or SPARQL.")],
    start: From = None,
    end: To = None,
    home: Home = None,
    model: ModelName = None,
    endpoint: Annotated[str | None, typer.Option(metavar="URL", help="Ask this server instead.")] = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="Stop a query that runs here after this.")] = 600,
    output: Output = None,
    json: Json = False,
) -> None:
    """Run SPARQL on the ontologies, readings and activities."""
    from kb.data.outputs import checked_output
    from kb.support.files import write_whole

    workspace = kb.Workspace()
    if output:
        inputs = [Path(given)] if os.path.isfile(given) else []  # noqa: PTH113 (pathlib raises on a long query.)
        output = checked_output(output, *inputs, root=workspace.root, endings=JSON if json else ENDINGS)
    with working("Querying"):
        answer = workspace.query(
            given, start=start, end=end, home=home, model=model, endpoint=endpoint, timeout=timeout
        )
    text = _text(answer, output, json)
    if output:
        note(f"Wrote {write_whole(output, text)}.")
        if json:
            typer.echo(text, nl=False)
    elif sys.stdout.isatty():
        say(text.rstrip("\n"))
    else:
        typer.echo(text, nl=False)


def _text(answer: "Answer", output: Path | None, json: bool) -> str:
    """The answer in the form that the options and the file's ending ask for."""
    from json import dumps

    from kb.exports.tables import csv_text

    suffix = output.suffix.lower() if output else ""
    if suffix in (".ttl", ".nt") and answer.triples is None:
        raise kb.InputError("only CONSTRUCT and DESCRIBE give RDF. Write this result to a .csv or .json file.")
    if json or suffix in JSON:
        return dumps(answer.json) + "\n"
    if answer.triples is not None and suffix != ".csv":
        return answer.turtle
    if output is None and answer.boolean is not None:
        return f"{answer.boolean}\n".lower()
    if output is None and sys.stdout.isatty():
        return _for_a_terminal(answer)
    return csv_text(answer.table)


def _for_a_terminal(answer: "Answer") -> str:
    """The first rows in aligned columns, with prefixed names."""
    table = answer.table
    rows = [table.columns, *([_prefixed(cell, answer.prefixes) for cell in row] for row in table.head(SHOWN).rows())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    total = counted(table.height, "row")
    if table.height > SHOWN:
        total += "; -o FILE.csv writes them all"
    return "\n".join([*lines, f"{total}."])


def _prefixed(cell: object, prefixes: Mapping[str, str]) -> str:
    text = "" if cell is None else str(cell)
    fitting = [(namespace, prefix) for prefix, namespace in prefixes.items() if text.startswith(namespace)]
    if not fitting:
        return text
    namespace, prefix = max(fitting)
    return f"{prefix}:{text.removeprefix(namespace)}"


@app.command()
def publish(
    url: Annotated[str, typer.Argument(metavar="URL", help="The server's address for SPARQL Update.")],
    start: From = None,
    end: To = None,
    home: Home = None,
    model: ModelName = None,
    windows: Windows = False,
    json: Json = False,
) -> None:
    """Send the workspace's private data to a SPARQL server, in place of what was sent before."""
    with working("Publishing"):
        counts = kb.Workspace().publish(url, start=start, end=end, home=home, model=model, windows=windows)
    if json:
        say_json(counts)
        return
    say("\n".join(f"{graph}: {counted(count, 'triple')}" for graph, count in counts.items()))
