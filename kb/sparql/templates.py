"""Specialises a query's template from the ontology."""

import re
from pathlib import Path

from pyoxigraph import Literal, NamedNode

from kb.sparql.query_files import SUFFIXES, is_shipped, query_files
from kb.sparql.sandbox import rendered
from kb.sparql.scope import Scope
from kb.sparql.syntax import MOST_BYTES, time_term
from kb.support.confinement import confined
from perception.errors import InputError, Place, suggestion
from perception.text import read_text

SECONDS, GIBIBYTES = 10, 1
EARLIEST, LATEST = -30610224000 * 10**6, 32503680000 * 10**6  # The years 1000 and 3000.


def specialised(path: Path, scope: Scope, last: int = LATEST) -> str:
    """A template's text. All that it is given are RDF terms, so no name or time can become syntax."""
    text = read_text(path, MOST_BYTES)
    if path.suffix.lower() in SUFFIXES[:2] and not re.search(r"\{%|\{\{\s*(start|end|home|sensors)\b", text):
        return text
    files = query_files(scope.root)
    terms = {
        "start": time_term(max(scope.span[0], EARLIEST)),
        "end": time_term(last if scope.end is None else scope.span[1]),
        "home": str(Literal(scope.home)) if scope.home else None,
        "sensors": _sensors(scope),
    }
    arguments = str(path), {each.name: str(each) for each in files.values()}, terms
    if is_shipped(path, files):
        return rendered(*arguments)
    return confined(rendered, *arguments, seconds=SECONDS, gibibytes=GIBIBYTES, place=Place(str(path)))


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
