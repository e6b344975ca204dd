"""A crisp interpretation in arrays, and what its hierarchies entail."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from reasoning.arrays import Floats, Ints
from reasoning.language.concepts import Role

T = TypeVar("T")
Pairs = tuple[Ints, Ints]
NOBODY: Ints = np.empty(0, np.int64)


@dataclass(frozen=True)
class Facts:
    """What is asserted of the individuals 0 to size − 1. Whatever does not follow from it is false.

    A role's inverse is stated as two inclusions, and symmetry as the inclusion of a role in its own inverse.
    """

    size: int
    classes: Mapping[str, Ints] = field(default_factory=dict)  # The members.
    roles: Mapping[str, Pairs] = field(default_factory=dict)  # Sources and targets.
    numbers: Mapping[str, tuple[Ints, Floats]] = field(default_factory=dict)  # Holders, who may repeat, and values.
    texts: Mapping[str, Mapping[str, Ints]] = field(default_factory=dict)  # The holders of each value.
    names: Mapping[int, str] = field(default_factory=dict)  # Individuals that an expression may name.
    subclasses: Collection[tuple[str, str]] = ()  # The narrower one first.
    subroles: Collection[tuple[Role, Role]] = ()
    transitive: Collection[str] = ()
    inverses: bool = True  # Whether a search follows roles backwards too.

    @cached_property
    def narrower(self) -> dict[str, list[str]]:
        """Each class with all that it includes, itself first."""
        return included(self.classes, self.subclasses)

    @cached_property
    def members(self) -> dict[str, Ints]:
        return {
            name: np.unique(np.concatenate([NOBODY, *(self.classes[each] for each in below if each in self.classes)]))
            for name, below in self.narrower.items()
        }

    @cached_property
    def steps(self) -> dict[Role, list[tuple[Pairs, bool]]]:
        """Each role as a union of sets of edges, and whether each set is followed any number of times.

        Transitive closures are never stored, since that of a sequence grows with the square of its length.
        """
        told = [Role(name, inverse) for name in self.roles for inverse in (False, True)]
        below = included(told, [*self.subroles, *((a.inverted(), b.inverted()) for a, b in self.subroles)])
        edges = {role: self._edges(included) for role, included in below.items()}
        return {
            role: [(edges[role], True)]
            if role.name in self.transitive
            else [(edges[role], False), *((edges[each], True) for each in below[role] if each.name in self.transitive)]
            for role in sorted(below, key=lambda role: role.inverse)
        }

    def _edges(self, roles: list[Role]) -> Pairs:
        told = [self.roles[role.name][:: -1 if role.inverse else 1] for role in roles if role.name in self.roles]
        keys = [np.asarray(sources, np.int64) * self.size + targets for sources, targets in told]
        return np.divmod(np.unique(np.concatenate([NOBODY, *keys])), max(self.size, 1))


def included(terms: Collection[T], inclusions: Collection[tuple[T, T]]) -> dict[T, list[T]]:
    """In the order of their names, so that no result depends on the order of a file or a set."""
    direct: dict[T, list[T]] = {
        term: [] for term in sorted({*terms, *(term for pair in inclusions for term in pair)}, key=str)
    }
    for narrow, wide in sorted(inclusions, key=str):
        direct[wide].append(narrow)
    found = {}
    for term in direct:
        below, met = [term], {term}
        for each in below:
            below += [narrow for narrow in direct[each] if narrow not in met]
            met.update(direct[each])
        found[term] = below
    return found
