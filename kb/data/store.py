"""Observations and labels as Parquet, by home and month. Files never change; a commit replaces the manifest."""

import io
import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Literal, NamedTuple
from uuid import uuid4

import polars as pl
from filelock import FileLock, Timeout

from kb.data.forgotten import Barred, Forgotten, path_digests
from kb.data.journal import Page, append, pages, readings_of
from kb.data.moving import paths_after_move, paths_after_unknown_move
from kb.data.parts import months, once_each, read_parts
from kb.data.samples import joined_labels, without_restated
from kb.data.wall_clock import WALL_CLOCK, marked
from kb.files import inside, private_folder, write_whole
from kb.settings import read_settings
from kb.times import checked_zone
from perception.errors import InputError, Place
from perception.logs.log import LABELS, READINGS, REFUSED
from perception.motion.log import TRACKS
from reasoning import spans

Kind = Literal["readings", "labels", "refused", "skipped"]
SCHEMAS: dict[Kind, pl.Schema] = {
    "readings": READINGS,
    "labels": LABELS,
    "refused": pl.Schema({**REFUSED, "text": pl.String()}),
    # Readings and labels at a time that the zone's clocks skipped. They have that time as if it were UTC.
    "skipped": pl.Schema({**READINGS, **LABELS}),
}
PART = re.compile(r"[0-9a-f]{32}\.(readings|labels|refused|skipped|tracks)\.parquet")
HOME = re.compile(r"\w[\w-]{0,63}")
WAIT_SECONDS = 120
LIVE = "live"  # The format of what kb watch took.
MERGED = 20_000  # Live readings go on joining an entry that has fewer.


class Damaged(InputError):
    """A file of the store is not as the manifest says."""


class Content(NamedTuple):
    """All the rows of one entry. Those with a time say whether it is `wall_clock`."""

    readings: pl.DataFrame
    labels: pl.DataFrame
    refused: pl.DataFrame
    skipped: pl.DataFrame


@dataclass
class Entry:
    """One ingested file. It keeps all its rows, so that forgetting another file never takes any of them away."""

    id: str
    path: str
    format: str
    home: str
    observes: list[list[int]]  # The time for which the file speaks of its sensors.
    covers: list[list[int]]  # The time for which it speaks of activities.
    extent: list[int] = field(default_factory=list)  # The first and last time of any row.
    sources: list[str] = field(default_factory=list)
    activities: list[str] = field(default_factory=list)
    actors: list[str] = field(default_factory=list)
    parts: dict[str, list[str]] = field(default_factory=dict)
    recordings: dict[str, int] = field(default_factory=dict)  # For a file that counts frames, the slot of each.
    zone: str | None = None  # The workspace's, as of its days and its times without an offset. Unknown for old entries.
    part: str | None = None  # The sheet or member of the file.
    sampled: bool = False  # One column a sensor.
    scripted: bool = False
    partial: bool = False
    rooms: dict[str, str] = field(default_factory=dict)  # Of the sensors for which the file names one.
    other_paths: list[str] = field(default_factory=list)  # Where else the file may be, since the workspace moved.

    @property
    def paths(self) -> list[str]:
        return [self.path, *self.other_paths]


