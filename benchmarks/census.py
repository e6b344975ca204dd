"""Counts how many of the expressions that a CELOE search tests are distinct, by running it again under observation."""

import math
from unittest.mock import patch

from reasoning.expressions.enumeration import ExpressionEnumerator
from reasoning.expressions.learner import learn
from reasoning.expressions.refinement import RefinementOperator
from reasoning.language import concepts as c


class Census:
    """The tested expressions. Two are the same if they differ only in the order, nesting or repetition of operands."""

    def __init__(self):
        self.tests = 0
        self.expressions = set()  # Hashes of normal forms.
        self.extensions = set()
        self._known_parts = {}  # By identity. Each entry holds its term, so that no identity is used again.

    def add(self, terms):
        self.tests += len(terms)
        self.expressions.update(hash(self._normal_form(term)) for term in terms)
        self.extensions.update(term.bits for term in terms)

    def _normal_form(self, term):
        if term.kind == "atom":
            return "atom", hash(term.head)
        parts = [self._part(part) for part in term.parts]
        if term.kind not in ("and", "or"):
            return term.kind, hash((term.head.role, term.number, *parts))
        operands = set()
        for kind, content in parts:
            operands.update(content if kind == term.kind else [(kind, content)])
        if len(operands) == 1:
            return operands.pop()
        return term.kind, frozenset(operands)

    def _part(self, term):
        if id(term) not in self._known_parts:
            self._known_parts[id(term)] = term, self._normal_form(term)
        return self._known_parts[id(term)][1]


def census_of(facts, positives, negatives, tests):
    """The census of the first `tests` tests. A search that the clock does not stop repeats exactly."""
    census = Census()

    class ObservedStock(ExpressionEnumerator):
        def novel(self, scope, terms):
            if scope is self.examples:
                census.add(terms)
            return super().novel(scope, terms)

    class ObservedOperator:
        """It wraps the operator, so that it does not see the calls by which that refines an expression's parts."""

        def __init__(self, enumerator):
            self.operator = RefinementOperator(enumerator)

        def refinements(self, scope, term, growth):
            for batch in self.operator.refinements(scope, term, growth):
                if term.head is not c.TOP:  # Those of ⊤ come from the enumerator, and were counted there.
                    census.add(batch)
                yield batch

    with (
        patch("reasoning.expressions.learner.ExpressionEnumerator", ObservedStock),
        patch("reasoning.expressions.top_down.RefinementOperator", ObservedOperator),
    ):
        learn(facts, positives, negatives, "celoe", seconds=math.inf, expressions=tests)
    assert census.tests == tests, (census.tests, tests)
    return census
