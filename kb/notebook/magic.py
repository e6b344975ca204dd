"""The %sparql and %%sparql magics."""

import shlex
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyoxigraph as ox
import rdflib
from IPython.core.error import UsageError
from IPython.core.magic_arguments import MagicArgumentParser

from kb.sparql.syntax import SparqlQuery, time_term
from kb.support.times import micros
from kb.workspace import Workspace
from perception.errors import InputError

OPTIONS = MagicArgumentParser(  # type: ignore[no-untyped-call]
    "%%sparql", description="Runs SPARQL on a workspace, and returns a polars data frame."
)
OPTIONS.add_argument("query", nargs="?", help="for %%sparql, the name of a query or of a model, or a file")
OPTIONS.add_argument("-w", "--workspace", default=".", help="a variable that holds a Workspace, or a folder")
OPTIONS.add_argument("--from", dest="start", metavar="TIME")
OPTIONS.add_argument("--to", dest="end", metavar="TIME")
OPTIONS.add_argument("--home")
OPTIONS.add_argument("--model")
OPTIONS.add_argument("--endpoint", metavar="URL", help="ask this server")
OPTIONS.add_argument("--timeout", type=float, default=600, metavar="SECONDS", help="stop the query after this")
OPTIONS.add_argument(
    "-b", "--bind", action="append", default=[], metavar="NAME", help="put this variable in VALUES ?NAME { UNDEF }"
)
OPTIONS.add_argument("-o", "--out", metavar="NAME", help="also keep the frame in this variable")


def sparql(variables: dict[str, Any], line: str, cell: str | None = None) -> pl.DataFrame:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise UsageError(f"{error} in the options.") from None
    options = OPTIONS.parse_args(words)
    if (cell is None) == (options.query is None):
        raise UsageError("give either a name, as in %sparql cq1, or a query on the lines below %%sparql.")
    try:
        named = variables.get(options.workspace)
        workspace = named if isinstance(named, Workspace) else _in_folder(options.workspace)
        query = _bound(cell or options.query, options.bind, variables, workspace.settings.timezone)
        scope = {name: vars(options)[name] for name in ("start", "end", "home", "model", "endpoint", "timeout")}
        table = workspace.query(query, **scope).table
    except InputError as error:
        raise UsageError(str(error)) from None  # Which IPython shows without a traceback.
    if options.out:
        variables[options.out] = table
    return table


def _in_folder(folder: str) -> Workspace:
    """A mistyped variable must not fall back on a workspace further up."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is no variable that holds a Workspace, and no folder.")
    return Workspace(folder)


def _bound(text: str, names: list[str], variables: dict[str, Any], zone: str) -> str:
    if not names:
        return text
    query, values = SparqlQuery(text, {}), {}
    for name in names:
        if name not in variables:
            raise InputError(f"there is no Python variable {name}. Assign it first.")
        if not query.parameters(name):
            raise InputError(f"the query has no place for {name}. Add VALUES ?{name} {{ UNDEF }}.")
        several = isinstance(value := variables[name], list | tuple | set | pl.Series)
        values[name] = " ".join(_term(each, zone) for each in (value if several else [value]))
    return query.bound(values, zone).text


def _term(value: object, zone: str) -> str:
    """Text is always a literal. An IRI has to be a URIRef or a NamedNode."""
    try:
        match value:
            case rdflib.URIRef():
                return str(ox.NamedNode(value))
            case rdflib.Literal(datatype=datatype, language=language):
                return str(
                    ox.Literal(str(value), datatype=ox.NamedNode(datatype) if datatype else None, language=language)
                )
            case ox.NamedNode() | ox.Literal():
                return str(value)
            case datetime():
                return time_term(micros(value, zone))
            case date():
                return _term(rdflib.Literal(value), zone)
            case str() | bool() | int() | float():
                return str(ox.Literal(value))
            case np.generic():
                return _term(value.item(), zone)
    except ValueError as error:
        raise InputError(f"{value!r} is no RDF term: {error}.") from None
    raise InputError(f"a {type(value).__name__} is no RDF term. Bind text, a number, a time, a URIRef or a list.")
