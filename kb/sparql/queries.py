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
from kb.sparql.query_files import query_files
from kb.sparql.scope import Scope
from kb.sparql.snapshots import snapshot
from kb.sparql.syntax import SparqlQuery, time_term
from kb.sparql.templates import LATEST, specialised
from kb.support.confinement import confined
from kb.support.files import inside
from perception.errors import InputError, Place, suggestion
from reasoning.language.theory import Refusal

GIBIBYTES = 8
REMEDY = "Simplify it, or raise the limit with --timeout (timeout= in Python)."


def query_text(given: str | Path, scope: Scope) -> SparqlQuery:
    """The query that a name, a path or text stands for."""
    prefixes, files = scope.knowledge.prefixes, query_files(scope.root)
    path = given if isinstance(given, Path) else files.get(given) or (Path(given) if isfile(given) else None)  # noqa: PTH113
    if path:
        homes = scope.homes() if scope.end is None and scope.manifest.files else ()
        heard = (recording.end for home in homes for recording in home.recordings)
        return SparqlQuery(specialised(path, scope, max(heard, default=LATEST)), prefixes, str(path))
    for model in (each for each in all_models(scope.root) if each.name == given):
        return SparqlQuery(_rule_query(model, scope), prefixes, str(model.folder))
    if not re.search(r"[{<]|(?i:^\s*(select|ask|construct|describe|drop|clear)\s)", str(given)):
        names = [name for name in files if name[0] != "_"]
        hint = suggestion(str(given), names) or f" The queries are: {', '.join(names)}."
        raise InputError(f"{given} is no query's name, no file and no SPARQL.{hint}")
    return SparqlQuery(str(given), prefixes)


def answer(query: SparqlQuery, scope: Scope, endpoint: str | None = None, seconds: float | None = None) -> Answer:
    """Without an endpoint this changes no fact and reaches no network or file, so it can serve a stranger's query.

    With `seconds`, the embedded engine runs in a process of its own, and is stopped then.
    """
    given = zip(("windowStart", "windowEnd"), (scope.start, scope.end), scope.span, strict=True)
    window = {name: time_term(bound) for name, moment, bound in given if moment is not None}
    graph, prefixes = query.makes_graph, scope.knowledge.prefixes
    query = query.bound(window, scope.zone)
    if endpoint is not None:
        from kb.sparql.server import Server

        _check_remote(query, scope, window)
        return Answer.of(Server(endpoint).select(query.whole, graph, query.uses("from")), prefixes, scope.zone)
    check_local(query)
    check_terms(query, scope)
    store, folder = snapshot(
        scope, parts_for(query.terms, scope.knowledge) + [WINDOWS] * (f"<{WINDOWS}" in query.whole)
    )
    asked = query.whole, not query.uses("from"), query.file
    if seconds is None:
        text = run(store, *asked)
    else:
        place = Place(query.file)
        text = confined(
            open_and_run, str(folder), *asked, seconds=seconds, gibibytes=GIBIBYTES, place=place, remedy=REMEDY
        )
    if graph:
        return Answer.of([each.triple for each in parse(text, RdfFormat.N_TRIPLES, lenient=True)], prefixes, scope.zone)
    return Answer(json.loads(text), None, prefixes, scope.zone)


def check_local(query: SparqlQuery) -> None:
    if query.uses("service"):
        raise InputError("SERVICE is refused: it would send data away. Use --endpoint URL.", Place(query.file))


def check_terms(query: SparqlQuery, scope: Scope) -> None:
    """A term in the wrong letter case or namespace would silently match nothing."""
    for iri in sorted(query.terms or ()):
        if re.fullmatch(rf"{re.escape(BASE)}\w+#\w+", iri) and f"<{iri}>" not in scope.knowledge.asserted:
            space, _, name = iri.partition("#")
            meant = re.search(rf"(?m)^<{re.escape(BASE)}(\w+)#((?i:{name}))>", scope.knowledge.asserted)
            if meant and f"<{space}#" in scope.knowledge.asserted:
                hint = f"Did you mean {meant[1]}:{meant[2]}?"
                raise InputError(f"{name} is no term of {space}. {hint}", Place(query.file))


def _check_remote(query: SparqlQuery, scope: Scope, window: dict[str, str]) -> None:
    """A server answers from all that was published, so an option that the query does not take would do nothing."""
    for name, term in window.items():
        if term not in query.text:
            raise InputError(f"on a server, --from and --to only bind parameters. Add VALUES ?{name} {{ UNDEF }}.")
    if scope.model or (scope.home and not re.search(rf'[/"]{re.escape(scope.home)}[#/"]', query.text)):
        raise InputError(
            "a server holds the homes and model that were published. Give --home or --model to kb publish."
        )


def compile_queries(scope: Scope) -> dict[str, str]:
    """Writes each query and model to build/queries as plain SPARQL. Returns why some models have no query."""
    folder = scope.build.path("queries")
    written = []
    for name, path in query_files(scope.root).items():
        if name[0] != "_":
            query = SparqlQuery(specialised(path, scope), scope.knowledge.prefixes, str(path))
            _ = query.makes_graph  # Raises for a fault of syntax.
            written.append(scope.build.write(inside(folder, f"{name}.rq"), query.bound({}, scope.zone).whole))
    notes = {}
    for model in all_models(scope.root):
        try:
            if (path := inside(folder, f"{model.name}.rq")) in written:
                raise Refusal("a file in queries/ has the same name. Rename one of the two.")
            written.append(scope.build.write(path, _rule_query(model, scope)))
        except Refusal as refusal:
            notes[model.name] = str(refusal)
    for stale in set(folder.glob("*.rq")) - set(written):
        stale.unlink()
    return notes


def _rule_query(model: Model, scope: Scope) -> str:
    from kb.sparql.rules import rule_query

    if model.description.windows != "time":
        raise Refusal("only windows by time can be written as SPARQL. Query the recognised activities instead.")
    return rule_query(model.recogniser(scope.vocabulary), model.description.window_seconds)


def query(scope: Scope, given: str | Path, endpoint: str | None, timeout: float | None) -> Answer:
    """The answer to a query that is given as a name, a file or text."""
    return answer(query_text(given, scope), scope, endpoint, timeout)
