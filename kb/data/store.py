"""Observations and labels as Parquet, by home and month. Files never change; a commit replaces the manifest."""

import io
import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Literal
from uuid import uuid4

import polars as pl
from filelock import FileLock, Timeout

from kb.data.forgotten import Barred, Forgotten, path_digests
from kb.data.journal import Page, append, pages, readings_of
from kb.data.parts import months, once_each, read_parts
from kb.files import inside, private_folder, write_whole
from perception.errors import InputError, Place
from perception.logs.log import LABELS, READINGS, REFUSED
from perception.motion.log import TRACKS
from reasoning import spans

Kind = Literal["readings", "labels", "refused"]
SCHEMAS: dict[Kind, pl.Schema] = {
    "readings": READINGS,
    "labels": LABELS,
    "refused": pl.Schema({**REFUSED, "text": pl.String()}),
}
PART = re.compile(r"[0-9a-f]{32}\.(readings|labels|refused|tracks)\.parquet")
HOME = re.compile(r"\w[\w-]{0,63}")
WAIT_SECONDS = 120
LIVE = "live"  # The format of what kb watch took.
MERGED = 20_000  # Live readings go on joining an entry that has fewer.


class Damaged(InputError):
    """A file of the store is not as the manifest says."""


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
        self._lock, self._journal = FileLock(inside(self.folder, ".lock"), WAIT_SECONDS), self.folder / ".none"

    @contextmanager
    def open(self) -> Iterator[Manifest]:
        """The current state, which no other process changes until the block ends."""
        with self.locked():
            manifest = self._read_manifest()
            for path in sorted(self.folder.glob("*.journal")):
                self._absorb(manifest, inside(self.folder, path.name))
            yield manifest

    def barred(self, manifest: Manifest, home: str, origin: str, zone: str) -> Barred:
        """The time in which a home's readings from this origin were forgotten."""
        paths = path_digests(self.root, [origin])
        records = [record for record in manifest.forgotten if record.home == home and record.applies_to(paths)]
        return Barred.by(records, zone)

    def journal(self, page: Page) -> None:
        """Puts live readings on disk, far sooner than a commit would."""
        with self.locked():
            if not self._journal.exists():
                self._journal = self.folder / f"{time.time_ns()}-{uuid4().hex}.journal"
            append(self._journal, page)

    def _absorb(self, manifest: Manifest, path: Path) -> None:
        """The readings join the latest from their origin. The entry takes the journal's id, so none joins twice."""
        own, name = list(pages(path)), path.stem[-32:]
        if own and not any(entry.id == name for entry in manifest.files):
            home, origin, observes = own[0].home, own[0].origin, [each.observes for each in own]
            try:
                rows = readings_of([row for each in own for row in each.rows])
                _checked(Entry(name, origin, LIVE, home, observes, []))
            except (ValueError, TypeError, pl.exceptions.PolarsError):
                raise _damaged(path) from None
            earlier = [entry for entry in manifest.of(home) if (entry.path, entry.format) == (origin, LIVE)][-1:]
            stored = self.rows(earlier, "readings").drop("file")
            # Equal readings of one instant are told apart by their rank in one entry.
            if earlier and (stored.height < MERGED or stored["time"].max() == rows["time"].min()):
                manifest.files.remove(earlier[0])
                rows, observes = pl.concat([stored, rows]), observes + earlier[0].observes
            manifest.files.append(Entry(name, origin, LIVE, home, spans.united(observes).tolist(), []))
            self.write(manifest.files[-1], rows, LABELS.to_frame(), SCHEMAS["refused"].to_frame())
            self.commit(manifest)
        path.unlink()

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
            forgotten = [Forgotten(**record) for record in content.get("forgotten", ())]
            return Manifest(**content | {"files": files, "forgotten": forgotten})
        except (ValueError, TypeError, KeyError, RecursionError):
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
    ) -> None:
        """Writes the entry's parts and fills in what it holds. Nothing sees them until a commit."""
        times = pl.concat([readings["time"], labels["time"]]).to_physical().to_numpy()
        entry.extent = [int(times.min()), int(times.max())] if len(times) else entry.observes[0]
        entry.sources = readings["source"].unique(maintain_order=True).to_list()
        entry.activities = labels["activity"].unique(maintain_order=True).to_list()
        entry.actors = labels["actor"].drop_nulls().unique(maintain_order=True).to_list()
        entry.parts = {}
        for kind, frame in {"refused": refused, "tracks": tracks, "readings": readings, "labels": labels}.items():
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
        return (once_each(rows) if overlap else rows).drop("group")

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


def _checked(entry: Entry) -> Entry:
    """Raises `ValueError` or `TypeError` for an entry that this program cannot have written."""
    times = [bound for start, end in (*entry.observes, *entry.covers) for bound in (start, end)]
    names = [entry.id, entry.path, *entry.sources, *entry.activities, *entry.actors]
    if not HOME.fullmatch(entry.home) or {*map(type, times + entry.extent)} - {int} or {*map(type, names)} - {str}:
        raise ValueError
    return entry


def several(homes: Sequence[str]) -> str:
    names = ", ".join([*homes[:8], *["…"] * (len(homes) > 8)])
    return f"the workspace has several homes ({names}). Choose one with --home."


def _damaged(path: Path) -> Damaged:
    return Damaged(
        "is damaged or missing. Restore data/ from a backup, or delete it and ingest again.", Place(str(path))
    )
