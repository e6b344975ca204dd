"""The %sparql and %%sparql magics."""

import shlex
import sys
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
    """The table of the query in the cell, or of the one that the line names. `variables` are the notebook's."""
    options = OPTIONS.parse_args(_words(line))
    if (cell is None) == (options.query is None):
        raise UsageError("give either a name, as in %sparql cq1, or a query on the lines below %%sparql.")
    try:
        workspace = _workspace(options.workspace, variables)
        query = _bound(cell or options.query, options.bind, variables, workspace.settings.timezone)
        keywords = {name: getattr(options, name) for name in ("start", "end", "home", "model", "endpoint", "timeout")}
        table = workspace.query(query, **keywords).table
    except InputError as error:
        raise UsageError(str(error)) from None  # Which IPython shows without a traceback.
    if options.out:
        variables[options.out] = table
    return table


def _words(line: str) -> list[str]:
    """The line, split as a shell does."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if sys.platform == "win32":
        lexer.escape = ""  # A backslash is part of a path.
    try:
        return list(lexer)
    except ValueError as error:
        raise UsageError(f"{error} in the options.") from None


def _workspace(name: str, variables: dict[str, Any]) -> Workspace:
    """The workspace in the variable or the folder of this name."""
    variable = variables.get(name)
    if isinstance(variable, Workspace):
        return variable
    if not Path(name).is_dir():  # A mistyped variable must not fall back on a workspace further up.
        raise InputError(f"{name} is no variable that holds a Workspace, and no folder.")
    return Workspace(name)


def _bound(text: str, names: list[str], variables: dict[str, Any], zone: str) -> str:
    """The query with each of these variables in its `VALUES ?name { … }`."""
    if not names:
        return text
    query = SparqlQuery(text, {})
    terms = {}
    for name in names:
        if name not in variables:
            raise InputError(f"there is no Python variable {name}. Assign it first.")
        if not query.parameters(name):
            raise InputError(f"the query has no place for {name}. Add VALUES ?{name} {{ UNDEF }}.")
        variable = variables[name]
        values = variable if isinstance(variable, list | tuple | set | pl.Series) else [variable]
        terms[name] = " ".join(_term(value, zone) for value in values)
    return query.bound(terms, zone).text


def _term(value: object, zone: str) -> str:
    """The value in SPARQL. Text is always a literal: an IRI has to be a URIRef or a NamedNode."""
    try:
        match value:
            case rdflib.URIRef():
                return str(ox.NamedNode(value))
            case rdflib.Literal(datatype=datatype, language=language):
                datatype_node = ox.NamedNode(datatype) if datatype else None
                return str(ox.Literal(str(value), datatype=datatype_node, language=language))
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
