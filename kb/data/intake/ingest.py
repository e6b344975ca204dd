"""Takes files into the store. Either all of a command happens, or none."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl

from kb.data.frames import on_the_clock, slot_span
from kb.data.intake.admission import Admission, Origin
from kb.data.intake.home_choice import check_labels_meet_readings, chosen_home, home_called
from kb.data.intake.spellings import near_misses
from kb.data.intake.staging import Read, Source, Staged, Staging, sources
from kb.data.storage.store import Entry, Manifest, Store
from kb.data.time_axis import slots_of
from kb.ontology.draft import Draft, Unclassified
from kb.support.scheduler import Scheduler
from kb.support.settings import read_settings
from kb.support.times import checked_zone
from perception.errors import InputError, Place
from perception.logs.log import SENSORS, Log, Options, home_name, shaped
from perception.motion.log import MotionLog
from reasoning import spans


@dataclass(frozen=True)
class Taken:
    """What one home got from one file."""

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
    part: str | None = None  # The sheet of a workbook, or the member of a zip file.
    columns: dict[str, list[str]] = field(default_factory=dict)  # For each field, the columns that it was taken from.
    left_out: list[str] = field(default_factory=list)  # The other columns.
    forgotten: int = 0  # Readings, labels or frames that stay out.


@dataclass(frozen=True)
class Ingested:
    """The files that were taken, why others were skipped, and what the ontology could not classify."""

    files: list[Taken]
    skipped: list[str]
    unclassified: Unclassified
    similar_labels: list[str] = field(default_factory=list)  # A sentence for each two that may be meant as one.


def ingest(
    scheduler: Scheduler, paths: Sequence[Path], *, format: str | None, columns: str | None, zone: str | None,
    dates: str | None, encoding: str | None, home: str | None, homes: bool, replacing: bool, partial: bool,
    unforget: bool,
) -> Ingested:  # fmt: skip
    """What was taken. A file goes to the `home`, to that of its path, to those that it names, or to the only one."""
    if home and homes:
        raise InputError("--homes names each home after its path. Leave out --home.")
    usual_zone = read_settings(scheduler.root).timezone
    options = Options(checked_zone(zone or usual_zone), dates, columns, encoding=encoding)
    store = Store(scheduler.root)
    names = homes_of(paths) if homes else [home] * len(paths)
    by_path = {source.path: (source, name) for path, name in zip(paths, names, strict=True) for source in sources(path)}
    files = dict(by_path.values())
    with store.open() as manifest:
        draft = Draft(store.root, manifest.drafted)
        options = replace(options, remembered=dict(manifest.columns), states=draft.state_words())
        staging = Staging(store.root, options, format, usual_zone, partial, zone_given=zone is not None)
        admission = Admission(store, manifest, usual_zone, list(files), replacing=replacing, unforget=unforget)
        ingestion = _Ingestion(scheduler, staging, admission, draft, home_given=bool(home))
        try:
            ingestion.take(files)
            if not ingestion.taken:
                raise InputError("\n".join(["found no log to ingest.", *ingestion.skipped[:10]]))
            check_labels_meet_readings(ingestion.placed_by_column, manifest)
            commit_draft(store, manifest, draft)
        except BaseException:
            store.sweep()
            raise
    taken_homes = {file.home for file in ingestion.taken}
    similar_labels = _similar_labels(manifest, draft, taken_homes)
    return Ingested(ingestion.taken, ingestion.skipped, draft.unclassified(taken_homes), similar_labels)


@dataclass
class _Ingestion:
    """Stages the files of one command, and admits each to its home."""

    scheduler: Scheduler
    staging: Staging
    admission: Admission
    draft: Draft
    home_given: bool  # By --home.
    taken: list[Taken] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    placed_by_column: list[Entry] = field(default_factory=list)  # Labels whose home no one has confirmed.

    def take(self, files: dict[Source, str | None]) -> None:
        """Takes each file into the home that the user chose for it, if any.

        A file whose dates could be in either order comes last, since another with its header may show the order.
        """
        waiting = list(files)
        for patient in (True, False):
            unclear = []
            for source, read in self._staged(waiting, patient):
                if read is None:
                    unclear.append(source)
                else:
                    self._take_file(source.path, files[source], read)
            if not unclear:
                return
            waiting = unclear

    def _staged(self, files: list[Source], patient: bool) -> Iterator[tuple[Source, Read]]:
        """Each file with what was read from it. Earlier files settle dates only once all others have had their say."""
        orders = {header: order for header, order in self.admission.manifest.date_orders.items() if order}
        options = replace(self.staging.options, date_orders={} if patient else orders)
        sent = files
        if self.scheduler.address:  # A worker is in another folder.
            sent = [source._replace(path=source.path.absolute()) for source in files]
        return zip(
            files, self.scheduler.map(replace(self.staging, options=options, patient=patient), sent), strict=True
        )

    def _take_file(self, path: Path, chosen: str | None, read: list[Staged] | MotionLog | str) -> None:
        manifest = self.admission.manifest
        if isinstance(read, str):
            self.skipped.append(read)
        elif isinstance(read, MotionLog):
            self.taken.append(_take_frames(self.admission, path, chosen_home(chosen, manifest), read))
        else:
            _check_one_home(read, chosen, path)
            homes = _homes_for(read, chosen, manifest)
            for staged, meant in zip(read, homes, strict=True):
                home = chosen_home(meant, manifest)
                named_by_file = not chosen and home.casefold() == (staged.log.home or "").casefold()
                file_homes = {home, *filter(None, homes)}
                origin = Origin(asked=self.home_given or named_by_file, grouped=bool(chosen), file_homes=file_homes)
                self.taken.append(_take(self.admission, self.draft, path, home, staged, origin))
                self._remember(staged.log)
                is_told = staged.log.header in manifest.columns
                if named_by_file and not is_told and staged.entry and staged.entry.activities:
                    self.placed_by_column.append(staged.entry)

    def _remember(self, log: Log) -> None:
        """Notes how tables with this log's header are read."""
        manifest = self.admission.manifest
        if log.header and self.staging.options.columns:
            manifest.columns[log.header] = self.staging.options.columns
        if log.header and log.date_order:
            agrees = manifest.date_orders.get(log.header, log.date_order) == log.date_order
            manifest.date_orders[log.header] = log.date_order if agrees else None


