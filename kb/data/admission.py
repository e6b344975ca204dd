"""Decides how a new entry joins those in the store: what stays forgotten, what it supersedes, what it contradicts."""

from pathlib import Path

import polars as pl

from kb.data.barring import Rest, barring, without
from kb.data.forgotten import Barred, path_digests
from kb.data.parts import identified, identity
from kb.data.rivals import rival
from kb.data.staging import Source
from kb.data.store import LIVE, Entry, Kind, Manifest, Store
from perception.errors import InputError, Place

TIME = pl.col("time").to_physical()
CHANCE = 100  # Two homes may have so many readings in common, such as their first states at midnight.
KINDS: tuple[Kind, ...] = ("readings", "labels")


class Admission:
    """Adds the entries of one command to the manifest."""

    def __init__(
        self, store: Store, manifest: Manifest, zone: str, files: list[Source], *, replacing: bool, unforget: bool
    ) -> None:
        self.store = store
        self.manifest = manifest
        self._zone = zone
        self._replacing = replacing
        self._unforget = unforget
        self._earlier = {entry.id for entry in manifest.files}
        self._last_read: dict[Kind, tuple[list[str], pl.DataFrame]] = {}
        # To name a forgotten file and nothing else is to ask for it. Among others, a shell's * may have named it.
        self._undoing = all(self._was_forgotten(source) for source in files)

    def _was_forgotten(self, source: Source) -> bool:
        paths = path_digests(self.store.root, [str(source.path.resolve())])
        return source.named and any(
            record.whole_file and record.applies_to(paths) for record in self.manifest.forgotten
        )

    def add(self, entry: Entry, home_named: bool) -> tuple[Rest, int]:
        """What is left of the entry without forgotten rows, and how many of those rows were there already."""
        versions = [old for old in self.manifest.of(entry.home) if old.id in self._earlier and entry.path in old.paths]
        if self._replacing:
            self.manifest.files = [old for old in self.manifest.files if old not in versions]
            versions = []
        rest = self._without_forgotten(entry)
        if rest.entry is None:
            return rest, 0
        versions = [old for old in versions if old.format != LIVE and old.part == entry.part]
        return rest, self._join(rest.entry, versions, home_named)

    def _without_forgotten(self, entry: Entry) -> Rest:
        records = []
        for record in barring(self.store, self.manifest, entry, self._zone):
            if self._unforget or (self._undoing and record.whole_file):
                record.lifted += sorted(path_digests(self.store.root, entry.paths))
            else:
                records.append(record)
        if not entry.has_clock:
            return Rest(None if any(record.paths for record in records) else entry)
        return without(self.store, entry, Barred.by(records, self._zone))

    def _join(self, entry: Entry, versions: list[Entry], home_named: bool) -> int:
        """The number of the entry's rows that were there already, once it is checked and added."""
        first, last = entry.extent
        near = [old for old in self.manifest.of(entry.home) if old.extent[0] <= last and first <= old.extent[1]]
        if not near:
            self._last_read.clear()
        tables = {kind: self.store.rows([entry], kind) for kind in KINDS} if near or versions else {}
        superseded = [old for old in versions if self._supersedes(entry, tables, old)]
        known = 0
        for kind, rows in tables.items():
            if rows.height and any(kind in old.parts for old in near):
                stored = self._stored(near, kind)
                new = _missing(rows, stored)
                known += rows.height - new.height
                if not entry.has_clock:
                    _check_annotations(entry, new, stored)
                elif kind == "readings" and new.height:
                    others = [old for old in near if old not in versions]
                    if not home_named and not _only_extends(rows, new, stored):
                        _check_home(entry, rows, others, stored)
                    if new.height == rows.height:  # With readings in common, the room only has another name.
                        _check_rooms(entry, others)
        self.manifest.files = [*(old for old in self.manifest.files if old not in superseded), entry]
        return known

    def _stored(self, entries: list[Entry], kind: Kind) -> pl.DataFrame:
        """The entries' rows. Many small files may lie within one large one, which is then read only once."""
        ids = [entry.id for entry in entries]
        if kind not in self._last_read or self._last_read[kind][0] != ids:
            self._last_read.pop(kind, None)  # So that both are never in memory.
            self._last_read[kind] = ids, self.store.rows(entries, kind)
        return self._last_read[kind][1]

    def _supersedes(self, entry: Entry, tables: dict[Kind, pl.DataFrame], old: Entry) -> bool:
        """Whether the entry has all rows of an earlier version of its file. Raises if that has been corrected."""
        gone = {kind: _missing(self.store.rows([old], kind), rows) for kind, rows in tables.items()}
        # An interval that kb forget cut short is whole again where it is let back in.
        records = [record for record in self.manifest.forgotten_of(entry.home) if record.lifted]
        cuts = [record.span(self._zone, wall_clock) for record in records for wall_clock in (False, True)]
        cut_short = (pl.col("end").to_physical() + 1).is_in([start for start, _ in cuts]).fill_null(False)
        gone = {kind: rows.filter(~cut_short, ~TIME.is_in([end for _, end in cuts])) for kind, rows in gone.items()}
        if entry.sources:
            gone["labels"] = _not_continued(gone["labels"], tables["labels"], old)
        meanwhile = TIME.is_between(entry.extent[0], entry.extent[1])
        # A rolling export only drops rows from before its start. Any other difference is a correction.
        changed = gone["readings"].filter(meanwhile, pl.col("source").is_in(entry.sources)).height
        if changed or gone["labels"].filter(meanwhile).height:
            message = "differs from what was ingested from this path before. Give --replace"
            raise InputError(f"{message} or, to keep both, rename it and give --home NAME.", Place(entry.path))
        return not any(rows.height for rows in gone.values())


