"""Reads SWRL rules that are event or action rules: classes of events, and bounds on the seconds between them."""

import math
from collections import defaultdict

from rdflib import RDF, Literal
from rdflib.term import Node

from kb.ontology.expressions import Expressions, literal_value
from kb.ontology.swrl_graphs import SWRL, SWRLB
from kb.ontology.terms import local_name
from kb.ontology.vocabulary import DERIVED
from reasoning.language import concepts as c
from reasoning.language import patterns as p
from reasoning.language.pattern_parser import MAX_PREMISES
from reasoning.language.sexpr import MAX_NESTING
from reasoning.language.theory import EventRule, Refusal

OF_EVENTS = c.Name("Event"), c.Name("Activated"), c.Name("Deactivated")
# For each comparison, the least and the greatest value of its first argument minus its second.
COMPARISONS: dict[Node, tuple[float, float]] = {
    SWRLB.greaterThan: (p.TICK, math.inf),
    SWRLB.greaterThanOrEqual: (0, math.inf),
    SWRLB.lessThan: (-math.inf, -p.TICK),
    SWRLB.lessThanOrEqual: (-math.inf, 0),
    SWRLB.equal: (0, 0),
}


def read_swrl(read: Expressions, rule: Node) -> EventRule:
    """The event rule that a SWRL rule states. If it is none, `Refusal` is raised with the reason alone."""
    graph = read.graph
    concluded = _atoms(read, rule, SWRL.head)
    kinds = [graph.value(atom, SWRL.classPredicate) for atom in concluded]
    events = {graph.value(atom, SWRL.argument1) for atom in concluded}
    names = [read.concept(kind) for kind in kinds if kind and local_name(kind) not in DERIVED.values()]
    match names, list(events):
        case [c.Name() as name], [event] if event is not None and all(kinds):
            level = "action" if DERIVED["action"] in map(local_name, kinds) else "event"
            return EventRule(name, _Body(read, _atoms(read, rule, SWRL.body)).pattern(event), level)
    raise Refusal("it must conclude one named class of one event")


def _atoms(read: Expressions, rule: Node, side: Node) -> list[Node]:
    return list(read.items(read.graph.value(rule, side) or RDF.nil))