def _homes_for(read: list[Staged], chosen: str | None, manifest: Manifest) -> list[str | None]:
    """The home for each log of one file, or None for one that goes to the only home."""
    if chosen:
        return [chosen_home(chosen, manifest)] * len(read)
    is_only_name = len({staged.log.home for staged in read if staged.log.home}) == 1
    return [
        home_called(staged.log.home, staged.entry, manifest, is_only_name) if staged.log.home else None
        for staged in read
    ]


def _similar_labels(manifest: Manifest, draft: Draft, homes: set[str]) -> list[str]:
    sentences = []
    for home in sorted(homes):
        labels = dict.fromkeys(label for entry in manifest.of(home) for label in entry.activities)
        classes = {label: draft.activity(label) for label in labels}
        sentences += [sentence for _, sentence in near_misses(classes, draft.is_drafted)]
    return list(dict.fromkeys(sentences))


def _check_one_home(read: list[Staged], chosen: str | None, path: Path) -> None:
    """Raises `InputError` if a file that names several homes would all go to the chosen one."""
    named = list(dict.fromkeys(staged.log.home for staged in read if staged.log.home))
    if chosen and len(named) > 1:
        message = f"holds several homes, such as {named[0]} and {named[1]}, and names them."
        raise InputError(f"{message} Leave out --home and --homes.", Place(str(path)))


def _check_clock(manifest: Manifest, home: str, path: Path, has_clock: bool) -> None:
    """Raises `InputError` if the home's files have another kind of time axis than this one."""
    if any(entry.has_clock != has_clock for entry in manifest.of(home)):
        message = f"{home} cannot hold both readings by the clock and recordings that count frames."
        raise InputError(f"{message} Ingest this with --home NAME.", Place(str(path)))


