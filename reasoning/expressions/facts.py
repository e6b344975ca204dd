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

    Args:
        size: The number of individuals.
        classes: The members of each class, as an array.
        roles: The edges of each role, as an array of sources and one of targets.
        numbers: For each numeric property, an array of holders, who may repeat, and one of their values.
        texts: For each textual property, the holders of each of its values.
        names: The names of the individuals that an expression may mention.
        subclasses: Pairs of classes, the narrower one first.
        subroles: Pairs of `Role`s, the narrower one first. Two roles are inverses if each is included in the other's
            inverse, and a role is symmetric if it is included in its own.
        transitive: The names of the transitive roles.
        inverses: Whether a search follows roles backwards too.

    >>> import numpy as np
    >>> facts = Facts(3, classes={"Fridge": np.array([2])}, subclasses=[("Fridge", "Appliance")])
    >>> facts.members["Appliance"].tolist()
    [2]
    """

    size: int
    classes: Mapping[str, Ints] = field(default_factory=dict)
    roles: Mapping[str, Pairs] = field(default_factory=dict)
    numbers: Mapping[str, tuple[Ints, Floats]] = field(default_factory=dict)
    texts: Mapping[str, Mapping[str, Ints]] = field(default_factory=dict)
    names: Mapping[int, str] = field(default_factory=dict)
    subclasses: Collection[tuple[str, str]] = ()
    subroles: Collection[tuple[Role, Role]] = ()
    transitive: Collection[str] = ()
    inverses: bool = True

    @cached_property
    def narrower(self) -> dict[str, list[str]]:
        """Each class with all that it includes, itself first."""
        return included(self.classes, self.subclasses)

    @cached_property
    def members(self) -> dict[str, Ints]:
        """The members of each class, with those of its subclasses."""
        return {
            name: _union([self.classes[subclass] for subclass in below if subclass in self.classes])
            for name, below in self.narrower.items()
        }

    @cached_property
    def steps(self) -> dict[Role, list[tuple[Pairs, bool]]]:
        """Each role as a union of sets of edges, and whether each set is followed any number of times.

        Transitive closures are never stored, since that of a sequence grows with the square of its length.
        """
        asserted = [Role(name, inverse) for name in self.roles for inverse in (False, True)]
        mirrored = [(narrow.inverted(), wide.inverted()) for narrow, wide in self.subroles]
        below = included(asserted, [*self.subroles, *mirrored])
        edges = {role: self._edges(subroles) for role, subroles in below.items()}
        steps = {}
        for role in sorted(below, key=lambda role: role.inverse):
            if role.name in self.transitive:
                steps[role] = [(edges[role], True)]
            else:
                chains = [(edges[subrole], True) for subrole in below[role] if subrole.name in self.transitive]
                steps[role] = [(edges[role], False), *chains]
        return steps

    def _edges(self, roles: list[Role]) -> Pairs:
        """The asserted edges of all these roles, each once."""
        keys = []  # One number for each edge, which is quick to deduplicate.
        for role in roles:
            if role.name in self.roles:
                sources, targets = self.roles[role.name]
                if role.inverse:
                    sources, targets = targets, sources
                keys.append(np.asarray(sources, np.int64) * self.size + targets)
        return np.divmod(_union(keys), max(self.size, 1))


def _union(arrays: list[Ints]) -> Ints:
    return np.unique(np.concatenate([NOBODY, *arrays]))


def included(terms: Collection[T], inclusions: Collection[tuple[T, T]]) -> dict[T, list[T]]:
    """For each class or role, itself and all that it includes, given pairs of a narrower and a wider one.

    They are taken in the order of their names, so that no result depends on the order of a file or a set.
    """
    every_term = {*terms, *(term for pair in inclusions for term in pair)}
    children: dict[T, list[T]] = {term: [] for term in sorted(every_term, key=str)}
    for narrow, wide in sorted(inclusions, key=str):
        children[wide].append(narrow)
    closure = {}
    for term in children:
        below = [term]
        met = {term}
        for parent in below:  # The list grows as it is read.
            below += [child for child in children[parent] if child not in met]
            met.update(children[parent])
        closure[term] = below
    return closure
