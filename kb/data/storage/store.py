"""Observations and labels as Parquet, by home and month. Files never change; a commit replaces the manifest."""

import io
import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import accumulate, pairwise
from pathlib import Path
from uuid import uuid4

import polars as pl
from filelock import FileLock, Timeout

from kb.data.storage.forgotten import Barred, path_digests
from kb.data.storage.journal import Page, append, pages, readings_of
from kb.data.storage.manifest import HOME, LIVE, MALFORMED, Entry, Manifest, checked, parsed
from kb.data.storage.parts import SCHEMAS, Content, Kind, months, once_each, read_parts
from kb.data.storage.samples import joined_labels, without_restated
from kb.data.storage.wall_clock import WALL_CLOCK, marked
from kb.support.files import inside, private_folder, write_whole
from kb.support.settings import read_settings
from perception.errors import InputError, Place
from perception.logs.log import LABELS
from perception.motion.log import TRACKS
from reasoning import spans

__all__ = [
    "HOME",
    "LIVE",
    "PART",
    "SCHEMAS",
    "Content",
    "Damaged",
    "Entry",
    "Kind",
    "Manifest",
    "Store",
    "several_homes_message",
]

PART = re.compile(r"[0-9a-f]{32}\.(readings|labels|refused|skipped|tracks)\.parquet")
WAIT_SECONDS = 120
MERGED = 20_000  # Live readings go on joining an entry that has fewer.


class Damaged(InputError):
    """A file of the store is not as the manifest says."""


