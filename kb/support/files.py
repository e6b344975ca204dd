"""Writing files so that a crash or a full disk leaves the old one whole, and staying inside a folder."""

import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from perception.errors import InputError, Place

KNOWLEDGE = ("ontologies", "rules", "queries")
RETRIES = 20


def write_whole(path: Path, content: str | bytes, *, shared: bool = False) -> Path:
    """The path, once the content has replaced the file in one step. Text is written as UTF-8."""
    with replacing(path, shared=shared) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)
    return path


@contextmanager
def replacing(path: Path, *, shared: bool = False) -> Iterator[BinaryIO]:
    """A stream that replaces the file in one step, and keeps who may read it.

    A new file is for its owner alone, unless it is `shared` knowledge, such as rules, which follows the umask.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}.partial")
    old = path.stat() if path.exists() else None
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
        _replace(partial, path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def _replace(partial: Path, path: Path) -> None:
    """Renames the new file over the old. Windows refuses while another program reads that, which seldom takes long."""
    if sys.platform == "win32":
        for _ in range(RETRIES):
            with suppress(PermissionError):
                partial.replace(path)
                return
            time.sleep(0.05)
    partial.replace(path)


def _inherit(path: Path, old: os.stat_result) -> None:
    """Gives the file the old one's group and mode. If it cannot have that group, its own is allowed nothing."""
    if sys.platform != "win32":  # There a file has neither, and takes the permissions of its folder.
        if path.stat().st_gid != old.st_gid:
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
    """The path, time and size of each file of a workspace's knowledge. They change whenever one is saved."""
    paths = [root / "kb.toml"]
    for folder in KNOWLEDGE:
        paths += sorted((root / folder).rglob("[!.]*"))
    stamps = []
    for path in paths:
        with suppress(OSError):  # An editor may be replacing it.
            status = path.stat()
            stamps.append((str(path), status.st_mtime_ns, status.st_size))
    return stamps
