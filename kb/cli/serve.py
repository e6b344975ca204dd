"""The command that keeps a workbench open in the browser."""

from contextlib import suppress
from typing import Annotated

import typer

import kb
from kb.cli.app import From, Home, Json, Method, ModelName, To, app
from kb.cli.printing import note, say, say_json


@app.command()
def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback on Linux needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="NUMBER", help="0 is any free port.")] = 8765,
    start: From = None,
    end: To = None,
    home: Home = None,
    method: Method = "rules",
    model: ModelName = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="A longer query is stopped.")] = 30,
    memory: Annotated[int, typer.Option(metavar="MB", help="A larger query is stopped.")] = 2000,
    json: Json = False,
) -> None:
    """Serve a workbench for the browser, and a read-only SPARQL endpoint."""

    def ready(address: str, notes: list[str]) -> None:
        for remark in notes:
            note(remark)
        endpoint = f"{address.partition('#')[0]}sparql"
        if json:
            say_json({"workbench": address, "sparql": endpoint})
        else:
            say(f"Workbench: {address}\nSPARQL:    {endpoint}\nCtrl+C stops it.")

    with suppress(KeyboardInterrupt):
        kb.Workspace().serve(
            host=host, port=port, start=start, end=end, home=home, method=method, model=model,
            timeout=timeout, memory=memory, ready=ready,
        )  # fmt: skip
