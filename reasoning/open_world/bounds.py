"""Lower bounds that hold in every model, whatever the knowledge base leaves unsaid."""

from collections.abc import Set

from reasoning.language import concepts as c
from reasoning.language.theory import Shape, Theory

RISING = ("right-shoulder", "linear", "linear-modifier")


def lower_bound(concept: c.Concept, theory: Theory, features: Set[str]) -> c.Concept:
    """A concept that is never above this one, and that can only rise as more is derived."""

    def lower(concept: c.Concept) -> c.Concept:
        match concept:
            case c.Some(role) if role.name in features:
                return concept  # A known value is the only value, and a missing one gives 0.
            case c.Not(c.Not(operand)):
                return lower(operand)
            case c.Not(c.Constant(degree)):
                return c.Constant(1 - degree)
            case c.Not(c.Some(role, filler)) | c.All(role, c.Not(filler)) if role.name in features:
                return c.Some(role, c.Not(filler))
            case c.Not(c.Compare(_, role)):
                return c.Connective("g-and", (concept, c.Some(role, c.TOP)))
            case c.Connective(kind, (_, conclusion)) if kind in c.IMPLICATIONS:
                return c.BOTTOM if kind in ("implies", "z-implies") else lower(conclusion)
            case c.Modified(modifier) if not _rises(theory.fuzzy_sets.get(modifier.name)):
                return c.BOTTOM
            case c.Not() | c.All() | c.SigmaCount() | c.AtLeast() | c.Threshold("<=") | c.Aggregate("choquet"):
                return c.BOTTOM
        return c.rebuilt(concept, lower)

    return lower(concept)


def _rises(shape: Shape | c.Modified | None) -> bool:
    if not isinstance(shape, Shape):
        return False
    return shape.kind in RISING or (shape.kind == "triangular-modifier" and shape.numbers[1] >= 1)
