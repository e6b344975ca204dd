"""Event and action rules in the order in which they feed one another, with the sources that each premise reads."""

from collections.abc import Iterable
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np

from perception.errors import InputError
from reasoning.arrays import Floats
from reasoning.homes.domain import Domain
from reasoning.language import concepts as c
from reasoning.language import patterns as p
from reasoning.language import theory as t
from reasoning.spans import SECOND

Reach = tuple[int, int]  # Microseconds back and ahead.
LONGEST = 50  # The most rules that may feed one another in a row.
NOTHING = -1  # In place of an event's number.


class Chain:
    """A theory's event rules, ready to run.

    `heads` gives, for each name that a rule concludes, the individual that is the source of those events. `rules`
    has the rules for each such name, after those that they read. `degrees` has, for the concept in each premise,
    its degree for each source.
    """

    def __init__(self, domain: Domain, theory: t.Theory, heads: dict[str, int]) -> None:
        rules = theory.of(t.EventRule)
        self.heads = heads
        self.degrees = _source_degrees(replace(domain, theory=domain.theory + theory), rules, list(heads.values()))
        self._names_of_sources = {source: name for name, source in heads.items()}
        self.rules: dict[str, list[t.EventRule]] = {name: [] for name in self._ordered(rules)}
        for rule in rules:
            self.rules[rule.name.name].append(rule)
        self._check_depth()
        self._reaches: dict[str, Reach] = {}
        for name, alternatives in self.rules.items():
            self._reaches[name] = _widest(self._reach_of(rule.pattern) for rule in alternatives)

    @property
    def reach(self) -> Reach:
        """How many microseconds before and after a derived event lie the readings that it can depend on."""
        return _widest(self._reaches.values())

    def _read_by(self, pattern: p.Pattern) -> list[str]:
        """The names of the derived events that the pattern reads."""
        names = []
        for premise in p.premises(pattern):
            sources = np.flatnonzero(self.degrees[premise.sources]).tolist()
            names += [self._names_of_sources[source] for source in sources if source in self._names_of_sources]
        return names

    def _ordered(self, rules: list[t.EventRule]) -> list[str]:
        """The names that the rules conclude, each after those that it needs. A cycle is refused."""
        sorter = TopologicalSorter[str]()
        for rule in rules:
            sorter.add(rule.name.name, *self._read_by(rule.pattern))
        try:
            return list(sorter.static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
            name, needed = cycle[:2]
            culprit = next(rule for rule in rules if rule.name.name == name and needed in self._read_by(rule.pattern))
            raise InputError(f"{' needs '.join(cycle)}. Break the cycle.", culprit.place) from None

    def _check_depth(self) -> None:
        depths = dict.fromkeys(self.rules, 1)
        for name, alternatives in self.rules.items():
            for rule in alternatives:
                depth = 1 + max((depths[needed] for needed in self._read_by(rule.pattern)), default=0)
                if depth > LONGEST:
                    raise t.Refusal(f"rules are chained more than {LONGEST} deep at {name}. Flatten them.", rule.place)
                depths[name] = max(depths[name], depth)

    def _reach_of(self, node: p.Pattern | p.Condition) -> Reach:
        if isinstance(node, p.Fires):
            return _widest(self._reaches[name] for name in self._read_by(node))
        back, ahead = _widest(self._reach_of(part) for part in p.parts(node))
        if isinstance(node, p.Near):
            return back - round(node.low * SECOND), ahead + round(node.high * SECOND)
        return back, ahead


def _source_degrees(domain: Domain, rules: list[t.EventRule], derived: list[int]) -> dict[c.Concept, Floats]:
    """For the concept in each premise, its degree for each source.

    A `derived` source counts only if it fits the concept better than an individual of which nothing is known. So
    *top* and a negation read no derived event, where they would otherwise make a rule feed itself.
    """
    concepts = list(dict.fromkeys(premise.sources for rule in rules for premise in p.premises(rule.pattern)))
    with_unknown = replace(domain, individuals={**domain.individuals, "_:anything": ""})
    degrees = with_unknown.degrees_of_things(concepts)
    of_unknown = degrees[:, -1:]
    degrees[:, derived] = np.where(degrees[:, derived] > of_unknown, degrees[:, derived], 0)
    return dict(zip(concepts, degrees, strict=True))


def _widest(reaches: Iterable[Reach]) -> Reach:
    back, ahead = zip((0, 0), *reaches, strict=True)
    return max(back), max(ahead)