@dataclass
class Manifest:
    files: list[Entry] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)  # What --columns said, by the header that it fitted.
    drafted: dict[str, str] = field(default_factory=dict)  # Digests of what ingest wrote, to tell it from edits.
    imputed: list[str] = field(default_factory=list)  # The homes whose gaps are filled.
    forgotten: list[Forgotten] = field(default_factory=list)
    root: str | None = None  # Where the workspace was at the last commit.

    def of(self, home: str) -> list[Entry]:
        return [entry for entry in self.files if entry.home == home]

    def forgotten_of(self, home: str) -> list[Forgotten]:
        return [record for record in self.forgotten if record.home.casefold() == home.casefold()]

    def by_home(self) -> dict[str, list[Entry]]:
        homes: dict[str, list[Entry]] = {home: [] for home in self.homes}
        for entry in self.files:
            homes[entry.home].append(entry)
        return homes

    def slots(self, home: str) -> dict[str, int]:
        return {name: slot for entry in self.of(home) for name, slot in entry.recordings.items()}

    @property
    def homes(self) -> list[str]:
        return sorted({entry.home for entry in self.files})


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = private_folder(root, "data")
        self._manifest = inside(self.folder, "manifest.json")
        self._lock = FileLock(inside(self.folder, ".lock"), WAIT_SECONDS)
        self._journal = self.folder / ".none"
        self._journal_zone: str | None = None

    @contextmanager
    def open(self) -> Iterator[Manifest]:
        """The current state, which no other process changes until the block ends."""
        with self.locked():
            manifest = self._read_manifest()
            self._follow_move(manifest)
            for path in sorted(self.folder.glob("*.journal")):
                self._absorb(manifest, inside(self.folder, path.name))
            self._follow_zone(manifest)
            yield manifest

    def _follow_move(self, manifest: Manifest) -> None:
        if manifest.root == str(self.root):
            return
        current = {entry.path for entry in manifest.files}
        for entry in manifest.files:
            if manifest.root:
                paths = paths_after_move(entry.paths, manifest.root, self.root)
            else:
                paths = paths_after_unknown_move(entry.path, self.root)
            entry.path, *entry.other_paths = (path for path in paths if path == entry.path or path not in current)
        if manifest.root is None:
            manifest.forgotten += _forgotten_before(self.root, manifest)
        manifest.root = str(self.root)

    def _follow_zone(self, manifest: Manifest) -> None:
        zone = None
        with suppress(InputError):  # While kb.toml is broken, kb watch goes on storing.
            zone = read_settings(self.root).timezone
        if zone is None or all(entry.zone in (None, zone) for entry in manifest.files):
            return
        from kb.data.rezoning import rezoned

        for index, entry in enumerate(manifest.files):
            if entry.zone not in (None, zone):
                manifest.files[index] = rezoned(self, entry, str(entry.zone), zone)
        self.commit(manifest)

    def barred(self, manifest: Manifest, home: str, origin: str, zone: str) -> Barred:
        """The time in which a home's readings from this origin were forgotten."""
        paths = path_digests(self.root, [origin])
        records = [record for record in manifest.forgotten_of(home) if record.applies_to(paths)]
        return Barred.by(records, zone)

    def journal(self, page: Page) -> None:
        """Puts live readings on disk, far sooner than a commit would."""
        with self.locked():
            if not self._journal.exists() or page.zone != self._journal_zone:
                self._journal_zone = page.zone
                self._journal = self.folder / f"{time.time_ns()}-{uuid4().hex}.journal"
            append(self._journal, page)

    def _absorb(self, manifest: Manifest, path: Path) -> None:
        """The readings join the latest from their origin. The entry takes the journal's id, so none joins twice."""
        written = list(pages(path))
        name = path.stem[-32:]
        if written and not any(entry.id == name for entry in manifest.files):
            home, origin, zone = written[0].home, written[0].origin, written[0].zone
            try:
                rows = _journalled(written)
                entry = _checked(Entry(name, origin, LIVE, home, [page.observes for page in written], [], zone=zone))
            except (ValueError, TypeError, InputError, pl.exceptions.PolarsError):
                raise _damaged(path) from None
            # A watch that is running hears of a kb forget only later.
            barred = self.barred(manifest, home, origin, zone or "UTC")
            entry.observes = spans.without(entry.observes, barred.time_of(rows[WALL_CLOCK])).tolist()
            rows = rows.filter(~barred.starts_in(rows))
            self._join_live(manifest, entry, rows)
        path.unlink()

    def _join_live(self, manifest: Manifest, entry: Entry, rows: pl.DataFrame) -> None:
        earlier = [old for old in manifest.of(entry.home) if (old.path, old.format) == (entry.path, LIVE)]
        if earlier and earlier[-1].zone == entry.zone:
            stored = self._marked(earlier[-1], "readings")
            # Equal readings of one instant are told apart by their rank in one entry.
            if stored.height < MERGED or stored["time"].max() == rows["time"].min():
                manifest.files.remove(earlier[-1])
                rows = pl.concat([stored, rows])
                entry.observes = spans.united(entry.observes + earlier[-1].observes).tolist()
                entry.other_paths = earlier[-1].other_paths
        if rows.height or entry.observes:
            manifest.files.append(entry)
            self.write(entry, rows, LABELS.to_frame(), SCHEMAS["refused"].to_frame())
            self.commit(manifest)

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except Timeout:
            raise InputError("another kb command is using this workspace. Try again when it ends.") from None

    def _read_manifest(self) -> Manifest:
        if not self._manifest.exists():
            return Manifest()
        try:
            content = json.loads(self._manifest.read_bytes())
            files = [_checked(Entry(**entry)) for entry in content["files"]]
            forgotten = [_checked_record(Forgotten(**record)) for record in content.get("forgotten", ())]
            if not isinstance(content.get("root") or "", str):
                raise TypeError
            return Manifest(**content | {"files": files, "forgotten": forgotten})
        except (ValueError, TypeError, KeyError, RecursionError, InputError):
            raise _damaged(self._manifest) from None

    def commit(self, manifest: Manifest) -> None:
        write_whole(self._manifest, json.dumps(asdict(manifest), indent=1))
        self.sweep()

    def sweep(self) -> None:
        """Deletes the parts that the published manifest does not list, such as those of a killed ingest."""
        entries = self._read_manifest().files
        listed = {self.folder / part for entry in entries for parts in entry.parts.values() for part in parts}
        # A link may lead out of the workspace. Only rglob, and only below its own folder, follows none.
        folders = (folder for folder in self.folder.glob("[!.]*") if not folder.is_symlink())
        own = (each for folder in folders for each in (folder, *folder.rglob("*")))
        for path in sorted([*own, *self.folder.glob(".*.partial")], reverse=True):
            if (PART.fullmatch(path.name) and path not in listed) or path.suffix == ".partial":
                path.unlink()
            elif path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
                path.rmdir()

    def write(
        self,
        entry: Entry,
        readings: pl.DataFrame,
        labels: pl.DataFrame,
        refused: pl.DataFrame,
        tracks: pl.DataFrame | None = None,
        skipped: pl.DataFrame | None = None,
    ) -> None:
        """Writes the entry's parts and fills in what it holds. Nothing sees them until a commit."""
        times = pl.concat([readings["time"], labels["time"]]).to_physical().to_numpy()
        entry.extent = [int(times.min()), int(times.max())] if len(times) else entry.extent or entry.observes[0]
        entry.sources = readings["source"].unique(maintain_order=True).to_list()
        entry.rooms = {source: entry.rooms[source] for source in entry.sources if source in entry.rooms}
        entry.activities = labels["activity"].unique(maintain_order=True).to_list()
        entry.actors = labels["actor"].drop_nulls().unique(maintain_order=True).to_list()
        entry.parts = {}
        frames = {"refused": refused, "skipped": skipped, "tracks": tracks, "readings": readings, "labels": labels}
        for kind, frame in frames.items():
            if frame is not None and frame.height:
                for folder, rows in months(frame) if "time" in frame else [(kind, frame)]:
                    part = f"{entry.home}/{folder}/{entry.id}.{kind}.parquet"
                    rows.write_parquet(content := io.BytesIO())
                    write_whole(inside(self.folder, part), content.getvalue())
                    entry.parts.setdefault(kind, []).append(part)

    def move(self, entry: Entry, home: str) -> None:
        """Gives an entry that is written, and not yet committed, to a home."""
        for parts in entry.parts.values():
            for index, part in enumerate(parts):
                parts[index] = home + part.removeprefix(entry.home)
                (target := inside(self.folder, parts[index])).parent.mkdir(parents=True, exist_ok=True)
                inside(self.folder, part).rename(target)
        entry.home = home

    def rows(self, entries: Sequence[Entry], kind: Kind) -> pl.DataFrame:
        """The entries' rows, each once, with the `file` that first brought it."""
        paths = pl.Enum(list(dict.fromkeys(entry.path for entry in entries)))
        holding = [entry for entry in entries if kind in entry.parts]
        if not holding:
            return SCHEMAS[kind].to_frame().with_columns(file=pl.lit(None, paths))
        starts, ends = zip(*sorted(entry.extent for entry in holding), strict=True)
        overlap = kind != "refused" and any(a <= b for a, b in zip(starts[1:], accumulate(ends, max), strict=False))
        rows = self._read([entry.parts[kind] for entry in holding], SCHEMAS[kind])
        rows = rows.with_columns(file=pl.Series([entry.path for entry in holding], dtype=paths).gather(rows["group"]))
        if overlap:
            rows = once_each(rows)
        sampled = [index for index, entry in enumerate(holding) if entry.sampled]
        if sampled and len(holding) > 1 and kind == "readings":
            rows = without_restated(rows, sampled, [span for entry in holding for span in entry.observes])
        if len(sampled) > 1 and kind == "labels":
            rows = joined_labels(rows, sampled)
        return rows.drop("group")

    def content(self, entry: Entry) -> Content:
        refused = self.rows([entry], "refused").drop("file")
        return Content(
            self._marked(entry, "readings"), self._marked(entry, "labels"), refused, self._marked(entry, "skipped")
        )

    def _marked(self, entry: Entry, kind: Kind) -> pl.DataFrame:
        schema = pl.Schema({**SCHEMAS[kind], WALL_CLOCK: pl.Boolean()})
        rows = self._read([entry.parts[kind]], schema).drop("group") if kind in entry.parts else schema.to_frame()
        return rows.with_columns(pl.col(WALL_CLOCK).fill_null(False))

    def tracks(self, entries: Sequence[Entry]) -> pl.DataFrame | None:
        """Where two files place a part in one frame, the first counts."""
        parts = [part for entry in entries for part in entry.parts.get("tracks", ())]
        rows = self._read([parts], TRACKS).drop("group") if parts else None
        return (
            rows
            if rows is None or len(parts) == 1
            else rows.unique(["recording", "frame", "part"], keep="first", maintain_order=True)
        )

    def _read(self, groups: list[list[str]], schema: pl.Schema) -> pl.DataFrame:
        files = [[inside(self.folder, part) for part in parts] for parts in groups]
        try:
            return read_parts(files, schema)
        except (OSError, pl.exceptions.PolarsError):
            if len(parts := [part for parts in groups for part in parts]) > 1:
                for part in parts:  # To name the one at fault.
                    self._read([[part]], schema)
            raise _damaged(files[0][0]) from None


