"""Answers queries in a process of its own, which may crash or be killed.

A job is a line of JSON. An answer is a line with its status, media type and length, and then its body.
"""

import faulthandler
import json
import re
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
AFTER_FROM = ("where", "group", "having", "order", "limit", "offset", "values")


def respond(job: dict[str, Any]) -> tuple[int, str, bytes]:
    """The status, media type and body of the answer."""
    scope = Scope(Path(job["root"]), *job["scope"])
    query = SparqlQuery(job["query"], scope.knowledge.prefixes)
    offered = [*GRAPHS, JSON] if query.makes_graph else list(TABLES)
    media_type = negotiated(job["accept"], offered)
    if media_type is None:
        return 406, "text/plain", f"no such format. Accept one of {', '.join(offered)}.".encode()
    result = answer(on_dataset(query, *job["dataset"]), scope)
    return 200, media_type, _serialised(result, media_type)


def negotiated(accept: str, offered: Iterable[str]) -> str | None:
    """The offered type that an Accept header prefers; None if it accepts none.

    The most specific range gives a type its quality (RFC 9110, §12.5.1). Of equals, one that is named wins.
    """
    qualities = _qualities(accept or "*/*")

    def quality(media_type: str) -> float:
        ranges = media_type, f"{media_type.partition('/')[0]}/*", "*/*"
        return next((qualities[name] for name in ranges if name in qualities), 0)

    best = max(offered, key=lambda media_type: (quality(media_type), media_type in qualities))
    return best if quality(best) else None


def _qualities(accept: str) -> dict[str, float]:
    """The quality of each range in an Accept header; 1 where it has none that can be read."""
    qualities = {}
    for entry in accept.replace(" ", "").lower().split(","):
        name, *parameters = entry.split(";")
        stated = [float(text[2:]) for text in parameters if re.fullmatch(r"q=(\d+\.?\d*|\.\d+)", text)]
        qualities[name] = stated[0] if stated else 1.0
    return qualities


def on_dataset(query: SparqlQuery, default: list[str], named: list[str]) -> SparqlQuery:
    """The query with the request's graphs, if it gives any, in place of its own (SPARQL 1.1 Protocol, §2.1.4)."""
    if not default and not named:
        return query
    try:
        clauses = [f"FROM {ox.NamedNode(iri)}" for iri in default]
        clauses += [f"FROM NAMED {ox.NamedNode(iri)}" for iri in named]
    except ValueError:
        raise InputError("a graph's name is no IRI. Give it whole, and percent-encoded.") from None
    start, end = _from_clauses(query)
    return replace(query, text="\n".join([query.text[:start], *clauses, query.text[end:]]))


def _from_clauses(query: SparqlQuery) -> tuple[int, int]:
    """Where the query's FROM clauses start and end. If it has none, both are where they would stand."""
    start = None
    end = len(query.text)
    depth = 0
    previous = ""
    for token in query.tokens:
        word = token[0].lower()
        opens_pattern = word == "{" and previous != "construct"
        if depth == 0 and (opens_pattern or word in AFTER_FROM):
            end = token.start()
            break
        if word == "from" and start is None:
            start = token.start()
        elif word in ("(", "{"):
            depth += 1
        elif word in (")", "}"):
            depth -= 1
        previous = word
    return end if start is None else start, end


def _serialised(result: Answer, media_type: str) -> bytes:
    if media_type in GRAPHS:
        return ox.serialize(result.triples or (), format=GRAPHS[media_type]) or b""
    text = json.dumps(result.json).encode()
    if media_type == JSON:
        return text
    return ox.parse_query_results(text, TABLES[JSON]).serialize(format=TABLES[media_type]) or b""


def main() -> None:
    """Answers jobs until the server closes the pipe."""
    for job in map(json.loads, sys.stdin.buffer):
        # The server stops a slow worker. Should the server itself be killed, this does.
        faulthandler.dump_traceback_later(job["seconds"] + 2, exit=True)
        try:
            status, media_type, body = respond(job)
        except (InputError, OSError) as error:
            status = 400
            media_type = "text/plain"
            body = str(error).encode(errors="replace")
        sys.stdout.buffer.writelines([f"{status} {media_type} {len(body)}\n".encode(), body])
        sys.stdout.buffer.flush()
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
