"""Connects a source of readings to a watcher."""

import shutil
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock, Timeout

from kb.data.intake.home_choice import chosen_home
from kb.data.storage.store import Store
from kb.live.results import Result
from kb.live.sensor_names import kept_names
from kb.live.watcher import Watcher
from kb.ontology.draft import Draft
from kb.support.files import inside
from kb.support.settings import read_settings
from kb.support.times import checked_zone
from perception.errors import InputError, Place
from perception.live.lines import growing, piped, replayed
from perception.live.readings import Group, Reading
from perception.live.repeated_hour import RepeatedHour
from perception.live.rows import Rows
from perception.live.tables import LiveTables
from perception.logs.columns import as_told
from perception.logs.formats import read_log
from perception.logs.log import Options
from reasoning import spans

REPLAY = ".replay"  # How the name of a replay's folder in data/ starts. `kb forget` deletes these.


def watch(
    root: Path, source: str | Path, *, home: str | None = None, method: str = "rules", model: str | None = None,
    lateness: float = 60, replay: bool = False, speed: float = 0, publish: str | None = None,
    ca_file: Path | None = None, columns: str | None = None, dates: str | None = None, zone: str | None = None,
) -> Generator[Result, None, None]:  # fmt: skip
    """The results for a source's readings, as they come. `Workspace.watch` describes the parameters."""
    if not 0 <= lateness <= 86400 or not speed >= 0:
        raise InputError("the lateness must be from 0 to 86400 seconds, and the speed must not be negative.")
    if columns:
        as_told([], columns)  # Refuses a malformed map now, and not at each row.
    store = Store(root)
    with store.open() as manifest:
        home = chosen_home(home, manifest)
        states = Draft(root, manifest.drafted).state_words()
        options = Options(
            checked_zone(zone or read_settings(root).timezone), dates, columns, dict(manifest.columns), states
        )

    with ExitStack() as stack:
        brokered = not replay and "://" in str(source)
        if replay:
            log = read_log(Path(source), options)
            store = _scratch_store(store, stack)
        try:
            stack.enter_context(FileLock(inside(store.folder, f"{home}.watch.lock"), 0))
        except Timeout:
            raise InputError(f"another kb watch is following {home}. Stop it, or choose another --home.") from None
        origin = str(source) if replay else _origin(str(source), ca_file)
        announcer = None
        if publish:
            from kb.live.announcer import Announcer
            from kb.live.sessions import path_name

            name = f"{path_name(root, home)}-replay" if replay else path_name(root, home)
            announcer = Announcer(publish, name, home, ca_file)
        watcher = Watcher(store, home, method, model, lateness, origin, repeats=not brokered)
        previous = watcher.view.stored if watcher.view.stored > spans.ALWAYS[0] else None
        rows = Rows(LiveTables(options, home, kept_names(watcher)), RepeatedHour(previous, watcher.intake.stored))
        if replay:
            groups = _while_kept(replayed(log, speed), store.root)
        elif brokered:
            groups = stack.enter_context(closing(_subscribed(str(source), ca_file, watcher, rows)))
        else:
            groups = piped(sys.stdin.fileno(), rows, origin) if source == "-" else growing(Path(source), rows)
        groups = map(_in_stated_zone, groups) if zone else _in_workspace_zone(groups, rows, watcher)

        for batch in chain([watcher.begin()], map(watcher.take, groups), [watcher.finish()]):
            results = []
            for result in batch:
                results.append(result)
                yield result
            if announcer:
                announcer.announce(results)
        if announcer:
            announcer.finish()


def _in_workspace_zone(groups: Iterator[Group], rows: Rows, watcher: Watcher) -> Iterator[Group]:
    """The groups, each read in the zone that the watcher last found in the settings."""
    for group in groups:
        yield group
        if rows.tables.options.zone != watcher.zone:
            rows.tables.options = replace(rows.tables.options, zone=watcher.zone)


def _in_stated_zone(group: Group) -> Group:
    """Times whose zone was given do not follow the workspace's."""
    return [item._replace(wall_clock=False) if isinstance(item, Reading) else item for item in group]


def _origin(source: str, ca_file: Path | None) -> str:
    """The source as the store names it, without a login."""
    if "://" in source:
        from perception.live.broker import Address

        address = Address.of(source, ca_file)
        return f"{address.origin}/{address.topic}"
    if source == "-":
        return "stdin"
    if not Path(source).is_file():
        raise InputError("no such file. Give a file, mqtt://host/topic, or - for standard input.", Place(source))
    return str(Path(source).resolve())


def _subscribed(source: str, ca_file: Path | None, watcher: Watcher, rows: Rows) -> Generator[Group, None, None]:
    from kb.live.announcer import PREFIX
    from kb.live.sessions import KeptSession
    from perception.live.broker import Address
    from perception.live.subscription import Subscription

    kept = KeptSession(watcher.store, watcher.home)
    subscription = Subscription(Address.of(source, ca_file), kept.session, kept.save, rows, PREFIX)
    yield from subscription.groups(watcher.in_gap)


def _scratch_store(store: Store, stack: ExitStack) -> Store:
    """An empty store with the workspace's knowledge, until the stack closes. Those of killed replays are deleted."""
    with store.locked():
        for folder in store.folder.glob(f"{REPLAY}*"):
            if folder.is_dir() and not folder.is_symlink() and not _is_running(folder):
                shutil.rmtree(folder, ignore_errors=True)
        folder = Path(mkdtemp(dir=store.folder, prefix=REPLAY))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.enter_context(FileLock(folder / ".running"))
        shutil.copyfile(inside(store.root, "kb.toml"), folder / "kb.toml")
        for name in ("ontologies", "rules"):  # Links are kept as links, and so refused.
            shutil.copytree(inside(store.root, name), folder / name, symlinks=True)
    return Store(folder)


def _is_running(folder: Path) -> bool:
    try:
        with FileLock(inside(folder, ".running"), 0):
            return False
    except Timeout:
        return True


def _while_kept(groups: Iterator[Group], folder: Path) -> Iterator[Group]:
    for group in groups:
        if not (folder / "kb.toml").exists():
            raise InputError("kb forget has ended this replay, and deleted its readings. Start it again.")
        yield group
