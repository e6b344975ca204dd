"""The downward refinement operator."""

from collections.abc import Iterator

from reasoning.expressions.enumeration import ExpressionEnumerator
from reasoning.expressions.scopes import ExampleScope
from reasoning.expressions.terms import Expression
from reasoning.language import concepts as c

BATCH = 512


class Operator:
    """⊤ refines to the whole stock, so no step is wasted on an expression that says no more than ⊤."""

    def __init__(self, stock: ExpressionEnumerator) -> None:
        self.stock = stock
        # By identity, since a term is slow to hash. Each entry holds its term, so that no identity is used again.
        self._inner: dict[tuple[int, int, bool], tuple[Expression, list[Expression]]] = {}

    def refinements(
        self, scope: ExampleScope, term: Expression, growth: int, widen: bool = True
    ) -> Iterator[list[Expression]]:
        """Batches of narrower expressions that are longer by `growth`. With `widen`, also by a new conjunct."""
        if term.head is c.TOP:
            yield from self._batched(self.stock.expressions(scope, 1 + growth))
            return
        bits, length, kind = term.bits, term.length + growth, term.kind
        if kind == "atom":
            if not growth:
                yield [each for each in self.stock.atoms[scope] if _narrows(scope, each.head, term.head)]
        elif kind in ("and", "or"):
            for part, other in (term.parts, term.parts[::-1]):
                for batch in self._batched(self._refined(scope, part, growth, kind == "or")):
                    if kind == "and":
                        yield [Expression(each.bits & other.bits, length, kind, (other, each)) for each in batch]
                    else:
                        yield [Expression(each.bits | other.bits, length, kind, (other, each)) for each in batch]
        else:
            link, [filler] = term.head, term.parts
            if kind != "max":  # A narrower filler would loosen an upper bound.
                yield from self.stock.restricted(link, kind, self._refined(link.scope, filler, growth), term.number)
            if kind == "max" and term.number > 1 and not growth:
                yield from self.stock.restricted(link, kind, [filler], term.number - 1)
            if kind in ("some", "min") and link.simple and growth == (kind == "some"):
                yield from self.stock.restricted(link, "min", [filler], term.number + 1)
        if widen:
            for batch in self._batched(self.stock.literals(scope, growth - 1)):
                yield [Expression(bits & each.bits, length, "and", (term, each)) for each in batch]

    def _refined(self, scope: ExampleScope, term: Expression, growth: int, widen: bool = True) -> list[Expression]:
        """The refinements of a part, which many expressions share."""
        if (key := (id(term), growth, widen)) not in self._inner:
            found = {term.bits: term}
            for batch in self.refinements(scope, term, growth, widen):
                for each in batch:
                    found.setdefault(each.bits, each)
            self.stock.budget.hold(len(found), scope.size)
            self._inner[key] = term, list(found.values())[1:]
        return self._inner[key][1]

    def _batched(self, terms: list[Expression]) -> Iterator[list[Expression]]:
        for start in range(0, len(terms), BATCH):
            self.stock.budget.check()
            yield terms[start : start + BATCH]


def _narrows(scope: ExampleScope, new: c.Concept, old: c.Concept) -> bool:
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
