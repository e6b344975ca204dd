"""The recogniser that only runs fuzzy rules."""

from dataclasses import replace

from perception.errors import InputError
from reasoning.arrays import Floats
from reasoning.engine.closed_world import rules_of
from reasoning.homes.domain import ACTIVITY, IDLE, WINDOW, Domain
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.theory import subclasses
from reasoning.recognition.recogniser import Recogniser, Rule, Term


class RuleRecogniser(Recogniser):
    """An activity is a subclass of Activity that has a rule. If Idle has none, it is "none of the others".

    With `alone`, only the given rules make activities, and classes defined in the ontologies do not.
    """

    is_rule_based = True

    def __init__(self, domain: Domain, rules: t.Theory, alone: bool = False) -> None:
        _refuse_axioms_on_temporal_roles(rules, domain)
        self.domain = replace(domain, theory=domain.theory + rules)
        given = rules_of(rules)
        # In a rule file, only naming Activity makes a new one: (implies C A) is a rule for A.
        declared = {body.name for body in given.get(ACTIVITY, []) if isinstance(body, c.Name)}
        classes = subclasses(domain.theory, ACTIVITY) | declared
        self.rules = {name: list(bodies) for name, bodies in self.domain.rules.items()}
        for name in sorted(classes):
            if alone:
                self.rules[name] = given.get(name, [])
            elif name in self.rules:
                # The ontology's subclasses are no rules for their parent, or it would be a rival to each of them.
                stated = given.get(name, [])
                self.rules[name] = [body for body in self.rules[name] if not _names(body, classes) or body in stated]
        with_rules = sorted(name for name in classes - {IDLE, ACTIVITY} if self.rules.get(name))
        if not with_rules:
            raise InputError("the model has no rule for any activity. Define a subclass of Activity in a rule file.")
        self.activities = [IDLE, *with_rules]
        self.idle_is_the_rest = not self.rules.get(IDLE)
        if self.idle_is_the_rest:
            self.rules[IDLE] = [c.Not(c.joined("g-or", *map(c.Name, with_rules)))]
        self.program = self.domain.compile([(WINDOW, c.Name(name)) for name in self.activities], self.rules)

    def rule(self, activity: str, outputs: Floats | None = None) -> Rule:
        """The activity's terms, which are the same in every window."""
        bodies = self._bodies(activity)
        match bodies:
            case [c.Aggregate("w-sum", weights, operands)]:
                return Rule("the sum of", list(map(Term, weights, operands)))
            case [c.Connective("g-or", operands)]:
                bodies = list(operands)
            case [c.Connective("or", operands)] if self.domain.theory.logic != "lukasiewicz":
                bodies = list(operands)
        return Rule("the best of", [_as_term(body) for body in bodies])

    def _bodies(self, activity: str) -> list[c.Concept]:
        """The bodies of the activity's rules. A lone name gives way to the aggregate or name that it stands for."""
        bodies = self.rules.get(activity, [])
        seen = {activity}
        while len(bodies) == 1 and isinstance(bodies[0], c.Name) and bodies[0].name not in seen:
            seen.add(bodies[0].name)
            inner = self.rules.get(bodies[0].name, [])
            if len(inner) == 1 and isinstance(inner[0], c.Aggregate | c.Name):
                bodies = inner
        return list(bodies)


def _refuse_axioms_on_temporal_roles(rules: t.Theory, domain: Domain) -> None:
    temporal = {role.name for _, role in domain.temporal}
    for axiom in rules.statements:
        if isinstance(axiom, t.RoleInclusion):
            clash = temporal & {axiom.role.name, axiom.sub.name}
        elif isinstance(axiom, t.RoleTrait):
            clash = temporal & {axiom.role.name}
        else:
            continue
        if clash:
            message = f"{min(clash)} comes from the order of events, so no role axiom can change it. Remove this."
            raise t.Refusal(message, axiom.place)


def _names(body: c.Concept, classes: set[str]) -> bool:
    """Whether the body is just the name of one of the classes."""
    return isinstance(body, c.Name) and body.name in classes


def _as_term(body: c.Concept) -> Term:
    """The body with its weight, which is 1 unless it is a weighted sum of one concept."""
    match body:
        case c.Aggregate("w-sum", (weight,), (operand,)):
            return Term(weight, operand)
    return Term(1.0, body)
