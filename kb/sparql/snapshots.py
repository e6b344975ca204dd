"""Oxigraph stores under build/. Each is written once, under another name, and then only read."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from pyoxigraph import RdfFormat, Store

from kb.files import inside, private_folder
from kb.sparql.dataset import pieces
from kb.sparql.scope import Scope
from perception.errors import InputError, Place

KEPT = 8


def snapshot(scope: Scope, parts: Sequence[str]) -> tuple[Store, Path]:
    """The store for the workspace as it is now, and its folder."""
    folder = private_folder(private_folder(scope.workspace.root, "build"), "snapshots")
    with FileLock(inside(folder, ".lock")):
        while True:
            state = _state(scope)
            # With the inode in its name, no store that came with a copy of the workspace is ever opened.
            own = _digest(scope.span, scope.home, scope.model, list(parts), folder.stat().st_ino)
            path = inside(folder, f"{state}-{own}")
            with suppress(OSError, RuntimeError):  # It is missing or damaged.
                store = Store.read_only(str(path))
                path.touch()
                return store, path
            current = sorted(set(folder.glob(f"{state}-*")) - {path}, key=lambda each: -each.stat().st_mtime)
            for old in set(folder.glob("[!.]*")) - set(current[: KEPT - 1]):
                shutil.rmtree(old, ignore_errors=True)
            with TemporaryDirectory(dir=folder) as scratch:
                _write(scope, parts, Path(scratch))
                # A commit or an edit in the meantime would leave newer facts under the older name.
                if _state(scope := replace(scope)) == state:
                    Path(scratch, "store").rename(path)
                    return Store.read_only(str(path)), path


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
    root = scope.workspace.root
    rules = sorted(path for path in inside(root, "rules").glob("*/*") if path.is_file())
    files = [(path.relative_to(root), sha256(inside(root, path).read_bytes()).digest()) for path in rules]
    return _digest(scope.manifest, scope.workspace.settings, scope.knowledge.source, files)


def _digest(*things: object) -> str:
    return sha256(repr(things).encode()).hexdigest()[:20]
