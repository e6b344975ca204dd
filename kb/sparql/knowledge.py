"""The ontologies as triples, with what their hierarchies add. Cached in build/, since parsing them is slow."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path

from rdflib import OWL, RDF, RDFS, SKOS, XSD, BNode, Graph, URIRef
from rdflib.term import Node

from kb.ontology.terms import BASE, FACTS, KERNEL, PREFIXES, RULES, UNCERTAINTY, of_home
from kb.ontology.vocabulary import Vocabulary
from kb.support.build import Build

STANDARD = {"rdf": RDF, "rdfs": RDFS, "owl": OWL, "xsd": XSD, "skos": SKOS}
SHIPPED = {**PREFIXES, **{name: f"{BASE}{name}#" for name in ("action", "everyday")}, "rules": RULES, "facts": FACTS}


@dataclass(frozen=True)
class Knowledge:
    source: list[object]  # The digests of the files and code that this was made from.
    prefixes: dict[str, str]
    asserted: str  # N-Triples, with literals as the files write them.
    inferred: str
    above: dict[str, list[str]]  # The named superclasses of each class, and superproperties of each property.
    class_names: dict[str, str]
    individual_names: dict[str, str]

    @cached_property
    def classes(self) -> dict[Node, str]:
        return {URIRef(iri): name for iri, name in self.class_names.items()}

    @cached_property
    def individuals(self) -> dict[Node, str]:
        return {URIRef(iri): name for iri, name in self.individual_names.items()}

    def with_ancestors(self, terms: Iterable[object]) -> set[str]:
        return {each for term in map(str, terms) for each in (term, *self.above.get(term, ()))}


@cache
def code_digest() -> str:
    """Of all the code that shapes the triples, which a new release changes."""
    site = Path(__file__).parents[2]
    files = sorted(path for package in ("kb", "reasoning") for path in (site / package).rglob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def load_knowledge(build: Build, vocabulary: Vocabulary) -> Knowledge:
    path = build.path("knowledge.json")
    source = [vocabulary.files, code_digest()]
    with suppress(OSError, ValueError, TypeError, RecursionError):
        if (found := Knowledge(**json.loads(path.read_bytes()))).source == source:
            return found

    from kb.ontology.loading import load_workspace
    from kb.ontology.names import Names

    graph = load_workspace(build.root).graph
    graph.remove((None, OWL.imports, None))  # They are merged in, and a reader of an export would fetch them.
    names, above = Names(graph), _ancestors(graph)
    found = Knowledge(
        [*source],
        _prefixes(graph, vocabulary),
        _ntriples(graph),
        _ntriples(each for each in _entailed(graph, above) if each not in graph),
        {str(term): sorted(map(str, ancestors)) for term, ancestors in above.items()},
        {str(term): name for term, name in names.classes.items()},
        {str(term): name for term, name in names.individuals.items()},
    )
    build.cache(path, json.dumps(asdict(found)))
    return found


def _prefixes(graph: Graph, vocabulary: Vocabulary) -> dict[str, str]:
    homes = {home: of_home(home) for home in vocabulary.sensors}
    found = {"": f"{BASE}home#", **homes, **dict(graph.namespaces()), **STANDARD, **SHIPPED}
    return {
        prefix: str(space)
        for prefix, space in found.items()
        if re.fullmatch(r"([A-Za-z][\w-]*)?", prefix, re.ASCII) and re.fullmatch(r"\w+:[\w/.#:~-]*", str(space))
    }


def _ancestors(graph: Graph) -> dict[Node, set[Node]]:
    """Through inclusions, equivalences and the operands of intersections."""
    up = Graph(store="SimpleMemory")
    up.add((UNCERTAINTY.ImputedEvent, RDFS.subClassOf, KERNEL.Event))  # Older workspaces do not declare it.
    for predicate in (RDFS.subClassOf, RDFS.subPropertyOf, OWL.equivalentClass, OWL.equivalentProperty):
        up += ((low, RDFS.subClassOf, high) for low, high in graph.subject_objects(predicate))
    for predicate in (OWL.equivalentClass, OWL.equivalentProperty):
        up += ((low, RDFS.subClassOf, high) for high, low in graph.subject_objects(predicate))
    for whole, parts in graph.subject_objects(OWL.intersectionOf):
        up += ((whole, RDFS.subClassOf, part) for part in graph.items(parts))
    for whole, parts in graph.subject_objects(OWL.unionOf):
        up += ((part, RDFS.subClassOf, whole) for part in graph.items(parts))
    found: dict[Node, set[Node]] = {}
    for term in (each for each in up.subjects(unique=True) if isinstance(each, URIRef)):
        reached: list[Node] = [term]
        for each in reached:
            reached += [high for high in up.objects(each) if high not in reached]
        found[term] = {each for each in reached[1:] if isinstance(each, URIRef)}
    return found


def _entailed(graph: Graph, above: dict[Node, set[Node]]) -> Iterable[tuple[Node, Node, Node]]:
    for subject, predicate, value in graph:
        yield from ((subject, wider, value) for wider in above.get(predicate, ()))
        if predicate in (RDF.type, RDFS.subClassOf, RDFS.subPropertyOf) and not isinstance(subject, BNode):
            yield from ((subject, predicate, wider) for wider in above.get(value, ()))
        elif predicate == OWL.equivalentClass:
            yield from ((subject, RDFS.subClassOf, wider) for wider in above.get(subject, ()))


def _ntriples(triples: Iterable[tuple[Node, Node, Node]]) -> str:
    graph = Graph(store="SimpleMemory")
    graph += triples
    return "".join(sorted(f"{line}\n" for line in graph.serialize(format="nt").split("\n") if line))
