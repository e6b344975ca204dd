"""Spells out the short forms of Manchester syntax that py-horned-owl refuses, or reads otherwise than Protégé."""

import re

from rdflib import XSD

from kb.ontology.swrl_graphs import SWRLB

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
EXPONENT = r"[eE][+-]?[0-9]+"
TOKEN = re.compile(
    rf"""
    "(?:[^"\\]|\\.)*+" | <(?![=0-9.+-])[^>\s]*+> | \#[^\n]*+
    | (?P<annotated>,\s*+Annotations:)(?=\s)
    | (?<!\S)(?P<section>[A-Z][A-Za-z]++:)(?:\s++Annotations:)?(?=\s)
    | (?<![^\s,()\[\]{{}}<>=])
    (?: \?(?P<variable>[\w-]++)
      | (?P<float>{NUMBER}(?:{EXPONENT})?|[+-]?(?:INF|Infinity)|NaN)[fF]
      | (?P<double>{NUMBER}{EXPONENT})
      | (?P<decimal>[+-]?(?:[0-9]++\.|\.[0-9]++))
      | (?P<boolean>(?i:true|false))
    ) (?![^\s,()\[\]{{}}])
    """,
    re.VERBOSE | re.DOTALL,
)
FRAME = re.compile(r"\b(?:Class|Individual|Datatype|(?:Object|Data|Annotation)Property):\s+(\S+)")
VARIABLES = "urn:swrl:var#"  # As in the OWL API. In the file's own namespace, ?fridge would be the individual fridge.


def spelled_out(text: str) -> str:
    """The same ontology on the same lines, with `1.5f` as a typed literal and each variable as an IRI."""
    if "swrlb:" in text and not re.search(r"Prefix:\s+swrlb:", text):  # The OWL API leaves it undeclared.
        text = f"Prefix: swrlb: <{SWRLB}> {text}"
    declared = set(FRAME.findall(text)) - {"true", "false"}
    in_facts = False

    def spelled(token: re.Match[str]) -> str:
        nonlocal in_facts
        match token.lastgroup:
            case None:
                return token[0]
            case "section":
                in_facts = token["section"] == "Facts:"
                return token[0]
            case "annotated":  # py-horned-owl takes annotations only on the first fact of a section.
                return f" Facts: {token[0][1:]}" if in_facts else token[0]
            case "variable":
                return f"?<{VARIABLES}{token['variable']}>"
            case kind:
                # A name such as the floor 3F is no number.
                return f":{token[0]}" if token[0] in declared else _literal(token[kind], kind)

    return TOKEN.sub(spelled, text)


def _literal(text: str, datatype: str) -> str:
    lexical = text.lower() if datatype == "boolean" else text.replace("Infinity", "INF")
    return f'"{lexical}"^^<{XSD[datatype]}>'
