"""The command that recognises as readings arrive."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import kb
from kb.cli.app import Columns, Dates, Home, Json, Method, ModelName, app


@app.command()
def watch(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="mqtt[s]://host/topic, a growing file, or -.")],
    replay: Annotated[bool, typer.Option("--replay", help="Play a recorded log, and store nothing.")] = False,
    speed: Annotated[float, typer.Option(metavar="TIMES", help="The pace of a replay; 0 is at once.")] = 0,
    lateness: Annotated[float, typer.Option(metavar="SECONDS", help="A later reading brings a revision.")] = 60,
    publish: Annotated[str | None, typer.Option(metavar="URL", help="Send results to this broker.")] = None,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The certificate that signed the broker's.")
    ] = None,
    columns: Columns = None,
    dates: Dates = None,
    zone: Annotated[str | None, typer.Option("--tz", metavar="ZONE", help="That of times without an offset.")] = None,
    home: Home = None,
    method: Method = "rules",
    model: ModelName = None,
    json: Json = False,
) -> None:
    """Recognise as readings arrive, and print JSON lines."""
    import signal
    from json import dumps

    results = kb.Workspace().watch(
        source, home=home, method=method, model=model, lateness=lateness, replay=replay, speed=speed, publish=publish,
        ca_file=ca_file, columns=columns, dates=dates, zone=zone,
    )  # fmt: skip
    # A service is stopped by SIGTERM, and must tidy up as after Ctrl-C.
    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            for result in results:
                print(dumps(result), flush=True)
    finally:
        signal.signal(signal.SIGTERM, usual_handler)
