"""CELOE and OCEL: best-first refinement from ⊤, which returns to an expression for ever longer refinements."""

from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from reasoning.expressions.enumeration import ExpressionEnumerator
from reasoning.expressions.labels import ExampleLabels
from reasoning.expressions.refinement import Operator
from reasoning.expressions.terms import Expression, atom
from reasoning.language import concepts as c

LONGEST = 40
CHILD_PENALTY = 0.0001


class Heuristic(NamedTuple):
    """A node's promise: its quality, plus its gain on its parent, less the length up to which it was refined."""

    by_f1: bool
    gain_bonus: float
    expansion_penalty: float
    least_recall: float  # Below this a node is too weak to refine. Accuracy alone would chase ever emptier ones.


HEURISTICS = {"celoe": Heuristic(True, 0.3, 0.1, 0.0), "ocel": Heuristic(False, 0.5, 0.02, 0.8)}


def top_down(stock: ExpressionEnumerator, labels: ExampleLabels, heuristic: Heuristic) -> Iterator[list[Expression]]:
    """Yields the best expressions, best first, whenever they change."""
    scope, budget, operator = stock.examples, stock.budget, Operator(stock)
    quality = labels.f1 if heuristic.by_f1 else labels.accuracy
    least_hits = heuristic.least_recall * labels.positives.bit_count()
    top = atom(c.TOP, scope.everyone)
    record, best, shortest = quality(top.bits), [top], {top.bits: 1}
    queue = [(0.0, 0, top, 0, record, record)]
    while queue:
        budget.check()
        _, order, term, growth, own, promise = heappop(queue)
        # A refinement can at best shed the negatives, and once none is wrong only a shorter one is better.
        if quality(term.bits & labels.positives) < record or term.length + growth > LONGEST:
            continue
        if record == 1 and term.length + growth >= best[0].length:
            continue
        for batch in operator.refinements(scope, term, growth):
            budget.tested += len(batch) * (term is not top)  # The stock has counted its own.
            for child in batch:
                if child.length >= shortest.get(child.bits, LONGEST + 1):
                    continue
                if quality(child.bits & labels.positives) < record:
                    continue
                shortest[child.bits], score = child.length, quality(child.bits)
                budget.hold(1, scope.size)
                if (score, -child.length) > (record, -best[0].length):
                    record, best = score, [child, *best]
                    yield best
                if (child.bits & labels.positives).bit_count() < least_hits:
                    continue
                hope = score + heuristic.gain_bonus * (score - own)
                heappush(queue, (heuristic.expansion_penalty * child.length - hope, budget.held, child, 0, score, hope))
                promise -= CHILD_PENALTY
        cost = heuristic.expansion_penalty * (term.length + growth + 1)
        heappush(queue, (cost - promise, order, term, growth + 1, own, promise))
