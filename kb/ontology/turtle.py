"""Turtle in which a literal keeps its text. rdflib rounds doubles as it writes, and respells numbers as it reads."""

import re
from collections.abc import MutableSequence
from io import BytesIO
from typing import Any

from pyoxigraph import Literal as Text
from rdflib import RDF, XSD, BNode, Graph, Literal, URIRef
from rdflib.plugins.parsers.notation3 import RDFSink, SinkParser
from rdflib.plugins.serializers.turtle import TurtleSerializer
from rdflib.term import Node

# What may stand without quotes, by §2.5 of the Turtle recommendation. A number is tried in this order.
NUMBERS = {
    XSD.double: re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)[eE][+-]?[0-9]+"),
    XSD.decimal: re.compile(r"[+-]?(?:[0-9]*\.[0-9]+|[0-9]+\.(?=\s+[,;.)\]]))"),  # The OWL API also writes 5. bare.
    XSD.integer: re.compile(r"[+-]?[0-9]+"),
}
UNQUOTED = {**NUMBERS, XSD.boolean: re.compile("true|false")}


def read_turtle(text: str, base: str, graph: Graph) -> None:
    """Adds the text's triples and prefixes to the graph."""
    parser = _TurtleParser(RDFSink(graph), baseURI=base, turtle=True)
    parser.loadBuf(text)
    for prefix, namespace in parser._bindings.items():
        graph.bind(prefix, namespace)


def turtle_text(graph: Graph) -> str:
    stream = BytesIO()
    _Serializer(graph).serialize(stream)
    return stream.getvalue().decode()


class _TurtleParser(SinkParser):
    def nodeOrLiteral(self, argstr: str, i: int, res: MutableSequence[Any]) -> int:
        """The position after the next term, which is added to `res`. A number keeps its text."""
        start = self.skipSpace(argstr, i)
        if start < 0:
            return start
        if argstr[start] in "+-.0123456789":
            for datatype, pattern in NUMBERS.items():
                if number := pattern.match(argstr, start):
                    res.append(Literal(number[0], datatype=datatype, normalize=False))
                    return number.end()
        return super().nodeOrLiteral(argstr, start, res)


class _Serializer(TurtleSerializer):
    def label(self, node: Node, position: int) -> str:
        """The term in Turtle. A literal keeps its text."""
        if not isinstance(node, Literal):
            return super().label(node, position)
        if node.datatype in UNQUOTED and UNQUOTED[node.datatype].fullmatch(node):
            return str(node)
        quoted = str(Text(str(node)))
        if node.datatype:
            return f"{quoted}^^{self.get_pname(node.datatype, False) or node.datatype.n3()}"
        return f"{quoted}@{node.language}" if node.language else quoted

    def sortProperties(self, properties: Any) -> list[Node]:
        """The predicates in order. Values are sorted by text, since rdflib fails on those without an order, as NaN."""
        for values in properties.values():
            values.sort(key=lambda value: (isinstance(value, Literal), isinstance(value, URIRef), repr(value)))
        first = [predicate for predicate in self.predicateOrder if predicate in properties]
        return [*first, *sorted(set(properties) - set(first))]

    def isValidList(self, l_: Node) -> bool:
        """Whether the list can be written in brackets: no cell has a name, is shared or has other properties."""
        cell: Node | None = l_
        while cell != RDF.nil:
            if not isinstance(cell, BNode) or self._references[cell] > 1 or cell in self._serialized:
                return False
            if sorted(self.store.predicates(cell), key=str) != [RDF.first, RDF.rest]:
                return False
            cell = self.store.value(cell, RDF.rest)
        return True
