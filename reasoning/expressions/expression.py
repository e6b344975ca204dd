"""Expressions as a search holds them: with their extension, and cheap to make."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from reasoning.language import concepts as c


class Expression(NamedTuple):
    """A class expression with its extension, `bits`.

    Its `kind` is one of:
    - "atom", with the concept as `head`;
    - "and" or "or", with two `parts`;
    - "some", "only", "min" or "max", with a `Link` as `head`, the filler as its one part, and a cardinality `number`.

    Length counts 1 for a name, ⊤, a number, `not`, `inverse`, a connective, a quantifier and a role.
    """

    bits: int
    length: int
    kind: str
    parts: tuple["Expression", ...] = ()
    head: Any = None
    number: int = 1

    def literals(self) -> Iterator["Expression"]:
        """The atoms and restrictions that `and` and `or` join to make the expression."""
        if self.kind in ("and", "or"):
            for part in self.parts:
                yield from part.literals()
        else:
            yield self

    def concept(self) -> c.Concept:
        """The expression as a concept of the rule language."""
        parts = [part.concept() for part in self.parts]
        match self.kind:
            case "and" | "or":
                return _flattened(f"g-{self.kind}", parts)
            case "some":
                return c.Some(self.head.role, parts[0])
            case "only":
                return c.All(self.head.role, parts[0])
            case "min":
                return c.AtLeast(self.number, self.head.role, parts[0])
            case "max":
                return c.Not(c.AtLeast(self.number + 1, self.head.role, parts[0]))
        atom: c.Concept = self.head
        return atom


def _flattened(kind: str, parts: list[c.Concept]) -> c.Concept:
    """The parts under one connective. A part with that same connective gives its operands instead."""
    operands: list[c.Concept] = []
    for part in parts:
        if isinstance(part, c.Connective) and part.kind == kind:
            operands += part.operands
        else:
            operands.append(part)
    return c.joined(kind, *operands)


def atom(concept: c.Concept, bits: int, length: int = 1) -> Expression:
    """An expression that the search does not take apart."""
    return Expression(bits, length, "atom", head=concept)


def joined(kind: str, left: Expression, right: Expression) -> Expression:
    """The intersection or union of two expressions, by whether `kind` is "and" or "or"."""
    bits = left.bits & right.bits if kind == "and" else left.bits | right.bits
    return Expression(bits, left.length + right.length + 1, kind, (left, right))
