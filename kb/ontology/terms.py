"""The namespaces of the shipped ontologies."""

import re
from urllib.parse import unquote

from rdflib import Namespace

BASE = "https://w3id.org/activity-kb/"
KERNEL = Namespace(f"{BASE}kernel#")
SENSOR = Namespace(f"{BASE}sensor#")
LOCATION = Namespace(f"{BASE}location#")
VALUES = Namespace(f"{BASE}values#")
TIME = Namespace(f"{BASE}time#")
ACTION = Namespace(f"{BASE}action#")
ACTOR = Namespace(f"{BASE}actor#")
UNCERTAINTY = Namespace(f"{BASE}uncertainty#")
INGESTED = Namespace(f"{BASE}ingested#")
RULES = Namespace(f"{BASE}rules#")
FACTS = Namespace(f"{BASE}facts/")
ASSERTED = f"{FACTS}asserted"
IMPUTED = f"{FACTS}imputed"
INFERRED = f"{FACTS}inferred"
GRAPHS = (ASSERTED, IMPUTED, INFERRED)
PREFIXES = {
    space.removeprefix(BASE).removesuffix("#"): space
    for space in (KERNEL, SENSOR, LOCATION, VALUES, TIME, ACTOR, ACTION, UNCERTAINTY, INGESTED)
}


def of_home(home: str) -> Namespace:
    return Namespace(f"{BASE}homes/{home}#")


def local_name(iri: object) -> str:
    return unquote(re.split(r"[#/]", str(iri).rstrip("#/"))[-1])


def slug(text: str) -> str:
    """A local name that OWL, SPARQL and fuzzyDL all accept as it is."""
    name = re.sub(r"\W+", "_", text).strip("_")
    return name if name[:1].isalpha() else f"_{name}"
