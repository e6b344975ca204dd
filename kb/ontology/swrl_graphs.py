"""SWRL rules in RDF, in the one form that Protégé writes and reads, whichever syntax they came from."""

from rdflib import OWL, RDF, BNode, Graph, Namespace
from rdflib.collection import Collection
from rdflib.term import Node

SWRL = Namespace("http://www.w3.org/2003/11/swrl#")
SWRLB = Namespace("http://www.w3.org/2003/11/swrlb#")
ENABLED = Namespace("http://swrl.stanford.edu/ontologies/3.3/swrla.owl#").isRuleEnabled
REIFYING = (RDF.type, OWL.annotatedSource, OWL.annotatedProperty, OWL.annotatedTarget)


def is_switched_off(graph: Graph, rule: Node) -> bool:
    """Whether its box is cleared in Protégé's SWRL tab."""
    return any(str(value).strip().lower() in ("false", "0") for value in graph.objects(rule, ENABLED))


def standardise_rules(graph: Graph) -> None:
    for axiom in list(graph.subjects(OWL.annotatedTarget, SWRL.Imp)):
        if rule := graph.value(axiom, OWL.annotatedSource):
            _move_annotations(graph, axiom, rule)
    for atom, predicate in list(graph.subject_objects(SWRL.propertyPredicate)):
        if str(predicate).startswith(SWRLB):
            _make_built_in(graph, atom, predicate)


def _move_annotations(graph: Graph, axiom: Node, rule: Node) -> None:
    """py-horned-owl puts them on a reified axiom, where Protégé does not look."""
    for predicate, value in list(graph.predicate_objects(axiom)):
        if predicate not in REIFYING:
            graph.add((rule, predicate, value))
    for annotation in list(graph.subjects(OWL.annotatedSource, axiom)):
        graph.set((annotation, OWL.annotatedSource, rule))
    graph.remove((axiom, None, None))


def _make_built_in(graph: Graph, atom: Node, built_in: Node) -> None:
    """Manchester syntax does not tell a built-in with two arguments from a property."""
    arguments = [*graph.objects(atom, SWRL.argument1), *graph.objects(atom, SWRL.argument2)]
    graph.remove((atom, None, None))
    graph.add((atom, RDF.type, SWRL.BuiltinAtom))
    graph.add((atom, SWRL.builtin, built_in))
    graph.add((atom, SWRL.arguments, Collection(graph, BNode(), arguments).uri))
