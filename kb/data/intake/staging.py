"""Reads one file and writes its rows where nothing sees them yet. This part of an ingest can run on any worker."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import polars as pl

from kb.data.storage.coverage import covered, observed, whole_days
from kb.data.storage.store import PART, SCHEMAS, Entry, Store
from kb.data.storage.wall_clock import SKIPPED, WALL_CLOCK, marked
from kb.support.files import KNOWLEDGE
from perception.errors import Place
from perception.logs.formats import PROSE, read_logs
from perception.logs.log import Log, Options, UnclearDates, UnknownFormat, shaped
from perception.motion.formats import read_motion
from perception.motion.log import MotionLog

STAGED = "+staged"  # No home can have this name.
READ_TWICE = 250_000  # The most readings of a log that is read again for the sake of an hour that clocks skipped.
STORE_FILE = re.compile(rf"{PART.pattern}|manifest\.json|.*\.(journal|lock|(gaps|names|session|spoken)\.json)")


class Source(NamedTuple):
    path: Path
    named: bool  # By the user, and not merely found in a folder.


class Staged(NamedTuple):
    """One home's part of a file. Of the readings, `log` keeps one for each kind of thing that a sensor said."""

    entry: Entry | None  # A list of sensors has none.
    log: Log
    readings: int
    labels: int


# A file's logs, its recordings, the reason why it is skipped, or None if it waits for others to settle its dates.
Read = list[Staged] | MotionLog | str | None


@dataclass(frozen=True)
class Staging:
    """The job of staging one file, which can be sent to a worker."""

    root: Path
    options: Options
    format: str | None
    zone: str
    partial: bool
    zone_given: bool = False  # Then the times in `options.zone` do not follow the workspace's `zone`.
    patient: bool = False  # Then a file whose dates are unclear is no error yet.

    def __call__(self, source: Source) -> Read:
        """The file's rows, or the reason why it is skipped.

        Recordings that count frames come whole: their place depends on the others.
        """
        path = source.path
        try:
            if not source.named and PROSE.fullmatch(path.name):
                raise UnknownFormat("a document.", Place(str(path)))
            motion = None if self.options.columns else read_motion(path, self.format)
            return motion or self._staged_logs(path)
        except UnclearDates:
            if not self.patient:
                raise
            return None
        except UnknownFormat as error:
            if source.named:
                raise
            return str(error)

    def _staged_logs(self, path: Path) -> list[Staged]:
        @cache
        def as_written() -> list[Log]:
            return list(read_logs(path, replace(self.options, zone="UTC"), self.format))

        logs = read_logs(path, self.options, self.format)
        return [self._staged(path, log, self._skipped(log, index, as_written)) for index, log in enumerate(logs)]

    def _skipped(self, log: Log, index: int, as_written: Callable[[], list[Log]]) -> pl.DataFrame | None:
        """The rows at times that the zone's clocks skipped, which count once the zone is corrected."""
        lines = log.refused.filter(pl.col("reason").str.starts_with(SKIPPED))["line"]
        if self.zone_given or lines.is_empty() or log.readings.height > READ_TWICE:
            return None
        whole = as_written()[index]
        rows = pl.concat(shaped(rows, SCHEMAS["skipped"]) for rows in (whole.readings, whole.labels))
        return rows.filter(pl.col("line").is_in(lines.implode())).with_columns(pl.lit(True).alias(WALL_CLOCK))

    def _staged(self, path: Path, log: Log, skipped: pl.DataFrame | None) -> Staged:
        if log.format == "sensor list":
            return Staged(None, log, 0, 0)
        entry = Entry(
            uuid4().hex, str(path.resolve()), log.format, STAGED, [], [], zone=self.zone, part=log.part,
            sampled=log.sampled, scripted=log.scripted, partial=self.partial,
        )  # fmt: skip
        entry.named_home = log.home
        if self.zone_given and log.wall_clock:
            entry.given_zone = self.options.zone
        entry.rooms = dict(log.sensors.drop_nulls("room")["source", "room"].rows())
        entry.long_names = log.long_names
        entry.observes = observed(entry, log.readings, self.zone)
        if log.sampled_span:  # A table goes on observing after its last change.
            entry.observes = [whole_days(*log.sampled_span, self.zone)]
        entry.covers = covered(entry, log.readings, log.labels, self.zone)
        wall_clock = [] if self.zone_given else log.wall_clock
        readings, labels = (marked(rows, rows["line"], wall_clock) for rows in (log.readings, log.labels))
        Store(self.root).write(entry, readings, labels, log.refused, skipped=skipped)
        measured = ~pl.col("number").is_in([0.0, 1.0])
        said = log.readings.lazy().group_by("source", "word", measured.alias("measured"), maintain_order=True)
        sample = said.agg(pl.col("number").first()).collect(engine="streaming")
        return Staged(
            entry, replace(log, readings=sample, labels=log.labels.clear()), log.readings.height, log.labels.height
        )


def sources(path: Path) -> Iterator[Source]:
    """The file, or the files in the folder, but for hidden ones and those that make up a workspace."""
    if not path.is_dir():
        yield Source(path, True)
        return
    folder = path.resolve()
    files = sorted(file for file in path.rglob("*") if file.is_file())
    inner = [folder / file.parent.relative_to(path) for file in files if file.name == "kb.toml"]
    outer = [root for root in folder.parents if (root / "kb.toml").is_file()]
    for file in files:
        relative = file.relative_to(path)
        hidden = any(part.startswith(".") for part in relative.parts)
        if not hidden and not any(_belongs_to(root, folder / relative) for root in inner + outer):
            yield Source(file, False)


def _belongs_to(workspace: Path, file: Path) -> bool:
    """People keep logs in data/ too, so there only the store's own files count."""
    if not file.is_relative_to(workspace):
        return False
    top = file.relative_to(workspace).parts[0]
    return top in ("kb.toml", "build", *KNOWLEDGE) or (top == "data" and bool(STORE_FILE.fullmatch(file.name)))
