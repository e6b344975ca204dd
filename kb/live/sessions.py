"""A home's session at a broker. It moves with the workspace, and a copy gets one of its own."""

import json
from contextlib import suppress
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from kb.data.storage.store import LIVE, Store
from kb.support.files import inside
from perception.live.subscription import Session


class KeptSession:
    def __init__(self, store: Store, home: str) -> None:
        self._store = store
        self._root = store.root.resolve()
        self._path = inside(store.folder, f"{home}.session.json")
        if not (kept := _read(self._path)):
            self.session = self._first(home)
        else:
            root, self.session = kept
            original = _read(root / "data" / self._path.name) if root != self._root else None
            if original and original[1].name == self.session.name:
                self.session = Session(_new_name(), self.session.topics)
        self.save()

    def _first(self, home: str) -> Session:
        """A workspace that has watched a broker, and has kept no session, had one that was named after its path."""
        with self._store.open() as manifest:
            origins = [entry.path for entry in manifest.of(home) if entry.format == LIVE and "://" in entry.path]
        if not origins:
            return Session(_new_name())
        topics = [origin.split("/", 3)[-1] for origin in origins]
        return Session(path_name(self._store.root, home), list(dict.fromkeys(topics)))

    def save(self) -> None:
        self._store.save_json(self._path, {"root": str(self._root), **asdict(self.session)})


def _new_name() -> str:
    return f"kb-{uuid4().hex[:16]}"


def _read(path: Path) -> tuple[Path, Session] | None:
    """Where the workspace was, and its session. None if the file is missing or damaged."""
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
        content = json.loads(path.read_bytes()) if path.is_file() else {}
        root = Path(content.pop("root"))
        session = Session(**content)
        if session.name.removeprefix("kb-").isalnum() and all(map(str.strip, session.topics + session.unqueued)):
            return root, session
    return None


def path_name(root: Path, home: str) -> str:
    """A name for a client, from where the workspace is."""
    return f"kb-{sha256(f'{root}/{home}'.encode()).hexdigest()[:16]}"
