"""Reads a theory as rules that conclude names, which is what recognition runs."""

from collections import defaultdict

from perception.errors import Place
from reasoning.language import concepts as c
from reasoning.language.theory import Definition, EventRule, Inclusion, Refusal, Theory
from reasoning.language.writer import concept_text

PERFORMS = "performsActivity"


def detached(kind: str, premise: c.Concept, strength: c.Concept) -> c.Concept:
    """The least degree of the conclusion at which an implication of this kind has the given strength (modus ponens)."""
    if strength == c.TOP and kind != "kd-implies":
        return premise
    match kind:
        case "l-implies":
            return c.Connective("l-and", (premise, strength))
        case "g-implies":
            return c.Connective("g-and", (premise, strength))
        case "kd-implies":
            return c.Connective("g-and", (strength, _exceeds(premise, c.Not(strength))))
    return c.Connective("g-and", (premise, _exceeds(strength, c.BOTTOM)))


def _exceeds(first: c.Concept, second: c.Concept) -> c.Concept:
    """The concept that is 1 where the first has a greater degree than the second, and 0 elsewhere."""
    return c.Not(c.Connective("z-implies", (first, second)))


def rules_of(theory: Theory) -> dict[str, list[c.Concept]]:
    """For each declared name, the bodies whose greatest degree it has.

    Two readings let the rules of Díaz Rodríguez et al. run as printed: `(some performsActivity A)` is `A`, and a
    definition of an implication that nothing refers to is a rule that holds of every window.
    """
    rules: dict[str, list[c.Concept]] = defaultdict(list)
    definitions = {definition.name: definition.concept for definition in theory.of(Definition)}
    inclusions = theory.of(Inclusion)
    bodies = [*definitions.values(), *(inclusion.body for inclusion in inclusions)]
    mentioned = {part for body in bodies for part in c.walk(body) if isinstance(part, c.Name)}

    def conclude(head: c.Concept, body: c.Concept, place: Place | None) -> None:
        """Adds the body to the rules of each name that the head concludes."""
        match head:
            case c.TOP:
                pass
            case c.Name() if _performs(definitions.get(head, c.TOP)):
                conclude(_direct(definitions[head]), body, place)
            case c.Name(name):
                rules[name].append(body)
            case c.Connective(kind, operands) if c.in_logic(kind, theory.logic) == "g-and":
                for operand in operands:
                    conclude(operand, body, place)
            case c.Connective(kind, (premise, conclusion)) if kind in c.IMPLICATIONS:
                conclude(conclusion, detached(c.in_logic(kind, theory.logic), premise, body), place)
            case _:
                message = f"a rule cannot conclude {concept_text(head)}. Conclude a name, or a g-and of names."
                raise Refusal(message, place)

    for definition in theory.of(Definition):
        concept = _direct(definition.concept)
        rules[definition.name.name].append(concept)
        if isinstance(concept, c.Connective) and concept.kind in c.IMPLICATIONS and definition.name not in mentioned:
            conclude(concept, c.TOP, definition.place)
    for rule in theory.of(EventRule):
        rules.setdefault(rule.name.name, [])
    for inclusion in inclusions:
        if isinstance(inclusion.body, c.Name) and inclusion.kind == "z-implies":
            rules.setdefault(inclusion.body.name, [])
        body = _direct(inclusion.body)
        if not _performs(body):  # The domain of performsActivity, and the like, speak of actors and not of windows.
            premise = detached(c.in_logic(inclusion.kind, theory.logic), body, c.Constant(inclusion.degree))
            conclude(_direct(inclusion.head), premise, inclusion.place)
    return dict(rules)


def _performs(concept: c.Concept) -> bool:
    """Whether the concept has a `(some performsActivity …)` anywhere in it."""
    return any(isinstance(part, c.Some) and part.role.name == PERFORMS for part in c.walk(concept))


def _direct(concept: c.Concept) -> c.Concept:
    """The concept with each `(some performsActivity A)` replaced by `A`."""
    match concept:
        case c.Some(c.Role(name, False), c.Name() as activity) if name == PERFORMS:
            return activity
    return c.rebuilt(concept, _direct) if _performs(concept) else concept
