"""Keeps a result from being written under a misleading name, or over something that cannot be made again."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kb.data.storage.store import Store
from kb.support.root import find_root
from perception.errors import InputError, Place

KEPT = ("kb.toml", "data", "rules", "ontologies", "queries")


def checked_output(path: Path, *inputs: Path, root: Path | None = None, endings: Sequence[str] = ()) -> Path:
    """The path, unless it is a folder, an input, an ingested file, or a part of the workspace that it lies in."""
    target = path.resolve()
    kept = [source.resolve() for source in inputs]
    with suppress(InputError):
        root = root or find_root(target.parent)
    if root:
        kept += (root / name for name in KEPT)
        with Store(root).open() as manifest:
            kept += (Path(place) for entry in manifest.files for place in entry.paths)
    if path.is_dir():
        raise InputError("is a folder. Give a file's name.", Place(str(path)))
    if target.exists() and any(map(target.is_relative_to, kept)):
        raise InputError("holds your data or knowledge, and is left as it is. Choose another name.", Place(str(path)))
    if endings and path.suffix[1:].isalpha() and path.suffix.lower() not in endings:
        raise InputError(f"would not hold what its name says. End it in {endings[0]}.", Place(str(path)))
    return path
