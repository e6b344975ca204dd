"""A shapes graph: which of its shapes have targets, what those can reach, and running the engine on some of them."""

import re
import warnings
from collections.abc import Iterable, Iterator

import shifty
from rdflib import OWL, RDF, RDFS, SH, BNode, Graph, URIRef
from rdflib.term import Node

from kb.ontology.documents import Document
from kb.ontology.syntaxes import as_written
from kb.sparql.depth import too_deep
from kb.sparql.syntax import Query
from perception.errors import InputError, Place

TARGETS = (SH.targetClass, SH.targetNode, SH.targetSubjectsOf, SH.targetObjectsOf, SH.target)
NAMELESS = "urn:activity-kb:shape:"


class Shapes:
    """Nameless shapes are given IRIs, so that each result can be traced to its shape."""

    def __init__(self, documents: list[Document]) -> None:
        self.documents, self.graph = documents, Graph(store="SimpleMemory")
        triples = [triple for document in documents for triple in document.graph]
        for document in documents:
            _check_patterns(document)
            _check_queries(document)
        nameless = [s for s, predicate, _ in triples if isinstance(s, BNode) and predicate in (SH.path, *TARGETS)]
        names: dict[Node, Node] = {
            node: URIRef(f"{NAMELESS}{index}") for index, node in enumerate(dict.fromkeys(nameless))
        }
        self.graph += ((names.get(s, s), predicate, names.get(value, value)) for s, predicate, value in triples)
        for kind in (SH.NodeShape, SH.PropertyShape):
            for shape in list(self.graph.subjects(RDF.type, kind)):
                for implicit in (RDFS.Class, OWL.Class):
                    if (shape, RDF.type, implicit) in self.graph:
                        self.graph.remove((shape, RDF.type, implicit))
                        self.graph.add((shape, SH.targetClass, shape))
        self.targeted = list(dict.fromkeys(shape for target in TARGETS for shape in self.graph.subjects(target)))
        self.parameters = {
            path for each in self.graph.objects(None, SH.parameter) for path in self.graph.objects(each, SH.path)
        }

    def reachable(self, nodes: Iterable[Node]) -> Iterator[tuple[Node, Node]]:
        """Every predicate and value that is said of the nodes or of what they refer to."""
        waiting = list(nodes)
        seen = set(waiting)
        while waiting:
            for predicate, value in self.graph.predicate_objects(waiting.pop()):
                yield predicate, value
                if value not in seen and predicate not in (RDF.type, SH["class"], SH.targetClass):
                    seen.add(value)
                    waiting.append(value)

    def is_local(self, said: Iterable[tuple[Node, Node]]) -> bool:
        """Whether these constraints only follow edges forwards, and so never lead from a sensor to its events."""
        return not any(predicate in (SH.inversePath, SH.sparql, SH.target, *self.parameters) for predicate, _ in said)

    def run(self, data: bytes, active: Iterable[Node], extra: Graph) -> Graph:
        """The results of the active shapes, and of the `extra` ones, on N-Triples."""
        chosen, shapes = set(active), Graph(store="SimpleMemory")
        shapes += (triple for triple in self.graph if triple[1] not in TARGETS or triple[0] in chosen)
        shapes += extra
        if not chosen and not extra:
            return Graph()
        try:
            with as_written(), warnings.catch_warnings():
                warnings.simplefilter("error", shifty.ShaclDiagnosticWarning)
                _, report, _ = shifty.validate(
                    data, ntriples(shapes), graph_mode="data", infer=False, on_unsupported="error"
                )
        except (ValueError, shifty.ShaclDiagnosticWarning) as error:
            files = ", ".join(str(document.path) for document in self.documents if document.graph)
            raise InputError(f"the shapes cannot be run: {error}. Mend that shape.", Place(files)) from None
        for root in list(report.subjects(RDF.type, SH.ValidationReport)):
            report.remove((root, None, None))
        return report


def _check_patterns(document: Document) -> None:
    """The engine would fail every value on a broken pattern, and blame the data."""
    for pattern in map(str, document.graph.objects(None, SH.pattern)):
        try:
            re.compile(re.sub(r"\\[pP]\{[^}]*\}|\\[iIcC]", "x", pattern))  # XPath's own classes, which Python lacks.
        except re.error as error:
            raise InputError(
                f"the pattern {pattern} is no regular expression: {error}.", document.mention("pattern")
            ) from None


def _check_queries(document: Document) -> None:
    """The engine would end the process on one that is too deep."""
    for kind in (SH.select, SH.ask, SH.construct):
        for text in document.graph.objects(None, kind):
            query = Query(str(text), {}, str(document.path))
            if excess := too_deep(zip(query.tokens, query.outline, strict=True)):
                raise InputError(f"a shape's query is refused: {excess[0]}", document.mention(kind.fragment))


def ntriples(graph: Graph) -> bytes:
    return graph.serialize(format="nt", encoding="utf-8")
