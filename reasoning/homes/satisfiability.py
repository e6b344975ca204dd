"""Whether any readings from a home's sensors could make a concept hold."""

from collections.abc import Sequence

from reasoning.engine.compiler import Rules
from reasoning.engine.structure import THING
from reasoning.homes.domain import EVENT, FEATURES, PRODUCED_BY, WINDOW, Domain
from reasoning.language import concepts as c

# A sort and a number: (WINDOW, 0) is any window, (EVENT, n) any event of sensor n, and (THING, n) individual n.
Subject = tuple[str, int]


class SatisfiabilityCheck:
    """Tells what the given `sensors` could show. In doubt, as under a negation, it says that a concept can hold."""

    def __init__(self, domain: Domain, rules: Rules, sensors: Sequence[int]) -> None:
        self.domain = domain
        self.rules = rules
        self.sensors = sensors
        self._answers: dict[tuple[str, Subject], bool] = {}

    def can_fire(self, concept: c.Concept) -> bool:
        """Whether the concept could have a degree above 0 in some window."""
        return self._can_hold(concept, (WINDOW, 0))

    def _can_hold(self, concept: c.Concept, subject: Subject) -> bool:
        sort, number = subject
        match concept:
            case c.Constant(degree):
                return degree > 0
            case c.Nominal(name):
                return sort == THING and self.domain.things.names[number] == name
            case c.Name(name) if name in self.domain.weighted_features:
                return sort == WINDOW and bool(self.domain.actions[name][:, self.sensors].any())
            case c.Name(name):
                return self._name_can_hold(name, subject)
            case c.Connective(kind, operands) if kind in c.CONJUNCTIONS:
                return all(self._can_hold(operand, subject) for operand in operands)
            case c.Connective(kind, operands) if kind not in c.IMPLICATIONS:
                return any(self._can_hold(operand, subject) for operand in operands)
            case c.Aggregate(kind, _, operands) if kind != "w-min":
                return any(self._can_hold(operand, subject) for operand in operands)
            case c.Threshold(operand=operand):
                return self._can_hold(operand, subject)
            case c.Some(role) | c.Compare(_, role) if self._is_feature_of_things_or_windows(role):
                return role.name in self.domain.signature.features[sort]
            case c.Some(role, operand) | c.AtLeast(_, role, operand) | c.SigmaCount(role, operand):
                return any(self._can_hold(operand, filler) for filler in self._fillers(role, subject))
        return True

    def _name_can_hold(self, name: str, subject: Subject) -> bool:
        key = name, subject
        if key not in self._answers:
            self._answers[key] = True  # The answer for a rule that leads back to this name.
            by_rules = (self._can_hold(body, subject) for body in self.rules.get(name, ()))
            self._answers[key] = self._is_given(name, subject) or any(by_rules)
        return self._answers[key]

    def _is_given(self, name: str, subject: Subject) -> bool:
        """Whether the name can hold without a rule: it is asserted of the thing, or built in for the sort."""
        sort, number = subject
        if sort == THING:
            return number in self.domain.things.concepts[name]
        signature = self.domain.signature
        return name in signature.universal[sort] or name in signature.concepts[sort]

    def _is_feature_of_things_or_windows(self, role: c.Role) -> bool:
        return role.name in self.domain.signature.features[THING] or role.name in FEATURES[WINDOW]

    def _fillers(self, role: c.Role, subject: Subject) -> list[Subject]:
        """All that the role could lead to from the subject."""
        sort, number = subject
        if sort == THING:
            return [(THING, filler) for filler in self.domain.things.fillers[role][number]]
        target = self.domain.temporal.get((sort, role))
        if target is None:
            return []
        if role == PRODUCED_BY:
            return [(THING, number)]
        filler_sort = THING if target == THING else EVENT
        return [(filler_sort, sensor) for sensor in self.sensors]
