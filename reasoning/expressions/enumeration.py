"""The expressions of each length on each scope, shortest first and one for each extension. It sees no labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from random import Random

import numpy as np

from reasoning.expressions import kernels
from reasoning.expressions.bitsets import packed
from reasoning.expressions.budget import Budget
from reasoning.expressions.expression import Expression, atom, joined
from reasoning.expressions.scopes import ExampleScope, Link
from reasoning.language import concepts as c

THRESHOLDS = 32  # Quantiles of a number that are tried as bounds, on the examples.
INNER_THRESHOLDS = 10  # The same, on their fillers.
CARDINALITIES = 6  # Numbers that are tried in `min` and `max`, for each role and filler.
SHARED = 3  # A text or an individual is named only where this many have it, since a rarer one identifies them.
BREADTH = 1500  # Fillers of one length for one role. Where there are more, a sample stands for them.
BREADTH_BITS = 2**25  # On a large scope the sample is smaller, so that its extensions fit in this many bits.


class ExpressionEnumerator:
    """Builds expressions on demand, from the shorter ones, and keeps them. All searches draw on it."""

    def __init__(self, examples: ExampleScope, budget: Budget, seed: int) -> None:
        self.examples = examples
        self.budget = budget
        self.random = Random(seed)
        self.atoms: dict[ExampleScope, list[Expression]] = {}
        self._literals: dict[tuple[ExampleScope, int], list[Expression]] = {}
        self._compounds: dict[tuple[ExampleScope, int], list[Expression]] = {}
        self._shortest: dict[ExampleScope, dict[int, int]] = defaultdict(dict)

    def literals(self, scope: ExampleScope, length: int) -> list[Expression]:
        """The atoms and restrictions of this length."""
        if length > 0 and (scope, length) not in self._literals:
            self.literals(scope, length - 1)  # The shorter ones claim their extensions first.
            self._literals[scope, length] = self._new_literals(scope, length)
        return self._literals.get((scope, length), [])

    def expressions(self, scope: ExampleScope, length: int) -> list[Expression]:
        """The literals, intersections and unions of this length."""
        if length > 0 and (scope, length) not in self._compounds:
            self._compounds[scope, length] = self.literals(scope, length) + self._new_compounds(scope, length)
        return self._compounds.get((scope, length), [])

    def _new_literals(self, scope: ExampleScope, length: int) -> list[Expression]:
        if scope not in self.atoms:
            self.atoms[scope] = list(self._atoms(scope))
            self.budget.hold(len(self.atoms[scope]), scope.size)
        literals = self.novel(scope, [literal for literal in self.atoms[scope] if literal.length == length])
        for role in scope.facts.steps:
            room = length - _restriction_length(role)
            if room > 0 and (scope.facts.inverses or not role.inverse):
                for batch in self._restrictions(scope, self._link(scope, role), room):
                    literals += self.novel(scope, batch)
        return literals

    def _new_compounds(self, scope: ExampleScope, length: int) -> list[Expression]:
        compounds = []
        for left_length in range(1, (length + 1) // 2):
            left = self.literals(scope, left_length)
            right = self.expressions(scope, length - 1 - left_length)
            picks = self._sample(scope, len(left) * len(right))
            pairs = [(left[pick // len(right)], right[pick % len(right)]) for pick in picks]
            for kind in ("and", "or"):
                self.budget.check()
                compounds += self.novel(scope, [joined(kind, *pair) for pair in pairs])
        return compounds

    def _sample(self, scope: ExampleScope, count: int) -> Iterable[int]:
        """The numbers below `count`, or a sorted random sample of them if they are too many."""
        most = max(64, min(BREADTH, BREADTH_BITS // (scope.size + 1)))
        return range(count) if count <= most else sorted(self.random.sample(range(count), most))

    def novel(self, scope: ExampleScope, expressions: list[Expression]) -> list[Expression]:
        """Those of the expressions whose extension was not met before, or only with a longer expression."""
        shortest = self._shortest[scope]
        kept = []
        for expression in expressions:
            if expression.length < shortest.get(expression.bits, expression.length + 1):
                shortest[expression.bits] = expression.length
                kept.append(expression)
        if scope is self.examples:
            self.budget.tested += len(expressions)
        self.budget.hold(len(kept), scope.size)
        return kept

    def _link(self, scope: ExampleScope, role: c.Role) -> Link:
        """The scope's link by the role. The budget is charged for a new link, and for a new scope at its end."""
        self.budget.check()
        if role not in scope.links:
            scopes_before = len(scope.known)
            link = scope.link(role)
            new_scopes = len(scope.known) - scopes_before
            self.budget.held += 8 * link.cost + 4 * scope.facts.size * new_scopes
        return scope.link(role)

    def _atoms(self, scope: ExampleScope) -> Iterator[Expression]:
        """⊤, ⊥, and each test that some but not all of the scope pass, with its negation."""
        yield atom(c.TOP, scope.everyone)
        yield atom(c.BOTTOM, 0)
        for concept, length in self._tests(scope):
            self.budget.check()
            bits = scope.extension(concept)
            if 0 < bits < scope.everyone:
                yield atom(concept, bits, length)
                yield atom(c.Not(concept), scope.everyone ^ bits, length + 1)

    def _tests(self, scope: ExampleScope) -> Iterator[tuple[c.Concept, int]]:
        """The classes, text values and numeric bounds that are worth testing, each with its length."""
        facts = scope.facts
        # Of two classes that do equally well, the wider assumes less.
        for name in sorted(facts.members, key=lambda name: -len(facts.members[name])):
            yield c.Name(name), 1
        for name, holders_of in sorted(facts.texts.items()):
            for text, holders in sorted(holders_of.items()):
                if len(holders) >= SHARED and (scope.position[holders] >= 0).sum() >= SHARED:
                    yield c.Compare("=", c.Role(name), text), 2
        most = THRESHOLDS if scope is self.examples else INNER_THRESHOLDS
        for name, (holders, values) in sorted(facts.numbers.items()):
            values = np.sort(values[(scope.position[holders] >= 0) & np.isfinite(values)])
            cuts = np.unique(values)
            if len(cuts) > most:
                cuts = np.unique(values[np.linspace(0, len(values) - 1, most + 1).astype(np.int64)])
            for cut, test in product(cuts.tolist(), (">=", "<=")):
                yield c.Compare(test, c.Role(name), cut), 3

    def _restrictions(self, scope: ExampleScope, link: Link, room: int) -> Iterator[list[Expression]]:
        """Batches of restrictions on the link. `room` is the length that is left for the filler and any number."""
        if not link.scope.size:
            return
        fillers = self._fillers(link, room)
        if room == 1:
            fillers += self._nominals(link)
        yield from self.restricted(link, "some", fillers)
        yield from self.restricted(link, "only", self._fillers(link, room))
        if link.simple:
            yield from self._cardinalities(scope, link, self._fillers(link, room - 1))

    def _fillers(self, link: Link, length: int) -> list[Expression]:
        """The expressions of this length on what the link reaches, or a sample of them."""
        fillers = self.expressions(link.scope, length)
        return [fillers[pick] for pick in self._sample(link.scope, len(fillers))]

    def _nominals(self, link: Link) -> list[Expression]:
        """The fillers for `value`: individuals that many share, but no example, which an expression must not list."""
        members = link.scope.members
        names = link.scope.facts.names
        offsets, *_ = link.backwards[0]
        holders = np.diff(offsets)
        is_example = self.examples.position[members] >= 0
        shared = np.flatnonzero((holders >= SHARED) & ~is_example)
        commonest = shared[np.argsort(-holders[shared], kind="stable")]
        named = [position for position in commonest.tolist() if int(members[position]) in names]
        return [atom(c.Nominal(names[int(members[position])]), 1 << position) for position in named[:BREADTH]]

    def restricted(
        self, link: Link, kind: str, fillers: list[Expression], number: int = 1
    ) -> Iterator[list[Expression]]:
        """Batches with one restriction of this kind on each filler."""
        extra = _restriction_length(link.role)
        if kind in ("min", "max"):
            extra += 1
        # `only` holds where no filler is in the complement.
        flip = link.scope.everyone if kind == "only" else 0
        for batch in link.batches(len(fillers)):
            self.budget.check()
            counts = link.counts([filler.bits ^ flip for filler in fillers[batch]])
            if kind == "only":
                holds = counts == 0
            elif kind == "max":
                holds = counts <= number
            else:
                holds = counts >= number
            yield [
                Expression(bits, filler.length + extra, kind, (filler,), link, number)
                for bits, filler in zip(packed(holds), fillers[batch], strict=True)
            ]

    def _cardinalities(self, scope: ExampleScope, link: Link, fillers: list[Expression]) -> Iterator[list[Expression]]:
        """Batches of `min` and `max` restrictions on the fillers, with numbers that occur in the data."""
        extra = _restriction_length(link.role) + 1
        for batch in link.batches(len(fillers)):
            self.budget.check()
            counts = link.counts([filler.bits for filler in fillers[batch]])
            cuts = kernels.cardinalities(counts, CARDINALITIES)
            extensions = packed(counts[cuts[:, 0]] >= cuts[:, 1:])
            restrictions = []
            for (row, count), bits in zip(cuts.tolist(), extensions, strict=True):
                filler = fillers[batch.start + row]
                length = filler.length + extra
                restrictions.append(Expression(bits, length, "min", (filler,), link, count))
                restrictions.append(Expression(scope.everyone ^ bits, length, "max", (filler,), link, count - 1))
            yield restrictions


def _restriction_length(role: c.Role) -> int:
    """The length of a quantifier, its role and any `inverse`."""
    return 3 if role.inverse else 2
