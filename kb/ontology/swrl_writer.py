"""Writes an event or action rule as SWRL, which has conjunction but no disjunction or negation."""

from collections.abc import Iterator
from itertools import count

from rdflib import OWL, RDF, RDFS, Literal, URIRef
from rdflib.term import Node

from kb.ontology.owl_writer import OwlWriter
from kb.ontology.swrl_graphs import SWRL, SWRLB
from kb.ontology.terms import SENSOR, TIME, UNCERTAINTY, VALUES
from kb.ontology.vocabulary import DERIVED
from reasoning.language import concepts as c
from reasoning.language import patterns as p
from reasoning.language.theory import EventRule

TRIGGER = 0  # The number of the event that the rule concludes something about.


def fits_swrl(pattern: p.Pattern) -> bool:
    """Whether the pattern only names classes of events, and the times between them."""
    match pattern:
        case p.Provided(p.Fires() as trigger, conditions):
            return fits_swrl(trigger) and all(
                isinstance(condition, p.Near) and fits_swrl(condition.pattern) for condition in conditions
            )
    return isinstance(pattern, p.Fires) and isinstance(pattern.sources, c.Name | c.Nominal)


def write_swrl(writer: OwlWriter, rule: EventRule) -> None:
    """Adds a rule whose pattern `fits_swrl` to the writer's graph."""
    atoms = _Atoms(writer)
    level = UNCERTAINTY[DERIVED[rule.level]]
    head = [atoms.of_class(writer.named(rule.name), TRIGGER), atoms.of_class(level, TRIGGER)]
    body = list(atoms.of_pattern(rule.pattern, TRIGGER))
    sides = {SWRL.body: atoms.listed(body), SWRL.head: atoms.listed(head)}
    writer.blank({RDF.type: SWRL.Imp, RDFS.label: Literal(rule.name.name), **sides})


class _Atoms:
    """Makes the atoms of one rule. Its events are numbered, and event 1 has the variables ?event_1 and ?time_1."""

    def __init__(self, writer: OwlWriter) -> None:
        self.writer = writer
        self.event_numbers = count(TRIGGER + 1)

    def of_pattern(self, pattern: p.Pattern | p.Condition, event: int) -> Iterator[Node]:
        """The atoms which say that the event fits the pattern."""
        if isinstance(pattern, p.Fires):
            if isinstance(pattern.sources, c.Nominal):
                yield self._of_property(SENSOR.producedBySensor, event, self.writer.individual(pattern.sources.name))
            else:
                yield self.of_class(self.writer.expression(pattern.sources), event)
            if pattern.stops:
                yield self.of_class(VALUES.Deactivated, event)
            yield self._of_property(TIME.occurredAt, event, self._variable("time", event))
        elif isinstance(pattern, p.Near):
            other = next(self.event_numbers)
            gap = self._variable("gap", other)
            yield from self.of_pattern(pattern.pattern, other)
            yield self._built_in(SWRLB.subtract, gap, self._variable("time", other), self._variable("time", event))
            # A bound of one tick stands for "strictly after" or "strictly before".
            if pattern.low == p.TICK:
                yield self._built_in(SWRLB.greaterThan, gap, _seconds(0))
            else:
                yield self._built_in(SWRLB.greaterThanOrEqual, gap, _seconds(pattern.low))
            if pattern.high == -p.TICK:
                yield self._built_in(SWRLB.lessThan, gap, _seconds(0))
            else:
                yield self._built_in(SWRLB.lessThanOrEqual, gap, _seconds(pattern.high))
        else:
            for part in p.parts(pattern):
                yield from self.of_pattern(part, event)

    def of_class(self, kind: Node, event: int) -> Node:
        self.writer.say(kind, {RDF.type: OWL.Class})
        said = {SWRL.classPredicate: kind, SWRL.argument1: self._variable("event", event)}
        return self.writer.blank({RDF.type: SWRL.ClassAtom, **said})

    def listed(self, atoms: list[Node]) -> Node:
        rest: Node = RDF.nil
        for atom in reversed(atoms):
            rest = self.writer.blank({RDF.type: SWRL.AtomList, RDF.first: atom, RDF.rest: rest})
        return rest

    def _of_property(self, role: URIRef, event: int, value: Node) -> Node:
        is_time = role == TIME.occurredAt
        self.writer.say(role, {RDF.type: OWL.DatatypeProperty if is_time else OWL.ObjectProperty})
        kind = SWRL.DatavaluedPropertyAtom if is_time else SWRL.IndividualPropertyAtom
        said = {SWRL.propertyPredicate: role, SWRL.argument1: self._variable("event", event), SWRL.argument2: value}
        return self.writer.blank({RDF.type: kind, **said})

    def _built_in(self, name: URIRef, *terms: Node) -> Node:
        arguments = self.writer.items(terms)
        return self.writer.blank({RDF.type: SWRL.BuiltinAtom, SWRL.builtin: name, SWRL.arguments: arguments})

    def _variable(self, meaning: str, event: int) -> Node:
        return self.writer.say(self.writer.namespace[f"{meaning}_{event}"], {RDF.type: SWRL.Variable})


def _seconds(seconds: float) -> Literal:
    return Literal(int(seconds) if seconds == int(seconds) else seconds)
