"""Extensions, projected on the individuals that matter: the examples, and what each path of roles leads to."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_, or_

import numpy as np
from numpy.typing import NDArray

from perception.errors import InputError
from reasoning.arrays import Ints
from reasoning.expressions import kernels
from reasoning.expressions.bitsets import Flags, packed, words
from reasoning.expressions.facts import NOBODY, Facts
from reasoning.language import concepts as c

BATCH = 2**19  # Edges and individuals visited between two looks at the clock.
NO_NUMBERS = (NOBODY, np.empty(0))
TESTS = {">=": np.greater_equal, "<=": np.less_equal, "=": np.equal}


class ExampleScope:
    """Some individuals, in order. Bit i of an extension stands for the i-th of them."""

    def __init__(self, facts: Facts, members: Ints, known: dict[bytes, "ExampleScope"] | None = None) -> None:
        self.facts = facts
        self.members = members
        self.size = len(members)
        self.everyone = (1 << self.size) - 1
        self.known = {} if known is None else known  # Paths that reach the same individuals share their work.
        self.position = np.full(facts.size, -1, np.int32)  # Of each individual among the members; -1 for the others.
        self.position[members] = np.arange(self.size)
        self.links: dict[c.Role, Link] = {}

    def bits(self, individuals: Ints) -> int:
        """The bitset of those of the individuals that are members."""
        flags = np.zeros((1, self.size + 1), np.bool_)  # The last flag takes all who are at position -1.
        flags[0, self.position[individuals]] = True
        return packed(flags[:, :-1])[0]

    def link(self, role: c.Role) -> "Link":
        if role not in self.links:
            self.links[role] = Link(self, role)
        return self.links[role]

    def extension(self, concept: c.Concept) -> int:
        """The bitset of the members that are instances of the concept."""
        facts = self.facts
        match concept:
            case c.TOP | c.BOTTOM:
                return self.everyone if concept == c.TOP else 0
            case c.Name(name):
                return self.bits(facts.members.get(name, NOBODY))
            case c.Nominal(name):
                named = [individual for individual, its_name in facts.names.items() if its_name == name]
                return self.bits(np.array(named, np.int64))
            case c.Not(operand):
                return self.everyone ^ self.extension(operand)
            case c.Connective(kind, operands) if kind in c.CONJUNCTIONS + c.DISJUNCTIONS:
                return reduce(and_ if kind in c.CONJUNCTIONS else or_, map(self.extension, operands))
            case c.Compare("=", role, str(text)):
                return self.bits(facts.texts.get(role.name, {}).get(text, NOBODY))
            case c.Compare(test, role, value) if test in TESTS:
                holders, values = facts.numbers.get(role.name, NO_NUMBERS)
                return self.bits(holders[TESTS[test](values, value)])
            case c.All(role, operand):
                return self.extension(c.Not(c.Some(role, c.Not(operand))))
            case c.Some(role, c.TOP) if role.name in facts.numbers or facts.texts.get(role.name):
                holders, _ = facts.numbers.get(role.name, NO_NUMBERS)
                return self.bits(np.concatenate([holders, *facts.texts.get(role.name, {}).values()]))
            case c.Some(role, operand):
                return self.extension(c.AtLeast(1, role, operand))
            case c.AtLeast(count, role, operand):
                link = self.link(role)
                if count > 1 and not link.simple:
                    raise InputError(f"{role.name} is or includes a transitive role, which OWL 2 does not count.")
                return packed(link.counts([link.scope.extension(operand)]) >= count)[0]
        raise InputError(f"a {type(concept).__name__} of this kind is not a crisp class expression.")

    def scope_of(self, flags: Flags) -> "ExampleScope":
        """The scope of the flagged individuals, which is made only once."""
        key = np.packbits(flags).tobytes()
        if key not in self.known:
            self.known[key] = ExampleScope(self.facts, np.flatnonzero(flags), self.known)
        return self.known[key]


class Link:
    """A role from the members of one scope, to `scope`: all that it reaches from them."""

    def __init__(self, source: ExampleScope, role: c.Role) -> None:
        facts = source.facts
        steps = facts.steps.get(role, [])
        self.role = role
        self.size = source.size
        self.simple = not any(repeated for _, repeated in steps)  # As OWL 2 calls a role with no transitive part.

        reaches = np.zeros((len(steps), facts.size), np.bool_)
        for reached, ((sources, targets), repeated) in zip(reaches, steps, strict=True):
            reached[targets[source.position[sources] >= 0]] = True
            if repeated:
                kernels.spread(reached, *_csr(facts.size, sources, targets))
        self.scope = source.scope_of(np.logical_or.reduce(reaches))

        # For each step, the four arrays of edges that `count_fillers` takes.
        self.backwards = []
        position = self.scope.position
        for reached, ((sources, targets), repeated) in zip(reaches, steps, strict=True):
            first = source.position[sources] >= 0
            onward = reached[sources] & repeated
            to_holders = _csr(self.scope.size, position[targets[first]], source.position[sources[first]])
            along_chain = _csr(self.scope.size, position[targets[onward]], position[sources[onward]])
            self.backwards.append((*to_holders, *along_chain))
        # The array cells that counting one set of fillers may visit.
        self.cost = 1 + self.size + sum(len(array) for step in self.backwards for array in step)

    def counts(self, fillers: Sequence[int]) -> NDArray[np.int32]:
        """How many of each set of fillers each source has. Unless the role is simple, only zero or not is exact."""
        table = words(fillers, self.scope.size)
        counts = np.zeros((len(fillers), self.size), np.int32)
        for step in self.backwards:
            kernels.count_fillers(table, *step, counts)
        return counts

    def batches(self, count: int) -> Iterator[slice]:
        """Slices of `count` fillers, each small enough to count between two looks at the clock."""
        step = max(1, min(256, BATCH // self.cost))
        return (slice(start, start + step) for start in range(0, count, step))


def _csr(size: int, sources: NDArray[np.integer], targets: NDArray[np.integer]) -> tuple[Ints, NDArray[np.int32]]:
    """Edges in CSR form. They carry no degrees, which would triple the memory of every link."""
    offsets = np.concatenate([[0], np.bincount(sources, minlength=size).cumsum()])
    return offsets, targets[np.argsort(sources, kind="stable")].astype(np.int32)
