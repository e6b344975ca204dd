"""Decides how a new entry joins those in the store: what stays forgotten, what it supersedes, what it contradicts."""

from typing import NamedTuple

import polars as pl

from kb.data.intake.alignment import may_differ_in_precision, usual_names, with_stored_times
from kb.data.intake.barring import Rest, barring, recordings_mark, without
from kb.data.intake.contradictions import (
    check_annotations,
    check_home,
    check_not_elsewhere,
    check_not_moved,
    check_not_renamed,
    check_rooms,
    only_extends,
)
from kb.data.intake.home_choice import check_same_home
from kb.data.intake.staging import Source
from kb.data.storage.forgotten import Barred, Forgotten, path_digests
from kb.data.storage.parts import TIME, identified, identity
from kb.data.storage.store import LIVE, Entry, Kind, Manifest, Store
from perception.errors import InputError, Place
from reasoning.spans import SECOND

UNDONE = "this file had been forgotten, and is back because it was named alone and has not grown"
KINDS: tuple[Kind, ...] = ("readings", "labels")


class Origin(NamedTuple):
    """How a log came to its home."""

    asked: bool  # The user or the file named the home, which then takes it even if it contradicts others.
    grouped: bool  # The user put it with the home's other files, by --home or --homes.
    file_homes: set[str]  # All the homes that its file has rows for.


