"""The expressions of each length on each scope, shortest first and one for each extension. It sees no labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from random import Random

import numpy as np

from reasoning.expressions import kernels
from reasoning.expressions.bitsets import packed
from reasoning.expressions.budget import Budget
from reasoning.expressions.scopes import ExampleScope, Link
from reasoning.expressions.terms import Expression, atom, joined
from reasoning.language import concepts as c

THRESHOLDS, INNER_THRESHOLDS = 32, 10  # Of a number, on the examples and on their fillers.
CARDINALITIES = 6
SHARED = 3  # A text or an individual is named only where this many have it, since a rarer one identifies them.
BREADTH = 1500  # Fillers of one length for one role. Where there are more, a sample stands for them.
BREADTH_BITS = 2**25


class ExpressionEnumerator:
    def __init__(self, examples: ExampleScope, budget: Budget, seed: int) -> None:
        self.examples, self.budget, self.random = examples, budget, Random(seed)
        self.atoms: dict[ExampleScope, list[Expression]] = {}
        self._literals: dict[tuple[ExampleScope, int], list[Expression]] = {}
        self._compounds: dict[tuple[ExampleScope, int], list[Expression]] = {}
        self._shortest: dict[ExampleScope, dict[int, int]] = defaultdict(dict)

    def literals(self, scope: ExampleScope, length: int) -> list[Expression]:
        """Atoms and restrictions."""
        if length > 0 and (scope, length) not in self._literals:
            self.literals(scope, length - 1)
            if scope not in self.atoms:
                self.atoms[scope] = list(self._atoms(scope))
                self.budget.hold(len(self.atoms[scope]), scope.size)
            found = self.novel(scope, [each for each in self.atoms[scope] if each.length == length])
            for role in scope.facts.steps:
                if length > 2 + role.inverse and (scope.facts.inverses or not role.inverse):
                    for batch in self._restrictions(scope, self._link(scope, role), length - 2 - role.inverse):
                        found += self.novel(scope, batch)
            self._literals[scope, length] = found
        return self._literals.get((scope, length), [])

    def expressions(self, scope: ExampleScope, length: int) -> list[Expression]:
        """Literals, and their intersections and unions."""
        if length > 0 and (scope, length) not in self._compounds:
            literals, found = self.literals(scope, length), []
            for first in range(1, (length + 1) // 2):
                left, right = self.literals(scope, first), self.expressions(scope, length - 1 - first)
                picks = self._sample(scope, len(left) * len(right))
                pairs = [(left[pick // len(right)], right[pick % len(right)]) for pick in picks]
                for kind in ("and", "or"):
                    self.budget.check()
                    found += self.novel(scope, [joined(kind, *pair) for pair in pairs])
            self._compounds[scope, length] = literals + found
        return self._compounds.get((scope, length), [])

    def _sample(self, scope: ExampleScope, count: int) -> Iterable[int]:
        most = max(64, min(BREADTH, BREADTH_BITS // (scope.size + 1)))
        return range(count) if count <= most else sorted(self.random.sample(range(count), most))

    def novel(self, scope: ExampleScope, terms: list[Expression]) -> list[Expression]:
        """Those whose extension was not met before, or only with a longer expression."""
        shortest, found = self._shortest[scope], []
        for term in terms:
            if term.length < shortest.get(term.bits, term.length + 1):
                shortest[term.bits] = term.length
                found.append(term)
        self.budget.tested += len(terms) * (scope is self.examples)
        self.budget.hold(len(found), scope.size)
        return found

    def _link(self, scope: ExampleScope, role: c.Role) -> Link:
        self.budget.check()
        if role not in scope.links:
            known = len(scope.known)
            self.budget.held += 8 * scope.link(role).cost + 4 * scope.facts.size * (len(scope.known) - known)
        return scope.link(role)

    def _atoms(self, scope: ExampleScope) -> Iterator[Expression]:
        yield atom(c.TOP, scope.everyone)
        yield atom(c.BOTTOM, 0)
        for concept, length in self._tests(scope):
            self.budget.check()
            if 0 < (bits := scope.extension(concept)) < scope.everyone:
                yield atom(concept, bits, length)
                yield atom(c.Not(concept), scope.everyone ^ bits, length + 1)

    def _tests(self, scope: ExampleScope) -> Iterator[tuple[c.Concept, int]]:
        facts = scope.facts
        # Of two classes that do equally well, the wider assumes less.
        yield from ((c.Name(name), 1) for name in sorted(facts.members, key=lambda name: -len(facts.members[name])))
        for name, holders_of in sorted(facts.texts.items()):
            for text, holders in sorted(holders_of.items()):
                if len(holders) >= SHARED and (scope.position[holders] >= 0).sum() >= SHARED:
                    yield c.Compare("=", c.Role(name), text), 2
        most = THRESHOLDS if scope is self.examples else INNER_THRESHOLDS
        for name, (holders, values) in sorted(facts.numbers.items()):
            values = np.sort(values[(scope.position[holders] >= 0) & np.isfinite(values)])
            if len(cuts := np.unique(values)) > most:
                cuts = np.unique(values[np.linspace(0, len(values) - 1, most + 1).astype(np.int64)])
            for cut, test in product(cuts.tolist(), (">=", "<=")):
                yield c.Compare(test, c.Role(name), cut), 3

    def _restrictions(self, scope: ExampleScope, link: Link, room: int) -> Iterator[list[Expression]]:
        """In batches. `room` is the length that is left for a filler and, if there is one, a number."""
        if not link.scope.size:
            return
        for kind in ("some", "only", "min") if link.simple else ("some", "only"):
            fillers = self.expressions(link.scope, room - (kind == "min"))
            fillers = [fillers[pick] for pick in self._sample(link.scope, len(fillers))]
            if kind == "some" and room == 1:
                fillers += self._values(link)
            yield from self.restricted(link, kind, fillers) if kind != "min" else self._counted(scope, link, fillers)

    def _values(self, link: Link) -> list[Expression]:
        """Examples are never named: an expression must not list them."""
        scope, names = link.scope, link.scope.facts.names
        holders = np.diff(link.backwards[0][0])
        shared = np.flatnonzero((holders >= SHARED) & (self.examples.position[scope.members] < 0))
        commonest = shared[np.argsort(-holders[shared], kind="stable")]
        named = [at for at in commonest.tolist() if int(scope.members[at]) in names][:BREADTH]
        return [atom(c.Nominal(names[int(scope.members[at])]), 1 << at) for at in named]

    def restricted(
        self, link: Link, kind: str, fillers: list[Expression], number: int = 1
    ) -> Iterator[list[Expression]]:
        """One restriction on each filler, in batches."""
        extra, flip = 2 + link.role.inverse + (kind in ("min", "max")), link.scope.everyone * (kind == "only")
        for batch in link.batches(len(fillers)):
            self.budget.check()
            counts = link.counts([filler.bits ^ flip for filler in fillers[batch]])
            holds = counts == 0 if kind == "only" else counts <= number if kind == "max" else counts >= number
            yield [
                Expression(bits, filler.length + extra, kind, (filler,), link, number)
                for bits, filler in zip(packed(holds), fillers[batch], strict=True)
            ]

    def _counted(self, scope: ExampleScope, link: Link, fillers: list[Expression]) -> Iterator[list[Expression]]:
        for batch in link.batches(len(fillers)):
            self.budget.check()
            counts, found = link.counts([filler.bits for filler in fillers[batch]]), []
            cuts = kernels.cardinalities(counts, CARDINALITIES)
            for (row, count), bits in zip(cuts.tolist(), packed(counts[cuts[:, 0]] >= cuts[:, 1:]), strict=True):
                filler = fillers[batch.start + row]
                length = filler.length + 3 + link.role.inverse
                found.append(Expression(bits, length, "min", (filler,), link, count))
                found.append(Expression(scope.everyone ^ bits, length, "max", (filler,), link, count - 1))
            yield found
