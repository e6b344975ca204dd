"""The short names by which rules call an ontology's terms."""

import re
from collections import Counter

from rdflib import OWL, RDF, RDFS, SKOS, Graph, URIRef
from rdflib.term import Node

from kb.ontology.terms import BASE, local_name

STANDARD = tuple(str(namespace) for namespace in (OWL, RDF, RDFS, "http://www.w3.org/2003/11/swrl#"))
ROLE_TYPES = (OWL.ObjectProperty, OWL.DatatypeProperty, OWL.TransitiveProperty, OWL.SymmetricProperty)


class Names:
    """A term's name is its local name. Where two share one, a shipped term keeps it and the other takes its prefix."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        typed = [(s, kind) for s, kind in graph.subject_objects(RDF.type) if isinstance(s, URIRef)]
        classes = {s for s, kind in typed if kind in (OWL.Class, RDFS.Class, RDFS.Datatype)} | {
            kind for _, kind in typed
        }
        classes.update(term for pair in graph.subject_objects(RDFS.subClassOf) for term in pair)
        self.classes = self._named(classes)
        self.roles = self._named({s for s, kind in typed if kind in ROLE_TYPES})
        members = {
            s for s, kind in typed if kind in (OWL.NamedIndividual, OWL.Thing) or not str(kind).startswith(STANDARD)
        }
        members.update(
            term
            for role in self.roles
            for pair in graph.subject_objects(role)
            for term in pair
            if isinstance(term, URIRef)
        )
        # Individuals keep their local names: the same sensor id in two homes is one name in a rule.
        self.individuals: dict[Node, str] = {term: local_name(term) for term in sorted(members, key=str)}

    def _named(self, terms: set[Node]) -> dict[Node, str]:
        own = [term for term in terms if isinstance(term, URIRef) and not str(term).startswith(STANDARD)]
        names: dict[Node, str] = {}
        taken = set()
        for term in sorted(
            own, key=lambda term: (not str(term).startswith(BASE), f"{BASE}home#" in str(term), str(term))
        ):
            names[term] = self.prefixed(term) if local_name(term) in taken else local_name(term)
            taken.add(names[term])
        return names

    def prefixed(self, term: Node) -> str:
        space = re.sub(r"[^#/]*$", "", str(term))
        prefix = next((prefix for prefix, namespace in self.graph.namespaces() if str(namespace) == space), None)
        return f"{prefix}:{local_name(term)}" if prefix else str(term)

    def of(self, term: Node) -> str:
        return self.classes.get(term) or self.roles.get(term) or local_name(term)

    def aliases(self) -> dict[str, dict[str, str]]:
        """The IRIs, prefixed names and unambiguous labels that may be written in place of each name."""
        found = {}
        for kind, names in (("concept", self.classes), ("role", self.roles), ("individual", self.individuals)):
            labels = (RDFS.label, SKOS.altLabel) if kind == "role" else (RDFS.label,)
            pairs = {
                (str(other), name)
                for term, name in names.items()
                for other in (
                    term,
                    self.prefixed(term),
                    *(text for each in labels for text in self.graph.objects(term, each)),
                )
            }
            counts = Counter(other for other, _ in pairs) + Counter(set(names.values()))
            found[kind] = {other: name for other, name in sorted(pairs) if counts[other] == 1}
        return found
