"""The options that commands share, and the ways in which they speak."""

import re
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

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


def say(text: str = "") -> None:
    """Results. Control characters from users' files must not reach the terminal."""
    typer.echo(_printable(text, sys.stdout))


def note(text: str) -> None:
    """Remarks, which stay out of piped results."""
    typer.echo(_printable(text, sys.stderr), err=True)


def _printable(text: str, stream: TextIO) -> str:
    """The text without control characters, and with escapes for what the stream cannot encode, as a Windows pipe."""
    harmless = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
    encoding = stream.encoding or "utf-8"
    return harmless.encode(encoding, "backslashreplace").decode(encoding)


def say_json(value: Any) -> None:
    import json
    from dataclasses import asdict, is_dataclass

    def plain(item: Any) -> Any:
        if is_dataclass(item) and not isinstance(item, type):
            return asdict(item)
        return item.isoformat() if hasattr(item, "isoformat") else str(item)

    typer.echo(json.dumps(value, default=plain, indent=1))


def working(what: str) -> AbstractContextManager[Any]:
    """Shows that long work is going on, on a terminal only."""
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console

    return Console(stderr=True).status(what)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def listed(names: list[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def aligned(rows: list[list[str]]) -> str:
    """A table whose first column is text and whose others are figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip() for first, *rest in rows
    )
