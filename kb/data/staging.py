"""Reads one file and writes its rows where nothing sees them yet. This part of an ingest can run on any worker."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np
import polars as pl

from kb.data.days import days_between
from kb.data.store import Entry, Store
from perception.errors import Place
from perception.logs.formats import read_logs
from perception.logs.log import Log, Options, UnknownFormat
from perception.motion.formats import read_motion
from perception.motion.log import MotionLog
from reasoning import spans

STAGED = "+staged"  # No home can have this name.
DOCUMENT = re.compile(r"(?i)(readme|licen[cs]e).*|.*\.(md|pdf|png|jpe?g|html|docx?)|.*-(wal|shm)")


class Source(NamedTuple):
    path: Path
    named: bool  # By the user, and not merely found in a folder.


class Staged(NamedTuple):
    """One home's part of a file. Of the readings, `log` keeps one for each kind of thing that a sensor said."""

    entry: Entry | None  # A list of sensors has none.
    log: Log
    readings: int
    labels: int


@dataclass(frozen=True)
class Staging:
    root: Path
    options: Options
    format: str | None
    zone: str
    partial: bool

    def __call__(self, source: Source) -> list[Staged] | MotionLog | str:
        """Or why the file is skipped. Recordings that count frames come whole: their place depends on the others."""
        path = source.path
        try:
            if not source.named and DOCUMENT.fullmatch(path.name):
                raise UnknownFormat("a document.", Place(str(path)))
            motion = None if self.options.columns else read_motion(path, self.format)
            return motion or [self._staged(path, log) for log in read_logs(path, self.options, self.format)]
        except UnknownFormat as error:
            if source.named:
                raise
            return str(error)

    def _staged(self, path: Path, log: Log) -> Staged:
        if log.format == "sensor list":
            return Staged(None, log, 0, 0)
        entry = Entry(uuid4().hex, str(path.resolve()), log.format, STAGED, *_coverage(log, self.zone, self.partial))
        Store(self.root).write(entry, log.readings, log.labels, log.refused)
        measured = ~pl.col("number").is_in([0.0, 1.0])
        said = log.readings.lazy().group_by("source", "word", measured.alias("measured"), maintain_order=True)
        sample = said.agg(pl.col("number").first()).collect(engine="streaming")
        return Staged(
            entry, replace(log, readings=sample, labels=log.labels.clear()), log.readings.height, log.labels.height
        )


def sources(path: Path) -> Iterator[Source]:
    if not path.is_dir():
        yield Source(path, True)
    for file in sorted(path.rglob("*")):
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts):
            yield Source(file, False)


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
