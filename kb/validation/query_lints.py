"""Lints on the queries and templates in queries/."""

from collections.abc import Iterator
from pathlib import Path

from kb.sparql.query_files import SUFFIXES, is_shipped, query_files, runnable
from kb.sparql.syntax import SparqlQuery
from kb.support.files import inside
from kb.validation.findings import Finding, lint
from perception.errors import InputError, Place


def query_lints(root: Path) -> Iterator[Finding]:
    """The faults of the files that the user added or edited. Each is rendered and parsed, but not run."""
    files = query_files(root)
    for path in sorted(inside(root, "queries").glob("[!.]*")):
        name = path.name.partition(".")[0]
        if path.suffix.lower() in SUFFIXES and path.is_file() and files[name] != path:
            message = f"{files[name].name} has the same name, and is run in its place. Rename one of the two."
            yield lint("HiddenQuery", name, message, Place(str(path)))
    edited = [(name, path) for name, path in runnable(files).items() if not is_shipped(path, files)]
    if edited:
        # A mistake in a file that several import is told once.
        yield from {(finding.message, finding.source): finding for finding in _lints(edited, root)}.values()


def _lints(files: list[tuple[str, Path]], root: Path) -> Iterator[Finding]:
    from kb.sparql.queries import check_local, check_terms
    from kb.sparql.scope import Scope
    from kb.sparql.templates import specialised

    scope = Scope(root)
    for name, path in files:
        try:
            query = SparqlQuery(specialised(path, scope), scope.knowledge.prefixes, str(path))
            query.check_syntax()
            query.bound({}, scope.zone)  # Raises if the parameters cannot be bound.
            check_terms(query, scope)
        except InputError as error:
            yield lint("BrokenQuery", name, error.message, error.place, "Violation")
            continue
        try:
            check_local(query)
        except InputError as error:  # It may be meant for a server.
            yield lint("FederatedQuery", name, error.message, error.place)
