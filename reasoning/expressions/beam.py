"""A beam for each length, over intersections and unions of literals. A literal may join at any node."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product
from operator import itemgetter

import numpy as np

from reasoning.expressions import kernels
from reasoning.expressions.bitsets import Words, words
from reasoning.expressions.budget import Budget
from reasoning.expressions.labels import ExampleLabels
from reasoning.expressions.terms import Expression, joined

LONGEST = 40
PATIENCE = 12  # Lengths without a better expression, after which the search ends.
BATCH = 2**22  # Words read between two looks at the clock.

Path = tuple[int, ...]
Gap = tuple[Path, str, int, int]  # With a literal joined there: these examples, and those of the next that it covers.
Offer = tuple[
    float, Expression | None, Gap, Expression
]  # The score of an expression with a literal in one of its gaps.


class Beam:
    def __init__(self, literals: list[Expression], size: int, width: int, budget: Budget) -> None:
        """`literals` come shortest first."""
        self.literals, self.size, self.width, self.budget = literals, size, width, budget
        self.table = np.ascontiguousarray(words([each.bits for each in literals], size).T)
        lengths, starts = np.unique([each.length for each in literals], return_index=True)
        self.lengths: list[int] = lengths.tolist()
        self.starts = np.append(starts, len(literals))

    def front(self, labels: ExampleLabels) -> Iterator[tuple[float, Expression]]:
        """Ever longer expressions, each better on these labels than all before it, with their quality."""
        masks, labelled = words(labels, self.size), labels.everyone
        waiting = defaultdict[tuple[int, int], list[Offer]](list)
        self._offer(None, [((), "or", 0, labelled)], masks, waiting)
        record, reached, seen = -1.0, 0, set[int]()
        for length, view in product(range(1, LONGEST + 1), range(kernels.VIEWS)):
            if record == 1 or length > reached + PATIENCE:
                return
            for term in islice(_unseen(waiting[length, view], labelled, seen), self.width if view == 0 else 1):
                if (quality := labels.quality(term.bits)) > record:
                    record, reached = quality, length
                    yield quality, term
                # A tie goes to the innermost gap, where the conditions found so far bind the new literal too.
                self._offer(term, list(_gaps(term, term.bits, 0, labelled))[::-1], masks, waiting)

    def _offer(
        self, parent: Expression | None, gaps: list[Gap], masks: Words, waiting: dict[tuple[int, int], list[Offer]]
    ) -> None:
        """Files the best way to add a literal, for each length and view."""
        used = parent.length + 1 if parent else 0
        lengths = [used + length for length in self.lengths if used + length <= LONGEST]
        starts, step = self.starts[: len(lengths) + 1], max(1, BATCH // self.table.size)
        for first in range(0, len(gaps), step):
            self.budget.check()
            batch = gaps[first : first + step]
            kept, open_ = words([gap[2] for gap in batch], self.size), words([gap[3] for gap in batch], self.size)
            best, chosen = kernels.best_literals(self.table, starts, kept, open_, masks[0], masks[1])
            self.budget.tested += len(batch) * int(starts[-1]) * (parent is not None)  # The stock counted its own.
            for length, scores, places in zip(lengths, best.tolist(), chosen.tolist(), strict=True):
                for view, (gap, literal) in enumerate(places):
                    waiting[length, view].append((scores[view], parent, batch[gap], self.literals[literal]))


def _unseen(offers: list[Offer], labelled: int, seen: set[int]) -> Iterator[Expression]:
    """Best first, and one for each extension."""
    for _, parent, (path, kind, _, _), literal in sorted(offers, key=itemgetter(0), reverse=True):
        term = _grown(parent, path, kind, literal) if parent else literal
        if term.bits & labelled not in seen:
            seen.add(term.bits & labelled)
            yield term


def _gaps(node: Expression, whole: int, low: int, high: int, path: Path = (), within: str = "") -> Iterator[Gap]:
    """The whole expression covers `low` if this node is false everywhere, and `high` if it is true."""
    if within != "and":
        yield path, "and", low, whole
    if within != "or":
        yield path, "or", whole, high
    if node.kind in ("and", "or"):
        for side, part in enumerate(node.parts):
            beside = low | (high & node.parts[1 - side].bits)
            bounds = (low, beside) if node.kind == "and" else (beside, high)
            found = _gaps(part, whole, *bounds, (*path, side), node.kind)
            # Joining a link of a chain of one connective is the same as joining the chain or one of its operands.
            yield from (gap for gap in found if part.kind != node.kind or len(gap[0]) > len(path) + 1)


def _grown(node: Expression, path: Path, kind: str, literal: Expression) -> Expression:
    if not path:
        return joined(kind, node, literal)
    parts = list(node.parts)
    parts[path[0]] = _grown(parts[path[0]], path[1:], kind, literal)
    return joined(node.kind, *parts)
