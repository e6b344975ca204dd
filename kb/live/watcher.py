"""Turns groups of readings into results. When the view cannot simply add them, it is made again from the store."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import polars as pl

from kb.data.intake.ingest import draft_sensors
from kb.data.storage.journal import Page, readings_of
from kb.data.storage.store import Store
from kb.live.gaps import Gaps
from kb.live.intake import Intake
from kb.live.knowledge import LoadedKnowledge
from kb.live.results import Result
from kb.live.view import View
from kb.support.days import days_between
from kb.support.files import fingerprint, inside
from kb.support.times import local, micros
from perception.errors import InputError
from perception.live.readings import Gap, Group, Reading, Refused
from perception.live.repeated_hour import MICROSECOND
from perception.logs.log import SENSORS
from perception.logs.strays import FAR
from reasoning import spans

EARLY = 5 * spans.MINUTE  # A reading further in the future would make everything until then final.
STRAY = FAR // MICROSECOND
LOOK = 1.0  # Seconds between looks at the files.
JOURNAL = 50_000  # Readings.
FUTURE = "its time is in the future. Check the sender's clock and zone."
LONG_AGO = "its time is over a year before all others. Check the sender's clock, or take old logs with kb ingest."
FORGOTTEN = "readings of forgotten time are kept out. To have them again, give kb ingest their log with --unforget."


class Watcher:
    """Stores one source's readings for one home, and gives their results. `repeats` is that of `Intake`."""

    def __init__(
        self, store: Store, home: str, method: str, model: str | None, lateness: float, origin: str, repeats: bool
    ) -> None:
        self.store = store
        self.root = store.root
        self.home = home
        self.origin = origin
        self.lateness = round(lateness * spans.SECOND)
        self.intake = Intake(store, home, repeats)
        self._choice = home, method, model
        self._files = fingerprint(self.root)
        self._looked = time.monotonic()
        self.knowledge = LoadedKnowledge.read(self.root, *self._choice)
        self._spoken_path = inside(store.folder, f"{home}.spoken.json")
        self.spoken: dict[str, int] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            self.spoken = {actor: int(until) for actor, until in json.loads(self._spoken_path.read_bytes()).items()}
        self._gaps = Gaps(store, home, origin)
        if self.in_gap:
            self.intake.after_gap()
        self._read_forgotten()
        self._said_forgotten = False
        self.view = self._view()
        self._since = 0  # The time of this watch's latest reading.
        entries = [entry for entry in self.view.home.entries if "readings" in entry.parts]
        self._earliest = min((entry.extent[0] for entry in entries), default=None)
        self._journalled = 0
        # Whether the last reading was of the moment at which it arrived.
        self._live = time.time_ns() // 1000 - self.view.last < spans.HOUR

    @property
    def zone(self) -> str:
        return self.knowledge.settings.timezone

    @property
    def in_gap(self) -> bool:
        """Whether no reading has come since some may have been lost."""
        return self._gaps.open_since is not None

    def _view(self, whole: bool = False) -> View:
        return View(self.store, self.home, self.knowledge, self.lateness, self.spoken, whole)

    def begin(self) -> Iterator[Result]:
        """What became final since the last run. The first run says nothing of the past."""
        yield from self.view.begin()
        self._remember()

    def take(self, group: Group) -> Iterator[Result]:
        """The results of a group of readings. The group is on disk once the last result has been taken."""
        spoke = False
        for result in self._taken(group, time.time_ns() // 1000):
            spoke |= result["status"] in ("final", "revision")
            yield result
        if spoke:
            self._remember()

    def finish(self) -> Iterator[Result]:
        """The last results, once the source has ended and with it the recording."""
        yield from self._after_forgetting()
        yield from self.view.ended()
        self._remember()

    def _remember(self) -> None:
        """Saves how far results have been called final, for the next run."""
        self.store.save_json(self._spoken_path, self.spoken)

    def _taken(self, group: Group, now: int) -> Iterator[Result]:
        read_in = self.zone
        yield from self._reloaded()
        yield from self._after_forgetting()
        readings = list[Reading]()
        for item in group:
            if isinstance(item, Reading):
                readings.append(item)
            elif isinstance(item, Refused):
                yield {"status": "refused", **item._asdict()}
            else:
                yield from self._stored(readings, now, read_in)
                yield from self._gap(item)
                readings = []
        yield from self._stored(readings, now, read_in)

    def _gap(self, gap: Gap) -> Iterator[Result]:
        """The results of a possible loss of readings, which ends the recording at its last reading."""
        was_watched = self._gaps.open()
        self.intake.after_gap()
        start = self._gaps.open_since
        if was_watched or not gap.at_start:
            since = None if start is None else local(start - 1, self.zone).isoformat()
            yield {"status": "gap", "home": self.home, "start": since, "reason": f"No data: {gap.reason}"}
        if start is not None and start > self.view.last:
            yield from self.view.ended()

    def _stored(self, readings: list[Reading], now: int, read_in: str) -> Iterator[Result]:
        """The results of storing what is new among readings whose times were read in that zone."""
        if read_in != self.zone:
            readings = [_in_zone(reading, read_in, self.zone) for reading in readings]
        if (start := self._gaps.open_since) is not None:
            readings = [_not_before(reading, start) for reading in readings]
        timely = []
        for reading in readings:
            time = reading.time or now
            is_stray = self._earliest is not None and time < self._earliest - STRAY
            if time > now + EARLY or is_stray:
                refused = Refused(reading.source, LONG_AGO if is_stray else FUTURE, local(time, self.zone).isoformat())
                yield {"status": "refused", **refused._asdict()}
                continue
            timely.append(reading)
            if self._earliest is None or time < self._earliest:
                self._earliest = time
        allowed = self._not_forgotten(timely, now)
        if len(allowed) < len(timely) and not self._said_forgotten:
            self._said_forgotten = True
            yield {"status": "refused", **Refused(self.origin, FORGOTTEN, "")._asdict()}
        if new := self.intake.new(allowed, self.view, now):
            yield from self._added(new, now)
        elif self._live:
            yield from self.view.waited(now)

    def _not_forgotten(self, readings: list[Reading], now: int) -> list[Reading]:
        if not self._forgotten_time:
            return readings
        times = np.array([reading.time or reading.arrived or now for reading in readings], np.int64)
        wall_clock = np.array([reading.wall_clock for reading in readings], bool)
        barred = self._barred
        inside = np.where(wall_clock, spans.contain(barred.wall_clock, times), spans.contain(barred.with_offset, times))
        return [reading for reading, is_barred in zip(readings, inside, strict=True) if not is_barred]

    def _added(self, readings: list[Reading], now: int) -> Iterator[Result]:
        """The results of new readings, which are then journalled."""
        times = [reading.time or 0 for reading in readings]
        first = min(times)
        last = max(times)
        self._gaps.meet(readings)
        days = days_between(min(self._since or first, first), last, self.zone)[1][[0, -1]].tolist()
        pages = self._pages(readings, days)
        earliest = min(first, self.view.last)
        unbroken = not any(start <= last and earliest < end for start, end in self._gaps.spans + self._forgotten_time)
        goes_on = unbroken and (self._since or self.view.goes_on(days[0]))
        results = self.view.added(readings) if goes_on else None
        self._since = max(self._since, last)
        self._live = now - last < spans.HOUR
        if results is None:
            yield from self._again(readings, pages)
        else:
            yield from results
            self._journal(pages)
        self._journalled += len(readings)
        if self._journalled > JOURNAL:
            with self.store.open():  # Opening moves the journal into Parquet.
                self._journalled = 0

    def _pages(self, readings: list[Reading], days: list[int]) -> list[Page]:
        """A page for each stretch of the days between gaps, and one for the readings within gaps."""
        if not self._gaps.spans or self._gaps.spans[-1][1] <= days[0]:
            return [self._page(readings, days)]
        stretches = spans.without(days, self._gaps.spans)
        places = np.searchsorted(stretches.ravel(), [reading.time or 0 for reading in readings], side="right")
        pages = []
        for place in np.unique(places).tolist():
            observes = stretches[place // 2].tolist() if place % 2 else [days[0], days[0]]
            pages.append(self._page([readings[index] for index in np.flatnonzero(places == place)], observes))
        return pages

    def _page(self, readings: list[Reading], observes: list[int]) -> Page:
        """A page of the journal, which notes the runs of readings whose times had no offset."""
        wall_clock = list[list[int]]()
        for position, reading in enumerate(readings):
            if reading.wall_clock and wall_clock and wall_clock[-1][1] == position - 1:
                wall_clock[-1][1] = position
            elif reading.wall_clock:
                wall_clock.append([position, position])
        return Page(self.home, self.origin, observes, [reading[:6] for reading in readings], wall_clock, self.zone)

    def _journal(self, pages: list[Page]) -> None:
        for page in pages:
            self.store.journal(page)

    def _again(self, readings: list[Reading], pages: list[Page]) -> Iterator[Result]:
        """The results of working everything out again, as after a late reading. What differs is a revision."""
        said = self.view.said()
        self._journal(pages)
        if not self.view.sources.issuperset(reading.source for reading in readings):
            with suppress(InputError):  # While the ontology is broken, a new sensor is a plain one.
                draft_sensors(self.root, self.home, _described(readings))
                files = fingerprint(self.root)
                self.knowledge = LoadedKnowledge.read(self.root, *self._choice)
                self._files = files
        self.view = self._view(whole=True)
        yield from self.view.begin(said)
        yield from self.view.latest()

    def _read_forgotten(self) -> None:
        with self.store.open() as manifest:
            self._forgotten = [record for record in manifest.forgotten if record.home == self.home]
            self._barred = self.store.barred(manifest, self.home, self.origin, self.zone)
            self._committed = self._last_commit()
        self._forgotten_time = self._barred.every_span

    def _last_commit(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = (self.store.folder / "manifest.json").stat()
            return status.st_ino, status.st_mtime_ns
        return None

    def _after_forgetting(self) -> Iterator[Result]:
        """The results of starting afresh if kb forget has run, so that none speaks of forgotten time."""
        if self._last_commit() != self._committed:
            before = self._forgotten
            self._read_forgotten()
            if self._forgotten != before:
                yield from self._afresh()

    def _reloaded(self) -> Iterator[Result]:
        """The results of loading the workspace's files again, if they have been edited."""
        if time.monotonic() - self._looked < LOOK:
            return
        self._looked = time.monotonic()
        before = self._files
        self._files = fingerprint(self.root)
        if before == self._files:
            return
        try:
            self.knowledge = LoadedKnowledge.read(self.root, *self._choice)
        except InputError as error:
            yield {"status": "error", "reason": f"The rules in use are kept. {error}"}
            return
        yield {"status": "reloaded", "models": [model.identity for model in self.knowledge.models]}
        self._read_forgotten()
        yield from self._afresh()

    def _afresh(self) -> Iterator[Result]:
        self.view = self._view()
        yield from self.view.begin()
        if self._since and not self._live:
            yield from self.view.latest()


def _in_zone(reading: Reading, old: str, new: str) -> Reading:
    """A reading that was read just before the workspace's zone was corrected."""
    if not reading.wall_clock or reading.time is None:
        return reading
    return reading._replace(time=micros(local(reading.time, old).replace(tzinfo=None), new))


def _not_before(reading: Reading, start: int) -> Reading:
    """A state that still holds, and has not changed since before a gap, is stated again as of its arrival."""
    return reading._replace(time=None) if reading.still_holds and (reading.time or 0) < start else reading


def _described(readings: list[Reading]) -> pl.DataFrame:
    """The readings, with what their columns said of their sensors."""
    descriptions = pl.DataFrame([reading.description or {} for reading in readings], SENSORS).drop("source")
    return readings_of([reading[:6] for reading in readings]).hstack(descriptions)