def _journalled(written: list[Page]) -> pl.DataFrame:
    rows = readings_of([row for page in written for row in page.rows])
    starts = accumulate((len(page.rows) for page in written), initial=0)
    ranges = [
        (start + first, start + last)
        for start, page in zip(starts, written, strict=False)
        for first, last in page.wall_clock
    ]
    return marked(rows, pl.int_range(rows.height, eager=True), ranges)


def _checked(entry: Entry) -> Entry:
    """Raises `ValueError` or `TypeError` for an entry that this program cannot have written."""
    times = [bound for start, end in (*entry.observes, *entry.covers) for bound in (start, end)]
    names = [entry.id, *entry.paths, *entry.sources, *entry.activities, *entry.actors]
    names += dict(entry.rooms).values()
    if not HOME.fullmatch(entry.home) or {*map(type, times + entry.extent)} - {int} or {*map(type, names)} - {str}:
        raise ValueError
    if entry.zone is not None:
        checked_zone(entry.zone)
    return entry


def _checked_record(record: Forgotten) -> Forgotten:
    start, end = record.time
    names = [record.home, checked_zone(record.zone or "UTC"), *record.paths, *record.marks, *record.lifted]
    if {type(start), type(end)} - {int} or {*map(type, names)} - {str} or max(abs(start), abs(end)) > spans.ALWAYS[1]:
        raise ValueError
    return record


def _forgotten_before(root: Path, manifest: Manifest) -> list[Forgotten]:
    """The first release kept no record. But a file's time has a hole only where some of it was forgotten."""
    records = []
    for entry in manifest.files:
        if entry.format != LIVE and not entry.recordings:
            for hole in spans.complement(entry.observes)[1:-1].tolist():
                observed = [span for other in manifest.of(entry.home) for span in other.observes]
                of_all_files = not any(start < hole[1] and hole[0] < end for start, end in observed)
                paths = [] if of_all_files else sorted(path_digests(root, entry.paths))
                records.append(Forgotten(entry.home, hole, None, paths))
    return records


def several(homes: Sequence[str]) -> str:
    names = ", ".join([*homes[:8], *["…"] * (len(homes) > 8)])
    return f"the workspace has several homes ({names}). Choose one with --home."


def _damaged(path: Path) -> Damaged:
    return Damaged(
        "is damaged or missing. Restore data/ from a backup, or delete it and ingest again.", Place(str(path))
    )
