"""Reads Fuzzy OWL 2: OWL whose fuzzyLabel annotations hold the logic, shapes, weighted concepts and degrees."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.sax.saxutils import quoteattr

from rdflib import OWL, RDF, RDFS, XSD, BNode, Graph
from rdflib.term import Node

from kb.ontology.axioms import statements
from kb.ontology.documents import Document
from kb.ontology.expressions import MAX_PARTS, Expressions, literal_value
from kb.ontology.manchester import axioms, manchester
from kb.ontology.names import Names
from kb.ontology.swrl import read_swrl
from kb.ontology.swrl_graphs import ENABLED, SWRL, is_switched_off
from kb.ontology.syntaxes import is_manchester
from kb.ontology.terms import RULES, local_name
from perception.errors import InputError, Place
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.parser import LOGICS, parse
from reasoning.language.renaming import transformed

AGGREGATES = {
    "weightedSum": "w-sum", "weightedSumZero": "w-sum-zero", "weightedMaximum": "w-max", "weightedMinimum": "w-min",
    "owa": "owa", "qowa": "q-owa", "choquet": "choquet", "sugeno": "sugeno", "quasisugeno": "q-sugeno",
}  # fmt: skip
SHAPES = {
    "leftshoulder": ("left-shoulder", "ab"), "rightshoulder": ("right-shoulder", "ab"), "crisp": ("crisp", "ab"),
    "triangular": ("triangular", "abc"), "trapezoidal": ("trapezoidal", "abcd"), "linear": ("linear", "ab"),
}  # fmt: skip
FOREIGN = {
    OWL.sameAs, OWL.propertyChainAxiom, OWL.hasKey, OWL.IrreflexiveProperty, OWL.AsymmetricProperty,
    OWL.propertyDisjointWith, OWL.NegativePropertyAssertion,
}  # fmt: skip
MODIFIERS = {"linear": ("linear-modifier", "c"), "triangular": ("triangular-modifier", "abc")}


def read_fuzzy_owl(document: Document) -> t.Theory:
    """The file's own axioms; what it imports is not part of its rules. Without fuzzy labels, it sets no logic."""
    graph, names = document.graph, Names(document.graph)
    labels = [(subject, str(text)) for subject, predicate, text in graph if local_name(predicate) == "fuzzyLabel"]
    read = Expressions(graph, names, "and", "or") if labels else Expressions(graph, names)
    place, degrees, found = Place(str(document.path)), dict[t.Statement | None, float](), list(_foreign(document))
    try:
        for subject, text in labels:
            place = document.place(graph.value(subject, OWL.annotatedSource) or subject, RULES.fuzzyLabel)
            content = _content(text)
            if content.tag == "Degree":
                axiom = _annotated(read, subject)
                degrees[axiom] = max(degrees.get(axiom, 0), *_numbers(content, "value", unit=True))
            else:
                found.append(
                    replace(_labelled(content, c.Name(names.of(subject)), _bounds(graph, subject), place), place=place)
                )
        found += _event_rules(document, read)
        for subject, predicate, value in graph:
            place = document.place(subject, predicate)
            if predicate == RULES.fuzzyDL:
                found += parse("\n" * max(place.line - 1, 0) + str(value), place.file).statements
            for each in statements(read, subject, predicate, value):
                found.append(replace(_graded(each, degrees.get(each, 1.0)), place=place))
    except InputError as error:
        raise error if error.place else type(error)(error.message, place) from None
    parts = {c.Name(names.of(part)) for part in graph.subjects(RULES.partOf)}
    return _tidied(
        sorted(found, key=lambda each: (not isinstance(each, t.Logic), each.place.line if each.place else 0)),
        parts,
    )


def _foreign(document: Document) -> Iterator[t.Statement]:
    graph = document.graph
    for each in axioms(graph):
        valued = (each.predicate or RDF.nil, RDF.type, OWL.DatatypeProperty) in graph and len(
            set(graph.objects(each.subject, each.predicate))
        ) > 1
        if valued or any(term in FOREIGN for triple in each.triples for term in triple):
            yield t.Foreign(manchester(each, graph), place=document.place(each.subject, each.predicate))


