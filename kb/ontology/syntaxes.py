"""Protégé's five syntaxes, told apart by content and parsed into a graph."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, combinations
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import rdflib
from rdflib import OWL, RDF, RDFS, XSD, Graph
from rdflib.exceptions import ParserError
from rdflib.plugins.parsers.notation3 import BadSyntax

from perception.errors import InputError, Place

MAX_NESTING = 200
MAX_EXPANSION = 10  # Of XML entities, which old Protégé files use for namespaces.
OWL_XML = "{http://www.w3.org/2002/07/owl#}Ontology"
COMMENTS = r"(?:\s|#[^\n]*+)*+"
REMEDY = "Mend this line, or save the file again from Protégé."

# rdflib logs a traceback for each ill-typed literal, which validation reports properly.
logging.getLogger("rdflib.term").setLevel(logging.ERROR)


@contextmanager
def as_written() -> Iterator[None]:
    """Keeps rdflib from rewriting literals as it parses them: "none"^^xsd:boolean must stay wrong."""
    before, rdflib.NORMALIZE_LITERALS = rdflib.NORMALIZE_LITERALS, False
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        rdflib.NORMALIZE_LITERALS = before


def parse_graph(text: str, path: Path) -> Graph:
    """Raises one `InputError`, for the syntax that the file is in."""
    if re.match(r"\s*<(\?xml|!|[\w:]+\s)", text):
        root = _well_formed(text, path)
        if root.tag != OWL_XML or any(name.endswith("}about") for name in root.attrib):
            return _rdf(text, "xml", path)
        if "<!ENTITY" in text:  # py-horned-owl reads no entities.
            ElementTree.register_namespace("", OWL_XML[1:].partition("}")[0])
            text = ElementTree.tostring(root, encoding="unicode")
        # The OWL API writes the ontology's own IRI as an empty one, which py-horned-owl refuses too.
        own = f"<IRI>{escape(root.get('ontologyIRI', ''))}</IRI>"
        text = text.replace("<IRI></IRI>", own).replace("<IRI/>", own).replace("<IRI />", own)
        return _owl(text, "owx", "OWL/XML", path)
    if re.match(rf"{COMMENTS}(Prefix|Ontology)\s*\(", text):
        return _owl(text, "ofn", "functional syntax", path)
    if re.match(rf"{COMMENTS}(Prefix|Ontology):\s", text):
        if "swrlb:" in text and not re.search(r"Prefix:\s+swrlb:", text):  # The OWL API leaves it undeclared.
            text = f"Prefix: swrlb: <http://www.w3.org/2003/11/swrlb#> {text}"
        return _owl(text, "omn", "Manchester syntax", path)
    # The OWL API needs no declaration for these, and takes the empty prefix to mean the file itself.
    implied = {"": "#", "owl": OWL, "rdf": RDF, "rdfs": RDFS, "xsd": XSD}
    return _rdf("".join(f"@prefix {prefix}: <{space}> . " for prefix, space in implied.items()) + text, "turtle", path)


def _well_formed(text: str, path: Path) -> ElementTree.Element:
    """Expat bounds the expansion of entities too, but more loosely than the parsers after it can bear."""
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        line = error.position[0] + text[: len(text) - len(text.lstrip())].count("\n")
        raise InputError(f"XML: {str(error).rpartition(': line')[0]}. {REMEDY}", Place(str(path), line)) from None
    size = sum(len(part or "") for each in root.iter() for part in (each.text, each.tail, *each.attrib.values()))
    if size > MAX_EXPANSION * len(text):
        raise InputError(f"its entities expand it over {MAX_EXPANSION} times. Write them out.", Place(str(path)))
    level = [root]
    for _ in range(MAX_NESTING):
        level = [child for each in level for child in each]
    if level:
        raise _too_deep(path)
    return root


def _too_deep(path: Path) -> InputError:
    return InputError("is nested too deeply to read. Give inner expressions names.", Place(str(path)))


def _rdf(text: str, syntax: str, path: Path) -> Graph:
    graph = Graph(store="SimpleMemory", bind_namespaces="core")
    try:
        with as_written():
            return graph.parse(data=text.lstrip(), format=syntax, publicID=path.absolute().as_uri())
    except BadSyntax as error:
        line = text.encode()[: error._i].count(b"\n") + 1 if error._i >= 0 else text.count("\n") + 1
        raise InputError(f"Turtle: {error._why}. {REMEDY}", Place(str(path), line)) from None
    except ParserError as error:
        found = re.search(r":(\d+):\d+: (.*)", str(error))
        raise InputError(
            f"RDF/XML: {found[2] if found else error}. {REMEDY}", Place(str(path), int(found[1]) if found else 0)
        ) from None
    except RecursionError:
        raise _too_deep(path) from None
    except (AssertionError, IndexError, ValueError):  # How rdflib's Turtle parser meets the end of a cut-off file.
        raise InputError(
            f"a statement or term is incomplete. {REMEDY}", Place(str(path), text.rstrip().count("\n") + 1)
        ) from None


def _owl(text: str, syntax: Literal["owx", "ofn", "omn"], name: str, path: Path) -> Graph:
    import pyhornedowl
    from pyhornedowl.model import DisjointClasses

    # Its parsers recurse on the machine's stack, where too deep a nesting would end the process.
    brackets = re.findall(r'"(?:[^"\\]|\\.)*+"|<[^>\s]*+>|([()])', text if syntax != "owx" else "")
    if max(accumulate({"(": 1, ")": -1, "": 0}[each] for each in brackets), default=0) > MAX_NESTING:
        raise _too_deep(path)
    try:
        ontology = pyhornedowl.open_ontology_from_string(text, syntax)
    except ValueError as error:
        at = re.search(r"Byte(?:Position|Span)\((\d+)", str(error))
        line = text.encode()[: int(at[1])].count(b"\n") + 1 if at else 0
        why = re.search(r'positives: \[([^\]]+)\]|Error\("((?:[^"\\]|\\.)+)"', str(error))
        reason = "cannot be read" if why is None else f"expected {why[1].replace(',', ' or')}" if why[1] else why[2]
        raise InputError(f"{name}: {reason}. {REMEDY}", Place(str(path), line)) from None
    # It writes a group of disjoint classes as if only the first were disjoint with the others.
    for group in (each.component for each in ontology.get_axioms()):
        if isinstance(group, DisjointClasses):
            for pair in combinations(group.first[1:], 2):
                ontology.add_axiom(DisjointClasses(list(pair)))
    graph = _rdf(ontology.save_to_string("rdf"), "xml", path)
    for prefix, namespace in re.findall(r'Prefix(?:\(|:\s+| name=")([\w-]+)(?::=<|:\s+<|" IRI=")([^>"]+)', text):
        graph.bind(prefix, namespace)
    return graph
