"""The loops over edges and bitsets."""

# Numba's extension interface has no type annotations.
# mypy: disable-error-code="attr-defined, call-arg, import-untyped, no-untyped-call, no-untyped-def, untyped-decorator"

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from perception.jit import kernel
from reasoning.arrays import Floats, Ints
from reasoning.expressions.bitsets import Flags, Words

Small = NDArray[np.int32]
VIEWS = 3
SKEW = 4.0  # How much more one kind of error weighs than the other, in the views that lean.


@intrinsic
def _ones(_, word):
    return types.int64(types.uint64), lambda context, builder, _, values: builder.ctpop(values[0])


@kernel
def spread(reached: Flags, offsets: Ints, targets: Small) -> None:
    """Flags, in place, all that the edges lead to from what is flagged."""
    waiting = list(np.flatnonzero(reached))
    while waiting:
        source = waiting.pop()
        for target in targets[offsets[source] : offsets[source + 1]]:
            if not reached[target]:
                reached[target] = True
                waiting.append(target)


@kernel
def count_fillers(
    fillers: Words, offsets: Ints, holders: Small, chain_offsets: Ints, chain: Small, counts: Small
) -> None:
    """Adds to each holder its edges into each set of fillers. Whatever the chain leads back to is a filler too."""
    waiting = np.empty(len(offsets), np.int64)
    one = np.uint64(1)
    for row in range(len(fillers)):
        met, found, size = fillers[row].copy(), counts[row], 0
        for index in range(len(met)):
            word = met[index]
            while word:
                waiting[size] = 64 * index + _ones(~word & (word - one))
                size += 1
                word &= word - one
        while size:
            size -= 1
            filler = waiting[size]
            for edge in range(offsets[filler], offsets[filler + 1]):
                found[holders[edge]] += 1
            if len(chain):
                for edge in range(chain_offsets[filler], chain_offsets[filler + 1]):
                    earlier = chain[edge]
                    bit = one << np.uint64(earlier & 63)
                    if not met[earlier >> 6] & bit:
                        met[earlier >> 6] |= bit
                        waiting[size] = earlier
                        size += 1


@kernel
def cardinalities(counts: Small, most: int) -> Ints:
    """For each row, at most `most` counts above 1 that divide it evenly, as pairs of row and count."""
    found, size = np.empty((len(counts) * most, 2), np.int64), 0
    for row in range(len(counts)):
        tally = np.bincount(counts[row])
        several, passed, taken = tally[2:].sum(), 0, 0
        for count in range(2, len(tally)):
            if tally[count] and passed * most >= taken * several:
                found[size, 0], found[size, 1] = row, count
                size += 1
                taken += 1
            passed += tally[count]
    return found[:size]


@kernel
def best_literals(
    literals: Words, starts: Ints, kept: Words, open_: Words, positives: Words, negatives: Words
) -> tuple[Floats, Ints]:
    """Scores kept[gap] ∪ (open_[gap] ∩ literal) for each gap and literal, in three views.

    They are quality, as `Labels` has it; purity, the mark of a good disjunct; and coverage, that of a good conjunct.
    Literals are columns, in groups that begin at `starts`. Gives each group's best scores, and their gaps and literals.
    """
    groups, size = len(starts) - 1, starts[-1]
    chosen, best = np.zeros((groups, VIEWS, 2), np.int64), np.full((groups, VIEWS), -np.inf)
    hits, slips, scores = np.empty(size, np.int64), np.empty(size, np.int64), np.empty((VIEWS, size))
    for gap in range(len(kept)):
        wanted = unwanted = kept_hits = kept_slips = 0
        hits[:], slips[:] = 0, 0
        for word in range(len(positives)):
            wanted += _ones(positives[word])
            unwanted += _ones(negatives[word])
            kept_hits += _ones(kept[gap, word] & positives[word])
            kept_slips += _ones(kept[gap, word] & negatives[word])
            free, row = open_[gap, word] & ~kept[gap, word], literals[word]
            for mask, total in ((free & positives[word], hits), (free & negatives[word], slips)):
                if mask:
                    for literal in range(size):
                        total[literal] += _ones(row[literal] & mask)
        share, odds = 0.5 / (wanted + unwanted), wanted / unwanted
        purity, coverage = SKEW * max(odds, 1.0), min(odds, 1.0) / SKEW
        for literal in range(size):
            hit, slip = hits[literal] + kept_hits, slips[literal] + kept_slips
            scores[0, literal] = hit / (hit + slip + wanted) + (hit + unwanted - slip) * share
            scores[1, literal] = hit - purity * slip
            scores[2, literal] = hit - coverage * slip
        for group in range(groups):
            for view in range(VIEWS):
                among, top, better = scores[view, starts[group] : starts[group + 1]], best[group, view], 0
                for literal in range(len(among)):  # Counting vectorises, and seeking does not.
                    better += among[literal] > top
                if better:
                    at = among.argmax()
                    best[group, view] = among[at]
                    chosen[group, view, 0], chosen[group, view, 1] = gap, starts[group] + at
    return best, chosen