def _take(admission: Admission, draft: Draft, path: Path, home: str, staged: Staged, origin: Origin) -> Taken:
    """What the home gains by admitting a staged log."""
    log = staged.log
    _check_clock(admission.manifest, home, path, has_clock=True)
    if log.borrows_date_order and home not in admission.manifest.homes:
        message = f"no date of {home} shows whether the day or the month comes first, and homes may differ in that."
        raise InputError(f"{message} Give --dates dmy or --dates mdy.", Place(str(path)))
    if staged.entry is None:
        log.notes += draft.describe(home, log.sensors)
        return _taken(path, home, log)
    admission.store.move(staged.entry, home)
    rest, known, renamed, notes = admission.add(staged.entry, origin)
    log.notes += notes
    if renamed:
        source = pl.col("source").replace(renamed)
        log = replace(log, sensors=log.sensors.with_columns(source), readings=log.readings.with_columns(source))
    if rest.entry is not staged.entry:
        log = _only_of(rest.entry, log, admission.store)
    draft.add_sensors(home, log.sensors, log.readings)
    return replace(
        _taken(path, home, log),
        readings=staged.readings - rest.readings,
        labels=staged.labels - rest.labels,
        known=known,
        forgotten=rest.readings + rest.labels,
    )


def _only_of(entry: Entry | None, log: Log, store: Store) -> Log:
    """The log without what only its forgotten rows told, which is neither drafted nor shown."""
    entries = [entry] if entry else []
    readings = store.rows(entries, "readings")
    return replace(
        log,
        sensors=log.sensors.join(readings, on="source", how="semi", maintain_order="left"),
        readings=log.readings.join(
            readings, on=["source", "word"], how="semi", nulls_equal=True, maintain_order="left"
        ),
        refused=store.rows(entries, "refused").drop("file"),
    )


def _take_frames(admission: Admission, path: Path, home: str, motion: MotionLog) -> Taken:
    """What the home gains by admitting a file of recordings that count frames."""
    _check_clock(admission.manifest, home, path, has_clock=False)
    log, slots = on_the_clock(motion, slots_of(admission.manifest.of(home)), str(path))
    observes = [slot_span(slot) for slot in sorted(slots.values())]
    covers = spans.united(log.labels.select(pl.col("time", "end").to_physical()).to_numpy()).tolist()
    entry = Entry(uuid4().hex, str(path.resolve()), log.format, home, observes, covers, recordings=slots)
    admission.store.write(entry, log.readings, log.labels, log.refused, motion.tracks)
    frames = motion.tracks.n_unique(["recording", "frame"])
    rest, known, _, notes = admission.add(entry, Origin(asked=True, grouped=True, file_homes={home}))
    log.notes += notes
    if rest.entry is None:
        return replace(_taken(path, home, Log(log.format)), forgotten=frames + len(log.readings) + len(log.labels))
    return replace(
        _taken(path, home, log), readings=len(log.readings), labels=len(log.labels), known=known, frames=frames
    )


def _taken(path: Path, home: str, log: Log) -> Taken:
    return Taken(
        str(path), log.format, home, readings=0, labels=0, known=0, sensors=log.sensors.height, frames=0,
        refused=log.refused.to_dicts(), notes=log.notes, part=log.part, columns=log.columns, left_out=log.left_out,
    )  # fmt: skip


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
        described = readings.select(name for name in SENSORS if name in readings)
        sensors = described.group_by("source", maintain_order=True).agg(pl.all().drop_nulls().first())
        draft.add_sensors(home, shaped(sensors, SENSORS), readings)
        commit_draft(store, manifest, draft)


def commit_draft(store: Store, manifest: Manifest, draft: Draft) -> None:
    """Brings the generated ontology into line with the manifest, and publishes both."""
    for home in manifest.homes:
        draft.add_labels([name for entry in manifest.of(home) for name in entry.activities])
    draft.keep_only(
        {(entry.home, source) for entry in manifest.files for source in entry.sources},
        {name for entry in manifest.files for name in entry.activities},
    )
    draft.save()
    store.commit(manifest)
