"""Makes an expression repeat its parts where the examples allow. With fewer distinct parts, less of it is chance."""

from collections.abc import Iterator
from itertools import permutations

from reasoning.expressions.enumeration import ExpressionEnumerator
from reasoning.expressions.expression import Expression, atom
from reasoning.language import concepts as c


def uniform(enumerator: ExpressionEnumerator, expression: Expression) -> Expression:
    """The expression with parts replaced by other parts of the same length, wherever that changes no example."""
    concept = expression.concept()
    lengths = {part.concept(): part.length for part in _parts(expression)}
    longest_first = sorted(lengths, key=lambda part: -lengths[part])
    for old, new in permutations(longest_first, 2):
        if lengths[old] == lengths[new]:
            enumerator.budget.check()
            changed = _replaced(concept, old, new)
            has_fewer_parts = len(set(c.walk(changed))) < len(set(c.walk(concept)))
            if has_fewer_parts and enumerator.examples.extension(changed) == expression.bits:
                concept = changed
    return atom(concept, expression.bits, expression.length)


def _parts(expression: Expression) -> Iterator[Expression]:
    """The literals of the expression and of its fillers, at any depth."""
    for literal in expression.literals():
        if not isinstance(literal.head, c.Nominal):  # Outside a restriction, it would name an individual.
            yield literal
        for filler in literal.parts:
            yield from _parts(filler)


def _replaced(concept: c.Concept, old: c.Concept, new: c.Concept) -> c.Concept:
    return new if concept == old else c.rebuilt(concept, lambda part: _replaced(part, old, new))
