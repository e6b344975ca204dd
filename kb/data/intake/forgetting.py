"""Takes rows out of the store again, with all that was derived from them."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from time import time_ns

import polars as pl

from kb.data.intake.barring import reaches, recordings_mark, rows_within, without
from kb.data.intake.ingest import commit_draft
from kb.data.storage.corrections import CORRECTIONS
from kb.data.storage.forgotten import FEWEST_ROWS, Barred, Forgotten, marks, path_digests
from kb.data.storage.parts import identity
from kb.data.storage.store import Entry, Kind, Manifest, Store
from kb.ontology.draft import Draft
from kb.ontology.logged_names import folded
from kb.support import times
from kb.support.build import emptied
from kb.support.files import inside, write_whole
from kb.support.settings import read_settings
from kb.support.times import Moment
from perception.errors import InputError, suggestion
from reasoning import spans

KINDS: tuple[Kind, ...] = ("readings", "labels")


def forget(root: Path, file: Path | None, start: Moment | None, end: Moment | None, home: str | None) -> dict[str, int]:
    """How many rows of each kind the workspace lost, by removing those in the span, of one file or of all."""
    if file is None and start is None and end is None and home is None:
        raise InputError("say what to forget, with --file, --from, --to or --home.")
    zone = read_settings(root).timezone
    span = times.span(start, end, zone)
    store = Store(root)
    with store.open() as manifest:
        _remove_replays(store)
        draft = Draft(root, manifest.drafted)
        chosen = [entry for entry in manifest.files if home in (None, entry.home)]
        if not chosen:
            raise InputError(f"nothing has been ingested{f' for {home}' if home else ''}.")
        chosen = _from_file(chosen, file) if file else chosen
        if span != spans.ALWAYS and not any(entry.has_clock for entry in chosen):
            raise InputError("these recordings count frames, and lie in no time. Forget them with --file or --home.")
        homes = sorted({entry.home for entry in chosen})
        before = _counts(store, manifest, homes)
        for name in homes:
            entries = [entry for entry in chosen if entry.home == name]
            _remove(store, manifest, entries, span)
            manifest.forgotten += _records(store, manifest, entries, span, zone, by_file=file is not None)
        with emptied(root):  # First, so that no report outlives the rows that it shows.
            commit_draft(store, manifest, draft)
        for name in homes:
            _clear_watch_notes(store, name, manifest.of(name))
        left = _counts(store, manifest, homes)
        return {kind: count - left.get(kind, 0) for kind, count in before.items()}


def _remove_replays(store: Store) -> None:
    """A replay keeps its readings in a folder of its own, which a kill leaves behind."""
    for folder in store.folder.glob(".replay*"):
        shutil.rmtree(folder, ignore_errors=True)


def _clear_watch_notes(store: Store, home: str, entries: list[Entry]) -> None:
    """Removes what kb watch has noted of a home or of sensors that are gone."""
    if not entries:
        for kind in ("gaps", "names", "spoken"):
            (store.folder / f"{home}.{kind}.json").unlink(missing_ok=True)
    sources = {folded(source) for entry in entries for source in entry.sources}
    path = inside(store.folder, f"{home}.names.json")
    with suppress(FileNotFoundError, ValueError, TypeError, AttributeError):
        names = json.loads(path.read_bytes())
        write_whole(path, json.dumps({key: name for key, name in names.items() if folded(name) in sources}))


def _counts(store: Store, manifest: Manifest, homes: list[str]) -> dict[str, int]:
    """How many readings, labels and frames these homes have."""
    counts: dict[str, int] = {kind: sum(store.rows(manifest.of(home), kind).height for home in homes) for kind in KINDS}
    for home in homes:
        tracks = store.tracks(manifest.of(home))
        if tracks is not None:
            counts["frames"] = counts.get("frames", 0) + tracks.n_unique(["recording", "frame"])
    return counts


def _from_file(entries: list[Entry], file: Path) -> list[Entry]:
    """The entries of the file at this path or, if there are none, of the only one whose path ends in it."""
    place = str(file.resolve())
    named = [entry for entry in entries if place in entry.paths or Path(entry.path) == file]
    if named:
        return named
    named = [entry for entry in entries if Path(entry.path).parts[-len(file.parts) :] == file.parts]
    paths = {entry.path for entry in named}
    if len(paths) != 1:
        hint = f" Give one of {', '.join(sorted(paths))}." if paths else ""
        hint = hint or suggestion(file.name, (Path(entry.path).name for entry in entries))
        raise InputError(f"{file} does not name one ingested file.{hint}")
    return named


def _remove(store: Store, manifest: Manifest, entries: list[Entry], span: tuple[int, int]) -> None:
    """Takes the entries' rows in the span out of the manifest."""
    barred = Barred(spans.united(span), spans.united(span))
    rests: dict[str, Entry | None] = {}
    for entry in entries:
        if span == spans.ALWAYS:
            rests[entry.id] = None
        elif entry.has_clock:
            rests[entry.id] = without(store, entry, barred).entry
    remaining = (rests.get(entry.id, entry) for entry in manifest.files)
    manifest.files = [entry for entry in remaining if entry is not None]


