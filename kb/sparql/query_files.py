"""The files in queries/, and which of them the user wrote."""

from pathlib import Path

from kb.sparql.syntax import MOST_BYTES
from kb.support.files import inside
from kb.support.starters import artefacts
from perception.text import read_text

SUFFIXES = (".rq", ".sparql", ".j2", ".jinja", ".jinja2")


def query_files(root: Path) -> dict[str, Path]:
    """By name. The workspace's own stand before the shipped ones, of which an older workspace has no copy."""
    own = [inside(root, path) for path in sorted(inside(root, "queries").glob("[!.]*"))]
    files = (*sorted((artefacts() / "queries").iterdir()), *own)
    return {path.name.partition(".")[0]: path for path in files if path.suffix.lower() in SUFFIXES and path.is_file()}


def is_shipped(path: Path, files: dict[str, Path]) -> bool:
    """Whether the file, and those that the shipped templates import, are as they came with the package."""
    shipped = artefacts() / "queries"
    used = path, *(files[each.name.partition(".")[0]] for each in shipped.glob("_*"))
    return all(
        (shipped / each.name).is_file() and read_text(each, MOST_BYTES) == read_text(shipped / each.name, MOST_BYTES)
        for each in used
    )
