"""Finds a query, and runs it here or on a server."""

import json
import re
from os.path import isfile
from pathlib import Path

from pyoxigraph import RdfFormat, parse

from kb.models.model import Model, all_models
from kb.ontology.terms import BASE
from kb.sparql.answer import Answer
from kb.sparql.dataset import WINDOWS, parts_for
from kb.sparql.engine import open_and_run, run
from kb.sparql.query_files import query_files, runnable
from kb.sparql.scope import Scope
from kb.sparql.snapshots import snapshot
from kb.sparql.syntax import SparqlQuery, time_term
from kb.sparql.templates import LATEST, specialised
from kb.support.confinement import confined
from perception.errors import InputError, Place, suggestion
from reasoning.language.theory import Refusal

GIBIBYTES = 8
REMEDY = "Simplify it, or raise the limit with --timeout (timeout= in Python)."
LOOKS_LIKE_SPARQL = re.compile(r"[{<]|^\s*(select|ask|construct|describe|drop|clear)\s", re.IGNORECASE)


def query(scope: Scope, given: str | Path, endpoint: str | None, timeout: float | None) -> Answer:
    """The answer to a query that is given as a name, a file or text."""
    return answer(query_text(given, scope), scope, endpoint, timeout)


def query_text(given: str | Path, scope: Scope) -> SparqlQuery:
    """The query that the name of a query, a path, the name of a model or text stands for, tried in that order."""
    prefixes = scope.knowledge.prefixes
    files = query_files(scope.root)
    # Path.is_file would raise for text that is too long to be a path.
    if isinstance(given, Path) or given in files or isfile(given):  # noqa: PTH113
        path = given if isinstance(given, Path) else files.get(given, Path(given))
        return SparqlQuery(specialised(path, scope, _default_end(scope)), prefixes, str(path))
    for model in all_models(scope.root):
        if model.name == given:
            return SparqlQuery(model_query(model, scope), prefixes, str(model.folder))
    if not LOOKS_LIKE_SPARQL.search(given):
        names = list(runnable(files))
        hint = suggestion(given, names) or f" The queries are: {', '.join(names)}."
        raise InputError(f"{given} is no query's name, no file and no SPARQL.{hint}")
    return SparqlQuery(given, prefixes)


def _default_end(scope: Scope) -> int:
    """Where a template's window ends if the scope has no end: with the readings."""
    if scope.end is not None or not scope.manifest.files:
        return LATEST
    return max((recording.end for home in scope.homes() for recording in home.recordings), default=LATEST)


def answer(query: SparqlQuery, scope: Scope, endpoint: str | None = None, seconds: float | None = None) -> Answer:
    """The answer from the server at `endpoint`, or else from the embedded engine.

    The embedded engine changes no fact and reaches no network or file, so it can be given a stranger's query. With
    `seconds` it runs in a process of its own, and is stopped then.
    """
    window = _window_parameters(scope)
    makes_graph = query.makes_graph
    prefixes = scope.knowledge.prefixes
    query = query.bound(window, scope.zone)
    if endpoint is not None:
        from kb.sparql.remote import Server

        _check_remote(query, scope, window)
        result = Server(endpoint).select(query.whole, makes_graph, query.uses("from"))
        return Answer.of(result, prefixes, scope.zone)
    text = _run_embedded(query, scope, seconds)
    if makes_graph:
        triples = [quad.triple for quad in parse(text, RdfFormat.N_TRIPLES, lenient=True)]
        return Answer.of(triples, prefixes, scope.zone)
    return Answer(json.loads(text), None, prefixes, scope.zone)


def _window_parameters(scope: Scope) -> dict[str, str]:
    """The RDF terms of ?windowStart and ?windowEnd, as far as the scope gives them."""
    start, end = scope.span
    parameters = {}
    if scope.start is not None:
        parameters["windowStart"] = time_term(start)
    if scope.end is not None:
        parameters["windowEnd"] = time_term(end)
    return parameters


def _run_embedded(query: SparqlQuery, scope: Scope, seconds: float | None) -> str:
    """The engine's result, on a snapshot of just the parts that the query can match."""
    check_local(query)
    check_terms(query, scope)
    parts = parts_for(query.terms, scope.knowledge)
    if f"<{WINDOWS}" in query.whole:
        parts.append(WINDOWS)
    store, folder = snapshot(scope, parts)
    on_union = not query.uses("from")
    if seconds is None:
        return run(store, query.whole, on_union, query.file)
    arguments = str(folder), query.whole, on_union, query.file
    place = Place(query.file)
    return confined(open_and_run, *arguments, seconds=seconds, gibibytes=GIBIBYTES, place=place, remedy=REMEDY)


def check_local(query: SparqlQuery) -> None:
    """Raises if the query would call another server."""
    if query.uses("service"):
        raise InputError("SERVICE is refused: it would send data away. Use --endpoint URL.", Place(query.file))


def check_terms(query: SparqlQuery, scope: Scope) -> None:
    """Raises for a shipped term in the wrong letter case or namespace, which would silently match nothing."""
    ontologies = scope.knowledge.asserted
    base = re.escape(BASE)
    for iri in sorted(query.terms or ()):
        if not re.fullmatch(rf"{base}\w+#\w+", iri) or f"<{iri}>" in ontologies:
            continue
        namespace, _, name = iri.partition("#")
        meant = re.search(rf"(?m)^<{base}(?P<prefix>\w+)#(?P<name>(?i:{name}))>", ontologies)
        if meant and f"<{namespace}#" in ontologies:
            hint = f"Did you mean {meant['prefix']}:{meant['name']}?"
            raise InputError(f"{name} is no term of {namespace}. {hint}", Place(query.file))


def _check_remote(query: SparqlQuery, scope: Scope, window: dict[str, str]) -> None:
    """Raises for an option that would do nothing, since a server answers from all that was published."""
    for name, term in window.items():
        if term not in query.text:
            raise InputError(f"on a server, --from and --to only bind parameters. Add VALUES ?{name} {{ UNDEF }}.")
    ignores_home = scope.home and not re.search(rf'[/"]{re.escape(scope.home)}[#/"]', query.text)
    if scope.model or ignores_home:
        message = "a server holds the homes and model that were published. Give --home or --model to kb publish."
        raise InputError(message)


def model_query(model: Model, scope: Scope) -> str:
    """The model's rules as one query. Raises `Refusal` if they have no such form."""
    from kb.sparql.rules import rule_query

    if model.description.windows != "time":
        raise Refusal("only windows by time can be written as SPARQL. Query the recognised activities instead.")
    return rule_query(model.recogniser(scope.vocabulary), model.description.window_seconds)
