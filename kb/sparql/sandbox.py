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
    """`others` has the path of each file that it may import, by name."""

    def source(name: str) -> tuple[str, str, None] | None:
        path = others.get(name) if name else file
        return (read_text(Path(path), MOST_BYTES), path, None) if path else None

    sandbox = ImmutableSandboxedEnvironment(
        loader=FunctionLoader(source), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    parts, size = [], 0
    try:
        for part in sandbox.get_template("").generate(terms):
            parts.append(part)
            if (size := size + len(part.encode())) > MOST_BYTES:
                raise ValueError(f"it gives more than {MOST_BYTES >> 20} MiB")
    except InputError:
        raise
    except Exception as error:  # A template can raise whatever Python can.
        frames = [Place(each.filename, each.lineno or 0) for each in traceback.extract_tb(error.__traceback__)]
        places = [Place(file), *(each for each in frames if each.file in (file, *others.values()))]
        if isinstance(error, TemplateSyntaxError):
            places.append(Place(error.filename or file, error.lineno))
        reason = "it needs too much memory" if isinstance(error, MemoryError) else str(error).rstrip(".")
        reason = f"queries/ has no {reason}" if isinstance(error, TemplateNotFound) else reason
        raise InputError(f"the template fails: {reason}. Mend it.", places[-1]) from None
    return "".join(parts)
