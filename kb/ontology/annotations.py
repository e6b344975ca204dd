"""Annotations of axioms, which RDF keeps either on a nameless axiom itself or on a reified triple."""

from rdflib import OWL, RDF, Graph
from rdflib.term import Node

from kb.ontology.swrl_graphs import SWRL

NAMELESS = (
    SWRL.Imp,
    OWL.AllDifferent,
    OWL.AllDisjointClasses,
    OWL.AllDisjointProperties,
    OWL.NegativePropertyAssertion,
)
REIFYING = (RDF.type, OWL.annotatedSource, OWL.annotatedProperty, OWL.annotatedTarget)


def annotate_nameless_axioms(graph: Graph) -> None:
    """Moves the annotations of nameless axioms onto the axiom, as Protégé has them. py-horned-owl reifies instead."""
    for kind in NAMELESS:
        for axiom in list(graph.subjects(RDF.type, kind)):
            for reified in list(graph.subjects(OWL.annotatedSource, axiom)):
                if (reified, RDF.type, OWL.Axiom) in graph:
                    move_annotations(graph, reified, axiom)


def move_annotations(graph: Graph, reified: Node, axiom: Node) -> None:
    """Puts a reified triple's annotations, and those of its annotations, on a nameless axiom."""
    for predicate, value in list(graph.predicate_objects(reified)):
        if predicate not in REIFYING:
            graph.add((axiom, predicate, value))
    for annotation in list(graph.subjects(OWL.annotatedSource, reified)):
        graph.set((annotation, OWL.annotatedSource, axiom))
    graph.remove((reified, None, None))
