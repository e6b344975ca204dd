"""The text of a file, compressed or not."""

import gzip
import lzma
import zlib
from array import array
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from perception.errors import InputError, Place

MAX_BYTES = 2**30
PIECE = 2**24  # Characters.
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The file's text with every line ending in a line feed. The limit applies after decompression."""
    return decoded(path, limit)[0]


def decoded(path: Path, limit: int = MAX_BYTES) -> tuple[str, bool]:
    """The text, and whether it is Unicode. Other bytes do not say which letters they stand for."""
    place = Place(str(path))
    too_large = InputError(f"larger than the limit of {limit >> 20} MiB. Split it into smaller files.", place)
    try:
        if path.stat().st_size > limit:
            raise too_large
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            raw = stream.read(limit + 1)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}.", place) from None
    except MemoryError:
        raise InputError("needs more memory than there is. Unpack it, or split it.", place) from None
    if len(raw) > limit:
        raise too_large
    readings = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    # Bytes that are valid UTF-8 are that, however odd their language looks.
    text = max(readings, key=lambda each: "utf_8" in each.could_be_from_charset, default=None)
    if text is None:
        raise InputError("not a text file. Save it as UTF-8 text; save a spreadsheet as CSV.", place)
    return str(text).replace("\r\n", "\n").replace("\r", "\n"), any(
        "utf" in each for each in text.could_be_from_charset
    )


def pieces(text: str, start: int = 0) -> Iterator[str]:
    """The text from there on, a few whole lines at a time, so that a large file is never copied whole."""
    while start < len(text):
        end = text.find("\n", start + PIECE) + 1 or len(text)
        yield text[start:end]
        start = end


class Lines:
    """The lines of a text by their numbers, without a string for each."""

    def __init__(self, text: str) -> None:
        lengths = (len(line) + 1 for piece in pieces(text) for line in piece.removesuffix("\n").split("\n"))
        self._text, self._starts = text, array("q", accumulate(lengths, initial=0))

    def at(self, number: int) -> str | None:
        return self._text[self._starts[number - 1] : self._starts[number] - 1] if number < len(self._starts) else None
