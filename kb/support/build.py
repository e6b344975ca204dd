"""The folder build/, which holds only what this copy of a workspace derived from the rows that it has now."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from kb.support.files import inside, private_folder, write_whole
from perception.errors import InputError, Place

MARKER = ".made"


class Outdated(InputError):
    """What a command worked out may show rows that have been forgotten since it began."""


@dataclass(frozen=True)
class Build:
    """build/ as a command found it. Take this before reading the data that a result follows from.

    The folder holds an empty marker, and a seal that is named after the marker's inode and time of creation. No copy,
    archive or checkout can keep those, and `kb forget` removes both files.
    """

    root: Path
    seal: str

    @classmethod
    def of(cls, root: Path) -> "Build":
        """The workspace's folder, which is emptied first unless it was made here."""
        folder = inside(root, "build")
        if seal := _seal(folder):
            return cls(root, seal)
        with _lock(root):
            return cls(root, _seal(folder) or _made_anew(folder))

    @property
    def is_current(self) -> bool:
        """Whether the folder is still the one that the command found."""
        return _seal(self.root / "build") == self.seal

    def path(self, *parts: str) -> Path:
        return inside(inside(self.root, "build"), *parts)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A block that `kb forget` waits for, and that must not open the store. Raises `Outdated` if it came first."""
        with _lock(self.root):
            if not self.is_current:
                raise Outdated("kb forget ran meanwhile, or build/ was deleted. Nothing is written; run this again.")
            yield

    def write(self, path: Path, content: str | bytes) -> Path:
        """The path, once it has the content. Raises `Outdated` if `kb forget` came first."""
        with self.writing():
            return write_whole(path, content)

    def cache(self, path: Path, content: str | bytes) -> None:
        """Writes a file that a command can do without."""
        with suppress(Outdated):
            self.write(path, content)


@contextmanager
def emptied(root: Path) -> Iterator[None]:
    """Removes build/. No command gets a new one until the block ends."""
    with _lock(root):
        _remove(inside(root, "build"))
        yield


def _lock(root: Path) -> FileLock:
    return FileLock(inside(private_folder(root, "data"), ".build.lock"))


def _seal(folder: Path) -> str | None:
    """The name of the folder's seal, or None if it has none that fits its marker."""
    with suppress(OSError):
        name = _seal_name(folder)
        if (folder / name).exists():
            return name
    return None


def _seal_name(folder: Path) -> str:
    marker = (folder / MARKER).lstat()
    # On Windows these are the file's id and its time of creation, which a copy changes too.
    return f".seal-{marker.st_ino}-{marker.st_ctime_ns}"


def _made_anew(folder: Path) -> str:
    """The seal of an empty folder."""
    for path in folder.glob("*"):
        inside(folder, path.name)  # Someone set this link on purpose, and should hear that it cannot work.
    _remove(folder)
    folder.mkdir(mode=0o700, exist_ok=True)
    if any(folder.glob("[!.]*")):
        raise InputError("was not made here, and cannot be emptied. Delete it.", Place(str(folder)))
    (folder / MARKER).touch(0o600)
    seal = _seal_name(folder)
    (folder / seal).touch(0o600)
    return seal


def _remove(folder: Path) -> None:
    if folder.is_symlink() or not folder.is_dir():
        folder.unlink(missing_ok=True)
        return
    if _seal(folder):
        (folder / MARKER).unlink()  # First, so that what a kill leaves is not trusted.
    # A query under way may still be filling a scratch folder, which it removes itself.
    shutil.rmtree(folder, ignore_errors=True)
