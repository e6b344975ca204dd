"""The text of a file, compressed or not."""

import gzip
import lzma
import zlib
from array import array
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import IO, Any

import chardet

from perception.errors import InputError, Place

MAX_BYTES = 2**30
PIECE = 2**24  # Characters.
# A few names are too little to choose by among all encodings. cp1254 differs from cp1252 in eight letters. With it
# on the list, chardet settles a tie for cp1252; without it, for cp1251, which turns baño into a Cyrillic word.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1254", "cp1251")
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}


class NotText(InputError):
    """The bytes are text in no encoding."""


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The file's text with every line ending in a line feed. The limit applies after decompression."""
    return decoded(read_bytes(path, limit), str(path))[0]


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """The file's content, unpacked."""
    try:
        if path.stat().st_size > limit:
            raise too_large(str(path), limit)
        with path.open("rb") as stream:
            return unpacked(stream, str(path), limit)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}.", Place(str(path))) from None


def unpacked(stream: IO[bytes], file: str, limit: int = MAX_BYTES) -> bytes:
    """What the stream holds, unpacked if the file's name ends in .gz or .xz."""
    opener = OPENERS.get(Path(file).suffix.lower())
    try:
        raw = (opener(stream) if opener else stream).read(limit + 1)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}.", Place(file)) from None
    except MemoryError:
        raise InputError("needs more memory than there is. Unpack it, or split it.", Place(file)) from None
    if len(raw) > limit:
        raise too_large(file, limit)
    return raw


def too_large(file: str, limit: int) -> InputError:
    """The error for a file of more than `limit` bytes."""
    return InputError(f"larger than the limit of {limit >> 20} MiB. Split it into smaller files.", Place(file))


def decoded(raw: bytes, file: str, encoding: str | None = None) -> tuple[str, str]:
    """The text and its encoding. A letter that is cut off becomes U+FFFD."""
    encoding = encoding or chardet.detect(raw, max_bytes=MAX_BYTES, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise NotText("not a text file. Save it as UTF-8 text; save a spreadsheet as .xlsx or CSV.", Place(file))
    try:
        text = raw.decode(encoding, "replace")
    except (LookupError, UnicodeError):
        raise InputError(f"{encoding} is no encoding. Give one such as utf-8 or windows-1250.") from None
    if "\r" in text:  # Much quicker than a replacement that finds nothing.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff"), encoding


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
        self._text = text
        self._starts = array("q", accumulate(lengths, initial=0))

    def at(self, number: int) -> str | None:
        """The line of this number, counted from 1, or None past the last."""
        if number >= len(self._starts):
            return None
        return self._text[self._starts[number - 1] : self._starts[number] - 1]
