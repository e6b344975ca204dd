"""Expressions as a search holds them: with their extension, and cheap to make."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from reasoning.language import concepts as c


class Expression(NamedTuple):
    """`kind` is atom, with a concept as `head`; and or or; or some, only, min or max, with a link as `head`.

    Length counts 1 for a name, ⊤, a number, `not`, `inverse`, a connective, a quantifier and a role.
    """

    bits: int
    length: int
    kind: str
    parts: tuple["Expression", ...] = ()
    head: Any = None
    number: int = 1

    def literals(self) -> Iterator["Expression"]:
        if self.kind in ("and", "or"):
            for part in self.parts:
                yield from part.literals()
        else:
            yield self

    def concept(self) -> c.Concept:
        if self.kind == "atom":
            atom: c.Concept = self.head
            return atom
        parts = [part.concept() for part in self.parts]
        if self.kind in ("and", "or"):
            kind = f"g-{self.kind}"
            flat = (p.operands if isinstance(p, c.Connective) and p.kind == kind else (p,) for p in parts)
            return c.joined(kind, *(operand for operands in flat for operand in operands))
        if self.kind in ("some", "only"):
            return (c.Some if self.kind == "some" else c.All)(self.head.role, parts[0])
        least = c.AtLeast(self.number + (self.kind == "max"), self.head.role, parts[0])
        return least if self.kind == "min" else c.Not(least)


def atom(concept: c.Concept, bits: int, length: int = 1) -> Expression:
    return Expression(bits, length, "atom", head=concept)


def joined(kind: str, left: Expression, right: Expression) -> Expression:
    bits = left.bits & right.bits if kind == "and" else left.bits | right.bits
    return Expression(bits, left.length + right.length + 1, kind, (left, right))
