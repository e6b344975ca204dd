"""The axioms of a graph, each as one line of Manchester syntax that is the same however the file was saved."""

from collections.abc import Callable, Iterator
from ctypes import c_float
from dataclasses import dataclass, field
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from itertools import chain, combinations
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
CLASS_AXIOMS = {RDFS.subClassOf, OWL.equivalentClass, OWL.disjointWith}  # These may have a nameless subject.
JOINERS = {OWL.intersectionOf: " and ", OWL.unionOf: " or ", OWL.oneOf: ", "}
PREFIX_WORDS = {OWL.complementOf: "not", OWL.datatypeComplementOf: "not", OWL.inverseOf: "inverse"}
DEEPEST = 60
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
        """The IRIs that it uses, other than OWL's own vocabulary."""
        used = {term for triple in self.triples for term in triple}
        return {term for term in used if isinstance(term, URIRef) and not str(term).startswith((*STANDARD, str(XSD)))}


def axioms(graph: Graph) -> Iterator[Axiom]:
    """The graph's axioms. A group of disjoint or different terms comes as pairs, since syntaxes group differently."""
    # A nameless axiom stands on its own, even where an annotation of its annotation refers to it.
    parts = set(graph.objects()).difference(*(graph.subjects(RDF.type, kind) for kind in NAMELESS))
    for subject in graph.subjects(unique=True):
        stated = [
            (predicate, value)
            for predicate, value in graph.predicate_objects(subject)
            if isinstance(subject, URIRef) or predicate in CLASS_AXIOMS
        ]
        for predicate, value in stated:
            yield _triple_axiom(graph, subject, predicate, value)
        if not stated and subject not in parts:
            yield from _nameless_axioms(graph, subject)


def _nameless_axioms(graph: Graph, node: Node) -> Iterator[Axiom]:
    members = graph.value(node, OWL.members) or graph.value(node, OWL.distinctMembers)
    pairwise = PAIRWISE.get(graph.value(node, RDF.type))
    if members and pairwise:
        for first, second in combinations(graph.items(members), 2):
            yield _triple_axiom(graph, first, pairwise, second)
    else:
        yield Axiom(node, None, None, _describing(graph, node))


def _triple_axiom(graph: Graph, subject: Node, predicate: Node, value: Node) -> Axiom:
    return Axiom(subject, predicate, value, [(subject, predicate, value), *_describing(graph, subject, value)])


def _describing(graph: Graph, *nodes: Node) -> list[Triple]:
    """The triples that describe the nameless ones among these nodes, and their nameless parts."""
    triples: list[Triple] = []
    waiting = [node for node in nodes if isinstance(node, BNode)]
    seen = set(waiting)
    for node in waiting:
        for predicate, value in graph.predicate_objects(node):
            if predicate not in CLASS_AXIOMS:
                triples.append((node, predicate, value))
                if isinstance(value, BNode) and value not in seen:
                    seen.add(value)
                    waiting.append(value)
    return triples


def annotated_groups(graph: Graph) -> Iterator[Axiom]:
    """The groups of disjoint or different terms that have annotations, which their pairs in `axioms` leave out."""
    for kind in PAIRWISE:
        for group in graph.subjects(RDF.type, kind):
            triples = list(graph.triples((group, None, None)))
            if any(predicate not in (RDF.type, *MEMBERS) for _, predicate, _ in triples):
                yield Axiom(group, None, None, triples)


def brief(literal: Literal) -> str:
    """A literal as people read it."""
    value = literal_value(literal)
    if isinstance(value, float):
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
    """The axiom as one line, with terms written by `name` and literals by `literal`."""
    # Nameless nodes that share their parts are cut short, or a few would unfold without end.
    printer = _Printer(graph, name, literal, nodes_left=10 * len(axiom.triples) + 100)
    subject, predicate, value, _ = axiom
    if predicate is None or value is None:
        return printer.text(subject)
    if predicate in SYMMETRIC:
        subject, value = sorted((subject, value), key=lambda side: (isinstance(side, BNode), printer.text(side)))
    if predicate == OWL.disjointUnionOf:
        right = ", ".join(sorted(map(printer.text, graph.items(value))))
    else:
        right = printer.text(value)
    keyword = KEYWORDS.get(predicate) or SYMMETRIC.get(predicate) or name(predicate)
    return f"{printer.text(subject)} {keyword} {right}"


