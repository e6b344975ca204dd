"""A beam for each length, over intersections and unions of literals. A literal may join at any node."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product
from operator import itemgetter

import numpy as np

from reasoning.expressions import kernels
from reasoning.expressions.bitsets import Words, words
from reasoning.expressions.budget import Budget
from reasoning.expressions.expression import Expression, joined
from reasoning.expressions.labels import ExampleLabels

LONGEST = 40
PATIENCE = 12  # Lengths without a better expression, after which the search ends.
BATCH = 2**22  # Words read between two looks at the clock.

Path = tuple[int, ...]  # The way from the root of an expression to a node: 0 for left, and 1 for right.
# A place where a literal can be joined: the node, the connective, the examples that are then covered whatever the
# literal is, and those that are covered if it covers them. Plain tuples, since a search makes very many.
Gap = tuple[Path, str, int, int]
# An expression that is scored but not yet built: its score, and the parent, gap and literal that make it.
Candidate = tuple[float, Expression | None, Gap, Expression]
Candidates = dict[tuple[int, int], list[Candidate]]  # By length and criterion.


class Beam:
    """Grows expressions from the literals, which come shortest first, on `size` examples.

    Of each length it keeps the `width` expressions of best quality, the purest one and the most covering one.
    """

    def __init__(self, literals: list[Expression], size: int, width: int, budget: Budget) -> None:
        self.literals = literals
        self.size = size
        self.width = width
        self.budget = budget
        self.table = np.ascontiguousarray(words([literal.bits for literal in literals], size).T)
        lengths, starts = np.unique([literal.length for literal in literals], return_index=True)
        self.lengths: list[int] = lengths.tolist()
        self.starts = np.append(starts, len(literals))

    def front(self, labels: ExampleLabels) -> Iterator[tuple[float, Expression]]:
        """Ever longer expressions, each better on these labels than all before it, with their quality."""
        masks = words(labels, self.size)
        labelled = labels.everyone
        candidates: Candidates = defaultdict(list)
        self._add_candidates(None, [((), "or", 0, labelled)], masks, candidates)
        best_quality = -1.0
        best_length = 0
        seen: set[int] = set()
        for length, criterion in product(range(1, LONGEST + 1), range(kernels.CRITERIA)):
            if best_quality == 1 or length > best_length + PATIENCE:
                return
            width = self.width if criterion == 0 else 1
            for expression in islice(_unseen(candidates[length, criterion], labelled, seen), width):
                quality = labels.quality(expression.bits)
                if quality > best_quality:
                    best_quality = quality
                    best_length = length
                    yield quality, expression
                gaps = list(_gaps(expression, expression.bits, 0, labelled))
                # A tie goes to the innermost gap, where the conditions found so far bind the new literal too.
                gaps.reverse()
                self._add_candidates(expression, gaps, masks, candidates)

    def _add_candidates(self, parent: Expression | None, gaps: list[Gap], masks: Words, candidates: Candidates) -> None:
        """Adds the best way to join a literal to the parent, for each length and criterion."""
        used = parent.length + 1 if parent else 0
        lengths = [used + length for length in self.lengths if used + length <= LONGEST]
        starts = self.starts[: len(lengths) + 1]
        step = max(1, BATCH // self.table.size)
        for first in range(0, len(gaps), step):
            self.budget.check()
            batch = gaps[first : first + step]
            kept = words([always for _, _, always, _ in batch], self.size)
            open_ = words([possibly for _, _, _, possibly in batch], self.size)
            best, chosen = kernels.best_literals(self.table, starts, kept, open_, masks[0], masks[1])
            if parent is not None:  # The enumerator has counted the literals by themselves.
                self.budget.tested += len(batch) * int(starts[-1])
            for length, scores, choices in zip(lengths, best.tolist(), chosen.tolist(), strict=True):
                for criterion, (gap, literal) in enumerate(choices):
                    candidate = (scores[criterion], parent, batch[gap], self.literals[literal])
                    candidates[length, criterion].append(candidate)


def _unseen(candidates: list[Candidate], labelled: int, seen: set[int]) -> Iterator[Expression]:
    """The candidates as expressions, best first, leaving out each whose extension has been seen."""
    for _, parent, (path, kind, _, _), literal in sorted(candidates, key=itemgetter(0), reverse=True):
        expression = _grown(parent, path, kind, literal) if parent else literal
        if expression.bits & labelled not in seen:
            seen.add(expression.bits & labelled)
            yield expression


def _gaps(node: Expression, whole: int, low: int, high: int, path: Path = (), within: str = "") -> Iterator[Gap]:
    """The places at or below the node where a literal can be joined. `within` is the connective above the node.

    The whole expression covers `whole` now. It would cover `low` if this node were false everywhere, and `high` if it
    were true everywhere.
    """
    if within != "and":
        yield path, "and", low, whole
    if within != "or":
        yield path, "or", whole, high
    if node.kind in ("and", "or"):
        for side, part in enumerate(node.parts):
            beside = low | (high & node.parts[1 - side].bits)
            bounds = (low, beside) if node.kind == "and" else (beside, high)
            for gap in _gaps(part, whole, *bounds, (*path, side), node.kind):
                # Joining a link of a chain of one connective is the same as joining the chain or one of its operands.
                if part.kind != node.kind or len(gap[0]) > len(path) + 1:
                    yield gap


def _grown(node: Expression, path: Path, kind: str, literal: Expression) -> Expression:
    """The expression with the literal joined to the node at the end of the path."""
    if not path:
        return joined(kind, node, literal)
    parts = list(node.parts)
    parts[path[0]] = _grown(parts[path[0]], path[1:], kind, literal)
    return joined(node.kind, *parts)
