"""Takes files into the store, and out of it again. Either all of a command happens, or none."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import polars as pl

from kb.data.days import days_between
from kb.data.frames import on_the_clock, slot_span
from kb.data.store import LIVE, Entry, Kind, Manifest, Store, identified, identity
from kb.files import inside
from kb.ontology.draft import Draft, Unclassified
from perception.errors import InputError, Place, suggestion
from perception.logs.formats import read_log
from perception.logs.log import SENSORS, Log, Options, UnknownFormat, shaped
from perception.motion.formats import read_motion
from perception.motion.log import MotionLog
from reasoning import spans

DEFAULT_HOME = "home"
DOCUMENT = re.compile(r"(?i)(readme|licen[cs]e).*|.*\.(md|pdf|png|jpe?g|html|docx?)|.*-(wal|shm)")


@dataclass(frozen=True)
class Taken:
    file: str
    format: str
    home: str
    readings: int
    labels: int
    known: int  # Readings and labels that the workspace already had.
    sensors: int
    frames: int
    refused: list[dict[str, Any]]
    notes: list[str]


@dataclass(frozen=True)
class Ingested:
    files: list[Taken]
    skipped: list[str]
    unclassified: Unclassified


def ingest(
    root: Path, paths: Sequence[Path], options: Options, *, zone: str, format: str | None, home: str | None,
    replacing: bool, partial: bool,
) -> Ingested:  # fmt: skip
    store = Store(root)
    with store.open() as manifest:
        draft = Draft(root, manifest.drafted)
        options = replace(options, remembered=dict(manifest.columns), states=draft.state_words())
        logs, skipped = _read(paths, options, format)
        taken = []
        try:
            for path, found in logs.items():
                own, frames = chosen_home(home or (found.home if isinstance(found, Log) else None), manifest), 0
                if any(bool(entry.recordings) == isinstance(found, Log) for entry in manifest.of(own)):
                    message = f"{own} cannot hold both readings by the clock and recordings that count frames."
                    raise InputError(f"{message} Ingest this with --home NAME.", Place(str(path)))
                if isinstance(found, MotionLog):
                    log, slots = on_the_clock(found, manifest.slots(own), str(path))
                    observes = [slot_span(slot) for slot in sorted(slots.values())]
                    covers = spans.united(log.labels.select(pl.col("time", "end").to_physical()).to_numpy()).tolist()
                    entry = Entry(uuid4().hex, str(path.resolve()), log.format, own, observes, covers, recordings=slots)
                    known, frames = (
                        _add(store, manifest, entry, log, replacing, found.tracks),
                        found.tracks.n_unique(["recording", "frame"]),
                    )
                elif (log := found).format == "sensor list":
                    draft.describe(own, log.sensors)
                    known = 0
                else:
                    entry = Entry(uuid4().hex, str(path.resolve()), log.format, own, *_coverage(log, zone, partial))
                    known = _add(store, manifest, entry, log, replacing)
                    draft.add_sensors(own, log.sensors, log.readings)
                if options.columns and log.header:
                    manifest.columns[log.header] = options.columns
                counts = log.readings.height, log.labels.height, known, log.sensors.height, frames
                taken.append(Taken(str(path), log.format, own, *counts, log.refused.to_dicts(), log.notes))
            commit_draft(store, manifest, draft)
        except BaseException:
            store.sweep()
            raise
    return Ingested(taken, skipped, draft.unclassified({each.home for each in taken}))


def draft_sensors(root: Path, home: str, readings: pl.DataFrame) -> None:
    """Adds the sensors of live readings to the ontology."""
    store = Store(root)
    with store.open() as manifest:
        draft = Draft(root, manifest.drafted)
        draft.add_sensors(
            home, shaped(readings.select(pl.col("source").unique(maintain_order=True)), SENSORS), readings
        )
        commit_draft(store, manifest, draft)


def chosen_home(chosen: str | None, manifest: Manifest) -> str:
    if chosen is not None and not re.fullmatch(r"\w[\w-]{0,63}", chosen):
        raise InputError(f"{chosen} cannot name a home. Use up to 64 letters, digits, - and _.")
    if chosen is None and len(manifest.homes) > 1:
        raise InputError(f"the workspace has several homes ({', '.join(manifest.homes)}). Choose one with --home.")
    return chosen or (manifest.homes or [DEFAULT_HOME])[0]


def _read(paths: Sequence[Path], options: Options, format: str | None) -> tuple[dict[Path, Log | MotionLog], list[str]]:
    def read(file: Path) -> Log | MotionLog:
        return (None if options.columns else read_motion(file, format)) or read_log(file, options, format)

    logs, skipped = {}, []
    for path in paths:
        if not path.is_dir():
            logs[path] = read(path)
            continue
        for file in _files_in(path):
            try:
                if DOCUMENT.fullmatch(file.name):
                    raise UnknownFormat("a document.", Place(str(file)))
                logs[file] = read(file)
            except UnknownFormat as error:
                skipped.append(str(error))
    if not logs:
        raise InputError("\n".join(["found no log to ingest.", *skipped[:10]]))
    return logs, skipped


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts):
            yield path


def _coverage(log: Log, zone: str, partial: bool) -> tuple[list[list[int]], list[list[int]]]:
    """A file observes the days from its first reading to its last, and covers the days on which its labels start."""
    times = pl.concat([log.readings["time"], log.readings["end"].drop_nulls()]).to_physical().to_numpy()
    observes = [[int(times.min()), int(times.max()) + 1]] if len(times) else []
    covers = log.labels.select(pl.col("time", "end").to_physical()).to_numpy()
    if log.scripted:
        whole = len(covers) and not partial
        return observes, (observes or [[int(covers.min()), int(covers.max())]]) if whole else spans.united(
            covers
        ).tolist()
    if observes:
        observes = [days_between(observes[0][0], observes[0][1] - 1, zone)[1][[0, -1]].tolist()]
    if len(covers) and not partial:
        bounds = days_between(covers[:, 0].min(), covers[:, 0].max(), zone)[1]
        day = np.searchsorted(bounds, covers[:, 0], side="right")
        covers = np.concatenate([covers, np.column_stack([bounds[day - 1], bounds[day]])])
    return observes, spans.united(covers).tolist()


def _add(
    store: Store, manifest: Manifest, entry: Entry, log: Log, replacing: bool, tracks: pl.DataFrame | None = None
) -> int:
    """Adds the file to the manifest, and returns how many of its rows were there already."""
    store.write(entry, log.readings, log.labels, log.refused, tracks)
    tables: dict[Kind, pl.DataFrame] = {"readings": log.readings, "labels": log.labels}
    versions = [old for old in manifest.of(entry.home) if old.path == entry.path and (replacing or old.format != LIVE)]
    if replacing:
        manifest.files = [old for old in manifest.files if old not in versions]
    near = [
        old for old in manifest.of(entry.home) if old.extent[0] <= entry.extent[1] and entry.extent[0] <= old.extent[1]
    ]
    known = 0
    for kind, rows in tables.items():
        if rows.height and any(kind in old.parts for old in near):
            stored = store.rows(near, kind)
            known += rows.height - (new := _missing(rows, stored)).height
            if entry.recordings and (rivals := stored.filter(pl.col("file") != entry.path).join(new, on="time")).height:
                message = f"annotates a recording otherwise than {rivals['file'][0]} does. Ingest it with --home NAME."
                raise InputError(message, Place(entry.path, rivals["line_right"][0]))
    for old in [] if replacing else versions:
        gone = {kind: _missing(store.rows([old], kind), rows) for kind, rows in tables.items()}
        meanwhile = pl.col("time").to_physical().is_between(entry.extent[0], entry.extent[1])
        # A rolling export only drops rows from before its start. Any other difference is a correction.
        changed = gone["readings"].filter(meanwhile, pl.col("source").is_in(entry.sources)).height
        if changed or gone["labels"].filter(meanwhile).height:
            message = "differs from what was ingested from this path before. Give --replace, or rename it to keep both."
            raise InputError(message, Place(entry.path))
        if not any(rows.height for rows in gone.values()):
            manifest.files.remove(old)
    manifest.files.append(entry)
    return known


def _missing(rows: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    rows = identified(rows)
    return rows.join(identified(others), on=identity(rows), how="anti", nulls_equal=True)


def commit_draft(store: Store, manifest: Manifest, draft: Draft) -> None:
    for home in manifest.homes:
        draft.add_labels([name for entry in manifest.of(home) for name in entry.activities])
    draft.keep_only(
        {(entry.home, source) for entry in manifest.files for source in entry.sources},
        {name for entry in manifest.files for name in entry.activities},
    )
    draft.save()
    store.commit(manifest)


def forget(root: Path, file: Path | None, span: tuple[int, int], home: str | None) -> dict[str, int]:
    """Removes the rows in the span, of one file or of all. Returns how many of each kind the workspace lost."""
    store = Store(root)
    with store.open() as manifest:
        draft = Draft(root, manifest.drafted)
        chosen = [entry for entry in manifest.files if home in (None, entry.home)]
        if not chosen:
            raise InputError(f"nothing has been ingested{f' for {home}' if home else ''}.")
        chosen = _from_file(chosen, file) if file else chosen
        homes = {entry.home for entry in chosen}
        if span != spans.ALWAYS and all(entry.recordings for entry in chosen):
            raise InputError("these recordings count frames, and lie in no time. Forget them with --file or --home.")

        def counts() -> dict[str, int]:
            kinds: tuple[Kind, ...] = "readings", "labels"
            tracks = [rows for each in homes if (rows := store.tracks(manifest.of(each))) is not None]
            frames = {"frames": sum(rows.n_unique(["recording", "frame"]) for rows in tracks)} if tracks else {}
            return {kind: sum(store.rows(manifest.of(each), kind).height for each in homes) for kind in kinds} | frames

        before = counts()
        for entry in chosen:
            index = manifest.files.index(entry)
            manifest.files[index : index + 1] = [] if span == spans.ALWAYS else _cut(store, entry, span)
        # First, so that no report outlives the rows that it shows.
        shutil.rmtree(inside(root, "build"), ignore_errors=True)
        commit_draft(store, manifest, draft)
        left = counts()
        return {kind: count - left.get(kind, 0) for kind, count in before.items()}


def _from_file(entries: list[Entry], file: Path) -> list[Entry]:
    named = [entry for entry in entries if entry.path == str(file.resolve()) or Path(entry.path) == file]
    named = named or [entry for entry in entries if Path(entry.path).name == str(file)]
    if len(paths := {entry.path for entry in named}) != 1:
        hint = f" Give one of {', '.join(sorted(paths))}." if paths else ""
        hint = hint or suggestion(file.name, (Path(entry.path).name for entry in entries))
        raise InputError(f"{file} does not name one ingested file.{hint}")
    return named


def _cut(store: Store, entry: Entry, span: tuple[int, int]) -> list[Entry]:
    """The entry without the span. An interval that reaches into it keeps the parts outside."""
    if entry.recordings:  # Frames lie in no span of the clock.
        return [entry]
    first, last = (pl.lit(bound).cast(pl.Datetime("us", "UTC")) for bound in span)
    time, end = pl.col("time"), pl.col("end")
    kept, lines = [], []
    for rows in (store.rows([entry], "readings").drop("file"), store.rows([entry], "labels").drop("file")):
        earlier = rows.filter(time < first).with_columns(
            end=pl.when(end >= first).then(first - pl.duration(microseconds=1)).otherwise(end)
        )
        later = rows.filter((time >= last) | (end > last)).with_columns(time=pl.max_horizontal(time, last))
        kept.append(pl.concat([earlier, later]))
        lines.append(rows.select("line", inside=time.is_between(first, last, closed="left")))
    if not any(rows.height for rows in kept):
        return []
    # An unusable row has no time of its own, so it goes with either of the rows beside it.
    neighbours, refused = pl.concat(lines).sort("line"), store.rows([entry], "refused").drop("file").sort("line")
    for side in ("backward", "forward"):
        beside = refused.join_asof(neighbours, on="line", strategy=side)
        refused = beside.filter(~pl.col("inside").fill_null(False)).drop("inside")
    observes, covers = (spans.without(each, span).tolist() for each in (entry.observes, entry.covers))
    rest = replace(entry, id=uuid4().hex, observes=observes, covers=covers)
    store.write(rest, kept[0], kept[1], refused)
    return [rest]