def switched_off_rules(document: Document) -> list[t.Statement]:
    """The rules that `read_fuzzy_owl` leaves out."""
    graph = document.graph
    read = Expressions(graph, Names(graph))
    rules = graph.subjects(RDF.type, SWRL.Imp)
    return [_event_rule(document, read, rule) for rule in rules if is_switched_off(graph, rule)]


def _event_rules(document: Document, read: Expressions) -> Iterator[t.Statement]:
    """A rule that is switched off in Protégé's SWRL tab is left out."""
    graph = document.graph
    rules = list(graph.subjects(RDF.type, SWRL.Imp))
    has_lost_switches = (ENABLED, RDF.type, None) in graph and (None, ENABLED, None) not in graph
    if rules and has_lost_switches and is_manchester(document.text):
        raise InputError(
            "Protégé saves rules in Manchester syntax without saying which are switched off. Save the original in"
            " another syntax or, if all of these rules are to run, delete this line.",
            document.mention("isRuleEnabled"),
        )
    return (_event_rule(document, read, rule) for rule in rules if not is_switched_off(graph, rule))


def _event_rule(document: Document, read: Expressions, rule: Node) -> t.Statement:
    graph = document.graph
    head = next(graph.objects(rule, SWRL.head / RDF.first / (SWRL.classPredicate | SWRL.propertyPredicate)), None)
    title = str(graph.value(rule, RDFS.label) or local_name(head or "without a head"))
    place = document.mention(title, RDFS.label)
    try:
        return replace(read_swrl(read, rule), place=place)
    except t.Refusal as refusal:
        return t.Foreign(f"The SWRL rule {title} (no event rule, as {refusal.message})", place=place)


def _content(text: str) -> Element:
    # The Protégé plug-in may write a name as an IRI in brackets, which is not XML.
    text = re.sub(r'"<([^<>"]*)>"', lambda iri: quoteattr(local_name(iri[1])), text)
    try:
        if "<!" not in text and len(root := fromstring(text.strip())):
            return root[0]
    except ParseError:
        pass
    raise InputError('a fuzzyLabel must be XML such as <fuzzyOwl2 fuzzyType="concept"><Concept …/></fuzzyOwl2>.')


def _annotated(read: Expressions, axiom: Node) -> t.Statement | None:
    triple = [
        read.graph.value(axiom, each) for each in (OWL.annotatedSource, OWL.annotatedProperty, OWL.annotatedTarget)
    ]
    subject, predicate, value = (each if each is not None else BNode() for each in triple)
    stated = list(statements(read, subject, predicate, value))
    if len(stated) != 1 or not isinstance(stated[0], t.Inclusion | t.Assertion | t.RoleInclusion):
        raise t.Refusal("only assertions, subclass axioms and subproperty axioms can have a degree. Remove it here.")
    return stated[0]


def _graded(statement: t.Statement, degree: float) -> t.Statement:
    if isinstance(statement, t.Inclusion) and degree < 1:
        return replace(statement, kind="implies", degree=degree)
    return replace(statement, degree=degree) if isinstance(statement, t.Assertion | t.RoleInclusion) else statement


def _numbers(element: Element, *attributes: str, unit: bool = False) -> tuple[float, ...]:
    texts = [element.get(name, "") for name in attributes] or [each.text or "" for each in element.iter("Weight")]
    try:
        if all(math.isfinite(n) and (not unit or 0 <= n <= 1) for n in map(float, texts)):
            return tuple(map(float, texts))
    except ValueError:
        pass
    wanted = "a number from 0 to 1" if unit else "a number"
    raise InputError(f"{', '.join(attributes) or 'each Weight'} of a fuzzyLabel must be {wanted}, as in 0.5.")


