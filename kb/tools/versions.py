"""Copies of a workspace's knowledge: as it is, at a git revision, or with one file or model exchanged."""

import re
import shutil
import subprocess
from pathlib import Path

from kb.support.files import inside
from perception.errors import InputError

KNOWLEDGE = ("ontologies", "rules", "kb.toml")


def copy_knowledge(root: Path, copy: Path, revision: str | None = None) -> None:
    """Writes the workspace's ontologies, rules and settings under `copy`, as they are or as at a revision."""
    contents = _present_files(root) if revision is None else _committed_files(root, revision)
    for name, content in contents.items():
        inside(copy, name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes(content)


def knowledge_among(paths: list[Path], root: Path) -> list[Path]:
    """Those of the paths that lie in the workspace's ontologies/ or rules/, relative to its root."""
    relative = [path.resolve().relative_to(root) for path in paths if path.resolve().is_relative_to(root)]
    return [path for path in relative if len(path.parts) > 1 and path.parts[0] in KNOWLEDGE]


def exchange(copy: Path, replaced: list[Path], version: Path) -> None:
    """Puts a version of a file or model in the place of the first of `replaced`. A file also removes the others."""
    target = copy / replaced[0]
    if version.is_dir():
        shutil.rmtree(target)
        shutil.copytree(version, target)
        return
    for path in replaced:
        (copy / path).unlink(missing_ok=True)
    # An ontology keeps the name by which it is imported, while the ending of a rule file tells its syntax.
    shutil.copyfile(version, target.with_suffix(version.suffix) if replaced[0].parts[0] == "rules" else target)


def _present_files(root: Path) -> dict[Path, bytes]:
    paths = [path for name in KNOWLEDGE for path in (root / name, *(root / name).rglob("*"))]
    return {path.relative_to(root): inside(root, path).read_bytes() for path in paths if path.is_file()}


def _committed_files(root: Path, revision: str) -> dict[Path, bytes]:
    """The files at a revision. They are read with git's plumbing, which runs none of a repository's filters."""

    def git(*arguments: str) -> bytes:
        command = ["git", "-c", "protocol.allow=never", *arguments]
        done = subprocess.run(command, cwd=root, capture_output=True, check=False)
        if done.returncode:
            message = f"{revision} is neither a file nor a git revision of this workspace. Check it with git log."
            raise InputError(message)
        return done.stdout

    listing = git("ls-tree", "-r", "-z", "--end-of-options", revision, *KNOWLEDGE).decode()
    blobs = re.findall(r"100\d+ blob (\w+)\t([^\0]+)", listing)
    return {Path(name): git("cat-file", "blob", blob) for blob, name in blobs}
