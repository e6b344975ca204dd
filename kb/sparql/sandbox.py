"""Renders a query template, which can reach nothing but its terms and the other files of queries/."""

import traceback
from collections.abc import Mapping
from pathlib import Path

from jinja2 import FunctionLoader, StrictUndefined, TemplateNotFound, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from kb.sparql.syntax import MOST_BYTES
from perception.errors import InputError, Place
from perception.text import read_text


def rendered(file: str, others: Mapping[str, str], terms: Mapping[str, object]) -> str:
    """The text that the template in `file` gives. `others` has the path of each file that it may import, by name."""

    def source(name: str) -> tuple[str, str, None] | None:
        path = others.get(name) if name else file  # The template itself goes by the empty name.
        return (read_text(Path(path), MOST_BYTES), path, None) if path else None

    sandbox = ImmutableSandboxedEnvironment(
        loader=FunctionLoader(source), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    parts = []
    size = 0
    try:
        for part in sandbox.get_template("").generate(terms):
            parts.append(part)
            size += len(part.encode())
            if size > MOST_BYTES:
                raise ValueError(f"it gives more than {MOST_BYTES >> 20} MiB")
    except InputError:
        raise
    except Exception as error:  # A template can raise whatever Python can.
        raise InputError(f"the template fails: {_reason(error)}. Mend it.", _place(error, file, others)) from None
    return "".join(parts)


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "it needs too much memory"
    reason = str(error).rstrip(".")
    return f"queries/ has no {reason}" if isinstance(error, TemplateNotFound) else reason


def _place(error: Exception, file: str, others: Mapping[str, str]) -> Place:
    """The innermost line of a template that led to the error."""
    if isinstance(error, TemplateSyntaxError):
        return Place(error.filename or file, error.lineno)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename in (file, *others.values()):
            return Place(frame.filename, frame.lineno or 0)
    return Place(file)
