"""The axioms of a graph, each as one line of Manchester syntax that is the same however the file was saved."""

from collections.abc import Callable, Iterator
from ctypes import c_float
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from itertools import combinations
from typing import NamedTuple

from rdflib import OWL, RDF, RDFS, XSD, BNode, Graph, Literal, URIRef
from rdflib.term import Node

from kb.ontology.annotations import NAMELESS
from kb.ontology.expressions import CARDINALITIES, literal_value
from kb.ontology.names import STANDARD
from kb.ontology.swrl_graphs import SWRL
from kb.ontology.terms import local_name
from reasoning.language.writer import number

Triple = tuple[Node, Node, Node]
KEYWORDS: dict[Node, str] = {
    RDF.type: "Type", RDFS.subClassOf: "SubClassOf", RDFS.subPropertyOf: "SubPropertyOf", RDFS.domain: "Domain",
    RDFS.range: "Range", OWL.disjointUnionOf: "DisjointUnionOf", OWL.propertyChainAxiom: "SubPropertyChain",
}  # fmt: skip
SYMMETRIC: dict[Node, str] = {
    OWL.equivalentClass: "EquivalentTo", OWL.equivalentProperty: "EquivalentTo", OWL.disjointWith: "DisjointWith",
    OWL.propertyDisjointWith: "DisjointWith", OWL.inverseOf: "InverseOf", OWL.sameAs: "SameAs",
    OWL.differentFrom: "DifferentFrom",
}  # fmt: skip
PAIRWISE: dict[Node | None, Node] = {
    OWL.AllDisjointClasses: OWL.disjointWith, OWL.AllDisjointProperties: OWL.propertyDisjointWith,
    OWL.AllDifferent: OWL.differentFrom,
}  # fmt: skip
MEMBERS = (OWL.members, OWL.distinctMembers)
QUANTIFIERS: dict[Node, str] = {
    OWL.someValuesFrom: "some",
    OWL.allValuesFrom: "only",
    OWL.hasValue: "value",
    OWL.hasSelf: "Self",
}
FACETS: dict[Node, str] = {XSD.minInclusive: ">=", XSD.minExclusive: ">", XSD.maxInclusive: "<=", XSD.maxExclusive: "<"}
ATOM_PREDICATES = SWRL.classPredicate | SWRL.propertyPredicate | SWRL.dataRange | SWRL.builtin
EVERY_DIGIT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
DECLARATIONS = (
    OWL.Class,
    OWL.ObjectProperty,
    OWL.DatatypeProperty,
    OWL.AnnotationProperty,
    OWL.NamedIndividual,
    RDFS.Datatype,
    OWL.Ontology,
    SWRL.Variable,
)


class Axiom(NamedTuple):
    """A triple, with the triples that describe its nameless nodes. A nameless axiom has no predicate or value."""

    subject: Node
    predicate: Node | None
    value: Node | None
    triples: list[Triple]

    @property
    def declares(self) -> bool:
        return self.predicate == RDF.type and self.value in DECLARATIONS

    @property
    def terms(self) -> set[Node]:
        used = {term for triple in self.triples for term in triple}
        return {term for term in used if isinstance(term, URIRef) and not str(term).startswith((*STANDARD, str(XSD)))}


def axioms(graph: Graph) -> Iterator[Axiom]:
    """Groups of disjoint or different terms come as pairs, since syntaxes and editors group them differently."""

    def describing(*nodes: Node) -> list[Triple]:
        found, waiting = list[Triple](), [node for node in nodes if isinstance(node, BNode)]
        seen = set(waiting)
        for node in waiting:
            for predicate, value in graph.predicate_objects(node):
                if predicate not in general:
                    found.append((node, predicate, value))
                    if isinstance(value, BNode) and value not in seen:
                        seen.add(value)
                        waiting.append(value)
        return found

    general = {RDFS.subClassOf, OWL.equivalentClass, OWL.disjointWith}
    # An axiom stands on its own, even where an annotation of its annotation refers to it.
    values = set(graph.objects()).difference(*(graph.subjects(RDF.type, kind) for kind in NAMELESS))
    for subject in graph.subjects(unique=True):
        said = list(graph.predicate_objects(subject))
        stated = [pair for pair in said if isinstance(subject, URIRef) or pair[0] in general]
        yield from (Axiom(subject, *pair, [(subject, *pair), *describing(subject, pair[1])]) for pair in stated)
        if not stated and subject not in values:
            members = graph.value(subject, OWL.members) or graph.value(subject, OWL.distinctMembers)
            if members and (pairwise := PAIRWISE.get(graph.value(subject, RDF.type))):
                for a, b in combinations(graph.items(members), 2):
                    yield Axiom(a, pairwise, b, [(a, pairwise, b), *describing(a, b)])
            else:
                yield Axiom(subject, None, None, describing(subject))


def annotated_groups(graph: Graph) -> Iterator[Axiom]:
    """The groups of disjoint or different terms that have annotations, which their pairs in `axioms` leave out."""
    for kind in PAIRWISE:
        for group in graph.subjects(RDF.type, kind):
            triples = list(graph.triples((group, None, None)))
            if any(predicate not in (RDF.type, *MEMBERS) for _, predicate, _ in triples):
                yield Axiom(group, None, None, triples)


def brief(literal: Literal) -> str:
    """A literal as people read it."""
    if isinstance(value := literal_value(literal), float):
        return number(value)
    return f'"{" ".join(value.split())}"' + (f"@{literal.language}" if literal.language else "")


