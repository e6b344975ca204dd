"""The subsequences that several performances of one activity have in common."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from reasoning.language import concepts as c

REQUIRED = 0.7  # A step that fewer of the examples have is optional.
MOST_EXAMPLES = 30  # Each is aligned with every other, so more would be slow.
MOST_STEPS = 60  # Of an example.
OTHER_OBJECTS = 0.75  # How alike two steps of one kind are if their objects differ.


class Pair(NamedTuple):
    """A kind of step, with any of these classes of object, and with all those that it `always` has besides."""

    kind: c.Concept
    objects: frozenset[str]
    always: frozenset[str] = frozenset()


class PairRun(NamedTuple):
    """A subsequence whose pairs have no names yet."""

    pairs: list[Pair]
    optional: bool
    repetitions: int = 1


Insertions = dict[tuple[c.Concept, ...], list[list[Pair]]]  # Runs of steps, by their kinds.


def consensus(examples: Sequence[Sequence[Pair]]) -> list[PairRun]:
    """The example most like the others, widened by them: their objects, what they leave out, and what they add."""
    stride = 1 + (len(examples) - 1) // MOST_EXAMPLES
    examples = [example[:MOST_STEPS] for example in examples[::stride]]
    medoid = max(examples, key=lambda example: sum(_aligned(example, other)[0] for other in examples))
    partners, insertions = _compared(medoid, examples)

    runs: list[PairRun] = []
    for place in range(len(medoid) + 1):
        for alike in insertions[place].values():
            if len(alike) > 1:  # What only one example adds is taken for chance.
                runs.append(PairRun([widened(steps) for steps in zip(*alike, strict=True)], optional=True))
        if place < len(medoid):
            pair = widened(partners[place])
            optional = len(partners[place]) < REQUIRED * len(examples)
            if runs and not optional and not runs[-1].optional:
                runs[-1].pairs.append(pair)
            else:
                runs.append(PairRun([pair], optional))
    if all(run.optional for run in runs):
        runs = [run._replace(optional=False) for run in runs]
    return [part for run in runs for part in _with_repetitions(run.pairs, run.optional)]


def _compared(medoid: Sequence[Pair], examples: Sequence[Sequence[Pair]]) -> tuple[list[list[Pair]], list[Insertions]]:
    """For each step of the medoid, the steps that match it; and for each place before or after one, those inserted."""
    partners: list[list[Pair]] = [[] for _ in medoid]
    insertions: list[Insertions] = [defaultdict(list) for _ in range(len(medoid) + 1)]
    for example in examples:
        _, partner_of = _aligned(medoid, example)
        place = 0
        for is_matched, indices in groupby(range(len(example)), partner_of.__contains__):
            if is_matched:
                for index in indices:
                    partners[partner_of[index]].append(example[index])
                    place = partner_of[index] + 1
            else:
                inserted = [example[index] for index in indices]
                insertions[place][tuple(step.kind for step in inserted)].append(inserted)
    return partners, insertions


def _aligned(first: Sequence[Pair], second: Sequence[Pair]) -> tuple[float, dict[int, int]]:
    """How alike the two are, and for each step of the second that has a partner in the first, that partner."""
    # best[i][j] is the weight of the best common subsequence of first[:i] and second[:j].
    best = [[0.0] * (len(second) + 1) for _ in range(len(first) + 1)]
    for i, step in enumerate(first):
        for j, other in enumerate(second):
            likeness = 0.0
            if step.kind == other.kind:
                likeness = 1.0 if step.objects == other.objects else OTHER_OBJECTS
            best[i + 1][j + 1] = max(best[i][j + 1], best[i + 1][j], best[i][j] + likeness)
    partner_of = {}
    i, j = len(first), len(second)
    while i and j:
        if best[i][j] == best[i - 1][j]:
            i -= 1
        elif best[i][j] == best[i][j - 1]:
            j -= 1
        else:
            i -= 1
            j -= 1
            partner_of[j] = i
    return 2 * best[-1][-1] / (len(first) + len(second)), partner_of


def widened(pairs: Sequence[Pair]) -> Pair:
    """One pair for several steps of one kind. Objects that most have are required, and others only if most have one."""
    most = REQUIRED * len(pairs)
    counts = Counter(name for pair in pairs for name in pair.objects)
    always = frozenset(name for name, count in counts.items() if count >= most)
    steps_with_others = sum(bool(pair.objects - always) for pair in pairs)
    others = counts.keys() - always if steps_with_others >= most else set()
    return Pair(pairs[0].kind, frozenset(others), always)


def _with_repetitions(pairs: list[Pair], optional: bool) -> list[PairRun]:
    """The pairs, cut so that a run that follows itself is written once, with its count."""
    if not pairs:
        return []
    for length in range(2, len(pairs) // 2 + 1):
        for start in range(len(pairs) - 2 * length + 1):
            run = pairs[start : start + length]
            count = 1
            while pairs[start + count * length : start + (count + 1) * length] == run:
                count += 1
            if count > 1:
                before = _with_repetitions(pairs[:start], optional)
                after = _with_repetitions(pairs[start + count * length :], optional)
                return [*before, PairRun(run, optional, count), *after]
    return [PairRun(pairs, optional)]
