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
WITNESS = URIRef(f"{BASE}inferred#witness")


@dataclass(frozen=True)
class Cause:
    axiom: str
    source: str


@dataclass(frozen=True)
class Reasoning:
    """An explanation is minimal: without any one of its axioms, the others are satisfiable.

    Of the unsatisfiable classes, the first ten are explained, the most general first.
    """

    consistent: bool
    explanation: list[Cause] = field(default_factory=list)
    unsatisfiable: dict[str, list[Cause]] = field(default_factory=dict)
    inferred: list[str] = field(default_factory=list)
    inferences: Graph = field(default_factory=Graph, repr=False)


def reason(file: str | Path) -> Reasoning:
    """Reasons on an ontology and its imports. Needs the `reason` extra, and Java."""
    return reason_on(load(Path(file)).whole())


def reason_on(ontology: Ontology) -> Reasoning:
    graph = ontology.graph
    notes = {
        RDFS.label,
        RDFS.comment,
        RDFS.isDefinedBy,
        SKOS.definition,
        OWL.imports,
        *graph.subjects(RDF.type, OWL.AnnotationProperty),
    }
    stated = sorted(
        (each for each in axioms(graph) if each.predicate not in notes), key=lambda each: manchester(each, graph)
    )
    ignored = set(graph.subjects(RDF.type, OWL.Ontology))
    ignored.update(rule for rule in graph.subjects(RDF.type, SWRL.Imp) if is_switched_off(graph, rule))
    logical = [each for each in stated if not each.declares and ignored.isdisjoint(part[0] for part in each.triples)]
    declarations = [triple for each in stated if each.declares for triple in each.triples]

    def explained(found: list[Axiom]) -> list[Cause]:
        return [
            Cause(manchester(each, graph), str(ontology.place(each.subject, each.predicate, each.value)))
            for each in found
        ]

    whole = [*declarations, *(triple for each in logical for triple in each.triples)]
    if not hermit.count_consistent([whole]):
        # A clash needs an individual, and those that the user's own file describes are the likeliest.
        seeds = set(ontology.documents[0].graph.subjects()) or set(graph.subjects(RDF.type, OWL.NamedIndividual))
        return Reasoning(False, explained(_conflict(_nearest_first(logical, seeds), declarations)))
    inferences = hermit.classify(whole)
    for triple in [each for each in inferences if each in graph or each[::-1] in graph or each[2] == OWL.Thing]:
        inferences.remove(triple)
    empty = {*inferences.subjects(OWL.equivalentClass, OWL.Nothing), *graph.subjects(OWL.equivalentClass, OWL.Nothing)}
    ranked = sorted(empty, key=lambda kind: (len(empty.intersection(ontology.ancestors(kind))), str(kind)))
    unsatisfiable = {
        local_name(kind): explained(
            _conflict(_nearest_first(logical, {kind}), [*declarations, (WITNESS, RDF.type, kind)])
        )
        if rank < MOST_EXPLAINED
        else []
        for rank, kind in enumerate(ranked)
    }
    inferred = sorted(manchester(each, inferences) for each in axioms(inferences))
    name = URIRef(f"{BASE}inferred")
    inferences += [triple for triple in declarations if triple[0] in inferences.all_nodes()]
    inferences += [
        (name, RDF.type, OWL.Ontology),
        (name, RDFS.comment, Literal("Inferred by kb reason; not for editing.")),
    ]
    return Reasoning(True, [], unsatisfiable, inferred, inferences)


def _nearest_first(stated: list[Axiom], seeds: set[Node]) -> list[Axiom]:
    """By the number of steps from the seeds to what an axiom is about, so that a conflict lies in a short prefix."""
    ordered, rest = [], [(axiom, axiom.terms) for axiom in stated]
    while near := [each for each in rest if each[0].subject in seeds or each[1] <= seeds]:
        ordered += [axiom for axiom, _ in near]
        rest = [each for each in rest if not (each[0].subject in seeds or each[1] <= seeds)]
        seeds = seeds.union(*(terms for _, terms in near))
    return ordered + [axiom for axiom, _ in rest]


def _conflict(candidates: list[Axiom], given: list[Triple]) -> list[Axiom]:
    """The last axiom of the shortest inconsistent prefix is needed. Keep it, and search the axioms before it."""
    needed: list[Axiom] = []
    while True:
        safe, clashing = -1, len(candidates)
        while clashing - safe > 1:
            lengths = np.unique(np.linspace(safe + 1, clashing - 1, BATCH, dtype=int)).tolist()
            trials = [
                [triple for each in (*needed, *candidates[:length]) for triple in each.triples] for length in lengths
            ]
            fine = hermit.count_consistent([_declared(given, triples) for triples in trials])
            safe, clashing = [safe, *lengths, clashing][fine : fine + 2]
        if clashing == 0:
            return needed[::-1]
        needed.append(candidates[clashing - 1])
        candidates = candidates[: clashing - 1]


def _declared(given: list[Triple], triples: list[Triple]) -> list[Triple]:
    used = {WITNESS, *(term for triple in triples for term in triple)}
    return [*(triple for triple in given if triple[0] in used), *triples]
