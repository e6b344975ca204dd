"""A beam for each length, over intersections and unions of literals. A literal may join at any node."""

from collections.abc import Iterator

import numpy as np

from reasoning.expressions import kernels
from reasoning.expressions.bitsets import words
from reasoning.expressions.budget import Budget
from reasoning.expressions.labels import Labels
from reasoning.expressions.terms import Term, joined

LONGEST = 40
PATIENCE = 12  # Lengths without a better expression, after which the search ends.
BATCH = 2**22  # Words read between two looks at the clock.

Path = tuple[int, ...]
Gap = tuple[Path, str, int, int]  # With a literal joined there: these examples, and those of the next that it covers.


class Beam:
    def __init__(self, literals: list[Term], size: int, width: int, budget: Budget) -> None:
        """`literals` come shortest first."""
        self.literals, self.size, self.width, self.budget = literals, size, width, budget
        self.table = np.ascontiguousarray(words([each.bits for each in literals], size).T)
        self.lengths, starts = np.unique([each.length for each in literals], return_index=True)
        self.starts = np.append(starts, len(literals))

    def front(self, labels: Labels) -> Iterator[tuple[float, Term]]:
        """Ever longer expressions, each better on these labels than all before it, with their quality."""
        masks, labelled = words(labels, self.size), labels.everyone
        waiting: list[list[tuple[float, int, Term | None, Gap]]] = [[] for _ in range(LONGEST + 1)]
        self._offer(None, -1.0, [((), "or", 0, labelled)], masks, waiting)
        record, reached, seen = -1.0, 0, set()
        for length, offers in enumerate(waiting):
            if record > 1 - 1e-9 or length > reached + PATIENCE:
                return
            taken = 0
            for score, literal, parent, (path, kind, _, _) in sorted(offers, key=lambda offer: -offer[0]):
                term = _grown(parent, path, kind, self.literals[literal]) if parent else self.literals[literal]
                if term.bits & labelled in seen:
                    continue
                seen.add(term.bits & labelled)
                if score > record + 1e-9:
                    record, reached = score, length
                    yield score, term
                self._offer(term, score, list(_gaps(term, term.bits, 0, labelled)), masks, waiting)
                if (taken := taken + 1) == self.width:
                    break

    def _offer(
        self,
        parent: Term | None,
        least: float,
        gaps: list[Gap],
        masks: np.ndarray,
        waiting: list[list[tuple[float, int, Term | None, Gap]]],
    ) -> None:
        """Files, by length, the best literal of each length for each gap, if it does better than `least`."""
        used = parent.length + 1 if parent else 0
        lengths = (self.lengths[self.lengths <= LONGEST - used] + used).tolist()
        starts, step = self.starts[: len(lengths) + 1], max(1, BATCH // self.table.size)
        for first in range(0, len(gaps), step):
            self.budget.check()
            batch = gaps[first : first + step]
            kept, open_ = words([gap[2] for gap in batch], self.size), words([gap[3] for gap in batch], self.size)
            chosen, scores = kernels.best_literals(self.table, starts, kept, open_, masks[0], masks[1])
            self.budget.tested += len(batch) * int(starts[-1]) * (parent is not None)
            for gap, literals, qualities in zip(batch, chosen.tolist(), scores.tolist(), strict=True):
                for length, literal, score in zip(lengths, literals, qualities, strict=True):
                    if score > least + 1e-9:
                        waiting[length].append((score, literal, parent, gap))


def _gaps(node: Term, whole: int, low: int, high: int, path: Path = (), within: str = "") -> Iterator[Gap]:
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


def _grown(node: Term, path: Path, kind: str, literal: Term) -> Term:
    if not path:
        return joined(kind, node, literal)
    parts = list(node.parts)
    parts[path[0]] = _grown(parts[path[0]], path[1:], kind, literal)
    return joined(node.kind, *parts)
