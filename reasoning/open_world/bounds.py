"""Lower bounds that hold in every model, whatever the knowledge base leaves unsaid."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from reasoning.language import concepts as c
from reasoning.language.theory import Shape, Theory

RISING_SHAPES = ("right-shoulder", "linear", "linear-modifier")
MONOTONE = (*c.CONJUNCTIONS, *c.DISJUNCTIONS, "w-sum")


@dataclass(frozen=True)
class LowerBounds:
    """Rewrites concepts as lower bounds. `macros` are the names that only abbreviate a concept."""

    theory: Theory
    features: Set[str]
    macros: Mapping[str, c.Concept]

    def of(self, concept: c.Concept) -> c.Concept:
        """A concept that is never above this one, and that can only rise as more is derived."""
        match concept:
            case c.Some(role) if role.name in self.features:
                return concept  # A known value is the only value, and a missing one gives 0.
            case c.Name():
                return concept
            case c.Connective(kind) | c.Aggregate(kind) if kind in MONOTONE:
                return self._monotone_part(concept)
        features_read: set[c.Role] = set()
        tests = self._as_feature_tests(concept, features_read)
        if tests is None:
            return self._monotone_part(concept)
        # Once its features have values, such a concept has one degree, monotone or not.
        have_values = [c.Some(role, c.TOP) for role in sorted(features_read, key=repr)]
        return c.joined("g-or", c.joined("g-and", tests, *have_values), self._monotone_part(concept))

    def _as_feature_tests(self, concept: c.Concept, features_read: set[c.Role]) -> c.Concept | None:
        """The concept with its macros unfolded if it only tests features, which join `features_read`; else None."""
        if isinstance(concept, c.Restriction):
            features_read.add(concept.role)
            return concept if concept.role.name in self.features else None
        if isinstance(concept, c.Name) and concept.name in self.macros:
            return self._as_feature_tests(self.macros[concept.name], features_read)
        if isinstance(concept, c.Name | c.Nominal):
            return None
        unfolded = {}
        for part in c.parts(concept):
            tests = self._as_feature_tests(part, features_read)
            if tests is None:
                return None
            unfolded[part] = tests
        return c.rebuilt(concept, unfolded.__getitem__)

    def _monotone_part(self, concept: c.Concept) -> c.Concept:
        """The concept over the lower bounds of its parts, or ⊥ if more knowledge could make its operator fall."""
        match concept:
            case c.Not(c.Not(operand)):
                return self.of(operand)
            case c.Aggregate("choquet", weights) if list(weights) != sorted(weights, reverse=True):
                return c.BOTTOM
            case c.Connective(kind, (_, conclusion)) if kind in c.IMPLICATIONS:
                return c.BOTTOM if kind in ("implies", "z-implies") else self.of(conclusion)
            case c.Modified(modifier) if not _rises(self.theory.fuzzy_sets.get(modifier.name)):
                return c.BOTTOM
            case c.Not() | c.All() | c.SigmaCount() | c.AtLeast() | c.Threshold("<="):
                return c.BOTTOM
        return c.rebuilt(concept, self.of)


def _rises(shape: Shape | c.Modified | None) -> bool:
    """Whether the modifier is known never to fall between the degrees 0 and 1."""
    if not isinstance(shape, Shape):
        return False
    return shape.kind in RISING_SHAPES or (shape.kind == "triangular-modifier" and shape.numbers[1] >= 1)
