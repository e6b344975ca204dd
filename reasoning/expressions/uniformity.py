"""Of expressions that the examples cannot tell apart, one that repeats its parts says fewer things by chance."""

from collections.abc import Iterator
from itertools import permutations

from reasoning.expressions.enumeration import ExpressionEnumerator
from reasoning.expressions.terms import Expression, atom
from reasoning.language import concepts as c


def uniform(stock: ExpressionEnumerator, term: Expression) -> Expression:
    """With parts replaced by other parts of the same length, wherever that changes no example."""
    concept, lengths = term.concept(), {part.concept(): part.length for part in _parts(term)}
    for old, new in permutations(sorted(lengths, key=lambda part: -lengths[part]), 2):
        if lengths[old] == lengths[new]:
            stock.budget.check()
            changed = _replaced(concept, old, new)
            if len(set(c.walk(changed))) < len(set(c.walk(concept))) and stock.examples.extension(changed) == term.bits:
                concept = changed
    return atom(concept, term.bits, term.length)


def _parts(term: Expression) -> Iterator[Expression]:
    for literal in term.literals():
        if not isinstance(literal.head, c.Nominal):  # Outside a restriction, it would name an individual.
            yield literal
        for filler in literal.parts:
            yield from _parts(filler)


def _replaced(concept: c.Concept, old: c.Concept, new: c.Concept) -> c.Concept:
    return new if concept == old else c.rebuilt(concept, lambda part: _replaced(part, old, new))