class Store:
    """A workspace's folder data/: a manifest of entries, their Parquet parts, and journals of live readings."""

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
            manifest.move_to(self.root)
            for path in sorted(self.folder.glob("*.journal")):
                self._absorb(manifest, inside(self.folder, path.name))
            self._follow_zone(manifest)
            yield manifest

    def _follow_zone(self, manifest: Manifest) -> None:
        """Moves the entries to the zone that kb.toml names, if it was edited since they were stored."""
        try:
            zone = read_settings(self.root).timezone
        except InputError:  # While kb.toml is broken, kb watch goes on storing.
            return
        outdated = [index for index, entry in enumerate(manifest.files) if entry.zone not in (None, zone)]
        if not outdated:
            return
        from kb.data.storage.rezoning import rezoned

        for index in outdated:
            entry = manifest.files[index]
            entry, content = rezoned(entry, self.content(entry), zone)
            if content is not None:
                self.write(entry, content.readings, content.labels, content.refused, skipped=content.skipped)
            manifest.files[index] = entry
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
        """Moves a journal's readings into an entry, which takes the journal's id so that none joins twice."""
        written = list(pages(path))
        name = path.stem[-32:]
        if written and not any(entry.id == name for entry in manifest.files):
            first = written[0]
            observes = [page.observes for page in written]
            try:
                rows = _journalled(written)
                entry = checked(Entry(name, first.origin, LIVE, first.home, observes, [], zone=first.zone))
            except (*MALFORMED, pl.exceptions.PolarsError):
                raise _damaged(path) from None
            # A watch that is running hears of a kb forget only later.
            barred = self.barred(manifest, first.home, first.origin, first.zone or "UTC")
            entry.observes = spans.without(entry.observes, barred.time_of(rows[WALL_CLOCK])).tolist()
            rows = rows.filter(~barred.starts_in(rows))
            self._join_live(manifest, entry, rows)
        path.unlink()

    def _join_live(self, manifest: Manifest, entry: Entry, rows: pl.DataFrame) -> None:
        """Commits live readings, merged with the latest entry from their origin while that is small."""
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
        """A block in which no other process changes the store."""
        try:
            with self._lock:
                yield
        except Timeout:
            raise InputError("another kb command is using this workspace. Try again when it ends.") from None

    def save_json(self, path: Path, content: object) -> None:
        """Writes a file into the store's folder, under the lock, since a commit sweeps half-written files away."""
        with self.locked():
            write_whole(path, json.dumps(content))

    def _read_manifest(self) -> Manifest:
        if not self._manifest.exists():
            return Manifest()
        try:
            return parsed(self._manifest.read_bytes())
        except MALFORMED:
            raise _damaged(self._manifest) from None

    def commit(self, manifest: Manifest) -> None:
        """Publishes the manifest in one step, and deletes the parts that it no longer lists."""
        write_whole(self._manifest, json.dumps(asdict(manifest), indent=1))
        self.sweep()

    def sweep(self) -> None:
        """Deletes the parts that the published manifest does not list, such as those of a killed ingest."""
        entries = self._read_manifest().files
        listed = {self.folder / part for entry in entries for parts in entry.parts.values() for part in parts}
        # A link may lead out of the workspace. Only rglob, and only below its own folder, follows none.
        folders = (folder for folder in self.folder.glob("[!.]*") if not folder.is_symlink())
        contents = (path for folder in folders for path in (folder, *folder.rglob("*")))
        for path in sorted([*contents, *self.folder.glob(".*.partial")], reverse=True):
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
        entry.long_names = {source: entry.long_names[source] for source in entry.sources if source in entry.long_names}
        entry.activities = labels["activity"].unique(maintain_order=True).to_list()
        entry.actors = labels["actor"].drop_nulls().unique(maintain_order=True).to_list()
        entry.parts = {}
        frames = {"refused": refused, "skipped": skipped, "tracks": tracks, "readings": readings, "labels": labels}
        for kind, frame in frames.items():
            if frame is None or frame.is_empty():
                continue
            by_folder = months(frame) if "time" in frame else [(kind, frame)]
            for folder, rows in by_folder:
                part = f"{entry.home}/{folder}/{entry.id}.{kind}.parquet"
                content = io.BytesIO()
                rows.write_parquet(content)
                write_whole(inside(self.folder, part), content.getvalue())
                entry.parts.setdefault(kind, []).append(part)

    def move(self, entry: Entry, home: str) -> None:
        """Gives an entry that is written, and not yet committed, to a home."""
        for parts in entry.parts.values():
            for index, part in enumerate(parts):
                parts[index] = home + part.removeprefix(entry.home)
                target = inside(self.folder, parts[index])
                target.parent.mkdir(parents=True, exist_ok=True)
                inside(self.folder, part).rename(target)
        entry.home = home

    def rows(self, entries: Sequence[Entry], kind: Kind) -> pl.DataFrame:
        """The entries' rows, each once, with the `file` that first brought it."""
        paths = pl.Enum(list(dict.fromkeys(entry.path for entry in entries)))
        holding = [entry for entry in entries if kind in entry.parts]
        if not holding:
            return SCHEMAS[kind].to_frame().with_columns(file=pl.lit(None, paths))
        rows = self._read([entry.parts[kind] for entry in holding], SCHEMAS[kind])
        rows = rows.with_columns(file=pl.Series([entry.path for entry in holding], dtype=paths).gather(rows["group"]))
        if kind != "refused" and _overlap(holding):
            rows = once_each(rows)
        sampled = [index for index, entry in enumerate(holding) if entry.sampled]
        if sampled and len(holding) > 1 and kind == "readings":
            rows = without_restated(rows, sampled, [span for entry in holding for span in entry.observes])
        if len(sampled) > 1 and kind == "labels":
            rows = joined_labels(rows, sampled)
        return rows.drop("group")

    def content(self, entry: Entry) -> Content:
        """All the rows of one entry, as they were written."""
        refused = self.rows([entry], "refused").drop("file")
        return Content(
            self._marked(entry, "readings"), self._marked(entry, "labels"), refused, self._marked(entry, "skipped")
        )

    def _marked(self, entry: Entry, kind: Kind) -> pl.DataFrame:
        """One entry's rows, with the column that tells which times had no offset."""
        schema = pl.Schema({**SCHEMAS[kind], WALL_CLOCK: pl.Boolean()})
        rows = self._read([entry.parts[kind]], schema).drop("group") if kind in entry.parts else schema.to_frame()
        return rows.with_columns(pl.col(WALL_CLOCK).fill_null(False))

    def tracks(self, entries: Sequence[Entry]) -> pl.DataFrame | None:
        """The positions of joints and objects, if any. Where two files place one in a frame, the first counts."""
        parts = [part for entry in entries for part in entry.parts.get("tracks", ())]
        if not parts:
            return None
        rows = self._read([parts], TRACKS).drop("group")
        if len(parts) == 1:
            return rows
        return rows.unique(["recording", "frame", "part"], keep="first", maintain_order=True)

    def _read(self, groups: list[list[str]], schema: pl.Schema) -> pl.DataFrame:
        files = [[inside(self.folder, part) for part in parts] for parts in groups]
        try:
            return read_parts(files, schema)
        except (OSError, pl.exceptions.PolarsError):
            parts = [part for parts in groups for part in parts]
            if len(parts) > 1:
                for part in parts:  # To name the one at fault.
                    self._read([[part]], schema)
            raise _damaged(files[0][0]) from None


def _journalled(written: list[Page]) -> pl.DataFrame:
    """The readings of a journal's pages, as the store keeps them."""
    rows = readings_of([row for page in written for row in page.rows])
    starts = accumulate((len(page.rows) for page in written), initial=0)
    ranges = [
        (start + first, start + last)
        for start, page in zip(starts, written, strict=False)
        for first, last in page.wall_clock
    ]
    return marked(rows, pl.int_range(rows.height, eager=True), ranges)


def _overlap(entries: Sequence[Entry]) -> bool:
    """Whether any two of the entries have rows in the same time."""
    extents = sorted(entry.extent for entry in entries)
    return any(later[0] <= earlier[1] for earlier, later in pairwise(extents))


def several_homes_message(homes: Sequence[str]) -> str:
    """The message that asks the user to choose one of these homes."""
    names = ", ".join(homes[:8])
    if len(homes) > 8:
        names += ", …"
    return f"the workspace has several homes ({names}). Choose one with --home."


def _damaged(path: Path) -> Damaged:
    return Damaged(
        "is damaged or missing. Restore data/ from a backup, or delete it and ingest again.", Place(str(path))
    )
