"""Reads SWRL rules that are event or action rules: classes of events, and bounds on the seconds between them."""

import math
from collections import defaultdict
from collections.abc import Iterator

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
# What each comparison allows of its first argument less its second.
COMPARISONS: dict[Node | None, tuple[float, float]] = {
    SWRLB.greaterThan: (p.TICK, math.inf),
    SWRLB.greaterThanOrEqual: (0, math.inf),
    SWRLB.lessThan: (-math.inf, -p.TICK),
    SWRLB.lessThanOrEqual: (-math.inf, 0),
    SWRLB.equal: (0, 0),
}


def read_swrl(read: Expressions, rule: Node) -> EventRule:
    """Raises `Refusal`, with the reason alone, for any other SWRL."""
    graph, concluded = read.graph, _atoms(read, rule, SWRL.head)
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
    def __init__(self, read: Expressions, atoms: list[Node]) -> None:
        self.classes: dict[Node, list[c.Concept]] = defaultdict(list)
        self.bounds: dict[Node, dict[Node, tuple[float, float]]] = defaultdict(dict)
        self.timed: dict[Node, Node] = {}  # The event of each time.
        self.read, graph, sensors, builtins = read, read.graph, dict[Node, Node](), []
        for atom in atoms:
            first, second = (next(graph.objects(atom, each), RDF.nil) for each in (SWRL.argument1, SWRL.argument2))
            role = local_name(graph.value(atom, SWRL.propertyPredicate) or "")
            if builtin := graph.value(atom, SWRL.builtin):
                builtins.append((builtin, _atoms(read, atom, SWRL.arguments)))
            elif not self._varies(first):
                raise Refusal("each atom must be about a variable")
            elif kind := graph.value(atom, SWRL.classPredicate):
                self.classes[first].append(read.concept(kind))
            elif role == "occurredAt" and self._varies(second):
                if (other := self.timed.setdefault(second, first)) != first:
                    self._bound(other, first, 0, 0)
            elif role == "producedBySensor" and not self._varies(second):
                self.classes[first].append(c.Nominal(local_name(second)))
            elif role != "producedBySensor" or sensors.setdefault(second, first) != first:
                raise Refusal(f"{role or local_name(graph.value(atom, RDF.type))} is not supported there")
        for sensor, event in sensors.items():
            self.classes[event] += self.classes.pop(sensor, [])
        self._compare(builtins)

    def _varies(self, term: Node) -> bool:
        return (term, RDF.type, SWRL.Variable) in self.read.graph

    def _compare(self, builtins: list[tuple[Node, list[Node]]]) -> None:
        gaps: dict[Node, list[Node]] = {}
        for builtin, terms in sorted(builtins, key=lambda each: each[0] != SWRLB.subtract):
            events = [self.timed[each] for each in terms if each in self.timed]
            low, high = COMPARISONS.get(builtin, (math.nan, math.nan))
            match terms:
                case [gap, _, _] if builtin == SWRLB.subtract and len(events) == 2 and self._is_new(gap, gaps):
                    gaps[gap] = events
                case [_, _] if builtin in COMPARISONS and len(events) == 2:
                    self._bound(events[1], events[0], low, high)
                case [gap, Literal() as limit] if builtin in COMPARISONS and gap in gaps:
                    if not isinstance(seconds := literal_value(limit), float) or not math.isfinite(seconds):
                        raise Refusal(f"{limit} is no number of seconds")
                    self._bound(gaps[gap][1], gaps[gap][0], round(low + seconds, 6), round(high + seconds, 6))
                case _:
                    raise Refusal(f"{local_name(builtin)} is not supported there")

    def _is_new(self, term: Node, gaps: dict[Node, list[Node]]) -> bool:
        return self._varies(term) and term not in gaps and term not in self.timed

    def _bound(self, event: Node, other: Node, low: float, high: float) -> None:
        """The other is from `low` to `high` seconds after the event."""
        least, most = self.bounds[event].get(other, (-math.inf, math.inf))
        low, high = max(low, least), min(high, most)
        self.bounds[event][other], self.bounds[other][event] = (low + 0.0, high + 0.0), (0.0 - high, 0.0 - low)

    def pattern(self, trigger: Node) -> p.Pattern:
        seen = [trigger]

        def conditions(event: Node, path: tuple[Node, ...]) -> Iterator[p.Near]:
            for other, (low, high) in self.bounds[event].items():
                if (other,) == path[-1:]:
                    continue
                if other in seen:
                    raise Refusal(f"?{local_name(other)} is tied to the concluded event in two ways")
                if not -p.FARTHEST <= low <= high <= p.FARTHEST:
                    raise Refusal(f"?{local_name(other)} needs a least and a greatest distance, of a day at most")
                if len(seen) >= MAX_PREMISES or 2 * len(path) + 8 > MAX_NESTING:
                    raise Refusal("it has too many events")
                seen.append(other)
                yield p.Near(low, high, at(other, (*path, event)))

        def at(event: Node, path: tuple[Node, ...]) -> p.Pattern:
            kinds = self.classes[event]
            sources = [each for each in kinds if each not in OF_EVENTS]
            if not sources:
                raise Refusal(f"?{local_name(event)} has no class or sensor")
            fires = p.Fires(c.joined("g-and", *sources), c.Name("Deactivated") in kinds)
            return p.Provided(fires, own) if (own := tuple(conditions(event, path))) else fires

        found = at(trigger, ())
        for loose in sorted({*self.classes, *self.timed.values()} - {*seen}, key=str):
            raise Refusal(f"?{local_name(loose)} is not tied in time to the concluded event")
        return found
