"""The downward refinement operator."""

from collections.abc import Iterator

from reasoning.expressions.enumeration import ExpressionEnumerator
from reasoning.expressions.expression import Expression
from reasoning.expressions.scopes import ExampleScope
from reasoning.language import concepts as c

BATCH = 512


class RefinementOperator:
    """Refines an expression to narrower ones.

    ⊤ refines to everything that the enumerator has, so no step is wasted on an expression that says no more than ⊤.
    """

    def __init__(self, enumerator: ExpressionEnumerator) -> None:
        self.enumerator = enumerator
        # By identity, since expressions are slow to hash. Each entry holds its own, so that no identity is used again.
        self._inner: dict[tuple[int, int, bool], tuple[Expression, list[Expression]]] = {}

    def refinements(
        self, scope: ExampleScope, expression: Expression, growth: int, widen: bool = True
    ) -> Iterator[list[Expression]]:
        """Batches of narrower expressions that are longer by `growth`. With `widen`, also by a new conjunct."""
        if expression.head is c.TOP:
            yield from self._batched(self.enumerator.expressions(scope, 1 + growth))
            return
        if expression.kind in ("and", "or"):
            yield from self._of_connective(scope, expression, growth)
        elif expression.kind != "atom":
            yield from self._of_restriction(expression, growth)
        elif not growth:
            yield [atom for atom in self.enumerator.atoms[scope] if _narrows(scope, atom.head, expression.head)]
        if widen:
            bits = expression.bits
            length = expression.length + growth
            for batch in self._batched(self.enumerator.literals(scope, growth - 1)):
                yield [Expression(bits & literal.bits, length, "and", (expression, literal)) for literal in batch]

    def _of_connective(self, scope: ExampleScope, expression: Expression, growth: int) -> Iterator[list[Expression]]:
        """Batches in which one operand is refined. `joined` is written out here, since this is the hottest loop."""
        kind = expression.kind
        length = expression.length + growth
        for part, other in (expression.parts, expression.parts[::-1]):
            # A new conjunct of an operand of `and` is one of the whole, which `refinements` adds.
            for batch in self._batched(self._refined(scope, part, growth, widen=kind == "or")):
                if kind == "and":
                    yield [Expression(refined.bits & other.bits, length, kind, (other, refined)) for refined in batch]
                else:
                    yield [Expression(refined.bits | other.bits, length, kind, (other, refined)) for refined in batch]

    def _of_restriction(self, expression: Expression, growth: int) -> Iterator[list[Expression]]:
        """Batches in which the filler is refined, or the number is made stricter."""
        restricted = self.enumerator.restricted
        kind = expression.kind
        link = expression.head
        [filler] = expression.parts
        if kind == "max":  # A narrower filler would loosen an upper bound.
            if expression.number > 1 and not growth:
                yield from restricted(link, kind, [filler], expression.number - 1)
            return
        yield from restricted(link, kind, self._refined(link.scope, filler, growth), expression.number)
        # `some` becomes `min 2`, which is longer by its number.
        if link.simple and (kind, growth) in (("some", 1), ("min", 0)):
            yield from restricted(link, "min", [filler], expression.number + 1)

    def _refined(
        self, scope: ExampleScope, expression: Expression, growth: int, widen: bool = True
    ) -> list[Expression]:
        """The refinements of a part, one for each new extension. They are kept, since many expressions share parts."""
        key = (id(expression), growth, widen)
        if key not in self._inner:
            by_extension = {expression.bits: expression}
            for batch in self.refinements(scope, expression, growth, widen):
                for refined in batch:
                    by_extension.setdefault(refined.bits, refined)
            self.enumerator.budget.hold(len(by_extension), scope.size)
            del by_extension[expression.bits]
            self._inner[key] = (expression, list(by_extension.values()))
        return self._inner[key][1]

    def _batched(self, expressions: list[Expression]) -> Iterator[list[Expression]]:
        for start in range(0, len(expressions), BATCH):
            self.enumerator.budget.check()
            yield expressions[start : start + BATCH]


def _narrows(scope: ExampleScope, new: c.Concept, old: c.Concept) -> bool:
    """Whether one atom is a narrower form of another: a subclass, a stricter bound, or a wider one negated."""
    if type(new) is not type(old):
        return False
    match new, old:
        case c.Name(name), c.Name(wider):
            return name in scope.facts.narrower[wider][1:]
        case c.Not(denied), c.Not(before):
            return _narrows(scope, before, denied)
        case c.Compare(test, role, float(value)), c.Compare(value=float(bound)) if isinstance(old, c.Compare):
            return (test, role) == (old.test, old.role) and (value > bound if test == ">=" else value < bound)
    return False
