"""Oxigraph stores under build/. Each is written once, under another name, and then only read."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from pyoxigraph import RdfFormat, Store

from kb.sparql.dataset import pieces
from kb.sparql.scope import Scope
from kb.support.build import Outdated
from kb.support.files import inside, private_folder
from perception.errors import InputError, Place

KEPT = 8


def snapshot(scope: Scope, parts: Sequence[str]) -> tuple[Store, Path]:
    """The store with these parts of the workspace as it is now, and its folder."""
    while True:
        try:
            if opened := _snapshot_of(scope, parts):
                return opened
        except (OSError, RuntimeError, Outdated):
            if scope.build.is_current:  # Otherwise kb forget took the folder away under it.
                raise
        scope = replace(scope)


def _snapshot_of(scope: Scope, parts: Sequence[str]) -> tuple[Store, Path] | None:
    """The store and its folder, or None if a commit or an edit came while it was written."""
    build = scope.build
    folder = build.path("snapshots")
    with build.writing():
        folder.mkdir(mode=0o700, exist_ok=True)
    # The lock is not in the folder itself, which taking it would make again after kb forget.
    with FileLock(inside(private_folder(build.root, "data"), ".snapshots.lock")):
        state = _state(scope)
        selection = _digest(scope.span, scope.home, scope.model, list(parts))
        path = inside(folder, f"{state}-{selection}")
        with suppress(OSError, RuntimeError):  # It is missing or damaged.
            store = Store.read_only(str(path))
            os.utime(path)  # Marks it as recently used.
            return store, path
        _make_room(path, state)
        with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
            _write(scope, parts, Path(scratch))
            if _state(replace(scope)) != state:
                return None
            with build.writing():
                Path(scratch, "store").rename(path)
                return Store.read_only(str(path)), path


def _make_room(path: Path, state: str) -> None:
    """Deletes what is at the path, the snapshots of other states, and the least recently used of this state."""
    current = set(path.parent.glob(f"{state}-*")) - {path}
    newest_first = sorted(current, key=lambda folder: folder.stat().st_mtime, reverse=True)
    for old in set(path.parent.glob("[!.]*")) - set(newest_first[: KEPT - 1]):
        shutil.rmtree(old, ignore_errors=True)


def _write(scope: Scope, parts: Sequence[str], scratch: Path) -> None:
    with (scratch / "quads").open("wb") as quads:
        quads.writelines(text for _, text in pieces(scope, parts, quads=True))
    store = Store(scratch / "store")
    try:
        # Lenient, since ontologies hold IRIs and language tags that only a strict parser minds.
        store.bulk_load(path=scratch / "quads", format=RdfFormat.N_QUADS, lenient=True)
    except SyntaxError as error:
        raise InputError(f"a term is not valid RDF: {error.msg}. Mend it.", Place("ontologies")) from None
    store.flush()


def _state(scope: Scope) -> str:
    """A digest of all that the facts depend on: data, settings, ontologies, code and rules."""
    root = scope.root
    rules = sorted(path for path in inside(root, "rules").glob("*/*") if path.is_file())
    files = [(path.relative_to(root), sha256(inside(root, path).read_bytes()).digest()) for path in rules]
    return _digest(scope.manifest, scope.settings, scope.knowledge.source, files)


def _digest(*things: object) -> str:
    return sha256(repr(things).encode()).hexdigest()[:20]
