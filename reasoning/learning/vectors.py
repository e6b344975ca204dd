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
# Candidates in one program. Each block of windows repeats its work on sensors, and more candidates need more blocks.
AT_ONCE = 4000
SCREENED = 3000  # Examples on which candidates are first compared, if there are very many.


def examples_of(
    recordings: Sequence[Recording], labels: Labels, segmentation: Segmentation
) -> tuple[Examples, list[str]]:
    """The examples, and the activities that their numbers stand for: Idle, and those that have any."""
    examples = choose_examples(recordings, labels, segmentation)
    present = np.union1d([0], examples.activity)
    renumbered = examples._replace(activity=np.searchsorted(present, examples.activity))
    return renumbered, [labels.names[activity] for activity in present]


class Vectors(NamedTuple):
    """The degrees to which concepts hold and fail, each concepts × examples. Candidates come before given concepts."""

    concepts: list[c.Concept]
    candidate_count: int
    holds: Literals
    fails: Literals
    support: t.Theory  # What defines the concepts.


@dataclass(frozen=True)
class Vectoriser:
    """Makes candidate literals for a home, and works out their degrees."""

    domain: Domain
    titles: Mapping[str, str]  # The words for each temporal role, such as "in the last minute".
    segmentation: Segmentation
    causal: bool  # Whether no candidate may look at later readings.
    weighted: bool = False  # Whether the candidates are the features of Sfar et al.
    shared: bool = False  # Whether they must suit any home, and so name no sensor or room.

    def vectors(
        self, recordings: Sequence[Recording], labels: Labels, examples: Examples, given: Sequence[c.Concept],
        support: t.Theory, search: bool = True,
    ) -> Vectors:  # fmt: skip
        """The vectors of the `given` concepts, which `support` defines, and with `search` of promising candidates."""
        candidates = self._candidates(recordings, labels, support)
        support += t.Theory(tuple(candidates.statements))
        domain = replace(self.domain, theory=self.domain.theory + support)
        offered = candidates.names if search else []
        if len(offered) > 2 * MOST_CANDIDATES and len(examples.moments) > 2 * SCREENED:
            # With hundreds of sensors, all literals at all moments would not fit in memory.
            offered = _screened(offered, domain, recordings, examples)

        concepts = [*offered, *given]
        holds, may_hold = _degrees(concepts, domain, recordings, examples)
        promising = _promising(holds[: len(offered)], examples)
        kept = np.r_[promising, len(offered) : len(concepts)]
        fails = FULL - may_hold[kept]
        return Vectors([concepts[index] for index in kept], len(promising), holds[kept], fails, support)

    def _candidates(self, recordings: Sequence[Recording], labels: Labels, support: t.Theory) -> Candidates:
        """The candidates about the sensors that report in the covered time, and about their values there."""
        streams = [recording.stream for recording in recordings]
        covered = [stream[np.flatnonzero(contain(labels.covered, stream.time))] for stream in streams]
        return Candidates(
            replace(self.domain, theory=self.domain.theory + support),
            sensors=np.unique(np.concatenate([stream.sensor for stream in covered])).tolist(),
            measured={} if self.shared else levels(covered),
            usual_length=labels.usual_length,
            titles=self.titles,
            causal=self.causal,
            segmentation=self.segmentation,
            weighted=self.weighted,
            shared=self.shared,
        )


def _degrees(
    concepts: Sequence[c.Concept], domain: Domain, recordings: Sequence[Recording], examples: Examples
) -> tuple[Literals, Literals]:
    """The least and the greatest degrees that the concepts may have at the examples."""
    program = domain.compile([(WINDOW, concept) for concept in concepts])
    return literal_degrees(program, domain, recordings, examples.moments, examples.lengths)


def _screened(names: list[c.Name], domain: Domain, recordings: Sequence[Recording], examples: Examples) -> list[c.Name]:
    """The candidates that are promising on a sample of the examples."""
    shares = np.minimum(1, SCREENED * examples.balanced / examples.balanced.sum())
    sample = examples._replace(balanced=examples.balanced / shares).subset(systematic(shares))
    degrees = np.empty((len(names), len(sample.moments)), np.uint8)
    for first in range(0, len(names), AT_ONCE):
        batch = slice(first, first + AT_ONCE)
        degrees[batch] = _degrees(names[batch], domain, recordings, sample)[0]
    return [names[index] for index in _promising(degrees, sample)]


def _promising(literals: Literals, examples: Examples) -> Ints:
    """The literals that vary and repeat no earlier one; of too many, those best correlated with some activity."""
    varying = np.flatnonzero(literals.min(axis=1) < literals.max(axis=1)).tolist()
    first_by_content = {sha256(literals[index].data).digest(): index for index in reversed(varying)}
    distinct = np.array(sorted(first_by_content.values()), np.int64)
    if len(distinct) <= MOST_CANDIDATES:
        return distinct
    weight = (examples.balanced / examples.balanced.sum()).astype(np.float32)
    weight_by_activity = (examples.activity == np.unique(examples.activity)[:, None]) * weight
    activity_shares = weight_by_activity.sum(axis=1)
    scores = []
    for batch in np.array_split(distinct, len(distinct) // 256):  # As floats, all at once would take much memory.
        centred = literals[batch].astype(np.float32)
        centred -= (centred @ weight)[:, None]
        covariances = centred @ weight_by_activity.T
        variances = (centred * centred) @ weight
        scores.append((covariances**2 / activity_shares).max(axis=1) / variances)
    best = np.argsort(-np.concatenate(scores), kind="stable")[:MOST_CANDIDATES]
    return np.sort(distinct[best])