class Admitted(NamedTuple):
    """What became of a new entry."""

    rest: Rest  # What is left of it without forgotten rows.
    known: int  # How many of those rows were there already.
    renamed: dict[str, str]  # The sensors that took the names which the home has for them.
    notes: list[str]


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
        self._paths = {str(source.path.resolve()) for source in files}
        self._last_read: dict[Kind, tuple[list[str], pl.DataFrame]] = {}
        # To name a forgotten file and nothing else is to ask for it. Among others, a shell's * may have named it.
        self._undoing = all(self._was_forgotten(source) for source in files)

    def _was_forgotten(self, source: Source) -> bool:
        paths = path_digests(self.store.root, [str(source.path.resolve())])
        return source.named and any(
            record.whole_file and record.applies_to(paths) for record in self.manifest.forgotten
        )

    def add(self, entry: Entry, origin: Origin) -> Admitted:
        """What became of the entry, once it is checked against the stored ones and has joined them."""
        same_path = [old for old in self.manifest.files if old.id in self._earlier and entry.path in old.paths]
        versions = [old for old in same_path if old.home == entry.home]
        elsewhere = [old for old in same_path if old.home not in origin.file_homes and self._is_same_log(entry, old)]
        new_to_home = not versions and len(origin.file_homes) == 1
        if self._replacing:
            self._remove(versions + elsewhere)
            versions = []
        elif not origin.grouped:
            check_not_elsewhere(entry, elsewhere)
        renamed = self._take_usual_names(entry)
        notes = [f"{source} is stored as {name}, as in the home's earlier logs" for source, name in renamed.items()]
        rest = self._without_forgotten(entry, new_to_home, notes)
        if rest.entry is None:
            return Admitted(rest, 0, renamed, notes)
        versions = [old for old in versions if old.format != LIVE and old.part == entry.part]
        return Admitted(rest, self._join(rest.entry, versions, origin), renamed, notes)

    def _remove(self, entries: list[Entry]) -> None:
        ids = {entry.id for entry in entries}
        self.manifest.files = [entry for entry in self.manifest.files if entry.id not in ids]

    def _is_same_log(self, entry: Entry, old: Entry) -> bool:
        """Whether an entry of the same path has most of this one's times, as far as it reaches.

        Otherwise the path has been used again, for another home's export.
        """
        if old.part != entry.part or not (entry.has_clock and old.has_clock):
            return False
        kind: Kind = "readings" if entry.sources else "labels"
        times = self.store.rows([entry], kind).filter(TIME.is_between(old.extent[0], old.extent[1]))["time"]
        shared = times.is_in(self.store.rows([old], kind)["time"].implode())
        return 2 * shared.sum() > len(times)

    def _take_usual_names(self, entry: Entry) -> dict[str, str]:
        """The names that the entry's sensors are given in place of their own, to agree with the home's other logs."""
        names = usual_names(entry, self._lasting(entry.home)) if entry.has_clock else {}
        if names:
            content = self.store.content(entry)
            source = pl.col("source").replace(names)
            entry.rooms = {names.get(name, name): room for name, room in entry.rooms.items()}
            entry.long_names = {names.get(name, name): longer for name, longer in entry.long_names.items()}
            skipped = content.skipped.with_columns(source)
            self.store.write(
                entry, content.readings.with_columns(source), content.labels, content.refused, None, skipped
            )
        return names

    def _lasting(self, home: str) -> list[Entry]:
        """The home's entries, but for those that this command has yet to replace."""
        entries = self.manifest.of(home)
        if not self._replacing:
            return entries
        return [old for old in entries if old.id not in self._earlier or self._paths.isdisjoint(old.paths)]

    def _without_forgotten(self, entry: Entry, new_to_home: bool, notes: list[str]) -> Rest:
        """What is left of the entry without the forgotten rows that are not asked for. Adds to the notes."""
        records = barring(self.store, self.manifest, entry, self._zone, new_to_home)
        if not records:
            return Rest(entry)
        paths = path_digests(self.store.root, entry.paths)
        in_force = []
        for record in records:
            readings_again = record.as_read_again(paths, entry.given_zone, self._zone)
            if self._unforget:
                record.lifted += sorted(paths)
            elif self._undoing and record.whole_file and self._has_not_grown(entry, readings_again):
                record.lifted += sorted(paths)
                notes.append(UNDONE)
            else:
                in_force += readings_again
        if not entry.has_clock:
            return Rest(None if any(record.paths for record in in_force) else entry)
        return without(self.store, entry, Barred.by(in_force, self._zone))

    def _has_not_grown(self, entry: Entry, records: list[Forgotten]) -> bool:
        """Whether the file holds no more than what was forgotten of it. A log that has grown is ingested by habit."""
        if not entry.has_clock:
            return recordings_mark(entry) in records[0].marks
        barred = Barred.by(records, self._zone)
        first, last = entry.extent
        return any(start <= first and last < end for start, end in barred.every_span)

    def _join(self, entry: Entry, versions: list[Entry], origin: Origin) -> int:
        """The number of the entry's rows that were there already, once it is checked and added."""
        first, last = entry.extent
        near = [old for old in self.manifest.of(entry.home) if old.extent[0] <= last and first <= old.extent[1]]
        if not near:
            self._last_read.clear()
        tables = {kind: self.store.rows([entry], kind) for kind in KINDS} if near or versions else {}
        overlapping = [kind for kind in tables if tables[kind].height and any(kind in old.parts for old in near)]
        new_rows = {}
        for kind in overlapping:
            stored = self._stored(near, kind)
            new_rows[kind] = _missing(tables[kind], stored)
            if entry.has_clock and self._take_stored_times(entry, kind, tables[kind], new_rows[kind], stored):
                tables[kind] = self.store.rows([entry], kind)
                new_rows[kind] = _missing(tables[kind], stored)
        superseded = [old for old in versions if self._supersedes(entry, tables, old)]

        others = [old for old in near if old not in versions]
        for kind, new in new_rows.items():
            rows = tables[kind]
            stored = self._stored(near, kind)
            if not entry.has_clock:
                check_annotations(entry, new, stored)
            elif kind == "readings" and new.height:
                if not origin.asked and not only_extends(rows, new, stored):
                    check_home(entry, rows, others, stored)
                if new.height == rows.height:  # With readings in common, the room only has another name.
                    check_rooms(entry, others)
        if "readings" not in overlapping and entry.has_clock and not versions:
            self._check_against_other_times(entry, origin)

        self._remove(superseded)
        self.manifest.files.append(entry)
        return sum(tables[kind].height - new.height for kind, new in new_rows.items())

    def _check_against_other_times(self, entry: Entry, origin: Origin) -> None:
        """Raises `InputError` if a log that shares no time with the others seems to be of other sensors or homes."""
        others = self._lasting(entry.home)
        if not origin.asked and not origin.grouped:
            check_same_home(entry, others)
        if entry.rooms and not (origin.asked and origin.grouped):
            check_not_moved(entry, others)

    def _take_stored_times(
        self, entry: Entry, kind: Kind, rows: pl.DataFrame, new: pl.DataFrame, stored: pl.DataFrame
    ) -> bool:
        """Whether the entry was written again, with the times of stored rows that it has in another precision."""
        if new.is_empty():
            return False
        stored = stored.filter(TIME.is_between(entry.extent[0] - SECOND, entry.extent[1] + SECOND))
        if not may_differ_in_precision(new, stored):
            return False
        lacking = _missing(stored, rows)
        if lacking.is_empty():
            return False
        content = self.store.content(entry)
        aligned = with_stored_times(getattr(content, kind), new, lacking)
        if aligned is None:
            return False
        content = content._replace(**{kind: aligned})
        self.store.write(entry, content.readings, content.labels, content.refused, skipped=content.skipped)
        return True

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
        check_not_renamed(entry, old, gone["readings"], tables["readings"])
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


def _missing(rows: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """The rows that are not among the others. A row that is there twice needs two of them."""
    times = rows["time"].to_physical()
    meanwhile = others.filter(TIME.is_between(times.min(), times.max()))
    rows = identified(rows)
    return rows.join(identified(meanwhile), on=identity(rows), how="anti", nulls_equal=True)
