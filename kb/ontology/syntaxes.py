"""Protégé's five syntaxes, told apart by content and parsed into a graph."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate, chain
from pathlib import Path
from threading import RLock
from urllib.parse import quote
from xml.etree import ElementTree
from xml.sax import SAXException
from xml.sax.saxutils import escape

import rdflib
from rdflib import OWL, RDF, RDFS, XSD, BNode, Graph, Literal, URIRef
from rdflib.exceptions import ParserError
from rdflib.plugins.parsers.notation3 import BadSyntax
from rdflib.term import Node

from kb.ontology.annotations import annotate_nameless_axioms, move_annotations
from kb.ontology.horned import GROUP, Syntax, as_rdf
from kb.ontology.manchester_tokens import spelled_out
from kb.ontology.swrl_graphs import restore_built_ins
from kb.ontology.turtle import read_turtle
from kb.ontology.xml_checks import MAX_NESTING, REMEDY, checked_root
from kb.support.confinement import confined
from perception.errors import InputError, Place

SECONDS = 120
GIBIBYTES = 8
OWL_XML = f"{OWL} Ontology"
COMMENTS = r"(?:\s|#[^\n]*+)*+"
XML_BASE = "http://www.w3.org/XML/1998/namespace base"
RELATIVE_IRI = re.compile(
    r"""<!\[CDATA\[.*?\]\]>|<!--.*?-->|(?P<tag><\w++\s++IRI\s*=\s*["']|<IRI>\s*+)(?![A-Za-z][\w+.-]*+:)""", re.DOTALL
)
NOT_IN_IRIS = re.compile(r'[\x00-\x20<>"{}|\\^`]')
# rdflib has one switch for all threads, so the workbench's take turns.
_PARSING = RLock()

# rdflib logs a traceback for each ill-typed literal, which validation reports properly.
logging.getLogger("rdflib.term").setLevel(logging.ERROR)


@contextmanager
def as_written() -> Iterator[None]:
    """Keeps rdflib from rewriting literals as it parses them: "none"^^xsd:boolean must stay wrong."""
    with _PARSING, warnings.catch_warnings(action="ignore"):
        before = rdflib.NORMALIZE_LITERALS
        rdflib.NORMALIZE_LITERALS = False
        try:
            yield
        finally:
            rdflib.NORMALIZE_LITERALS = before


def parse_graph(text: str, path: Path) -> Graph:
    """The text's graph. An `InputError` speaks only of the syntax that the text is in."""
    if re.match(r"\s*<(\?xml|!|[\w:]+\s)", text):
        tag, root = checked_root(text, path)
        if tag != OWL_XML or any(name.endswith(" about") for name in root):
            return _rdf(text, "xml", path)
        if "<!ENTITY" in text:  # py-horned-owl reads no entities.
            ElementTree.register_namespace("", str(OWL))
            text = ElementTree.tostring(ElementTree.fromstring(text.lstrip()), encoding="unicode")
        base = root.get(XML_BASE) or root.get("ontologyIRI", "")
        return _owl(_with_whole_iris(text, base), "owx", path)
    if re.match(rf"{COMMENTS}(Prefix|Ontology)\s*\(", text):
        return _owl(text, "ofn", path)
    if is_manchester(text):
        return _owl(spelled_out(text), "omn", path)
    # The OWL API needs no declaration for these, and takes the empty prefix to mean the file itself.
    implied = {"": "#", "owl": OWL, "rdf": RDF, "rdfs": RDFS, "xsd": XSD}
    declarations = "".join(f"@prefix {prefix}: <{space}> . " for prefix, space in implied.items())
    return _rdf(declarations + text, "turtle", path)


def _with_whole_iris(text: str, base: str) -> str:
    """OWL/XML with the base put before each relative IRI, as the OWL API does. py-horned-owl takes another base."""
    escaped = escape(base, {'"': "&quot;", "'": "&apos;"})
    text = re.sub(r"<IRI\s*/>", "<IRI></IRI>", text)
    return RELATIVE_IRI.sub(lambda start: start[0] + escaped if start["tag"] else start[0], text)


def is_manchester(text: str) -> bool:
    return re.match(rf"{COMMENTS}(Prefix|Ontology):\s", text) is not None


def _too_deep(path: Path) -> InputError:
    return InputError("is nested too deeply to read. Give inner expressions names.", Place(str(path)))


def _rdf(text: str, syntax: str, path: Path) -> Graph:
    """The graph of Turtle or RDF/XML."""
    graph = Graph(store="SimpleMemory", bind_namespaces="core")
    source = text.lstrip()
    if syntax == "xml":  # The text is decoded, whatever encoding it declares.
        source = re.sub(r"\A(<\?xml[^>]*?)encoding\s*=\s*([\"']).*?\2", r"\1", source)
    try:
        with as_written():
            if syntax == "turtle":
                read_turtle(source, path.absolute().as_uri(), graph)
            else:
                graph.parse(data=source, format=syntax, publicID=path.absolute().as_uri())
            _check_terms(graph, path)
            _encode_iris(graph)
            _check_lists(graph, path)
            annotate_nameless_axioms(graph)
            restore_built_ins(graph)
            return graph
    except InputError:
        raise
    except BadSyntax as error:
        line = text.count("\n", 0, error._i if error._i >= 0 else None) + 1
        raise InputError(f"Turtle: {error._why}. {REMEDY}", Place(str(path), line)) from None
    except (ParserError, SAXException) as error:
        located = re.search(r":(\d+):\d+: (.*)", str(error))
        line = int(located[1]) if located else 0
        raise InputError(f"RDF/XML: {located[2] if located else error}. {REMEDY}", Place(str(path), line)) from None
    except RecursionError:
        raise _too_deep(path) from None
    except Exception:  # rdflib meets a cut-off file or a stray term with any error, down to a bare Exception.
        line = text.rstrip().count("\n") + 1 if syntax == "turtle" else 0
        raise InputError(f"a statement or term is incomplete. {REMEDY}", Place(str(path), line)) from None


def _check_terms(graph: Graph, path: Path) -> None:
    """Refuses the terms that rdflib reads but cannot write."""
    triples = list(graph)
    if re.search("[\ud800-\udfff]", "".join(map(str, chain.from_iterable(triples)))):
        raise InputError(r"an escape from \uD800 to \uDFFF is no character. Write the character.", Place(str(path)))
    if any(isinstance(subject, Literal) or not isinstance(link, URIRef) for subject, link, _ in triples):
        raise InputError("a literal is used as a subject or property. Write an IRI for it.", Place(str(path)))


def _encode_iris(graph: Graph) -> None:
    """Percent-encodes what no IRI may hold, such as a space. The term keeps its local name."""

    def encoded(term: Node) -> Node:
        if isinstance(term, URIRef):
            return URIRef(NOT_IN_IRIS.sub(lambda character: quote(character[0]), term))
        if isinstance(term, Literal) and term.datatype and NOT_IN_IRIS.search(term.datatype):
            return Literal(str(term), datatype=str(encoded(term.datatype)))
        return term

    triples = list(graph)
    iris = (term.datatype if isinstance(term, Literal) else term for term in set(chain.from_iterable(triples)))
    if NOT_IN_IRIS.search("".join(str(iri) for iri in iris if iri)):
        graph.remove((None, None, None))
        graph += ((encoded(subject), encoded(link), encoded(value)) for subject, link, value in triples)


def _check_lists(graph: Graph, path: Path) -> None:
    try:
        TopologicalSorter({cell: list(graph.objects(cell, RDF.rest)) for cell in graph.subjects(RDF.rest)}).prepare()
    except CycleError:
        raise InputError("an RDF list leads back to itself. Save it again from Protégé.", Place(str(path))) from None


def _bracket_depth(text: str) -> int:
    """How deeply brackets are nested, outside strings and IRIs."""
    brackets = re.findall(r'"(?:[^"\\]|\\.)*+"|<[^>\s]*+>|([()])', text)
    return max(accumulate(1 if bracket == "(" else -1 for bracket in brackets if bracket), default=0)


def _owl(text: str, syntax: Syntax, path: Path) -> Graph:
    """The graph of OWL/XML, functional syntax or Manchester syntax."""
    if syntax != "owx" and _bracket_depth(text) > MAX_NESTING:
        raise _too_deep(path)
    rdf = confined(as_rdf, text, syntax, str(path), seconds=SECONDS, gibibytes=GIBIBYTES, place=Place(str(path)))
    graph = _rdf(rdf, "turtle", path)
    _restore_groups(graph)
    for prefix, namespace in re.findall(r'Prefix(?:\(|:\s+| name=")([\w-]+)(?::=<|:\s+<|" IRI=")([^>"]+)', text):
        graph.bind(prefix, namespace)
    return graph


def _restore_groups(graph: Graph) -> None:
    """Turns the unions that `as_rdf` wrote in place of groups of disjoint classes back into groups."""
    for union, members in list(graph.subject_objects(OWL.disjointUnionOf)):
        if str(union).startswith(GROUP):
            group = BNode()
            graph.add((group, RDF.type, OWL.AllDisjointClasses))
            graph.add((group, OWL.members, members))
            for reified in list(graph.subjects(OWL.annotatedSource, union)):
                move_annotations(graph, reified, group)
            graph.remove((union, None, None))
