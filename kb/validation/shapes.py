"""A shapes graph: which of its shapes have targets, what those can reach, and running the engine on some of them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

from rdflib import OWL, RDF, RDFS, SH, XSD, BNode, Graph, URIRef
from rdflib.term import Node

from kb.ontology.documents import Document, read_document
from kb.ontology.loading import MissingImport, Ontology, with_imports
from kb.ontology.syntaxes import as_written
from kb.sparql.depth import too_deep
from kb.sparql.syntax import SparqlQuery
from kb.support.confinement import check_seconds, confined
from kb.validation import engine
from perception.errors import InputError, Place

TARGETS = (SH.targetClass, SH.targetNode, SH.targetSubjectsOf, SH.targetObjectsOf, SH.target)
NAMELESS = "urn:activity-kb:shape:"
DASH = "http://datashapes.org/dash#"
SECONDS = 60  # The default limit of a run. It gets as many more for every `TRIPLES` triples.
TRIPLES = 1_000_000
GIBIBYTES = 8
REMEDY = "Simplify the shapes, or raise the limit with --timeout (timeout= in Python)."


class Shapes:
    """Nameless shapes are given IRIs, so that each result can be traced to its shape. A run stops after `seconds`."""

    def __init__(self, documents: list[Document], seconds: float | None = None) -> None:
        if seconds is not None:
            check_seconds(seconds)
        self.seconds = seconds
        self.documents = documents
        for document in documents:
            _check_patterns(document)
            _check_queries(document)
        self.graph = _with_named_shapes(documents)
        _state_implicit_targets(self.graph)
        self.targeted = list(dict.fromkeys(shape for target in TARGETS for shape in self.graph.subjects(target)))
        self.parameters = set(self.graph.objects(None, SH.parameter / SH.path))  # Of the user's own components.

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
        chosen = set(active)
        if not chosen and not extra:
            return Graph()
        shapes = Graph(store="SimpleMemory")
        shapes += ((shape, name, value) for shape, name, value in self.graph if name not in TARGETS or shape in chosen)
        shapes += extra
        seconds = self.seconds or SECONDS * (1 + data.count(b"\n") // TRIPLES)
        place = Place(", ".join(str(document.path) for document in self.documents if _has_shapes(document)))
        text = confined(
            engine.report, data, ntriples(shapes), seconds=seconds, gibibytes=GIBIBYTES, place=place, remedy=REMEDY
        )
        with as_written():
            report = Graph().parse(data=text, format="nt")
        for root in list(report.subjects(RDF.type, SH.ValidationReport)):
            report.remove((root, None, None))
        return report


def _with_named_shapes(documents: list[Document]) -> Graph:
    """The documents' triples, with an IRI for each nameless shape that has a path or a target."""
    triples = [triple for document in documents for triple in document.graph]
    nameless = [shape for shape, name, _ in triples if isinstance(shape, BNode) and name in (SH.path, *TARGETS)]
    iris: dict[Node, Node] = {
        shape: URIRef(f"{NAMELESS}{index}") for index, shape in enumerate(dict.fromkeys(nameless))
    }
    graph = Graph(store="SimpleMemory")
    graph += ((iris.get(subject, subject), predicate, iris.get(value, value)) for subject, predicate, value in triples)
    return graph


def _state_implicit_targets(graph: Graph) -> None:
    """Gives a shape that is also a class itself as its target class (SHACL, §2.1.3.3), so that it can be left out."""
    for shape_type, class_type in product((SH.NodeShape, SH.PropertyShape), (RDFS.Class, OWL.Class)):
        for shape in list(graph.subjects(RDF.type, shape_type)):
            if (shape, RDF.type, class_type) in graph:
                graph.remove((shape, RDF.type, class_type))
                graph.add((shape, SH.targetClass, shape))


def shape_documents(paths: Sequence[Path], ontology: Ontology, root: Path | None = None) -> dict[Path, Document]:
    """The files, and those with shapes among their imports, by real path. With `root`, they are a workspace's own.

    A missing import is refused, since data would pass without its shapes.
    """
    described = {document.path.resolve(): document for document in ontology.documents}
    given = {path.resolve(): described.get(path.resolve()) or read_document(path) for path in paths}
    documents = dict(given)
    for document in given.values():
        folders = [document.path.parent, root / "ontologies"] if root else [document.path.parent]
        closure = with_imports(document, folders, root, [*given.values(), *ontology.documents])
        if needed := [missing for missing in closure.missing if _may_hold_shapes(missing)]:
            raise needed[0].error
        documents |= {imported.path.resolve(): imported for imported in closure.documents[1:] if _has_shapes(imported)}
    return documents


def _may_hold_shapes(missing: MissingImport) -> bool:
    graph = missing.importer.graph
    namespace = f"{str(missing.iri).rstrip('#')}#"
    if namespace == DASH:  # A library of constraints, which editors import whether or not one is used.
        return any(str(term).startswith(DASH) for triple in graph for term in triple if term != missing.iri)
    joins_prefixes = (missing.iri, SH.declare, None) in graph  # SHACL, §5.2.1.
    return not joins_prefixes and namespace not in map(str, (SH, OWL, RDF, RDFS, XSD))


def _has_shapes(document: Document) -> bool:
    return any(str(predicate).startswith(str(SH)) for predicate in document.graph.predicates(unique=True))


def _check_patterns(document: Document) -> None:
    """Refuses a broken pattern, on which the engine would fail every value and blame the data."""
    for pattern in map(str, document.graph.objects(None, SH.pattern)):
        try:
            re.compile(re.sub(r"\\[pP]\{[^}]*\}|\\[iIcC]", "x", pattern))  # XPath's own classes, which Python lacks.
        except re.error as error:
            message = f"the pattern {pattern} is no regular expression: {error}."
            raise InputError(message, document.mention("pattern")) from None


def _check_queries(document: Document) -> None:
    """Refuses a query that is too deep, on which the engine would end the process."""
    for kind in (SH.select, SH.ask, SH.construct):
        for text in document.graph.objects(None, kind):
            query = SparqlQuery(str(text), {}, str(document.path))
            if excess := too_deep(zip(query.tokens, query.outline, strict=True)):
                raise InputError(f"a shape's query is refused: {excess[0]}", document.mention(kind.fragment))


def ntriples(graph: Graph) -> bytes:
    return graph.serialize(format="nt", encoding="utf-8")
