"""CELOE and OCEL: best-first refinement from ⊤, which returns to an expression for ever longer refinements."""

from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from reasoning.expressions.enumeration import ExpressionEnumerator
from reasoning.expressions.expression import Expression, atom
from reasoning.expressions.labels import ExampleLabels
from reasoning.expressions.refinement import RefinementOperator
from reasoning.language import concepts as c

LONGEST = 40
CHILD_PENALTY = 0.0001  # What a node's promise falls by for each child that it has had.


class Heuristic(NamedTuple):
    """How the next node is chosen: by its quality, plus its gain on its parent, less its next children's length."""

    by_f1: bool
    gain_bonus: float
    expansion_penalty: float
    least_recall: float  # Below this a node is too weak to refine. Accuracy alone would chase ever emptier ones.


HEURISTICS = {"celoe": Heuristic(True, 0.3, 0.1, 0.0), "ocel": Heuristic(False, 0.5, 0.02, 0.8)}


def top_down(
    enumerator: ExpressionEnumerator, labels: ExampleLabels, heuristic: Heuristic
) -> Iterator[list[Expression]]:
    """The best expressions, best first, each time that they change."""
    scope = enumerator.examples
    budget = enumerator.budget
    operator = RefinementOperator(enumerator)
    quality = labels.f1 if heuristic.by_f1 else labels.accuracy
    least_covered = heuristic.least_recall * labels.positives.bit_count()
    top = atom(c.TOP, scope.everyone)
    best = [top]
    best_score = quality(top.bits)
    shortest = {top.bits: 1}
    # A node is its priority, a number that breaks ties by age, and the four values that are unpacked below.
    queue = [(0.0, 0, top, 0, best_score, best_score)]
    while queue:
        budget.check()
        _, age, parent, growth, parent_score, promise = heappop(queue)
        length = parent.length + growth
        # A refinement can at best shed the negatives, and once none is wrong only a shorter one is better.
        if quality(parent.bits & labels.positives) < best_score or length > LONGEST:
            continue
        if best_score == 1 and length >= best[0].length:
            continue
        for batch in operator.refinements(scope, parent, growth):
            if parent is not top:  # The enumerator has counted those of ⊤.
                budget.tested += len(batch)
            for child in batch:
                if child.length >= shortest.get(child.bits, LONGEST + 1):
                    continue
                covered = child.bits & labels.positives
                if quality(covered) < best_score:
                    continue
                shortest[child.bits] = child.length
                budget.hold(1, scope.size)
                score = quality(child.bits)
                if (score, -child.length) > (best_score, -best[0].length):
                    best_score = score
                    best = [child, *best]
                    yield best
                if covered.bit_count() < least_covered:
                    continue
                child_promise = score + heuristic.gain_bonus * (score - parent_score)
                priority = heuristic.expansion_penalty * child.length - child_promise
                heappush(queue, (priority, budget.held, child, 0, score, child_promise))  # `held` only ever rises.
                promise -= CHILD_PENALTY
        priority = heuristic.expansion_penalty * (length + 1) - promise
        heappush(queue, (priority, age, parent, growth + 1, parent_score, promise))