def _records(
    store: Store, manifest: Manifest, entries: list[Entry], span: tuple[int, int], zone: str, by_file: bool
) -> list[Forgotten]:
    """What keeps the rows out from now on. The entries are of one home, and the manifest is without those rows."""
    home = entries[0].home
    whole_file = by_file and span == spans.ALWAYS
    if not entries[0].has_clock:
        return [
            Forgotten(home, [*span], zone, _paths(store, entry), [recordings_mark(entry)], whole_file)
            for entry in entries
            if span == spans.ALWAYS
        ]
    if not by_file:
        time = _closed(store, entries, span)
        return [_of_home(store, entries, time, zone)] if time[0] < time[1] else []
    records = []
    for entry in entries:
        time = _closed(store, [entry], span)
        if entry.format != CORRECTIONS and time[0] < time[1]:
            lost = _lost_marks(store, entry, manifest.of(home), time, zone)
            paths = _paths(store, entry)
            origins: dict[str, str | None] = dict.fromkeys(paths, entry.given_zone)
            records.append(Forgotten(home, time, zone, paths, lost, whole_file, origins=origins))
    return records


def _of_home(store: Store, entries: list[Entry], time: list[int], zone: str) -> Forgotten:
    """The record for a span of a whole home. It knows the files, which may come again under another home or zone."""
    record = Forgotten(entries[0].home, time, zone)
    for entry in entries:
        if entry.format == CORRECTIONS or not reaches(entry, Barred.by([record], zone)):
            continue
        record.origins |= dict.fromkeys(_paths(store, entry), entry.given_zone)
        readings, labels = rows_within(store.content(entry), time)
        if readings.height + labels.height >= FEWEST_ROWS:
            record.marks += sorted(marks(readings, labels, zone))
    return record


def _paths(store: Store, entry: Entry) -> list[str]:
    return sorted(path_digests(store.root, entry.paths))


def _closed(store: Store, entries: list[Entry], span: tuple[int, int]) -> list[int]:
    """The span without the future, whose readings are not forgotten. An open end is set after the last row."""
    start, end = span
    now = time_ns() // 1000
    if end <= now:
        return [start, end]
    if span == spans.ALWAYS:
        start = min(entry.extent[0] for entry in entries)
    times = pl.concat(store.rows(entries, kind).select("time", "end") for kind in KINDS)
    last = times.select(pl.max_horizontal(pl.all().to_physical()).max()).item()
    stored_until = start if last is None else last + 1
    return [start, stored_until if end == spans.ALWAYS[1] else min(end, max(now, stored_until))]


def _lost_marks(store: Store, entry: Entry, remaining: list[Entry], time: list[int], zone: str) -> list[str]:
    """The marks of the entry's rows in that time, but for those of rows that another file still holds."""
    near = [other for other in remaining if other.extent[0] < time[1] and time[0] <= other.extent[1]]
    tables = rows_within(store.content(entry), time)
    held = []
    for kind, rows in zip(KINDS, tables, strict=True):
        others = store.rows(near, kind)
        held.append(rows.join(others, on=identity(others), how="semi", nulls_equal=True))
    return sorted(marks(tables[0], tables[1], zone) - marks(held[0], held[1], zone))
