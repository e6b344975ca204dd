"""The files in queries/, and their specialisation from the ontology."""

import re
import traceback
from pathlib import Path

from jinja2 import FunctionLoader, StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pyoxigraph import Literal, NamedNode

from kb.files import inside
from kb.sparql.scope import Scope
from kb.sparql.syntax import MOST_BYTES, time_term
from kb.starters import artefacts
from perception.errors import InputError, Place, suggestion
from perception.text import read_text

SUFFIXES = (".rq", ".sparql", ".j2", ".jinja", ".jinja2")
EARLIEST, LATEST = -30610224000 * 10**6, 32503680000 * 10**6  # The years 1000 and 3000.


class Sandbox(ImmutableSandboxedEnvironment):
    """Without the two operators by which a short template fills the memory."""

    intercepted_binops = frozenset(("*", "**"))

    def call_binop(self, context: object, operator: str, left: object, right: object) -> object:
        if operator == "*" and isinstance(left, int | float) and isinstance(right, int | float):
            return left * right
        raise ValueError(f"{operator} is only for multiplying numbers")


def query_files(root: Path) -> dict[str, Path]:
    """By name. The workspace's own stand before the shipped ones, of which an older workspace has no copy."""
    own = [inside(root, path) for path in sorted(inside(root, "queries").glob("[!.]*"))]
    files = (*sorted((artefacts() / "queries").iterdir()), *own)
    return {path.name.partition(".")[0]: path for path in files if path.suffix.lower() in SUFFIXES and path.is_file()}


def specialised(path: Path, scope: Scope, last: int = LATEST) -> str:
    """A template's text. All that it is given are RDF terms, so no name or time can become syntax."""
    text = read_text(path, MOST_BYTES)
    if path.suffix.lower() in SUFFIXES[:2] and not re.search(r"\{%|\{\{\s*(start|end|home|sensors)\b", text):
        return text
    files = {each.name: each for each in query_files(scope.workspace.root).values()}
    loader = FunctionLoader(lambda name: read_text(files[name], MOST_BYTES) if name in files else None)
    sandbox = Sandbox(loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    terms = {
        "start": time_term(max(scope.span[0], EARLIEST)),
        "end": time_term(last if scope.end is None else scope.span[1]),
        "home": str(Literal(scope.home)) if scope.home else None,
        "sensors": _sensors(scope),
    }
    parts, size = [], 0
    try:
        for part in sandbox.from_string(text).generate(terms):
            parts.append(part)
            if (size := size + len(part)) > MOST_BYTES:
                raise ValueError(f"it gives more than {MOST_BYTES >> 20} MiB")
    except Exception as error:  # A template can raise whatever Python can.
        frames = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == "<template>"]
        line = error.lineno if isinstance(error, TemplateSyntaxError) else next(iter(frames), 0)
        raise InputError(
            f"the template fails: {str(error).rstrip('.')}. Mend it.", Place(str(path), line or 0)
        ) from None
    return "".join(parts)


def _sensors(scope: Scope) -> list[str]:
    """Those that rules can see, of the home or of all."""
    logged = [(entry.home, source) for entry in scope.manifest.files for source in entry.sources]
    found = [
        (home, sensor)
        for vocabulary in (scope.vocabulary, scope.vocabulary.knowing(logged))
        for home, own in vocabulary.sensors.items()
        for sensor in own.values()
    ]
    if scope.home not in (None, *(homes := {home for home, _ in found} | set(scope.manifest.homes))):
        raise InputError(f"{scope.home} is no home of this workspace.{suggestion(str(scope.home), homes)}")
    return sorted({str(NamedNode(each.iri)) for home, each in found if scope.home in (None, home) and not each.ignored})
