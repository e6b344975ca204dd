"""The files in queries/, and which of them the user wrote."""

from pathlib import Path

from kb.sparql.syntax import MOST_BYTES
from kb.support.files import inside
from kb.support.starters import artefacts
from perception.text import read_text

PLAIN_SUFFIXES = (".rq", ".sparql")
SUFFIXES = (*PLAIN_SUFFIXES, ".j2", ".jinja", ".jinja2")


def query_files(root: Path) -> dict[str, Path]:
    """Each query's file, by name: the workspace's, or the shipped one where an older workspace has no copy."""
    shipped = sorted((artefacts() / "queries").iterdir())
    in_workspace = [inside(root, path) for path in sorted(inside(root, "queries").glob("[!.]*"))]
    return {_name(path): path for path in shipped + in_workspace if path.suffix.lower() in SUFFIXES and path.is_file()}


def runnable(files: dict[str, Path]) -> dict[str, Path]:
    """The files that are queries. Those whose names start with _ are only for templates to import."""
    return {name: path for name, path in files.items() if not name.startswith("_")}


def is_shipped(path: Path, files: dict[str, Path]) -> bool:
    """Whether the file, and those that the shipped templates import, are as they came with the package."""
    imported = [files[_name(shipped)] for shipped in (artefacts() / "queries").glob("_*")]
    return all(map(_is_unedited, [path, *imported]))


def _is_unedited(path: Path) -> bool:
    original = artefacts() / "queries" / path.name
    return original.is_file() and read_text(path, MOST_BYTES) == read_text(original, MOST_BYTES)


def _name(path: Path) -> str:
    return path.name.partition(".")[0]
