"""Writes an event or action rule as SWRL, which has conjunction but no disjunction or negation."""

from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING

from rdflib import OWL, RDF, RDFS, BNode, Literal, URIRef
from rdflib.term import Node

from kb.ontology.swrl_graphs import SWRL, SWRLB
from kb.ontology.terms import SENSOR, TIME, UNCERTAINTY, VALUES
from kb.ontology.vocabulary import DERIVED
from reasoning.language import concepts as c
from reasoning.language import patterns as p
from reasoning.language.theory import EventRule

if TYPE_CHECKING:
    from kb.ontology.fuzzy_owl_writer import Writer


def fits_swrl(pattern: p.Pattern) -> bool:
    match pattern:
        case p.Provided(p.Fires() as trigger, conditions):
            return fits_swrl(trigger) and all(
                isinstance(each, p.Near) and fits_swrl(each.pattern) for each in conditions
            )
    return isinstance(pattern, p.Fires) and isinstance(pattern.sources, c.Name | c.Nominal)


def write_swrl(writer: "Writer", rule: EventRule) -> None:
    say, numbers = writer.say, count(1)

    def variable(letter: str, number: int) -> Node:
        return say(writer.own[f"{letter}_{number}"], {RDF.type: SWRL.Variable})

    def member(kind: Node, event: int) -> Node:
        said = {SWRL.classPredicate: say(kind, {RDF.type: OWL.Class}), SWRL.argument1: variable("event", event)}
        return say(BNode(), {RDF.type: SWRL.ClassAtom, **said})

    def related(role: URIRef, event: int, value: Node) -> Node:
        timed = role == TIME.occurredAt
        say(role, {RDF.type: OWL.DatatypeProperty if timed else OWL.ObjectProperty})
        said = {SWRL.propertyPredicate: role, SWRL.argument1: variable("event", event), SWRL.argument2: value}
        return say(BNode(), {RDF.type: SWRL.DatavaluedPropertyAtom if timed else SWRL.IndividualPropertyAtom, **said})

    def builtin(name: URIRef, *terms: Node) -> Node:
        return say(BNode(), {RDF.type: SWRL.BuiltinAtom, SWRL.builtin: name, SWRL.arguments: writer.items(terms)})

    def limit(strictly: URIRef, loosely: URIRef, gap: Node, seconds: float, tick: float) -> Node:
        name, seconds = (strictly, 0) if seconds == tick else (loosely, seconds)
        return builtin(name, gap, Literal(int(seconds) if seconds == int(seconds) else seconds))

    def atoms(node: p.Pattern | p.Condition, event: int) -> Iterator[Node]:
        if isinstance(node, p.Fires):
            if isinstance(node.sources, c.Nominal):
                yield related(SENSOR.producedBySensor, event, writer.individual(node.sources.name))
            else:
                yield member(writer.expression(node.sources), event)
            if node.stops:
                yield member(VALUES.Deactivated, event)
            yield related(TIME.occurredAt, event, variable("time", event))
        elif isinstance(node, p.Near):
            gap = variable("gap", other := next(numbers))
            yield from atoms(node.pattern, other)
            yield builtin(SWRLB.subtract, gap, variable("time", other), variable("time", event))
            yield limit(SWRLB.greaterThan, SWRLB.greaterThanOrEqual, gap, node.low, p.TICK)
            yield limit(SWRLB.lessThan, SWRLB.lessThanOrEqual, gap, node.high, -p.TICK)
        else:
            yield from (atom for part in p.parts(node) for atom in atoms(part, event))

    def listed(items: list[Node]) -> Node:
        rest: Node = RDF.nil
        for item in reversed(items):
            rest = say(BNode(), {RDF.type: SWRL.AtomList, RDF.first: item, RDF.rest: rest})
        return rest

    head = [member(writer.named(rule.name), 0), member(UNCERTAINTY[DERIVED[rule.level]], 0)]
    sides = {SWRL.body: listed(list(atoms(rule.pattern, 0))), SWRL.head: listed(head)}
    say(BNode(), {RDF.type: SWRL.Imp, RDFS.label: Literal(rule.name.name), **sides})
