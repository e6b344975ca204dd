"""Where an ingested file is once its workspace has been moved or copied, with the file or without it."""

import os
from pathlib import Path


def paths_after_move(paths: list[str], old_root: str, root: Path) -> list[str]:
    """The places where the file may be now, the likeliest first."""
    path = Path(paths[0])
    if not path.is_absolute():  # A broker, standard input or a correction.
        return paths
    if path.is_relative_to(old_root):
        return [str(root / path.relative_to(old_root)), *paths]
    beside = os.path.normpath(root / os.path.relpath(path, old_root))
    return list(dict.fromkeys([beside, *paths] if os.path.lexists(beside) else [*paths, beside]))


def paths_after_unknown_move(path: str, root: Path) -> list[str]:
    """The path, and the files in and beside the workspace whose own paths end as it does.

    This serves a manifest of the first release, which does not say where it was written.
    """
    if not Path(path).is_absolute() or Path(path).is_relative_to(root):
        return [path]
    parts = Path(path).parts
    endings = [Path(*parts[first:]) for first in range(1, len(parts))]
    places = [root / ending for ending in endings] + [root.parent / ending for ending in endings]
    # Further up, a file's name alone is too little to go by.
    places += [folder / ending for folder in root.parents[1:3] for ending in endings[:-1]]
    likely = [str(place) for place in places if os.path.lexists(place)]
    return list(dict.fromkeys([path, *likely] if os.path.lexists(path) else [*likely, path]))
