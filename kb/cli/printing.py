"""The ways in which commands speak."""

import os
import re
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, TextIO

import typer


def say(text: str = "") -> None:
    """Prints a result. Control characters from users' files must not reach the terminal."""
    typer.echo(_printable(text, sys.stdout))


def note(text: str) -> None:
    """Prints a remark, which stays out of piped results."""
    typer.echo(_printable(text, sys.stderr), err=True)


def _printable(text: str, stream: TextIO) -> str:
    """The text without control characters, and with escapes for what the stream cannot encode, as a Windows pipe."""
    harmless = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
    encoding = stream.encoding or "utf-8"
    return harmless.encode(encoding, "backslashreplace").decode(encoding)


def say_json(value: Any) -> None:
    """Prints the value as JSON, with dataclasses as objects and times in ISO 8601."""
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
    """A count with its noun: 1 row, or 1,200 rows."""
    if count != 1:
        noun = plural or f"{noun}s"
    return f"{count:,} {noun}"


def listed(names: list[str], most: int = 12) -> str:
    """The first names with commas, and how many more there are."""
    text = ", ".join(names[:most])
    if len(names) > most:
        text += f" and {len(names) - most} more"
    return text


def aligned(rows: list[list[str]]) -> str:
    """A table whose first column is text and whose others are figures."""
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([name.ljust(name_width), *map(str.rjust, figures, widths)]) for name, *figures in rows]
    return "\n".join(line.rstrip() for line in lines)


def near(source: str) -> str:
    """A file and line, as seen from the current folder."""
    return source.removeprefix(f"{Path.cwd()}{os.sep}")
