"""Reads Fuzzy OWL 2: OWL whose fuzzyLabel annotations hold the logic, shapes, weighted concepts and degrees."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rdflib import OWL, RDF, RDFS, XSD, BNode, Graph
from rdflib.term import Node

from kb.ontology.axioms import statements
from kb.ontology.documents import Document
from kb.ontology.expressions import MAX_PARTS, Expressions, literal_value
from kb.ontology.fuzzy_labels import label_content, label_statement, label_value
from kb.ontology.manchester import axioms, manchester
from kb.ontology.names import Names
from kb.ontology.swrl import read_swrl
from kb.ontology.swrl_graphs import ENABLED, SWRL, is_switched_off
from kb.ontology.syntaxes import is_manchester
from kb.ontology.terms import RULES, local_name
from perception.errors import InputError, Place
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.parser import parse
from reasoning.language.renaming import transformed

FOREIGN = {
    OWL.sameAs, OWL.propertyChainAxiom, OWL.hasKey, OWL.IrreflexiveProperty, OWL.AsymmetricProperty,
    OWL.propertyDisjointWith, OWL.NegativePropertyAssertion,
}  # fmt: skip
DEEPEST_PART = 30


def read_fuzzy_owl(document: Document) -> t.Theory:
    """The file's own axioms; what it imports is not part of its rules. Without fuzzy labels, it sets no logic."""
    graph = document.graph
    names = Names(graph)
    labels = [(subject, str(text)) for subject, predicate, text in graph if local_name(predicate) == "fuzzyLabel"]
    read = Expressions(graph, names, "and", "or") if labels else Expressions(graph, names)
    stated = list(_foreign(document))
    degrees: dict[t.Statement, float] = {}
    for subject, text in labels:
        place = document.place(graph.value(subject, OWL.annotatedSource) or subject, RULES.fuzzyLabel)
        with _errors_at(place):
            content = label_content(text)
            if content.tag == "Degree":
                axiom = _annotated_axiom(read, subject)
                degrees[axiom] = max(degrees.get(axiom, 0), label_value(content))
            else:
                statement = label_statement(content, c.Name(names.of(subject)), _bounds(graph, subject), place)
                stated.append(replace(statement, place=place))
    with _errors_at(Place(str(document.path))):
        stated += _event_rules(document, read)
    for subject, predicate, value in graph:
        place = document.place(subject, predicate)
        with _errors_at(place):
            if predicate == RULES.fuzzyDL:
                lines_above = "\n" * max(place.line - 1, 0)
                stated += parse(lines_above + str(value), place.file).statements
            for statement in statements(read, subject, predicate, value):
                stated.append(replace(_graded(statement, degrees.get(statement, 1.0)), place=place))
    stated.sort(key=_logic_first_then_by_line)
    return _with_parts_inlined(stated, {c.Name(names.of(part)) for part in graph.subjects(RULES.partOf)})


def switched_off_rules(document: Document) -> list[t.Statement]:
    """The SWRL rules that `read_fuzzy_owl` leaves out."""
    graph = document.graph
    read = Expressions(graph, Names(graph))
    rules = graph.subjects(RDF.type, SWRL.Imp)
    return [_event_rule(document, read, rule) for rule in rules if is_switched_off(graph, rule)]


@contextmanager
def _errors_at(place: Place) -> Iterator[None]:
    """Gives this place to an error that has none."""
    try:
        yield
    except InputError as error:
        raise error if error.place else type(error)(error.message, place) from None


def _logic_first_then_by_line(statement: t.Statement) -> tuple[bool, int]:
    return not isinstance(statement, t.Logic), statement.place.line if statement.place else 0


def _foreign(document: Document) -> Iterator[t.Statement]:
    """The axioms that fuzzyDL lacks, and the values of a feature that has several for one individual."""
    graph = document.graph
    for axiom in axioms(graph):
        is_feature = (axiom.predicate or RDF.nil, RDF.type, OWL.DatatypeProperty) in graph
        has_several_values = is_feature and len(set(graph.objects(axiom.subject, axiom.predicate))) > 1
        if has_several_values or any(term in FOREIGN for triple in axiom.triples for term in triple):
            yield t.Foreign(manchester(axiom, graph), place=document.place(axiom.subject, axiom.predicate))


