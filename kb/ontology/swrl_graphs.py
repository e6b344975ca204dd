"""SWRL rules as RDF has them."""

from rdflib import RDF, BNode, Graph, Namespace
from rdflib.collection import Collection
from rdflib.term import Node

SWRL = Namespace("http://www.w3.org/2003/11/swrl#")
SWRLB = Namespace("http://www.w3.org/2003/11/swrlb#")
ENABLED = Namespace("http://swrl.stanford.edu/ontologies/3.3/swrla.owl#").isRuleEnabled


def is_switched_off(graph: Graph, rule: Node) -> bool:
    """Whether the rule's box is cleared in Protégé's SWRL tab."""
    return any(str(value).strip().lower() in ("false", "0") for value in graph.objects(rule, ENABLED))


def restore_built_ins(graph: Graph) -> None:
    """Makes built-in atoms of those that were read as properties. Manchester syntax does not tell the two apart."""
    for atom, predicate in list(graph.subject_objects(SWRL.propertyPredicate)):
        if str(predicate).startswith(SWRLB):
            _make_built_in(graph, atom, predicate)


def _make_built_in(graph: Graph, atom: Node, built_in: Node) -> None:
    arguments = [*graph.objects(atom, SWRL.argument1), *graph.objects(atom, SWRL.argument2)]
    graph.remove((atom, None, None))
    graph.add((atom, RDF.type, SWRL.BuiltinAtom))
    graph.add((atom, SWRL.builtin, built_in))
    graph.add((atom, SWRL.arguments, Collection(graph, BNode(), arguments).uri))
