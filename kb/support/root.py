"""Finds the workspace that a folder lies in."""

from pathlib import Path

from perception.errors import InputError, Place


def find_root(folder: str | Path) -> Path:
    """The nearest folder with a kb.toml, at or above this one."""
    start = Path(folder).resolve()
    for candidate in (start, *start.parents):
        if (candidate / "kb.toml").is_file():
            return candidate
    raise InputError("no kb.toml here or above. Make a workspace with kb init DIR.", Place(str(start)))
