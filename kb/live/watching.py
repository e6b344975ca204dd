"""Connects a source of readings to a watcher."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from kb.data.ingest import chosen_home
from kb.data.store import Store
from kb.files import inside
from kb.live.view import Result
from kb.live.watcher import Watcher
from kb.settings import read_settings
from perception.errors import InputError, Place
from perception.live.lines import growing, piped, replayed
from perception.live.messages import Messages
from perception.logs.formats import read_log
from perception.logs.log import Options


def watch(
    root: Path, source: str | Path, *, home: str | None = None, method: str = "rules", model: str | None = None,
    lateness: float = 60, replay: bool = False, speed: float = 0, publish: str | None = None,
    ca_file: Path | None = None,
) -> Iterator[Result]:  # fmt: skip
    if not 0 <= lateness <= 86400 or not speed >= 0:
        raise InputError("the lateness must be from 0 to 86400 seconds, and the speed must not be negative.")
    store, options = Store(root), Options(read_settings(root).timezone)
    with store.open() as manifest:
        home = chosen_home(home, manifest)
    name, messages = f"kb-{sha256(f'{root}/{home}'.encode()).hexdigest()[:16]}", Messages(options)
    with ExitStack() as stack:
        if replay:
            groups, origin = replayed(read_log(Path(source), options), speed), str(source)
            store = Store(
                _copy(root, Path(stack.enter_context(TemporaryDirectory(dir=store.folder, prefix=".replay"))))
            )
        try:
            stack.enter_context(FileLock(inside(store.folder, f"{home}.watch.lock"), 0))
        except Timeout:
            raise InputError(f"another kb watch is following {home}. Stop it, or choose another --home.") from None
        brokered = not replay and "://" in str(source)
        if brokered:
            from kb.live.announcer import DISCOVERY, PREFIX
            from perception.live.broker import Broker

            broker = Broker(str(source), name, ca_file)
            groups, origin = broker.groups(messages, (f"{PREFIX}/", DISCOVERY)), f"{broker.origin}/{broker.topic}"
        elif not replay and source == "-":
            groups, origin = piped(sys.stdin.fileno(), messages, "stdin"), "stdin"
        elif not replay:
            if not Path(source).is_file():
                raise InputError(
                    "no such file. Give a file, mqtt://host/topic, or - for standard input.", Place(str(source))
                )
            groups, origin = growing(Path(source), messages), str(Path(source).resolve())
        announcer = None
        if publish:
            from kb.live.announcer import Announcer

            announcer = Announcer(publish, name + "-replay" * replay, home, ca_file)
        watcher = Watcher(store, home, method, model, lateness, origin, repeats=not brokered)

        def batches() -> Iterator[Iterator[Result]]:
            yield watcher.begin()
            yield from map(watcher.take, groups)
            yield watcher.finish()

        for batch in batches():
            results = []
            for result in batch:
                results.append(result)
                yield result
            if announcer:
                announcer.announce(results)
        if announcer:
            announcer.finish()


def _copy(root: Path, folder: Path) -> Path:
    """A replay must leave the workspace's data as they are. Links are kept as links, and so refused."""
    shutil.copyfile(inside(root, "kb.toml"), folder / "kb.toml")
    for name in ("ontologies", "rules"):
        shutil.copytree(inside(root, name), folder / name, symlinks=True)
    return folder
