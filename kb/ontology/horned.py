"""OWL/XML, functional and Manchester syntax, turned into N-Triples by py-horned-owl.

Its parsers recurse on the machine's stack and may panic, so this runs in a confined process.
"""

import re
from typing import Literal

from kb.ontology.xml_checks import REMEDY
from perception.errors import InputError, Place

Syntax = Literal["owx", "ofn", "omn"]
NAMES = {"owx": "OWL/XML", "ofn": "functional syntax", "omn": "Manchester syntax"}
MOST_DISJOINT = 1000
GROUP = "urn:activity-kb:disjoint:"  # A class that stands for a group of disjoint classes while it passes through.


def as_rdf(text: str, syntax: Syntax, file: str) -> str:
    """The ontology as N-Triples."""
    import pyhornedowl
    from pyhornedowl.model import IRI, Class, DisjointClasses, DisjointUnion

    try:
        ontology = pyhornedowl.open_ontology_from_string(text, syntax)
    except BaseException as error:  # A panic is no Exception.
        raise _unreadable(str(error), text, syntax, file) from None
    # It writes a group of disjoint classes as if only the first were disjoint with the others, but a union whole.
    for number, axiom in enumerate(ontology.get_axioms()):
        group = axiom.component
        if isinstance(group, DisjointClasses) and len(group.first) > 2:
            if len(group.first) > MOST_DISJOINT:
                raise InputError(f"over {MOST_DISJOINT:,} classes are disjoint in one axiom. Split it.", Place(file))
            ontology.remove_axiom(group)
            stand_in = Class(IRI.parse(f"{GROUP}{number}"))
            ontology.add_axiom(DisjointUnion(stand_in, group.first), axiom.ann)
    # In RDF/XML it loses the list of an annotated chain or union. Its type stubs lack the other RDF formats.
    return ontology.save_to_string("nt")  # type: ignore[arg-type]


def _unreadable(complaint: str, text: str, syntax: Syntax, file: str) -> InputError:
    """The error to show for a parser's complaint, which is Rust's debugging text."""
    offset = re.search(r"Byte(?:Position|Span)\((\d+)", complaint)
    line = text.encode()[: int(offset[1])].count(b"\n") + 1 if offset else 0
    cause = re.search(r'positives: \[(?P<expected>[^\]]+)\]|Error\("(?P<message>(?:[^"\\]|\\.)+)"', complaint)
    if cause is None:
        reason = "cannot be read"
    elif cause["expected"]:
        reason = f"expected {cause['expected'].replace(',', ' or')}"
    else:
        reason = cause["message"]
    return InputError(f"{NAMES[syntax]}: {reason}. {REMEDY}", Place(file, line))
