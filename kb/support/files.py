"""Writing files so that a crash or a full disk leaves the old one whole, and staying inside a folder."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from perception.errors import InputError, Place

KNOWLEDGE = ("ontologies", "rules", "queries")


def write_whole(path: Path, content: str | bytes, *, shared: bool = False) -> Path:
    with replacing(path, shared=shared) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)
    return path


@contextmanager
def replacing(path: Path, *, shared: bool = False) -> Iterator[BinaryIO]:
    """A stream that replaces the file in one step, and keeps who may read it.

    A new file is for its owner alone, unless it is `shared` knowledge, such as rules, which follows the umask.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial, old = path.with_name(f".{uuid4().hex}.partial"), path.stat() if path.exists() else None
    if old and not stat.S_ISREG(old.st_mode):
        raise InputError("is no ordinary file, and is left as it is. Choose another name.", Place(str(path)))
    mode = 0o666 if shared and not old else 0o600
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if old:
            _inherit(partial, old)
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def _inherit(path: Path, old: os.stat_result) -> None:
    """What one group was allowed must not pass to another."""
    if sys.platform != "win32" and path.stat().st_gid != old.st_gid:
        with suppress(PermissionError):
            os.chown(path, -1, old.st_gid)
    path.chmod(old.st_mode & (0o777 if path.stat().st_gid == old.st_gid else 0o707))


def inside(folder: Path, *parts: str | Path) -> Path:
    """The path, if it stays in the folder once links are followed. A workspace may come from a stranger."""
    path = folder.joinpath(*parts)
    # Unlike Path.resolve, realpath bears a loop of links.
    if "\0" in str(path) or not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise InputError(f"leads outside {folder}. Copy the file in, in place of the link or path.", Place(str(path)))
    return path


def private_folder(root: Path, name: str) -> Path:
    """A folder of the workspace that only its owner can enter."""
    folder = inside(root, name)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def fingerprint(root: Path) -> list[tuple[str, int, int]]:
    """What changes whenever a file of a workspace's knowledge is saved."""
    found = []
    for path in (root / "kb.toml", *(each for name in KNOWLEDGE for each in sorted((root / name).rglob("[!.]*")))):
        with suppress(OSError):  # An editor may be replacing it.
            found.append((str(path), (status := path.stat()).st_mtime_ns, status.st_size))
    return found
