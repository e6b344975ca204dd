"""Description-logic reasoning: consistency, unsatisfiable classes with their reasons, and inferences."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from rdflib import OWL, RDF, RDFS, SKOS, Graph, Literal, URIRef
from rdflib.term import Node

from kb.ontology import hermit
from kb.ontology.loading import Ontology, load
from kb.ontology.manchester import Axiom, Triple, axioms, manchester
from kb.ontology.swrl_graphs import SWRL, is_switched_off
from kb.ontology.terms import BASE, local_name

BATCH = 24  # Sets of axioms that one start of the reasoner checks.
MOST_EXPLAINED = 10
WITNESS = URIRef(f"{BASE}inferred#witness")  # A member of an unsatisfiable class, which makes it a clash.
NOT_LOGICAL = {RDFS.label, RDFS.comment, RDFS.isDefinedBy, SKOS.definition, OWL.imports}


@dataclass(frozen=True)
class Cause:
    """An axiom in Manchester syntax, with its file and line."""

    axiom: str
    source: str


@dataclass(frozen=True)
class Reasoning:
    """What the reasoner found.

    An explanation is minimal: without any one of its axioms, the others are satisfiable. Of the unsatisfiable classes,
    the first ten are explained, the most general first.
    """

    consistent: bool
    explanation: list[Cause] = field(default_factory=list)
    unsatisfiable: dict[str, list[Cause]] = field(default_factory=dict)
    inferred: list[str] = field(default_factory=list)
    inferences: Graph = field(default_factory=Graph, repr=False)


def reason(file: str | Path) -> Reasoning:
    """Whether an ontology is consistent, its unsatisfiable classes with their causes, and what HermiT infers.

    It needs the `reason` extra, and Java.

    Args:
        file: An ontology in any of Protégé's syntaxes. Its imports are read from the disk.

    >>> path = Path("naps.ttl")
    >>> _ = path.write_text(":Nap a owl:Class ; rdfs:subClassOf :Rest, :Work . :Rest owl:disjointWith :Work .")
    >>> [cause.axiom for cause in kb.reason(path).unsatisfiable["Nap"]]
    ['Nap SubClassOf Rest', 'Nap SubClassOf Work', 'Rest DisjointWith Work']
    """
    return reason_on(load(Path(file)).whole())


def reason_on(ontology: Ontology) -> Reasoning:
    """As `reason`, for an ontology that is loaded."""
    graph = ontology.graph
    logical, declarations = _logical_part(graph)

    def explanation(seeds: set[Node], given: list[Triple]) -> list[Cause]:
        return [
            Cause(manchester(axiom, graph), str(ontology.place(axiom.subject, axiom.predicate, axiom.value)))
            for axiom in _minimal_conflict(_nearest_first(logical, seeds), given)
        ]

    whole = [*declarations, *_triples(logical)]
    if not hermit.count_consistent([whole]):
        # A clash needs an individual, and those that the user's own file describes are the likeliest.
        seeds = set(ontology.documents[0].graph.subjects()) or set(graph.subjects(RDF.type, OWL.NamedIndividual))
        return Reasoning(False, explanation(seeds, declarations))
    inferences = hermit.classify(whole)
    for triple in list(inferences):
        is_stated = triple in graph or triple[::-1] in graph
        if is_stated or triple[2] == OWL.Thing:
            inferences.remove(triple)
    empty = {*inferences.subjects(OWL.equivalentClass, OWL.Nothing), *graph.subjects(OWL.equivalentClass, OWL.Nothing)}
    general_first = sorted(empty, key=lambda kind: (len(empty.intersection(ontology.ancestors(kind))), str(kind)))
    unsatisfiable: dict[str, list[Cause]] = {local_name(kind): [] for kind in general_first}
    for kind in general_first[:MOST_EXPLAINED]:
        unsatisfiable[local_name(kind)] = explanation({kind}, [*declarations, (WITNESS, RDF.type, kind)])
    inferred = sorted(manchester(axiom, inferences) for axiom in axioms(inferences))
    _make_an_ontology(inferences, declarations)
    return Reasoning(True, [], unsatisfiable, inferred, inferences)


def _logical_part(graph: Graph) -> tuple[list[Axiom], list[Triple]]:
    """The axioms that have a meaning in logic, sorted by their text, and the triples that declare terms."""
    annotations = {*NOT_LOGICAL, *graph.subjects(RDF.type, OWL.AnnotationProperty)}
    stated = [axiom for axiom in axioms(graph) if axiom.predicate not in annotations]
    stated.sort(key=lambda axiom: manchester(axiom, graph))
    ignored = set(graph.subjects(RDF.type, OWL.Ontology))
    ignored.update(rule for rule in graph.subjects(RDF.type, SWRL.Imp) if is_switched_off(graph, rule))
    logical = [
        axiom
        for axiom in stated
        if not axiom.declares and ignored.isdisjoint(subject for subject, _, _ in axiom.triples)
    ]
    return logical, _triples([axiom for axiom in stated if axiom.declares])


def _make_an_ontology(inferences: Graph, declarations: list[Triple]) -> None:
    """Adds a header and declarations, so that Protégé opens the inferences."""
    used = inferences.all_nodes()
    inferences += [triple for triple in declarations if triple[0] in used]
    iri = URIRef(f"{BASE}inferred")
    inferences.add((iri, RDF.type, OWL.Ontology))
    inferences.add((iri, RDFS.comment, Literal("Inferred by kb reason; not for editing.")))


def _triples(stated: list[Axiom]) -> list[Triple]:
    return [triple for axiom in stated for triple in axiom.triples]


def _nearest_first(stated: list[Axiom], seeds: set[Node]) -> list[Axiom]:
    """The axioms by their number of steps from the seeds, so that a conflict lies in a short prefix."""
    ordered: list[Axiom] = []
    reached = set(seeds)
    remaining = [(axiom, axiom.terms) for axiom in stated]
    while True:
        near = []
        far = []
        for axiom, terms in remaining:
            if axiom.subject in reached or terms <= reached:
                near.append(axiom)
            else:
                far.append((axiom, terms))
        if not near:
            return ordered + [axiom for axiom, _ in far]
        ordered += near
        reached.update(term for axiom in near for term in axiom.terms)
        remaining = far


def _minimal_conflict(candidates: list[Axiom], given: list[Triple]) -> list[Axiom]:
    """A minimal set of the candidates that is inconsistent with what is given.

    The last axiom of the shortest inconsistent prefix is needed. It is kept, and the axioms before it are searched.
    """
    needed: list[Axiom] = []
    while length := _shortest_clashing_prefix(candidates, needed, given):
        needed.append(candidates[length - 1])
        candidates = candidates[: length - 1]
    return needed[::-1]


def _shortest_clashing_prefix(candidates: list[Axiom], needed: list[Axiom], given: list[Triple]) -> int:
    """The fewest first candidates that are inconsistent with the needed axioms. All of them together are."""
    safe = -1
    clashing = len(candidates)
    while clashing - safe > 1:
        lengths = np.unique(np.linspace(safe + 1, clashing - 1, BATCH, dtype=int)).tolist()
        trials = [_with_declarations(_triples(needed + candidates[:length]), given) for length in lengths]
        consistent_count = hermit.count_consistent(trials)
        safe = max(lengths[:consistent_count], default=safe)
        clashing = min(lengths[consistent_count:], default=clashing)
    return clashing


def _with_declarations(triples: list[Triple], given: list[Triple]) -> list[Triple]:
    """The triples, after those of the given ones that are about their terms or the witness."""
    used = {WITNESS, *(term for triple in triples for term in triple)}
    return [*(triple for triple in given if triple[0] in used), *triples]
