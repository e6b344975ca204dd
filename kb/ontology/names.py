"""The short names by which rules call an ontology's terms."""

import re
from collections import Counter

from rdflib import OWL, RDF, RDFS, SKOS, Graph, URIRef
from rdflib.term import Node

from kb.ontology.terms import BASE, local_name

STANDARD = tuple(str(namespace) for namespace in (OWL, RDF, RDFS, "http://www.w3.org/2003/11/swrl#"))
CLASS_TYPES = (OWL.Class, RDFS.Class, RDFS.Datatype)
INDIVIDUAL_TYPES = (OWL.NamedIndividual, OWL.Thing)
ROLE_TYPES = (OWL.ObjectProperty, OWL.DatatypeProperty, OWL.TransitiveProperty, OWL.SymmetricProperty)


class Names:
    """A term's name is its local name. Where two share one, a shipped term keeps it and the other takes its prefix."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        typed = [(term, kind) for term, kind in graph.subject_objects(RDF.type) if isinstance(term, URIRef)]
        classes: set[Node] = {term for term, kind in typed if kind in CLASS_TYPES}
        classes.update(kind for _, kind in typed)
        classes.update(term for pair in graph.subject_objects(RDFS.subClassOf) for term in pair)
        self.classes = self._named(classes)
        self.roles = self._named({term for term, kind in typed if kind in ROLE_TYPES})
        individuals = {term for term, kind in typed if kind in INDIVIDUAL_TYPES or not str(kind).startswith(STANDARD)}
        for role in self.roles:
            individuals.update(
                term for pair in graph.subject_objects(role) for term in pair if isinstance(term, URIRef)
            )
        # Individuals keep their local names: the same sensor id in two homes is one name in a rule.
        self.individuals: dict[Node, str] = {term: local_name(term) for term in sorted(individuals, key=str)}

    def _named(self, terms: set[Node]) -> dict[Node, str]:
        """A distinct name for each term that is not of OWL's own vocabulary."""
        nameable = [term for term in terms if isinstance(term, URIRef) and not str(term).startswith(STANDARD)]
        names: dict[Node, str] = {}
        taken = set()
        for term in sorted(nameable, key=_shipped_first):
            names[term] = self.prefixed(term) if local_name(term) in taken else local_name(term)
            taken.add(names[term])
        return names

    def prefixed(self, term: Node) -> str:
        """The term as `prefix:name`, or its IRI if its namespace has no prefix."""
        space = re.sub(r"[^#/]*$", "", str(term))
        prefix = next((prefix for prefix, namespace in self.graph.namespaces() if str(namespace) == space), None)
        return f"{prefix}:{local_name(term)}" if prefix else str(term)

    def of(self, term: Node) -> str:
        return self.classes.get(term) or self.roles.get(term) or local_name(term)

    def aliases(self) -> dict[str, dict[str, str]]:
        """The IRIs, prefixed names and unambiguous labels that may be written in place of each name."""
        return {
            "concept": self._aliases(self.classes, [RDFS.label]),
            "role": self._aliases(self.roles, [RDFS.label, SKOS.altLabel]),
            "individual": self._aliases(self.individuals, [RDFS.label]),
        }

    def _aliases(self, names: dict[Node, str], labelling: list[URIRef]) -> dict[str, str]:
        meanings: set[tuple[str, str]] = set()
        for term, name in names.items():
            labels = [label for annotation in labelling for label in self.graph.objects(term, annotation)]
            meanings.update((str(alias), name) for alias in (term, self.prefixed(term), *labels))
        uses = Counter(alias for alias, _ in meanings) + Counter(set(names.values()))
        return {alias: name for alias, name in sorted(meanings) if uses[alias] == 1}


def _shipped_first(term: Node) -> tuple[bool, bool, str]:
    """A key that puts shipped terms before those of home.owl, and those before other ontologies' terms."""
    iri = str(term)
    return not iri.startswith(BASE), f"{BASE}home#" in iri, iri
