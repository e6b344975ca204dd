"""What the worker makes of a request's graphs and Accept header."""

import pytest

from kb.server.worker import negotiated, on_dataset
from kb.sparql.syntax import SparqlQuery


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT (EXISTS { ?a ?b ?c } AS ?x) FROM <a:old> {}", "SELECT (EXISTS { ?a ?b ?c } AS ?x) FROM <a:new> {}"),
        ("CONSTRUCT { ?a ?b ?c } WHERE {}", "CONSTRUCT { ?a ?b ?c } FROM <a:new> WHERE {}"),
        ("DESCRIBE <a:b> # from", "DESCRIBE <a:b> # from FROM <a:new>"),
    ],
)
def test_the_requests_graphs_replace_the_querys(text, expected):
    assert on_dataset(SparqlQuery(text, {}), ["a:new"], []).text.split() == expected.split()


def test_negotiation():
    offered = ["a/json", "text/csv"]
    accepts = ["", "text/*", "*/*;q=0.1, text/csv", "a/json;q=0, */*", "image/png"]
    assert [negotiated(accept, offered) for accept in accepts] == ["a/json", "text/csv", "text/csv", "text/csv", None]
