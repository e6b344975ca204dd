"""Writing files so that a crash or a full disk leaves the old one whole, and staying inside a folder."""

import os
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from perception.errors import InputError, Place

KNOWLEDGE = ("ontologies", "rules", "queries")


def write_whole(path: Path, content: str | bytes) -> Path:
    """Replaces the file in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("xb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return path


def inside(folder: Path, *parts: str | Path) -> Path:
    """The path, if it stays in the folder once links are followed. A workspace may come from a stranger."""
    path = folder.joinpath(*parts)
    if not path.resolve().is_relative_to(folder.resolve()):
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
