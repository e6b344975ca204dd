"""OWL/XML, functional and Manchester syntax, turned into RDF/XML by py-horned-owl.

Its parsers recurse on the machine's stack and may panic, so this runs in a confined process.
"""

import re
from itertools import combinations
from typing import Literal

from kb.ontology.xml_checks import REMEDY
from perception.errors import InputError, Place

Syntax = Literal["owx", "ofn", "omn"]
NAMES = {"owx": "OWL/XML", "ofn": "functional syntax", "omn": "Manchester syntax"}
MOST_DISJOINT = 1000


def as_rdf(text: str, syntax: Syntax, file: str) -> str:
    import pyhornedowl
    from pyhornedowl.model import DisjointClasses

    try:
        ontology = pyhornedowl.open_ontology_from_string(text, syntax)
    except BaseException as error:  # A panic is no Exception.
        at = re.search(r"Byte(?:Position|Span)\((\d+)", str(error))
        line = text.encode()[: int(at[1])].count(b"\n") + 1 if at else 0
        why = re.search(r'positives: \[([^\]]+)\]|Error\("((?:[^"\\]|\\.)+)"', str(error))
        reason = "cannot be read" if why is None else f"expected {why[1].replace(',', ' or')}" if why[1] else why[2]
        raise InputError(f"{NAMES[syntax]}: {reason}. {REMEDY}", Place(file, line)) from None
    # It writes a group of disjoint classes as if only the first were disjoint with the others.
    for group in (each.component for each in ontology.get_axioms()):
        if isinstance(group, DisjointClasses):
            if len(group.first) > MOST_DISJOINT:
                raise InputError(f"over {MOST_DISJOINT:,} classes are disjoint in one axiom. Split it.", Place(file))
            for pair in combinations(group.first[1:], 2):
                ontology.add_axiom(DisjointClasses(list(pair)))
    return ontology.save_to_string("rdf")
