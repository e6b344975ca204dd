"""Extensions, projected on the individuals that matter: the examples, and what each path of roles leads to."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_, or_

import numpy as np
from numpy.typing import NDArray

from perception.errors import InputError
from reasoning.arrays import Ints
from reasoning.expressions import kernels
from reasoning.expressions.bitsets import packed, words
from reasoning.expressions.facts import NOBODY, Facts
from reasoning.language import concepts as c

BATCH = 2**19  # Edges and individuals visited between two looks at the clock.
TESTS = {">=": np.greater_equal, "<=": np.less_equal, "=": np.equal}


class ExampleScope:
    """Some individuals, in order. Bit i of an extension stands for the i-th of them."""

    def __init__(self, facts: Facts, members: Ints, known: dict[bytes, "ExampleScope"] | None = None) -> None:
        self.facts, self.members, self.size = facts, members, len(members)
        self.everyone = (1 << self.size) - 1
        self.known = {} if known is None else known  # Paths that reach the same individuals share their work.
        self.position = np.full(facts.size, -1, np.int32)
        self.position[members] = np.arange(self.size)
        self.links: dict[c.Role, Link] = {}

    def bits(self, individuals: Ints) -> int:
        flags = np.zeros((1, self.size + 1), np.bool_)
        flags[0, self.position[individuals]] = True
        return packed(flags[:, :-1])[0]

    def link(self, role: c.Role) -> "Link":
        if role not in self.links:
            self.links[role] = Link(self, role)
        return self.links[role]

    def extension(self, concept: c.Concept) -> int:
        facts = self.facts
        match concept:
            case c.TOP | c.BOTTOM:
                return self.everyone if concept == c.TOP else 0
            case c.Name(name):
                return self.bits(facts.members.get(name, NOBODY))
            case c.Nominal(name):
                return self.bits(np.array([each for each, own in facts.names.items() if own == name], np.int64))
            case c.Not(operand):
                return self.everyone ^ self.extension(operand)
            case c.Connective(kind, operands) if kind in c.CONJUNCTIONS + c.DISJUNCTIONS:
                return reduce(and_ if kind in c.CONJUNCTIONS else or_, map(self.extension, operands))
            case c.Compare("=", role, str(text)):
                return self.bits(facts.texts.get(role.name, {}).get(text, NOBODY))
            case c.Compare(test, role, value) if test in TESTS:
                holders, values = facts.numbers.get(role.name, (NOBODY, np.empty(0)))
                return self.bits(holders[TESTS[test](values, value)])
            case c.All(role, operand):
                return self.extension(c.Not(c.Some(role, c.Not(operand))))
            case c.Some(role, c.TOP) if role.name in facts.numbers or facts.texts.get(role.name):
                holders = facts.numbers.get(role.name, (NOBODY,))[0]
                return self.bits(np.concatenate([holders, *facts.texts.get(role.name, {}).values()]))
            case c.Some(role, operand):
                return self.extension(c.AtLeast(1, role, operand))
            case c.AtLeast(count, role, operand):
                link = self.link(role)
                if count > 1 and not link.simple:
                    raise InputError(f"{role.name} is or includes a transitive role, which OWL 2 does not count.")
                return packed(link.counts([link.scope.extension(operand)]) >= count)[0]
        raise InputError(f"a {type(concept).__name__} of this kind is not a crisp class expression.")


class Link:
    """A role from the members of one scope, to `scope`: all that it reaches from them."""

    def __init__(self, source: ExampleScope, role: c.Role) -> None:
        facts, steps = source.facts, source.facts.steps.get(role, [])
        self.role, self.size = role, source.size
        self.simple = not any(repeated for _, repeated in steps)
        reaches = np.zeros((len(steps), facts.size), np.bool_)
        for reached, ((sources, targets), repeated) in zip(reaches, steps, strict=True):
            reached[targets[source.position[sources] >= 0]] = True
            if repeated:
                kernels.spread(reached, *_rows(facts.size, sources, targets))
        anywhere = reaches.any(axis=0)
        if (key := np.packbits(anywhere).tobytes()) not in source.known:
            source.known[key] = ExampleScope(facts, np.flatnonzero(anywhere), source.known)
        self.scope = scope = source.known[key]
        self.backwards = []
        for reached, ((sources, targets), repeated) in zip(reaches, steps, strict=True):
            first, later = source.position[sources] >= 0, reached[sources] & repeated
            self.backwards.append(
                _rows(scope.size, scope.position[targets[first]], source.position[sources[first]])
                + _rows(scope.size, scope.position[targets[later]], scope.position[sources[later]])
            )
        self.cost = 1 + self.size + sum(len(array) for step in self.backwards for array in step)

    def counts(self, fillers: Sequence[int]) -> NDArray[np.int32]:
        """How many of each set of fillers each source has. Unless the role is simple, only zero or not is exact."""
        table, counts = words(fillers, self.scope.size), np.zeros((len(fillers), self.size), np.int32)
        for step in self.backwards:
            kernels.count_fillers(table, *step, counts)
        return counts

    def batches(self, count: int) -> Iterator[slice]:
        step = max(1, min(256, BATCH // self.cost))
        return (slice(start, start + step) for start in range(0, count, step))


def _rows(size: int, sources: NDArray[np.integer], targets: NDArray[np.integer]) -> tuple[Ints, NDArray[np.int32]]:
    """Edges in CSR form. They carry no degrees, which would triple the memory of every link."""
    offsets = np.concatenate([[0], np.bincount(sources, minlength=size).cumsum()])
    return offsets, targets[np.argsort(sources, kind="stable")].astype(np.int32)
