"""The subsequences that several performances of one activity have in common."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from reasoning.language import concepts as c

REQUIRED = 0.7  # A step that fewer of the examples have is optional.
COMPARED = 30  # Examples, each of which is aligned with every other.
LONGEST = 60  # Steps of an example.


class Pair(NamedTuple):
    """A kind of step, with any of these classes of object, and with all those that it `always` has besides."""

    kind: c.Concept
    objects: frozenset[str]
    always: frozenset[str] = frozenset()


Block = tuple[list[Pair], bool, int]  # Pairs, whether they are optional, and their least repetitions.


def aligned(first: Sequence[Pair], second: Sequence[Pair]) -> tuple[float, dict[int, int]]:
    """How alike the two are, and for each step of the second that has a partner in the first, that partner."""
    best = [[0.0] * (len(second) + 1) for _ in range(len(first) + 1)]
    for i, a in enumerate(first):
        for j, b in enumerate(second):
            alike = (a.kind == b.kind) * (1.0 if a.objects == b.objects else 0.75)
            best[i + 1][j + 1] = max(best[i][j + 1], best[i + 1][j], best[i][j] + alike)
    partners, i, j = {}, len(first), len(second)
    while i and j:
        if best[i][j] == best[i - 1][j]:
            i -= 1
        elif best[i][j] == best[i][j - 1]:
            j -= 1
        else:
            i, j = i - 1, j - 1
            partners[j] = i
    return 2 * best[-1][-1] / (len(first) + len(second)), partners


def consensus(examples: Sequence[Sequence[Pair]]) -> list[Block]:
    """The example most like the others, widened by them: their objects, what they leave out, and what they add."""
    examples = [each[:LONGEST] for each in examples[:: 1 + (len(examples) - 1) // COMPARED]]
    medoid = max(examples, key=lambda each: sum(aligned(each, other)[0] for other in examples))
    partners: list[list[Pair]] = [[] for _ in medoid]
    added: dict[tuple[int, tuple[c.Concept, ...]], list[list[Pair]]] = defaultdict(list)
    for example in examples:
        place, found = 0, aligned(medoid, example)[1]
        for matched, indices in groupby(range(len(example)), found.__contains__):
            run = list(indices)
            for index in run if matched else ():
                partners[found[index]].append(example[index])
                place = found[index] + 1
            if not matched:
                added[place, tuple(example[index].kind for index in run)].append([example[index] for index in run])
    blocks: list[Block] = []
    for place in range(len(medoid) + 1):
        extras = (runs for (at, _), runs in added.items() if at == place and len(runs) > 1)
        blocks += [([widened(each) for each in zip(*runs, strict=True)], True, 1) for runs in extras]
        if place < len(medoid):
            pair, optional = widened(partners[place]), len(partners[place]) < REQUIRED * len(examples)
            if blocks and not optional and not blocks[-1][1]:
                blocks[-1][0].append(pair)
            else:
                blocks.append(([pair], optional, 1))
    if all(optional for _, optional, _ in blocks):
        blocks = [(pairs, False, 1) for pairs, _, _ in blocks]
    return [part for pairs, optional, _ in blocks for part in _repeats(pairs, optional)]


def widened(pairs: Sequence[Pair]) -> Pair:
    """The objects are left open where the step often has none."""
    counts = Counter(name for pair in pairs for name in pair.objects)
    always = frozenset(name for name, count in counts.items() if count >= REQUIRED * len(pairs))
    others = sum(bool(pair.objects - always) for pair in pairs) >= REQUIRED * len(pairs)
    return Pair(pairs[0].kind, frozenset(counts.keys() - always if others else ()), always)


def _repeats(pairs: list[Pair], optional: bool) -> list[Block]:
    """The pairs, cut so that a run that follows itself is written once."""
    for length in range(2, len(pairs) // 2 + 1):
        for start in range(len(pairs) - 2 * length + 1):
            run, count = pairs[start : start + length], 1
            while pairs[start + count * length : start + (count + 1) * length] == run:
                count += 1
            if count > 1:
                before, after = pairs[:start], pairs[start + count * length :]
                return [*_repeats(before, optional), (run, optional, count), *_repeats(after, optional)]
    return [(pairs, optional, 1)] * bool(pairs)