def _labelled(element: Element, name: c.Name, bounds: tuple[float, ...], place: Place) -> t.Statement:
    def named(attribute: str, owner: Element = element) -> c.Name:
        return c.Name(owner.get(attribute, "").strip())

    tag, kind = element.tag.lower(), element.get("type", "")
    if tag == "fuzzylogic" and element.get("logic") in LOGICS:
        return t.Logic(element.get("logic", ""))
    if tag == "modifier" and kind in MODIFIERS:
        return t.FuzzySet(name, t.Shape(MODIFIERS[kind][0], _numbers(element, *MODIFIERS[kind][1])))
    if tag == "datatype" and kind in SHAPES:
        points = _numbers(element, *SHAPES[kind][1])
        return t.FuzzySet(name, t.Shape(SHAPES[kind][0], (*(bounds or (min(points), max(points))), *points)))
    if kind == "modified" and tag in ("datatype", "concept"):
        return (t.FuzzySet if tag == "datatype" else t.Definition)(name, c.Modified(named("modifier"), named("base")))
    if tag == "concept" and kind in ("weighted", "nominal"):
        operand = named("base") if kind == "weighted" else c.Nominal(named("individual").name)
        return t.Definition(name, c.Aggregate("w-sum", _numbers(element, "value", unit=True), (operand,), place=place))
    if tag == "concept" and kind in AGGREGATES:
        terms = element.findall("Concept")
        weights = tuple(_numbers(term, "value", unit=True)[0] for term in terms) or _numbers(element, unit=True)
        operands = [named("base", term) for term in terms] or [
            c.Name((each.text or "").strip()) for each in element.iter("Name")
        ]
        if operands and (kind == "qowa" or len(weights) == len(operands)):
            quantifier = named("quantifier") if kind == "qowa" else None
            return t.Definition(name, c.Aggregate(AGGREGATES[kind], weights, tuple(operands), quantifier, place))
        raise InputError(f"the {kind} of {name.name} needs one weight for each of its concepts.")
    raise t.Refusal(
        f"the fuzzyLabel of {name.name}, a {element.tag} of type {kind or element.get('logic')}, is not supported."
    )


def _bounds(graph: Graph, datatype: Node) -> tuple[float, ...]:
    """The limits in the datatype's OWL definition."""
    nodes, limits = (
        list(graph.objects(datatype, OWL.equivalentClass)) if (datatype, RDF.type, RDFS.Datatype) in graph else [],
        {},
    )
    for node in nodes:
        for predicate, value in graph.predicate_objects(node):
            limits[predicate] = literal_value(value)
            nodes += [value] * (isinstance(value, BNode) and value not in nodes)
    found = tuple(
        limit for facet in (XSD.minInclusive, XSD.maxInclusive) if isinstance(limit := limits.get(facet), float)
    )
    return found if len(found) == 2 else ()


def _tidied(found: list[t.Statement], parts: set[c.Name]) -> t.Theory:
    """Puts back in place the classes that only name a part of a rule, and gives every name its statement's line."""
    inner = {each.name: each.concept for each in found if isinstance(each, t.Definition) and each.name in parts}

    def tidy(statement: t.Statement) -> Iterator[t.Statement]:
        room = iter(range(MAX_PARTS))

        def change(value: object, within: tuple[object, ...] = ()) -> object:
            if isinstance(value, c.Name) and value in inner:
                if value in within or len(within) > 30:
                    raise InputError(f"{value.name} is a part of itself. Break the cycle.", statement.place)
                if next(room, None) is None:
                    raise InputError(f"this rule has over {MAX_PARTS:,} parts. Name some as classes.", statement.place)
                return transformed(inner[value], lambda each: change(each, (*within, value)))
            if isinstance(value, t.Assertion) and "://" in value.individual:
                value = replace(value, individual=local_name(value.individual))
            if isinstance(value, c.Nominal) and "://" in value.name:
                value = replace(value, name=local_name(value.name))
            return (
                replace(value, place=value.place or statement.place)
                if isinstance(value, c.Name | c.Role | c.Nominal)
                else value
            )

        if not (isinstance(statement, t.Definition) and statement.name in inner):
            yield transformed(statement, change)

    return t.Theory(tuple(each for statement in found for each in tidy(statement)))
