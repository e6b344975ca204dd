"""Answers queries in a process of its own, which may crash or be killed.

A request is a line of JSON. An answer is a line with its status, media type and length, and then its body.
"""

import faulthandler
import json
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyoxigraph as ox

from kb.sparql.answer import Answer
from kb.sparql.queries import answer
from kb.sparql.scope import Scope
from kb.sparql.syntax import SparqlQuery
from perception.errors import InputError

JSON = "application/sparql-results+json"
TABLES = {
    JSON: ox.QueryResultsFormat.JSON,
    "application/json": ox.QueryResultsFormat.JSON,
    "application/sparql-results+xml": ox.QueryResultsFormat.XML,
    "application/xml": ox.QueryResultsFormat.XML,
    "text/csv": ox.QueryResultsFormat.CSV,
    "text/tab-separated-values": ox.QueryResultsFormat.TSV,
}
GRAPHS = {
    "text/turtle": ox.RdfFormat.TURTLE,
    "application/n-triples": ox.RdfFormat.N_TRIPLES,
    "application/rdf+xml": ox.RdfFormat.RDF_XML,
    "application/ld+json": ox.RdfFormat.JSON_LD,
}


def respond(request: dict[str, Any]) -> tuple[int, str, bytes]:
    scope = Scope(Path(request["root"]), *request["scope"])
    query = SparqlQuery(request["query"], scope.knowledge.prefixes)
    offered = [*GRAPHS, JSON] if query.makes_graph else list(TABLES)
    if (kind := negotiated(request["accept"], offered)) is None:
        return 406, "text/plain", f"no such format. Accept one of {', '.join(offered)}.".encode()
    return 200, kind, _written(answer(on_dataset(query, *request["dataset"]), scope), kind)


def negotiated(accept: str, offered: Iterable[str]) -> str | None:
    """RFC 9110, §12.5.1: the most specific range gives a type its quality."""
    ranges = {}
    for name, *parameters in (each.replace(" ", "").lower().split(";") for each in (accept or "*/*").split(",")):
        given = [each[2:] for each in parameters if each[:2] == "q=" and each[2:].replace(".", "", 1).isdecimal()]
        ranges[name] = float(given[0]) if given else 1.0

    def rank(kind: str) -> tuple[float, bool]:
        return ranges.get(kind, ranges.get(f"{kind.partition('/')[0]}/*", ranges.get("*/*", 0))), kind in ranges

    best = max(offered, key=rank)
    return best if rank(best)[0] else None


def on_dataset(query: SparqlQuery, default: list[str], named: list[str]) -> SparqlQuery:
    """The request's graphs take the place of the query's own (SPARQL 1.1 Protocol, §2.1.4)."""
    if not default and not named:
        return query
    try:
        clauses = [f"FROM {ox.NamedNode(each)}" for each in default] + [
            f"FROM NAMED {ox.NamedNode(each)}" for each in named
        ]
    except ValueError:
        raise InputError("a graph's name is no IRI. Give it whole, and percent-encoded.") from None
    words, depth, own, end = [each[0].lower() for each in query.tokens], 0, None, len(query.text)
    for token, word, before in zip(query.tokens, words, ["", *words], strict=False):
        opens = word == "{" and before != "construct"
        if not depth and (opens or word in ("where", "group", "having", "order", "limit", "offset", "values")):
            end = token.start()
            break
        own = own or (token.start() if word == "from" else None)
        depth += (word in ("(", "{")) - (word in (")", "}"))
    return replace(query, text="\n".join([query.text[: own or end], *clauses, query.text[end:]]))


def _written(found: Answer, kind: str) -> bytes:
    if kind in GRAPHS:
        return ox.serialize(found.triples or (), format=GRAPHS[kind]) or b""
    text = json.dumps(found.json).encode()
    return text if kind == JSON else ox.parse_query_results(text, TABLES[JSON]).serialize(format=TABLES[kind]) or b""


def main() -> None:
    for request in map(json.loads, sys.stdin.buffer):
        faulthandler.dump_traceback_later(request["seconds"] + 2, exit=True)  # Should the server itself be killed.
        try:
            status, kind, body = respond(request)
        except (InputError, OSError) as error:
            status, kind, body = 400, "text/plain", str(error).encode(errors="replace")
        sys.stdout.buffer.writelines([f"{status} {kind} {len(body)}\n".encode(), body])
        sys.stdout.buffer.flush()
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
