"""Labelled moments as vectors of literals, which every learner starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from reasoning.arrays import Ints
from reasoning.homes.domain import WINDOW, Domain
from reasoning.homes.segmentation import Segmentation
from reasoning.homes.windows import Recording
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.learning.examples import FULL, Examples, Literals, choose_examples, literal_degrees, systematic
from reasoning.learning.labels import Labels
from reasoning.learning.literals import Candidates, levels
from reasoning.spans import contain

MOST_CANDIDATES = 1500
AT_ONCE = (
    4000  # Candidates in one program. Each block of windows repeats its work on sensors, and more need more blocks.
)
SCREENED = 3000  # Examples on which candidates are first compared, if there are very many.


def examples_of(
    recordings: Sequence[Recording], labels: Labels, segmentation: Segmentation
) -> tuple[Examples, list[str]]:
    """The examples, and the activities that their numbers stand for: Idle, and those that have any."""
    examples = choose_examples(recordings, labels, segmentation)
    present = np.union1d([0], examples.activity)
    return examples._replace(activity=np.searchsorted(present, examples.activity)), [labels.names[k] for k in present]


class Vectors(NamedTuple):
    """`holds` and `fails` are concepts × examples. The first `found` concepts are candidates; the others were given."""

    concepts: list[c.Concept]
    found: int
    holds: Literals
    fails: Literals
    support: t.Theory  # What defines the concepts.


@dataclass(frozen=True)
class Vectoriser:
    domain: Domain
    titles: Mapping[str, str]
    segmentation: Segmentation
    causal: bool
    weighted: bool = False  # Whether the candidates are the features of Sfar et al.
    shared: bool = False  # Whether they must suit any home, and so name no sensor or room.

    def vectors(
        self, recordings: Sequence[Recording], labels: Labels, examples: Examples, given: Sequence[c.Concept],
        support: t.Theory, search: bool = True,
    ) -> Vectors:  # fmt: skip
        """Candidates are made from the sensors heard in the covered time, and from the values that they had there."""
        heard = [each.stream[np.flatnonzero(contain(labels.covered, each.stream.time))] for each in recordings]
        sensors = np.unique(np.concatenate([each.sensor for each in heard])).tolist()
        domain = replace(self.domain, theory=self.domain.theory + support)
        candidates = Candidates(
            domain,
            sensors,
            {} if self.shared else levels(heard),
            labels.usual_length,
            self.titles,
            self.causal,
            self.segmentation,
            self.weighted,
            self.shared,
        )
        support += t.Theory(tuple(candidates.statements))
        domain = replace(domain, theory=self.domain.theory + support)
        offered = candidates.names if search else []

        def degrees(concepts: Sequence[c.Concept], at: Examples) -> tuple[Literals, Literals]:
            program = domain.compile([(WINDOW, each) for each in concepts])
            return literal_degrees(program, domain, recordings, at.moments, at.lengths)

        if len(offered) > 2 * MOST_CANDIDATES and len(examples.moments) > 2 * SCREENED:
            # With hundreds of sensors, all literals at all moments would not fit in memory.
            shares = np.minimum(1, SCREENED * examples.balanced / examples.balanced.sum())
            taken = systematic(shares)
            sample = Examples._make(column[taken] for column in examples._replace(balanced=examples.balanced / shares))
            screened = np.empty((len(offered), len(sample.moments)), np.uint8)
            for first in range(0, len(offered), AT_ONCE):
                screened[first : first + AT_ONCE] = degrees(offered[first : first + AT_ONCE], sample)[0]
            offered = [offered[index] for index in _promising(screened, sample)]
            del screened
        concepts = [*offered, *given]
        holds, may_hold = degrees(concepts, examples)
        kept = np.r_[_promising(holds[: len(offered)], examples), len(offered) : len(concepts)]
        fails = FULL - may_hold[kept]
        return Vectors([concepts[k] for k in kept], len(kept) - len(given), holds[kept], fails, support)


def _promising(literals: Literals, examples: Examples) -> Ints:
    """The literals that vary and repeat no earlier one; of too many, those best correlated with some activity."""
    varying = np.flatnonzero(literals.min(axis=1) < literals.max(axis=1)).tolist()
    first = {sha256(literals[index].data).digest(): index for index in reversed(varying)}
    kept = np.array(sorted(first.values()), np.int64)
    if len(kept) <= MOST_CANDIDATES:
        return kept
    weight = (examples.balanced / examples.balanced.sum()).astype(np.float32)
    members = (examples.activity == np.unique(examples.activity)[:, None]) * weight
    shares, scores = members.sum(axis=1), []
    for some in np.array_split(kept, len(kept) // 256):
        centred = literals[some].astype(np.float32)
        centred -= (centred @ weight)[:, None]
        scores.append(((centred @ members.T) ** 2 / shares).max(axis=1) / ((centred * centred) @ weight))
    return np.sort(kept[np.argsort(-np.concatenate(scores), kind="stable")[:MOST_CANDIDATES]])
