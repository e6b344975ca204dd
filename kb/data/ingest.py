"""Takes files into the store. Either all of a command happens, or none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl

from kb.data.frames import on_the_clock, slot_span
from kb.data.parts import identified, identity
from kb.data.staging import Staged, Staging, sources
from kb.data.store import HOME, LIVE, Entry, Kind, Manifest, Store, several
from kb.ontology.draft import Draft, Unclassified
from kb.scheduler import Scheduler
from perception.errors import InputError, Place
from perception.logs.log import SENSORS, home_name, shaped
from perception.motion.log import MotionLog
from reasoning import spans

DEFAULT_HOME = "home"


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
    staging: Staging, paths: Sequence[Path], homes: Sequence[str | None], replacing: bool, scheduler: Scheduler
) -> Ingested:
    """Each path goes to its home or, where that is None, to those that it names or the only one there is."""
    store, taken, skipped = Store(staging.root), list[Taken](), list[str]()
    found = [(source, home) for path, home in zip(paths, homes, strict=True) for source in sources(path)]
    found = list({source.path: (source, home) for source, home in found}.values())
    with store.open() as manifest:
        draft = Draft(staging.root, manifest.drafted)
        options = replace(staging.options, remembered=dict(manifest.columns), states=draft.state_words())
        # A worker is in another folder.
        sent = [each._replace(path=each.path.absolute()) if scheduler.address else each for each, _ in found]
        try:
            for ((path, _), home), read in zip(
                found, scheduler.map(replace(staging, options=options), sent), strict=True
            ):
                if isinstance(read, str):
                    skipped.append(read)
                    continue
                if isinstance(read, list) and home and len(read) > 1:
                    message = f"holds several homes, such as {read[0].log.home} and {read[1].log.home}, and names them."
                    raise InputError(f"{message} Leave out --home and --homes.", Place(str(path)))
                for each in read if isinstance(read, list) else [read]:
                    own = chosen_home(home or (each.log.home if isinstance(each, Staged) else None), manifest)
                    taken.append(_take(store, manifest, draft, path, own, each, replacing))
                    if options.columns and isinstance(each, Staged) and each.log.header:
                        manifest.columns[each.log.header] = options.columns
            if not taken:
                raise InputError("\n".join(["found no log to ingest.", *skipped[:10]]))
            commit_draft(store, manifest, draft)
        except BaseException:
            store.sweep()
            raise
    return Ingested(taken, skipped, draft.unclassified({each.home for each in taken}))


def _take(
    store: Store, manifest: Manifest, draft: Draft, path: Path, home: str, read: Staged | MotionLog, replacing: bool
) -> Taken:
    if any(bool(entry.recordings) == isinstance(read, Staged) for entry in manifest.of(home)):
        message = f"{home} cannot hold both readings by the clock and recordings that count frames."
        raise InputError(f"{message} Ingest this with --home NAME.", Place(str(path)))
    if isinstance(read, MotionLog):
        log, slots = on_the_clock(read, manifest.slots(home), str(path))
        observes = [slot_span(slot) for slot in sorted(slots.values())]
        covers = spans.united(log.labels.select(pl.col("time", "end").to_physical()).to_numpy()).tolist()
        entry = Entry(uuid4().hex, str(path.resolve()), log.format, home, observes, covers, recordings=slots)
        store.write(entry, log.readings, log.labels, log.refused, read.tracks)
        frames, read = (
            read.tracks.n_unique(["recording", "frame"]),
            Staged(entry, log, len(log.readings), len(log.labels)),
        )
    elif read.entry:
        frames, log = 0, read.log
        store.move(read.entry, home)
        draft.add_sensors(home, log.sensors, log.readings)
    else:
        frames, log = 0, read.log
        log.notes += draft.describe(home, log.sensors)
    known = _add(store, manifest, read.entry, replacing) if read.entry else 0
    counts = read.readings, read.labels, known, log.sensors.height, frames
    return Taken(str(path), log.format, home, *counts, log.refused.to_dicts(), log.notes)


def homes_of(paths: Sequence[Path]) -> list[str]:
    """A home for each path, named after it."""
    homes: dict[str, tuple[str, Path]] = {}
    for path in paths:
        name = home_name(path.resolve().name if path.is_dir() else Path(re.sub(r"(?i)\.[gx]z$", "", path.name)).stem)
        if name.casefold() in homes:
            message = f"{homes[name.casefold()][1]} and {path} would both be the home {name}."
            raise InputError(f"{message} Give each home's folder or, if they are one home, ingest them in turn.")
        homes[name.casefold()] = name, path
    return [name for name, _ in homes.values()]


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
    if chosen is not None and not HOME.fullmatch(chosen):
        raise InputError(f"{chosen} cannot name a home. Use up to 64 letters, digits, - and _.")
    if chosen is None and len(manifest.homes) > 1:
        raise InputError(several(manifest.homes))
    alike = [home for home in manifest.homes if chosen is None or home.casefold() == chosen.casefold()]
    return chosen if chosen in alike else (alike or [chosen or DEFAULT_HOME])[0]


def _add(store: Store, manifest: Manifest, entry: Entry, replacing: bool) -> int:
    """Adds the file to the manifest, and returns how many of its rows were there already."""
    versions = [old for old in manifest.of(entry.home) if old.path == entry.path and (replacing or old.format != LIVE)]
    if replacing:
        manifest.files = [old for old in manifest.files if old not in versions]
    near = [
        old for old in manifest.of(entry.home) if old.extent[0] <= entry.extent[1] and entry.extent[0] <= old.extent[1]
    ]
    kinds: tuple[Kind, ...] = ("readings", "labels") if near or versions else ()
    known, tables = 0, {kind: store.rows([entry], kind) for kind in kinds}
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
