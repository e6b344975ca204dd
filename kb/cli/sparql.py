"""Commands that ask in SPARQL, and that load a SPARQL server."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

import kb
from kb.cli.app import CSV, From, Home, Json, ModelName, Output, To, app, counted, note, say, say_json, working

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
    from json import dumps
    from os.path import isfile
    from pathlib import Path

    from kb.data.outputs import checked_output
    from kb.exports.tables import csv_text
    from kb.support.files import write_whole

    workspace = kb.Workspace()
    if output:
        inputs = [Path(given)] if isfile(given) else []  # noqa: PTH113
        output = checked_output(output, *inputs, root=workspace.root, endings=JSON if json else ENDINGS)
    with working("Querying"):
        found = workspace.query(given, start=start, end=end, home=home, model=model, endpoint=endpoint, timeout=timeout)
    suffix = output.suffix.lower() if output else ""
    if suffix in (".ttl", ".nt") and found.triples is None:
        raise kb.InputError("only CONSTRUCT and DESCRIBE give RDF. Write this result to a .csv or .json file.")
    if json or suffix in JSON:
        text = dumps(found.json) + "\n"
    elif found.triples is not None and suffix != ".csv":
        text = found.turtle
    elif output is None and found.boolean is not None:
        text = f"{found.boolean}\n".lower()
    elif output is None and sys.stdout.isatty():
        text = _aligned(found)
    else:
        text = csv_text(found.table)
    if output:
        note(f"Wrote {write_whole(output, text)}.")
    elif sys.stdout.isatty():
        say(text.rstrip("\n"))
    if json if output else not sys.stdout.isatty():
        typer.echo(text, nl=False)


def _aligned(found: "Answer") -> str:
    def short(cell: object) -> str:
        text = "" if cell is None else str(cell)
        spaces = [(space, prefix) for prefix, space in found.prefixes.items() if text.startswith(space)]
        return text.replace(max(spaces)[0], f"{max(spaces)[1]}:", 1) if spaces else text

    table = found.table
    rows = [table.columns, *([short(cell) for cell in row] for row in table.head(SHOWN).rows())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    total = counted(table.height, "row") + "; -o FILE.csv writes them all" * (table.height > SHOWN)
    return "\n".join([*("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows), f"{total}."])


@app.command()
def publish(
    url: Annotated[str, typer.Argument(metavar="URL", help="The server's address for SPARQL Update.")],
    start: From = None,
    end: To = None,
    home: Home = None,
    model: ModelName = None,
    windows: Annotated[bool, typer.Option("--windows", help="Add the facts that a model's query reads.")] = False,
    json: Json = False,
) -> None:
    """Send the workspace's private data to a SPARQL server, in place of what was sent before."""
    with working("Publishing"):
        counts = kb.Workspace().publish(url, start=start, end=end, home=home, model=model, windows=windows)
    if json:
        return say_json(counts)
    return say("\n".join(f"{graph}: {counted(count, 'triple')}" for graph, count in counts.items()))
