"""Spells out the short forms of Manchester syntax that py-horned-owl refuses, or reads otherwise than Protégé."""

import re

from rdflib import XSD

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
EXPONENT = r"[eE][+-]?[0-9]+"
TOKEN = re.compile(
    rf"""
    "(?:[^"\\]|\\.)*+" | <(?![=0-9.+-])[^>\s]*+> | \#[^\n]*+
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
BUILT_INS = "http://www.w3.org/2003/11/swrlb#"


def spelled_out(text: str) -> str:
    """The same ontology on the same lines, with `1.5f` as a typed literal and each variable as an IRI."""
    names = set(FRAME.findall(text)) - {"true", "false"}

    def spelled(token: re.Match[str]) -> str:
        kind = token.lastgroup
        if kind is None:
            return token[0]
        if kind == "variable":
            return f"?<{VARIABLES}{token[kind]}>"
        if token[0] in names:  # Such as the floor 3F.
            return f":{token[0]}"
        lexical = token[kind].lower() if kind == "boolean" else token[kind].replace("Infinity", "INF")
        return f'"{lexical}"^^<{XSD[kind]}>'

    if "swrlb:" in text and not re.search(r"Prefix:\s+swrlb:", text):  # The OWL API leaves it undeclared.
        text = f"Prefix: swrlb: <{BUILT_INS}> {text}"
    return TOKEN.sub(spelled, text)
