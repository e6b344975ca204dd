"""The ontologies as triples, with what their hierarchies add. Cached in build/, since parsing them is slow."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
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
    """What queries need of the ontologies."""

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
        """The IRIs of the terms, and of their superclasses and superproperties."""
        return {iri for term in map(str, terms) for iri in (term, *self.above.get(term, ()))}


@cache
def code_digest() -> str:
    """A digest of all the code that shapes the triples, which a new release changes."""
    site = Path(__file__).parents[2]
    files = sorted(path for package in ("kb", "reasoning") for path in (site / package).rglob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def load_knowledge(build: Build, vocabulary: Vocabulary) -> Knowledge:
    """The cached knowledge if it is current and readable. Otherwise it is made and cached."""
    path = build.path("knowledge.json")
    source: list[object] = [vocabulary.files, code_digest()]
    with suppress(OSError, ValueError, TypeError, RecursionError):
        cached = Knowledge(**json.loads(path.read_bytes()))
        if cached.source == source:
            return cached
    knowledge = _from_ontologies(build.root, vocabulary, source)
    build.cache(path, json.dumps(asdict(knowledge)))
    return knowledge


def _from_ontologies(root: Path, vocabulary: Vocabulary, source: list[object]) -> Knowledge:
    from kb.ontology.loading import load_workspace
    from kb.ontology.names import Names

    graph = load_workspace(root).graph
    graph.remove((None, OWL.imports, None))  # They are merged in, and a reader of an export would fetch them.
    names = Names(graph)
    above = _ancestors(graph)
    return Knowledge(
        source=source,
        prefixes=_prefixes(graph, vocabulary),
        asserted=_ntriples(graph),
        inferred=_ntriples(triple for triple in _entailed(graph, above) if triple not in graph),
        above={str(term): sorted(map(str, ancestors)) for term, ancestors in above.items()},
        class_names={str(term): name for term, name in names.classes.items()},
        individual_names={str(term): name for term, name in names.individuals.items()},
    )


def _prefixes(graph: Graph, vocabulary: Vocabulary) -> dict[str, str]:
    """The prefixes that a query need not declare. Any that could not be written into one safely is left out."""
    homes = {home: of_home(home) for home in vocabulary.sensors}
    namespaces = {"": f"{BASE}home#", **homes, **dict(graph.namespaces()), **STANDARD, **SHIPPED}
    return {
        prefix: str(namespace)
        for prefix, namespace in namespaces.items()
        if re.fullmatch(r"([A-Za-z][\w-]*)?", prefix, re.ASCII) and re.fullmatch(r"\w+:[\w/.#:~-]*", str(namespace))
    }


def _ancestors(graph: Graph) -> dict[Node, set[Node]]:
    """The named terms above each named class or property."""
    parents: defaultdict[Node, set[Node]] = defaultdict(set)
    for child, parent in _inclusions(graph):
        parents[child].add(parent)
    ancestors: dict[Node, set[Node]] = {}
    for term in [term for term in parents if isinstance(term, URIRef)]:
        reached: set[Node] = set()
        newly_reached = parents[term]
        while newly_reached:
            reached |= newly_reached
            newly_reached = {parent for node in newly_reached for parent in parents[node]} - reached
        ancestors[term] = {node for node in reached if isinstance(node, URIRef) and node != term}
    return ancestors


def _inclusions(graph: Graph) -> Iterator[tuple[Node, Node]]:
    """Pairs of a term and a wider one, by inclusions, equivalences, intersections and unions."""
    yield UNCERTAINTY.ImputedEvent, KERNEL.Event  # Older workspaces do not declare it.
    for predicate in (RDFS.subClassOf, RDFS.subPropertyOf):
        yield from graph.subject_objects(predicate)
    for predicate in (OWL.equivalentClass, OWL.equivalentProperty):
        for left, right in graph.subject_objects(predicate):
            yield left, right
            yield right, left
    for intersection, operands in graph.subject_objects(OWL.intersectionOf):
        yield from ((intersection, operand) for operand in graph.items(operands))
    for union, operands in graph.subject_objects(OWL.unionOf):
        yield from ((operand, union) for operand in graph.items(operands))


def _entailed(graph: Graph, above: dict[Node, set[Node]]) -> Iterator[tuple[Node, Node, Node]]:
    """The triples that follow from the hierarchies, among them some that the graph has."""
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
