"""Sets of individuals as Python's integers, which intersect and hash quickly, and as the words that kernels read."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Words = NDArray[np.uint64]


def packed(rows: Flags) -> list[int]:
    """A bitset for each row of flags."""
    table = np.packbits(rows, axis=1, bitorder="little")
    data = table.tobytes()
    width = table.shape[1]
    return [int.from_bytes(data[row * width : (row + 1) * width], "little") for row in range(len(table))]


def words(sets: Sequence[int], size: int) -> Words:
    """A row of 64-bit words for each bitset over `size` individuals."""
    width = (size + 63) // 64
    data = bytearray().join([bits.to_bytes(8 * width, "little") for bits in sets])
    return np.frombuffer(data, np.uint64).reshape(len(sets), width)


def unpacked(bits: int, size: int) -> Flags:
    """A flag for each of the `size` individuals of a bitset."""
    return np.unpackbits(words([bits], size).view(np.uint8), count=size, bitorder="little").astype(np.bool_)