def exact(literal: Literal) -> str:
    """A text that two literals share only if they have one value in OWL, however they are spelled."""
    value = None if literal.ill_typed else literal.value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | Decimal) and Decimal(value).is_finite():
        return str(Decimal(value).normalize(EVERY_DIGIT) if value else 0)
    if isinstance(value, float):
        single = literal.datatype == XSD.float
        return f"{c_float(value).value:.9g}f" if single else f'"{value!r}"^^double'
    if literal.language:
        return f'"{literal}"@{literal.language.lower()}'
    is_text = literal.datatype in (None, XSD.string, RDF.PlainLiteral)
    return f'"{literal}"' if is_text else f'"{literal}"^^{literal.datatype}'


def manchester(
    axiom: Axiom, graph: Graph, name: Callable[[Node], str] = local_name, literal: Callable[[Literal], str] = brief
) -> str:
    # Nameless nodes that share their parts are cut short, or a few would unfold without end.
    room = iter(range(10 * len(axiom.triples) + 100))

    def text(node: Node, within: tuple[Node, ...] = ()) -> str:
        if isinstance(node, Literal):
            return literal(node)
        if (node, RDF.type, SWRL.Variable) in graph:  # Each syntax puts variables in a namespace of its own.
            return f"?{local_name(node)}"
        if not isinstance(node, BNode) or node in within or len(within) > 60 or next(room, None) is None:
            return "…" if isinstance(node, BNode) else name(node)

        def inner(part: Node) -> str:
            shown = text(part, (*within, node))
            return f"({shown})" if isinstance(part, BNode) and shown[:1] not in "{[" else shown

        said = dict(graph.predicate_objects(node))
        for predicate, joiner in ((OWL.intersectionOf, " and "), (OWL.unionOf, " or "), (OWL.oneOf, ", ")):
            if predicate in said:
                listed = joiner.join(sorted(map(inner, graph.items(said[predicate]))))
                return f"{{{listed}}}" if predicate == OWL.oneOf else listed
        for predicate, word in (
            (OWL.complementOf, "not"),
            (OWL.datatypeComplementOf, "not"),
            (OWL.inverseOf, "inverse"),
        ):
            if predicate in said:
                return f"{word} {inner(said[predicate])}"
        if OWL.onDatatype in said and OWL.withRestrictions in said:
            facets = [
                pair for each in graph.items(said[OWL.withRestrictions]) for pair in graph.predicate_objects(each)
            ]
            limits = sorted(f"{FACETS.get(facet, name(facet))} {inner(limit)}" for facet, limit in facets)
            return f"{inner(said[OWL.onDatatype])}[{', '.join(limits)}]"
        for kind, word in (*QUANTIFIERS.items(), *CARDINALITIES.items()) if OWL.onProperty in said else ():
            if kind in said:
                parts = [
                    said[kind],
                    *{said.get(each, OWL.Thing) for each in (OWL.onClass, OWL.onDataRange)} - {OWL.Thing, RDFS.Literal},
                ]
                return " ".join([inner(said[OWL.onProperty]), word, *map(inner, parts * (word != "Self"))])
        if said.get(RDF.type) == SWRL.Imp:
            return _rule(graph, node, lambda part: text(part, (*within, node)))
        if said.get(RDF.type) in PAIRWISE:
            members = [member for link in MEMBERS for member in graph.items(said.get(link, RDF.nil))]
            listed = ", ".join(sorted(map(inner, members)))
            return f"{local_name(said[RDF.type])}: {listed}{_annotations(graph, node, inner)}"
        if RDF.first in said:
            return ", ".join(map(inner, graph.items(node)))
        return f"[{'; '.join(sorted(f'{name(p)} {inner(v)}' for p, v in graph.predicate_objects(node)))}]"

    subject, predicate, value, _ = axiom
    if predicate is None or value is None:
        return text(subject)
    sides = [subject, value]
    if predicate in SYMMETRIC:
        sides.sort(key=lambda side: (isinstance(side, BNode), text(side)))
    right = ", ".join(sorted(map(text, graph.items(value)))) if predicate == OWL.disjointUnionOf else text(sides[1])
    return f"{text(sides[0])} {(KEYWORDS | SYMMETRIC).get(predicate) or name(predicate)} {right}"


def _rule(graph: Graph, rule: Node, text: Callable[[Node], str]) -> str:
    """A SWRL rule, as `Rule: A(?x) -> B(?x)` with its annotations. The order of its atoms means nothing."""

    def items(owner: Node, link: Node) -> Iterator[Node]:
        return graph.items(graph.value(owner, link) or RDF.nil)

    def atom(node: Node) -> str:
        predicate = next(graph.objects(node, ATOM_PREDICATES), None) or graph.value(node, RDF.type) or RDF.nil
        arguments = [*graph.objects(node, SWRL.argument1 | SWRL.argument2), *items(node, SWRL.arguments)]
        shown = f"({text(predicate)})" if isinstance(predicate, BNode) else text(predicate)
        return f"{shown}({', '.join(map(text, arguments))})"

    body, head = (", ".join(sorted(map(atom, items(rule, side)))) for side in (SWRL.body, SWRL.head))
    return f"Rule: {body} -> {head}{_annotations(graph, rule, text)}"


def _annotations(graph: Graph, axiom: Node, text: Callable[[Node], str]) -> str:
    """Those of a rule or a group, in brackets."""
    annotations = sorted(
        f"{text(predicate)} {text(value)}"
        for predicate, value in graph.predicate_objects(axiom)
        if predicate not in (RDF.type, SWRL.body, SWRL.head, *MEMBERS)
    )
    return f" [{'; '.join(annotations)}]" if annotations else ""
