"""Specialises a query's template from the ontology."""

import re
from pathlib import Path

from pyoxigraph import Literal, NamedNode

from kb.sparql.query_files import PLAIN_SUFFIXES, is_shipped, query_files
from kb.sparql.sandbox import rendered
from kb.sparql.scope import Scope
from kb.sparql.syntax import MOST_BYTES, time_term
from kb.support.confinement import confined
from perception.errors import InputError, Place, suggestion
from perception.text import read_text

SECONDS = 10
GIBIBYTES = 1
EARLIEST, LATEST = -30610224000 * 10**6, 32503680000 * 10**6  # The years 1000 and 3000.
# Double braces alone are valid SPARQL, so they make a plain file a template only around one of the terms.
JINJA = re.compile(r"\{%|\{\{\s*(start|end|home|sensors)\b")


def specialised(path: Path, scope: Scope, default_end: int = LATEST) -> str:
    """The SPARQL of a query's file. A template is given only RDF terms, so no name or time can become syntax."""
    text = read_text(path, MOST_BYTES)
    if path.suffix.lower() in PLAIN_SUFFIXES and not JINJA.search(text):
        return text
    files = query_files(scope.root)
    start, end = scope.span
    terms = {
        "start": time_term(max(start, EARLIEST)),
        "end": time_term(default_end if scope.end is None else end),
        "home": str(Literal(scope.home)) if scope.home else None,
        "sensors": _sensors(scope),
    }
    importable = {file.name: str(file) for file in files.values()}
    if is_shipped(path, files):
        return rendered(str(path), importable, terms)
    place = Place(str(path))
    return confined(rendered, str(path), importable, terms, seconds=SECONDS, gibibytes=GIBIBYTES, place=place)


def _sensors(scope: Scope) -> list[str]:
    """The IRIs of the sensors that rules can see, of the scope's home or of all."""
    logged = [(entry.home, source) for entry in scope.manifest.files for source in entry.sources]
    sensors = [
        (home, sensor)
        for vocabulary in (scope.vocabulary, scope.vocabulary.knowing(logged))
        for home, by_source in vocabulary.sensors.items()
        for sensor in by_source.values()
    ]
    homes = {home for home, _ in sensors} | set(scope.manifest.homes)
    if scope.home is not None and scope.home not in homes:
        raise InputError(f"{scope.home} is no home of this workspace.{suggestion(scope.home, homes)}")
    visible = [sensor for home, sensor in sensors if scope.home in (None, home) and not sensor.ignored]
    return sorted({str(NamedNode(sensor.iri)) for sensor in visible})
