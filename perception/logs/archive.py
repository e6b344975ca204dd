"""Zip files, whose members are read like the files of a folder."""

import io
import lzma
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from perception.errors import InputError, Place
from perception.logs.document import LogFile
from perception.logs.log import Options, UnknownFormat
from perception.text import MAX_BYTES, too_large, unpacked

MAX_MEMBERS = 10_000


def is_zip(document: LogFile, options: Options) -> bool:
    """Whether the file starts with the signature of a zip file, full or empty."""
    return document.raw.startswith((b"PK\x03\x04", b"PK\x05\x06"))


@contextmanager
def unpacking(file: str) -> Iterator[None]:
    """Turns the ways in which a zip file can be damaged or locked into one error."""
    try:
        yield
    except InputError:
        raise
    except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"cannot be unpacked: {error}. Pack it again, without a password.", Place(file)) from None


def opened(document: LogFile, limit: int = MAX_BYTES) -> zipfile.ZipFile:
    """The archive, if it is within the limits. No member gives more than the size that it declares."""
    with unpacking(document.file):
        archive = zipfile.ZipFile(io.BytesIO(document.raw))
    if len(archive.infolist()) > MAX_MEMBERS:
        raise InputError(f"holds over {MAX_MEMBERS:,} files. Unpack it, and give the folder.", Place(document.file))
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise too_large(document.file, limit)
    return archive


def read_zip(document: LogFile, options: Options) -> Iterator[LogFile]:
    """The files in the archive, but for hidden ones."""
    if document.part:
        message = "is a zip file inside another. Unpack the outer one, and give the folder."
        raise InputError(message, Place(document.file))
    archive = opened(document)
    names = [member.filename for member in archive.infolist() if not member.is_dir()]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        raise UnknownFormat("an office document. Save a spreadsheet as .xlsx or CSV.", Place(document.file))
    if len(set(names)) < len(names):
        raise InputError("holds two files of the same name. Unpack it, and rename one.", Place(document.file))
    sizes: dict[str, int] = {}

    def load(name: str) -> bytes:
        with unpacking(f"{document.file}/{name}"), archive.open(name) as stream:
            raw = unpacked(stream, f"{document.file}/{name}")
        # Members may be packed once more.
        sizes[name] = len(raw)
        if sum(sizes.values()) > MAX_BYTES:
            raise too_large(document.file, MAX_BYTES)
        return raw

    def member(name: str) -> LogFile:
        def beside(other: str) -> LogFile | None:
            path = posixpath.join(posixpath.dirname(name), other)
            return member(path) if path in names else None

        return LogFile(f"{document.file}/{name}", lambda: load(name), options.encoding, name, beside)

    for name in sorted(names):
        if not _is_hidden(name):
            yield member(name)


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX")) and part not in (".", "..") for part in name.split("/"))