@dataclass
class _Printer:
    """Writes terms and nameless nodes. Whatever has no order in OWL is sorted."""

    graph: Graph
    name: Callable[[Node], str]
    literal: Callable[[Literal], str]
    nodes_left: int
    enclosing: list[Node] = field(default_factory=list)  # The nameless nodes that are being written.

    def text(self, node: Node) -> str:
        """The node in Manchester syntax, with `…` for a part that is in itself, too deep or one too many."""
        if isinstance(node, Literal):
            return self.literal(node)
        if (node, RDF.type, SWRL.Variable) in self.graph:  # Each syntax puts variables in a namespace of its own.
            return f"?{local_name(node)}"
        if not isinstance(node, BNode):
            return self.name(node)
        if node in self.enclosing or len(self.enclosing) > DEEPEST or not self.nodes_left:
            return "…"
        self.nodes_left -= 1
        self.enclosing.append(node)
        text = self._nameless(node)
        self.enclosing.pop()
        return text

    def _operand(self, node: Node) -> str:
        """The node's text, in brackets unless it is a term or has brackets of its own."""
        text = self.text(node)
        return f"({text})" if isinstance(node, BNode) and text[:1] not in "{[" else text

    def _nameless(self, node: Node) -> str:
        graph = self.graph
        said = dict(graph.predicate_objects(node))
        for predicate, joiner in JOINERS.items():
            if predicate in said:
                listed = joiner.join(sorted(map(self._operand, graph.items(said[predicate]))))
                return f"{{{listed}}}" if predicate == OWL.oneOf else listed
        for predicate, word in PREFIX_WORDS.items():
            if predicate in said:
                return f"{word} {self._operand(said[predicate])}"
        if OWL.onDatatype in said and OWL.withRestrictions in said:
            return self._data_range(said)
        for kind, word in chain(QUANTIFIERS.items(), CARDINALITIES.items()):
            if kind in said and OWL.onProperty in said:
                return self._restriction(said, kind, word)
        if said.get(RDF.type) == SWRL.Imp:
            return self._rule(node)
        if said.get(RDF.type) in PAIRWISE:
            members = [member for link in MEMBERS for member in self._items(node, link)]
            listed = ", ".join(sorted(map(self._operand, members)))
            return f"{local_name(said[RDF.type])}: {listed}{self._annotations(node, self._operand)}"
        if RDF.first in said:
            return ", ".join(map(self._operand, graph.items(node)))
        pairs = (f"{self.name(predicate)} {self._operand(value)}" for predicate, value in graph.predicate_objects(node))
        return f"[{'; '.join(sorted(pairs))}]"

    def _data_range(self, said: dict[Node, Node]) -> str:
        limits = sorted(
            f"{FACETS.get(facet, self.name(facet))} {self._operand(limit)}"
            for restriction in self.graph.items(said[OWL.withRestrictions])
            for facet, limit in self.graph.predicate_objects(restriction)
        )
        return f"{self._operand(said[OWL.onDatatype])}[{', '.join(limits)}]"

    def _restriction(self, said: dict[Node, Node], kind: Node, word: str) -> str:
        role = self._operand(said[OWL.onProperty])
        if kind == OWL.hasSelf:
            return f"{role} {word}"
        qualifiers = [said[link] for link in (OWL.onClass, OWL.onDataRange) if link in said]
        operands = [said[kind], *(qualifier for qualifier in qualifiers if qualifier not in (OWL.Thing, RDFS.Literal))]
        return " ".join([role, word, *map(self._operand, operands)])

    def _rule(self, rule: Node) -> str:
        """A SWRL rule, as `Rule: A(?x) -> B(?x)` with its annotations."""
        body = ", ".join(sorted(map(self._atom, self._items(rule, SWRL.body))))
        head = ", ".join(sorted(map(self._atom, self._items(rule, SWRL.head))))
        return f"Rule: {body} -> {head}{self._annotations(rule, self.text)}"

    def _atom(self, atom: Node) -> str:
        graph = self.graph
        predicate = next(graph.objects(atom, ATOM_PREDICATES), None) or graph.value(atom, RDF.type) or RDF.nil
        arguments = [*graph.objects(atom, SWRL.argument1 | SWRL.argument2), *self._items(atom, SWRL.arguments)]
        shown = f"({self.text(predicate)})" if isinstance(predicate, BNode) else self.text(predicate)
        return f"{shown}({', '.join(map(self.text, arguments))})"

    def _annotations(self, axiom: Node, text: Callable[[Node], str]) -> str:
        """The annotations of a rule or a group, in brackets."""
        annotations = sorted(
            f"{text(predicate)} {text(value)}"
            for predicate, value in self.graph.predicate_objects(axiom)
            if predicate not in (RDF.type, SWRL.body, SWRL.head, *MEMBERS)
        )
        return f" [{'; '.join(annotations)}]" if annotations else ""

    def _items(self, owner: Node, link: Node) -> Iterator[Node]:
        return self.graph.items(self.graph.value(owner, link) or RDF.nil)
