"""Lower bounds that hold in every model, whatever the knowledge base leaves unsaid."""

from collections.abc import Mapping, Set

from reasoning.language import concepts as c
from reasoning.language.theory import Shape, Theory

RISING = ("right-shoulder", "linear", "linear-modifier")


def lower_bound(concept: c.Concept, theory: Theory, features: Set[str], macros: Mapping[str, c.Concept]) -> c.Concept:
    """A concept that is never above this one, and that can only rise as more is derived."""

    def exact(concept: c.Concept, read: set[c.Role]) -> c.Concept | None:
        """The concept unfolded, if it only tests the values of features, which it adds to `read`."""
        if isinstance(concept, c.Restriction):
            read.add(concept.role)
            return concept if concept.role.name in features else None
        if isinstance(concept, c.Name | c.Nominal):
            return exact(macros[concept.name], read) if isinstance(concept, c.Name) and concept.name in macros else None
        parts = {}
        for part in c.parts(concept):
            if (unfolded := exact(part, read)) is None:
                return None
            parts[part] = unfolded
        return c.rebuilt(concept, parts.__getitem__)

    def lower(concept: c.Concept) -> c.Concept:
        read: set[c.Role] = set()
        if isinstance(concept, c.Some) and concept.role.name in features:
            return concept  # A known value is the only value, and a missing one gives 0.
        monotone = isinstance(concept, c.Name) or getattr(concept, "kind", "") in (
            *c.CONJUNCTIONS,
            *c.DISJUNCTIONS,
            "w-sum",
        )
        if monotone or (unfolded := exact(concept, read)) is None:
            return rising(concept)
        # Once its features have values, such a concept has one degree, monotone or not.
        known = [c.Some(role, c.TOP) for role in sorted(read, key=repr)]
        return c.joined("g-or", c.joined("g-and", unfolded, *known), rising(concept))

    def rising(concept: c.Concept) -> c.Concept:
        match concept:
            case c.Not(c.Not(operand)):
                return lower(operand)
            case c.Aggregate("choquet", weights) if list(weights) != sorted(weights, reverse=True):
                return c.BOTTOM
            case c.Connective(kind, (_, conclusion)) if kind in c.IMPLICATIONS:
                return c.BOTTOM if kind in ("implies", "z-implies") else lower(conclusion)
            case c.Modified(modifier) if not _rises(theory.fuzzy_sets.get(modifier.name)):
                return c.BOTTOM
            case c.Not() | c.All() | c.SigmaCount() | c.AtLeast() | c.Threshold("<="):
                return c.BOTTOM
        return c.rebuilt(concept, lower)

    return lower(concept)


def _rises(shape: Shape | c.Modified | None) -> bool:
    if not isinstance(shape, Shape):
        return False
    return shape.kind in RISING or (shape.kind == "triangular-modifier" and shape.numbers[1] >= 1)
