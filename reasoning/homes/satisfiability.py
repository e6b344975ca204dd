"""Whether any readings from a home's sensors could make a concept hold. It errs towards yes."""

from collections.abc import Sequence

from reasoning.engine.compiler import Rules
from reasoning.engine.structure import THING
from reasoning.homes.domain import ACTIVATED, DEACTIVATED, EVENT, FEATURES, PRODUCED_BY, WINDOW, Domain
from reasoning.language import concepts as c

Subject = tuple[str, int]  # A window, any event of one sensor, or one thing.


class SatisfiabilityCheck:
    def __init__(self, domain: Domain, rules: Rules, sensors: Sequence[int]) -> None:
        self.domain, self.rules, self.sensors = domain, rules, sensors
        self._known: dict[tuple[c.Concept, Subject], bool] = {}

    def can_fire(self, concept: c.Concept) -> bool:
        return self._can_hold(concept, (WINDOW, 0))

    def _can_hold(self, concept: c.Concept, subject: Subject) -> bool:
        sort, index = subject
        match concept:
            case c.Constant(degree):
                return degree > 0
            case c.Nominal(name):
                return sort == THING and self.domain.things.names[index] == name
            case c.Name(name) if name in self.domain.weighted:
                return sort == WINDOW and bool(self.domain.actions[name][:, self.sensors].any())
            case c.Name(name):
                if (concept, subject) not in self._known:
                    self._known[concept, subject] = True  # Within a cycle.
                    told = {WINDOW: name in ("Window", "User"), EVENT: name in (ACTIVATED, DEACTIVATED, "Event")}
                    self._known[concept, subject] = told.get(sort, index in self.domain.things.concepts[name]) or any(
                        self._can_hold(body, subject) for body in self.rules.get(name, ())
                    )
                return self._known[concept, subject]
            case c.Connective(kind, operands) if kind not in c.IMPLICATIONS:
                return (all if kind in c.CONJUNCTIONS else any)(self._can_hold(each, subject) for each in operands)
            case c.Aggregate(kind, _, operands) if kind != "w-min":
                return any(self._can_hold(each, subject) for each in operands)
            case c.Threshold(operand=operand):
                return self._can_hold(operand, subject)
            case c.Some(role) | c.Compare(_, role) if (
                role.name in self.domain.signature.features[THING] | FEATURES[WINDOW]
            ):
                return role.name in self.domain.signature.features[sort]
            case c.Some(role, filler) | c.AtLeast(_, role, filler) | c.SigmaCount(role, filler):
                return any(self._can_hold(filler, each) for each in self._fillers(role, subject))
        return True

    def _fillers(self, role: c.Role, subject: Subject) -> list[Subject]:
        sort, index = subject
        if sort == THING:
            return [(THING, each) for each in self.domain.things.fillers[role][index]]
        target = self.domain.temporal.get((sort, role))
        if target is None or role == PRODUCED_BY:
            return [(THING, index)] if target else []
        return [(THING if target == THING else EVENT, sensor) for sensor in self.sensors]
