"""The application, and the options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from kb.cli.printing import say

# Plain help: drawing it with rich takes longer than the rest of start-up. Tracebacks must not show private values.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

CSV = (".csv", ".txt")
Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
Home = Annotated[str | None, typer.Option(metavar="NAME", help="One home of the workspace.")]
From = Annotated[str | None, typer.Option("--from", metavar="TIME", help="The first time, as 2024-03-31[T14:05].")]
To = Annotated[str | None, typer.Option("--to", metavar="TIME", help="The end, which is not included.")]
Method = Annotated[str, typer.Option(metavar="NAME", help="The recogniser.")]
ModelName = Annotated[str | None, typer.Option("--model", metavar="NAME", help="A folder of rules/.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Where to write.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")]
DayStart = Annotated[str, typer.Option(metavar="HH:MM", help="When a day begins; 12:00 keeps nights whole.")]
DecoderName = Annotated[
    str | None, typer.Option(metavar="NAME", help="viterbi, plain, conditions or agacy, in place of the model's.")
]
Actor = Annotated[str | None, typer.Option(metavar="NAME", help="One resident's labels.")]
Window = Annotated[str | None, typer.Option(metavar="KIND", help="Seconds, 20events, activity or statistical.")]
Windows = Annotated[bool, typer.Option("--windows", help="Add the facts that a model's query reads.")]
Columns = Annotated[str | None, typer.Option(metavar="MAP", help="As time=Day+Hour,sensor=Device.")]
Dates = Annotated[str | None, typer.Option(metavar="ORDER", help="dmy, mdy or ymd, for 01/02/24.")]
Zone = Annotated[str | None, typer.Option("--tz", metavar="ZONE", help="A time zone, such as Europe/Madrid.")]


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"activity-kb {version('activity-kb')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version and exit.")] = False,
) -> None:
    """Smart-home sensor logs in, an explained timeline of activities out."""