def _not_continued(gone: pl.DataFrame, labels: pl.DataFrame, old: Entry) -> pl.DataFrame:
    """The labels but for those that ran until a log's last row, and run on now that it has grown."""
    longer = gone.join(labels, on=["time", "activity", "actor"], nulls_equal=True).filter(
        pl.col("end").to_physical() >= old.extent[1], pl.col("end_right") > pl.col("end")
    )
    return gone.join(longer, on=["time", "activity", "actor"], how="anti", nulls_equal=True)


def _check_annotations(entry: Entry, new: pl.DataFrame, stored: pl.DataFrame) -> None:
    """Raises `InputError` if another file annotates one of the same steps differently."""
    rivals = stored.filter(pl.col("file") != entry.path).join(new, on="time")
    if rivals.height:
        message = f"annotates a recording otherwise than {rivals['file'][0]} does. Ingest it with --home NAME."
        raise InputError(message, Place(entry.path, rivals["line_right"][0]))


def _only_extends(readings: pl.DataFrame, new: pl.DataFrame, stored: pl.DataFrame) -> bool:
    """Whether the readings overlap those stored and add nothing among them, which is quick to see."""
    among = new["time"].is_between(stored["time"].min(), stored["time"].max(), closed="none")
    return readings.height - new.height > CHANCE and not among.any()


def _check_rooms(entry: Entry, near: list[Entry]) -> None:
    """Raises `InputError` if another file of that time puts one of the entry's sensors in another room."""
    for other in near:
        for source, room in entry.rooms.items():
            if other.rooms.get(source, room).casefold() != room.casefold():
                raise InputError(
                    f"has {source} in {room} while {Path(other.path).name} has it in {other.rooms[source]}, so they "
                    "are two sensors. Name them by both columns, as in --columns time=Time,sensor=Room+Sensor,"
                    "value=Value, or give each home its own name with --home or --homes.",
                    Place(entry.path),
                )


def _check_home(entry: Entry, readings: pl.DataFrame, near: list[Entry], stored: pl.DataFrame) -> None:
    """Raises `InputError` if the readings look like another home's.

    Those from a broker or a pipe may be stamped with the time of their arrival, so they contradict no export.
    """
    sensors = {source.lower() for source in entry.sources}
    files = [old for old in near if Path(old.path).is_absolute()]
    others = [old for old in files if not sensors.isdisjoint(map(str.lower, old.sources))]
    if others and (path := rival(entry, readings, others, stored)):
        raise InputError(
            f"has other readings than {Path(path).name} for the same sensors and hours, so it looks like another "
            "home's log. Ingest it with --home NAME, or give --homes with one file or folder for each home. "
            f"If both are of one home, give --home {entry.home}.",
            Place(entry.path),
        )


def _missing(rows: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """The rows that are not among the others. A row that is there twice needs two of them."""
    times = rows["time"].to_physical()
    meanwhile = others.filter(TIME.is_between(times.min(), times.max()))
    rows = identified(rows)
    return rows.join(identified(meanwhile), on=identity(rows), how="anti", nulls_equal=True)
