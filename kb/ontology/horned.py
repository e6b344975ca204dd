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
    import pyhornedowl
    from pyhornedowl.model import IRI, Class, DisjointClasses, DisjointUnion

    try:
        ontology = pyhornedowl.open_ontology_from_string(text, syntax)
    except BaseException as error:  # A panic is no Exception.
        at = re.search(r"Byte(?:Position|Span)\((\d+)", str(error))
        line = text.encode()[: int(at[1])].count(b"\n") + 1 if at else 0
        why = re.search(r'positives: \[([^\]]+)\]|Error\("((?:[^"\\]|\\.)+)"', str(error))
        reason = "cannot be read" if why is None else f"expected {why[1].replace(',', ' or')}" if why[1] else why[2]
        raise InputError(f"{NAMES[syntax]}: {reason}. {REMEDY}", Place(file, line)) from None
    # It writes a group of disjoint classes as if only the first were disjoint with the others, but a union whole.
    for number, axiom in enumerate(ontology.get_axioms()):
        if isinstance(group := axiom.component, DisjointClasses) and len(group.first) > 2:
            if len(group.first) > MOST_DISJOINT:
                raise InputError(f"over {MOST_DISJOINT:,} classes are disjoint in one axiom. Split it.", Place(file))
            ontology.remove_axiom(group)
            stand_in = Class(IRI.parse(f"{GROUP}{number}"))
            ontology.add_axiom(DisjointUnion(stand_in, group.first), axiom.ann)
    # In RDF/XML it loses the list of an annotated chain or union. Its type stubs lack the other RDF formats.
    return ontology.save_to_string("nt")  # type: ignore[arg-type]
