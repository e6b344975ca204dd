"""Path costs for a block of templates at once in float32, and again in float64 where rounding could show."""

# The operations on lanes have no type annotations.
# mypy: disable-error-code="no-untyped-call, call-arg, var-annotated"

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.dtw.lanes import LANES, add_square, load, spread, step, store
from perception.jit import kernel

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]

STRIP = 4  # Query frames that share each load of a template; `_sweep` is written out for this many.
ROUNDING = 2.0**-24  # Relative error of one operation in float32.
TOLERANCE = 5e-5  # Allowed twice: for the distances between frames, and for their sum along a path.
TINY, HUGE = 1e-10, 1e18  # Between these, float32 can square a distance and its rounding error.


class Series(NamedTuple):
    """Several series, end to end."""

    frames: Floats
    starts: Integers
    lengths: Integers


class Blocks(NamedTuple):
    """Templates side by side, longest first, so that those in a block need little padding."""

    table: Floats  # A row for each frame and feature of each block.
    starts: Integers
    order: Integers
    radii: Floats  # For each template, its frames' greatest distance from the centre.


@kernel
def _table(rows: int, kind: Any) -> Floats:
    """Zeros, LANES wide, with no row astride a cache line."""
    spare = np.zeros((rows + 1) * LANES, kind)
    skip = -np.int64(spare.ctypes.data) % 64 // spare.itemsize
    return spare[skip : skip + rows * LANES].reshape(rows, LANES)


@kernel
def _frames(series: Series, index: int) -> Floats:
    return series.frames[series.starts[index] : series.starts[index] + series.lengths[index]]


@kernel
def _centre(frames: Floats, centre: Floats, out: Floats) -> float:
    """The largest norm of the frames less the centre. Those go to `out`, which spares float32 a shared offset."""
    largest = 0.0
    for i in range(len(frames)):
        square = 0.0
        for k in range(len(centre)):
            out[i, k] = value = frames[i, k] - centre[k]
            square += value * value
        largest = max(largest, square)
    return float(np.sqrt(largest))


@kernel
def pack(templates: Series, order: Integers, centre: Floats) -> Blocks:
    """The templates, less the centre, in blocks of LANES in the given order."""
    heights = templates.lengths[order[::LANES]] * len(centre)
    starts = np.cumsum(heights) - heights
    table = _table(heights.sum(), np.float32)
    radii = np.empty(len(order))
    for place, index in enumerate(order):
        block = table[starts[place // LANES] :].reshape(-1, len(centre), LANES)
        radii[index] = _centre(_frames(templates, index), centre, block[:, :, place % LANES])
    return Blocks(table, starts, order, radii)


@kernel
def _limits(n: int, m: int, band: int) -> tuple[int, int]:
    """The least and greatest j − i at which frame i of n may match frame j of m."""
    return min(0, m - n) - band, max(0, m - n) + band


@kernel
def _exact(query: Floats, template: Floats, band: int) -> float:
    """One pair's cost in float64, by the plain recurrence."""
    low, high = _limits(len(query), len(template), band)
    row = np.full(len(template), np.inf)
    for i in range(len(query)):
        start = max(0, i + low)
        corner = 0.0 if i == 0 else np.inf
        diagonal = row[start - 1] if start else corner
        left = np.inf
        for j in range(start, min(len(template), i + high + 1)):
            square = 0.0
            for k in range(query.shape[1]):
                square += (query[i, k] - template[j, k]) ** 2
            left = np.sqrt(square) + min(diagonal, row[j], left)
            diagonal = row[j]
            row[j] = left
    return float(row[-1])


@kernel
def _fence(walls: Floats, n: int, lengths: Integers, band: int) -> None:
    """Set row j − i + n + STRIP to infinity in the lanes whose band excludes that diagonal."""
    walls[: n + lengths[0] + STRIP] = np.inf
    for lane, m in enumerate(lengths):
        low, high = _limits(n, m, band)
        walls[max(low, -n) + n + STRIP : min(high + 1, m) + n + STRIP, lane] = 0


@kernel
def _sweep(query: Floats, n: int, block: Floats, lengths: Integers, band: int, walls: Floats, row: Floats) -> None:
    """Leave in `row` the costs of the query's n frames against every prefix of the block's templates."""
    features = query.shape[1]
    m = lengths[0]
    low = _limits(n, lengths[-1], band)[0]
    high = _limits(n, m, band)[1]
    zero = spread(row.dtype.type(0))
    never = spread(row.dtype.type(np.inf))
    for j in range(m):
        store(row, j, never)
    for i in range(0, n, STRIP):
        # For frame i + k of the query, qk is its features, sk its squared distance and ck the path's cost.
        start = max(0, i + low)
        remaining = n - i
        diagonal = load(row, start - 1) if start else never if i else zero
        left0 = left1 = left2 = left3 = never
        q0, q1, q2, q3 = query[i], query[i + 1], query[i + 2], query[i + 3]
        for j in range(start, min(m, i + STRIP + high)):
            wall = j - i + n + STRIP
            s0, s1, s2, s3 = load(walls, wall), load(walls, wall - 1), load(walls, wall - 2), load(walls, wall - 3)
            for k in range(features):
                x = load(block, j * features + k)
                s0 = add_square(s0, x, spread(q0[k]))
                s1 = add_square(s1, x, spread(q1[k]))
                s2 = add_square(s2, x, spread(q2[k]))
                s3 = add_square(s3, x, spread(q3[k]))
            above = load(row, j)
            c0 = step(s0, diagonal, above, left0)
            c1 = step(s1, left0, left1, c0)
            c2 = step(s2, left1, left2, c1)
            c3 = step(s3, left2, left3, c2)
            store(row, j, c3 if remaining > 3 else c2 if remaining == 3 else c1 if remaining == 2 else c0)
            diagonal = above
            left0, left1, left2, left3 = c0, c1, c2, c3


@kernel
def fill(
    costs: Floats, queries: Series, templates: Series, blocks: Blocks, centre: Floats, band: int, sums: Floats,
    first: int, stop: int,
) -> None:  # fmt: skip
    """Fill in the costs for a range of (query, block) pairs, summing along paths in the type of `sums`."""
    lengths = templates.lengths[blocks.order]
    longest = queries.lengths.max()
    walls = _table(longest + lengths[0] + STRIP, np.float32)
    row = _table(lengths[0], sums.dtype)
    centred = np.zeros((longest + STRIP, len(centre)), np.float32)
    radius = 0.0
    for pair in range(first, stop):
        query_index, block = divmod(pair, len(blocks.starts))
        query = _frames(queries, query_index)
        n = queries.lengths[query_index]
        lanes = slice(block * LANES, (block + 1) * LANES)
        if block == 0 or pair == first:
            radius = _centre(query, centre, centred)
        if band < max(longest, lengths[0]):
            _fence(walls, n, lengths[lanes], band)
        _sweep(centred, n, blocks.table[blocks.starts[block] :], lengths[lanes], band, walls, row)
        for lane, template in enumerate(blocks.order[lanes]):
            m = templates.lengths[template]
            cost = row[m - 1, lane]
            # Each of under n + m steps joins two rounded frames, and sums a rounded square for each feature.
            error = ROUNDING * ((n + m) * (radius + blocks.radii[template] + TINY) + cost * len(centre) / 2)
            if error / TOLERANCE < cost < HUGE:
                costs[query_index, template] = cost
            else:
                costs[query_index, template] = _exact(query, _frames(templates, template), band)
