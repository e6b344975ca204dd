"""Event and action rules in the order in which they feed one another, with the sources that each premise reads."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np

from perception.errors import InputError
from reasoning.arrays import Floats
from reasoning.engine.structure import THING
from reasoning.homes.domain import Domain
from reasoning.language import patterns as p
from reasoning.language import theory as t
from reasoning.spans import SECOND

Reach = tuple[int, int]
LONGEST = 50
NOTHING = -1  # In place of an event's number.


class Chain:
    """`heads` gives, for each name that a rule concludes, the individual that is the source of those events.

    A premise reads derived events only for what they are: one that holds of anything, as *top* does, reads none.
    """

    def __init__(self, domain: Domain, theory: t.Theory, heads: dict[str, int]) -> None:
        self.heads, rules = heads, theory.of(t.EventRule)
        domain = replace(domain, theory=domain.theory + theory, individuals={**domain.individuals, "_:anything": ""})
        concepts = list(dict.fromkeys(each.sources for rule in rules for each in p.premises(rule.pattern)))
        program = domain.compile([(THING, each) for each in concepts])
        degrees, derived = program.run(domain.things.interpretation(program)), list(heads.values())
        degrees[:, derived] *= degrees[:, derived] > degrees[:, -1:]
        self.degrees: dict[object, Floats] = dict(zip(concepts, degrees, strict=True))
        self._named = {number: name for name, number in heads.items()}
        self.rules: dict[str, list[t.EventRule]] = {name: [] for name in self._ordered(rules)}
        self._reach: dict[str, Reach] = {}
        depths = dict.fromkeys(self.rules, 1)
        for rule in sorted(rules, key=lambda each: list(depths).index(each.name.name)):
            self.rules[name := rule.name.name].append(rule)
            depths[name] = max(depths[name], 1, *(depths[each] + 1 for each in self._read_by(rule.pattern)))
            if depths[name] > LONGEST:
                raise t.Refusal(f"rules are chained more than {LONGEST} deep at {name}. Flatten them.", rule.place)
        for name, own in self.rules.items():
            self._reach[name] = _widest([self._reach_of(rule.pattern) for rule in own])

    @property
    def reach(self) -> Reach:
        """How many microseconds before and after a derived event lie the readings that it can depend on."""
        return _widest(list(self._reach.values()))

    def _read_by(self, node: p.Pattern) -> list[str]:
        sources = (
            number for each in p.premises(node) for number in np.flatnonzero(self.degrees[each.sources]).tolist()
        )
        return [self._named[number] for number in sources if number in self._named]

    def _ordered(self, rules: list[t.EventRule]) -> list[str]:
        sorter = TopologicalSorter[str]()
        for rule in rules:
            sorter.add(rule.name.name, *self._read_by(rule.pattern))
        try:
            return list(sorter.static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
            rule = next(
                each for each in rules if each.name.name == cycle[0] and cycle[1] in self._read_by(each.pattern)
            )
            raise InputError(f"{' needs '.join(cycle)}. Break the cycle.", rule.place) from None

    def _reach_of(self, node: p.Pattern | p.Condition) -> Reach:
        if isinstance(node, p.Fires):
            return _widest([self._reach[name] for name in self._read_by(node)])
        back, ahead = _widest([self._reach_of(part) for part in p.parts(node)])
        if isinstance(node, p.Near):
            return back - round(node.low * SECOND), ahead + round(node.high * SECOND)
        return back, ahead


def _widest(reaches: list[Reach]) -> Reach:
    back, ahead = zip((0, 0), *reaches, strict=True)
    return max(back), max(ahead)