class _Body:
    """The body of a rule as events: the classes of each, and bounds on the seconds between them."""

    def __init__(self, read: Expressions, atoms: list[Node]) -> None:
        self.read = read
        self.classes: dict[Node, list[c.Concept]] = defaultdict(list)
        self.bounds: dict[Node, dict[Node, tuple[float, float]]] = defaultdict(dict)
        self.event_of_time: dict[Node, Node] = {}
        self.event_of_sensor: dict[Node, Node] = {}
        self.gaps: dict[Node, list[Node]] = {}  # For each difference of times, its two events.
        built_ins = []
        for atom in atoms:
            if built_in := read.graph.value(atom, SWRL.builtin):
                built_ins.append((built_in, _atoms(read, atom, SWRL.arguments)))
            else:
                self._add_atom(atom)
        for sensor, event in self.event_of_sensor.items():
            self.classes[event] += self.classes.pop(sensor, [])
        # Subtractions come first, since comparisons use their results.
        for built_in, arguments in sorted(built_ins, key=lambda call: call[0] != SWRLB.subtract):
            self._add_built_in(built_in, arguments)

    def pattern(self, trigger: Node) -> p.Pattern:
        """The pattern of the concluded event. The bounds must tie all events to it, as a tree."""
        reached = {trigger}
        pattern = self._pattern_at(trigger, (), reached)
        if loose := {*self.classes, *self.event_of_time.values()} - reached:
            raise Refusal(f"?{local_name(min(loose, key=str))} is not tied in time to the concluded event")
        return pattern

    def _pattern_at(self, event: Node, path: tuple[Node, ...], reached: set[Node]) -> p.Pattern:
        """The pattern of an event, to which `path` leads from the trigger. Adds its neighbours to `reached`."""
        kinds = self.classes[event]
        sources = [kind for kind in kinds if kind not in OF_EVENTS]
        if not sources:
            raise Refusal(f"?{local_name(event)} has no class or sensor")
        conditions = []
        for other, (low, high) in self.bounds[event].items():
            if path and other == path[-1]:
                continue
            if other in reached:
                raise Refusal(f"?{local_name(other)} is tied to the concluded event in two ways")
            if not -p.FARTHEST <= low <= high <= p.FARTHEST:
                raise Refusal(f"?{local_name(other)} needs a least and a greatest distance, of a day at most")
            if len(reached) >= MAX_PREMISES or 2 * len(path) + 8 > MAX_NESTING:  # It must be readable as fuzzyDL.
                raise Refusal("it has too many events")
            reached.add(other)
            conditions.append(p.Near(low, high, self._pattern_at(other, (*path, event), reached)))
        fires = p.Fires(c.joined("g-and", *sources), c.Name("Deactivated") in kinds)
        return p.Provided(fires, tuple(conditions)) if conditions else fires

    def _add_atom(self, atom: Node) -> None:
        graph = self.read.graph
        subject = next(graph.objects(atom, SWRL.argument1), RDF.nil)
        value = next(graph.objects(atom, SWRL.argument2), RDF.nil)
        role = local_name(graph.value(atom, SWRL.propertyPredicate) or "")
        if not self._is_variable(subject):
            raise Refusal("each atom must be about a variable")
        if kind := graph.value(atom, SWRL.classPredicate):
            self.classes[subject].append(self.read.concept(kind))
        elif role == "occurredAt" and self._is_variable(value):
            simultaneous = self.event_of_time.setdefault(value, subject)
            if simultaneous != subject:
                self._bound(simultaneous, subject, 0, 0)
        elif role == "producedBySensor" and not self._is_variable(value):
            self.classes[subject].append(c.Nominal(local_name(value)))
        elif role == "producedBySensor" and self.event_of_sensor.get(value, subject) == subject:
            self.event_of_sensor[value] = subject
        else:
            raise Refusal(f"{role or local_name(graph.value(atom, RDF.type))} is not supported there")

    def _add_built_in(self, built_in: Node, arguments: list[Node]) -> None:
        events = [self.event_of_time[argument] for argument in arguments if argument in self.event_of_time]
        match arguments:
            case [gap, _, _] if built_in == SWRLB.subtract and len(events) == 2 and self._is_unbound(gap):
                self.gaps[gap] = events
            case [_, _] if built_in in COMPARISONS and len(events) == 2:
                self._bound(events[1], events[0], *COMPARISONS[built_in])
            case [gap, Literal() as limit] if built_in in COMPARISONS and gap in self.gaps:
                seconds = literal_value(limit)
                if not isinstance(seconds, float):
                    raise Refusal(f"{limit} is no number of seconds")
                low, high = COMPARISONS[built_in]
                later, earlier = self.gaps[gap]
                self._bound(earlier, later, round(low + seconds, 6), round(high + seconds, 6))
            case _:
                raise Refusal(f"{local_name(built_in)} is not supported there")

    def _is_variable(self, term: Node) -> bool:
        return (term, RDF.type, SWRL.Variable) in self.read.graph

    def _is_unbound(self, term: Node) -> bool:
        return self._is_variable(term) and term not in self.gaps and term not in self.event_of_time

    def _bound(self, event: Node, other: Node, low: float, high: float) -> None:
        """Records that the other is from `low` to `high` seconds after the event."""
        least, most = self.bounds[event].get(other, (-math.inf, math.inf))
        low = max(low, least)
        high = min(high, most)
        # Adding to 0.0 gives a float, and never -0.0.
        self.bounds[event][other] = (0.0 + low, 0.0 + high)
        self.bounds[other][event] = (0.0 - high, 0.0 - low)
