"""What the evaluator sees of a domain: sorts of individuals, columns over them, and roles between them."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from reasoning.arrays import Floats, Ints
from reasoning.language.concepts import Role

Trapezoid = tuple[float, float, float, float]


class Column(NamedTuple):
    """Names one value for each individual of a sort. `kind` is concept, nominal, self or feature."""

    sort: str
    kind: str
    name: str


class Edges(NamedTuple):
    """A role in CSR form: the edges of individual i are those from offsets[i] up to offsets[i + 1]."""

    offsets: Ints
    targets: Ints
    degrees: Floats

    @classmethod
    def of(cls, size: int, sources: Ints, targets: Ints, degrees: Floats) -> "Edges":
        """The role with these edges, given in any order, on `size` individuals."""
        order = np.argsort(sources, kind="stable")
        return cls(np.searchsorted(sources[order], np.arange(size + 1)), targets[order], degrees[order])


@dataclass(frozen=True)
class Range:
    """A role given by nearness, such as "the events of the last ten minutes". Its edges are never stored.

    Targets are of the sort `target`, and sorted by their feature `key`, a whole number such as a time. An edge's
    degree is the lesser of the target's `certainty` feature and its key's membership in the trapezoid `shape`. The
    rising side is measured from the source's feature `lower`, and the falling side from its feature `upper`. Sources
    are sorted by both.
    """

    target: str
    key: str
    lower: str
    upper: str
    shape: Trapezoid = (0, 0, 0, 0)


@dataclass(frozen=True)
class Signature:
    """The names that interpretations supply, by sort. Programs are compiled against this, not against data."""

    concepts: Mapping[str, Set[str]]
    roles: Mapping[tuple[str, Role], str | Range]  # For stored edges, the sort of their targets.
    features: Mapping[str, Set[str]] = field(default_factory=dict)
    universal: Mapping[str, Set[str]] = field(default_factory=dict)  # Concepts that hold of a whole sort.
    named: Set[str] = frozenset()  # Sorts whose individuals have names, and loops.


class Interpretation(NamedTuple):
    """The data that a program runs on: the size of each sort, its columns, and the edges of its roles.

    A concept without a column is 0, a feature without one is missing, and a role without edges is empty.
    """

    sizes: Mapping[str, int]
    columns: Mapping[Column, Floats]
    edges: Mapping[tuple[str, Role], Edges]


def feature_value(value: float | str) -> float:
    """The value as a number. A text becomes a 52-bit digest, which only equality tests can use."""
    if isinstance(value, str):
        return float(int.from_bytes(blake2b(value.encode(), digest_size=7).digest()) >> 4)
    return value
