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
CRITERIA = 3  # Quality, purity and coverage.
SKEW = 4.0  # How much more one kind of error weighs than the other, in purity and in coverage.


@intrinsic
def _ones(_, word):
    """The number of bits that are set in a word, by the processor's own instruction."""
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
    """Adds to `counts[row, holder]` the holder's edges into the set `fillers[row]`.

    `offsets` and `holders` are the edges in CSR form, from filler back to holder. `chain_offsets` and `chain` are the
    edges of a transitive role in the same way: whatever they lead back to from a filler counts as a filler too.
    """
    waiting = np.empty(len(offsets), np.int64)
    one = np.uint64(1)
    for row in range(len(fillers)):
        met = fillers[row].copy()
        row_counts = counts[row]
        size = 0
        for index in range(len(met)):
            word = met[index]
            while word:
                waiting[size] = 64 * index + _ones(~word & (word - one))  # The position of its lowest bit.
                size += 1
                word &= word - one
        while size:
            size -= 1
            filler = waiting[size]
            for edge in range(offsets[filler], offsets[filler + 1]):
                row_counts[holders[edge]] += 1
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
    """Pairs of a row and a number worth trying in `min`: up to `most` quantiles of the row's counts above 1."""
    pairs = np.empty((len(counts) * most, 2), np.int64)
    size = 0
    for row in range(len(counts)):
        tally = np.bincount(counts[row])
        above_one = tally[2:].sum()
        passed = 0
        taken = 0
        for count in range(2, len(tally)):
            if tally[count] and passed * most >= taken * above_one:
                pairs[size, 0] = row
                pairs[size, 1] = count
                size += 1
                taken += 1
            passed += tally[count]
    return pairs[:size]


@kernel
def best_literals(
    literals: Words, starts: Ints, kept: Words, open_: Words, positives: Words, negatives: Words
) -> tuple[Floats, Ints]:
    """For each group of literals and each criterion, the best score, and the gap and literal that reach it.

    A literal in a gap gives the extension kept[gap] ∪ (open_[gap] ∩ literal). Literals are columns, in groups that
    begin at `starts`. The criteria are quality, as `ExampleLabels` has it; purity, the mark of a good disjunct; and
    coverage, that of a good conjunct. `tp` and `fp` count true and false positives.
    """
    groups = len(starts) - 1
    size = starts[-1]
    best = np.full((groups, CRITERIA), -np.inf)
    chosen = np.zeros((groups, CRITERIA, 2), np.int64)
    added_tp, added_fp = np.empty(size, np.int64), np.empty(size, np.int64)
    scores = np.empty((CRITERIA, size))
    for gap in range(len(kept)):
        positive_count = negative_count = kept_tp = kept_fp = 0
        added_tp[:] = 0
        added_fp[:] = 0
        for word in range(len(positives)):
            positive_count += _ones(positives[word])
            negative_count += _ones(negatives[word])
            kept_tp += _ones(kept[gap, word] & positives[word])
            kept_fp += _ones(kept[gap, word] & negatives[word])
            free = open_[gap, word] & ~kept[gap, word]
            row = literals[word]
            for mask, total in ((free & positives[word], added_tp), (free & negatives[word], added_fp)):
                if mask:
                    for literal in range(size):
                        total[literal] += _ones(row[literal] & mask)

        half_share = 0.5 / (positive_count + negative_count)
        odds = positive_count / negative_count
        purity_cost = SKEW * max(odds, 1.0)
        coverage_cost = min(odds, 1.0) / SKEW
        for literal in range(size):
            tp, fp = added_tp[literal] + kept_tp, added_fp[literal] + kept_fp
            scores[0, literal] = tp / (tp + fp + positive_count) + (tp + negative_count - fp) * half_share
            scores[1, literal] = tp - purity_cost * fp
            scores[2, literal] = tp - coverage_cost * fp

        for group in range(groups):
            for criterion in range(CRITERIA):
                group_scores = scores[criterion, starts[group] : starts[group + 1]]
                record = best[group, criterion]
                better = 0
                for literal in range(len(group_scores)):  # Counting vectorises, and seeking does not.
                    better += group_scores[literal] > record
                if better:
                    winner = group_scores.argmax()
                    best[group, criterion] = group_scores[winner]
                    chosen[group, criterion, 0] = gap
                    chosen[group, criterion, 1] = starts[group] + winner
    return best, chosen