def _event_rules(document: Document, read: Expressions) -> list[t.Statement]:
    """The SWRL rules, except those that are switched off in Protégé's SWRL tab."""
    graph = document.graph
    rules = list(graph.subjects(RDF.type, SWRL.Imp))
    has_lost_switches = (ENABLED, RDF.type, None) in graph and (None, ENABLED, None) not in graph
    if rules and has_lost_switches and is_manchester(document.text):
        raise InputError(
            "Protégé saves rules in Manchester syntax without saying which are switched off. Save the original in"
            " another syntax or, if all of these rules are to run, delete this line.",
            document.mention("isRuleEnabled"),
        )
    return [_event_rule(document, read, rule) for rule in rules if not is_switched_off(graph, rule)]


def _event_rule(document: Document, read: Expressions, rule: Node) -> t.Statement:
    graph = document.graph
    head = next(graph.objects(rule, SWRL.head / RDF.first / (SWRL.classPredicate | SWRL.propertyPredicate)), None)
    title = str(graph.value(rule, RDFS.label) or local_name(head or "without a head"))
    place = document.mention(title, RDFS.label)
    try:
        return replace(read_swrl(read, rule), place=place)
    except t.Refusal as refusal:
        return t.Foreign(f"The SWRL rule {title} (no event rule, as {refusal.message})", place=place)


def _annotated_axiom(read: Expressions, reified: Node) -> t.Statement:
    """The statement that a reified triple gives a degree to."""
    links = (OWL.annotatedSource, OWL.annotatedProperty, OWL.annotatedTarget)
    subject, predicate, value = (next(read.graph.objects(reified, link), BNode()) for link in links)
    match list(statements(read, subject, predicate, value)):
        case [t.Inclusion() | t.Assertion() | t.RoleInclusion() as statement]:
            return statement
    raise t.Refusal("only assertions, subclass axioms and subproperty axioms can have a degree. Remove it here.")


def _graded(statement: t.Statement, degree: float) -> t.Statement:
    if isinstance(statement, t.Inclusion) and degree < 1:
        return replace(statement, kind="implies", degree=degree)
    if isinstance(statement, t.Assertion | t.RoleInclusion):
        return replace(statement, degree=degree)
    return statement


def _bounds(graph: Graph, datatype: Node) -> tuple[float, ...]:
    """The least and the greatest value in a datatype's OWL definition, or nothing unless it has both."""
    if (datatype, RDF.type, RDFS.Datatype) not in graph:
        return ()
    limits = {}
    nodes = list(graph.objects(datatype, OWL.equivalentClass))
    for node in nodes:
        for predicate, value in graph.predicate_objects(node):
            limits[predicate] = literal_value(value)
            if isinstance(value, BNode) and value not in nodes:
                nodes.append(value)
    low, high = limits.get(XSD.minInclusive), limits.get(XSD.maxInclusive)
    return (low, high) if isinstance(low, float) and isinstance(high, float) else ()


def _with_parts_inlined(stated: list[t.Statement], part_names: set[c.Name]) -> t.Theory:
    """The theory without the classes that only name a part of a rule: each use gets the part's definition."""
    parts: dict[c.Name, c.Concept] = {}
    others = []
    for statement in stated:
        if isinstance(statement, t.Definition) and statement.name in part_names:
            parts[statement.name] = statement.concept
        else:
            others.append(statement)
    return t.Theory(tuple(_inlined(statement, parts) for statement in others))


def _inlined(statement: t.Statement, parts: dict[c.Name, c.Concept]) -> t.Statement:
    """The statement with its parts in place, local names for individuals, and its own line on every name."""
    inlined_count = 0

    def change(value: object, enclosing: tuple[c.Name, ...] = ()) -> object:
        nonlocal inlined_count
        if isinstance(value, c.Name) and value in parts:
            if value in enclosing or len(enclosing) > DEEPEST_PART:
                raise InputError(f"{value.name} is a part of itself. Break the cycle.", statement.place)
            inlined_count += 1
            if inlined_count > MAX_PARTS:
                raise InputError(f"this rule has over {MAX_PARTS:,} parts. Name some as classes.", statement.place)
            return transformed(parts[value], lambda inner: change(inner, (*enclosing, value)))
        if isinstance(value, t.Assertion) and "://" in value.individual:
            return replace(value, individual=local_name(value.individual))
        if isinstance(value, c.Nominal) and "://" in value.name:
            return replace(value, name=local_name(value.name), place=value.place or statement.place)
        if isinstance(value, c.Name | c.Role | c.Nominal):
            return replace(value, place=value.place or statement.place)
        return value

    return transformed(statement, change)
