"""Turns groups of readings into results. Whatever the followers cannot take in their stride is read from the store."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from kb.data.days import days_between
from kb.data.ingest import draft_sensors
from kb.data.journal import Page, readings_of
from kb.data.store import Store
from kb.files import fingerprint, inside, write_whole
from kb.live.past import TIME, between
from kb.live.view import Knowledge, Result, View
from kb.ontology.vocabulary import folded
from kb.times import local
from perception.errors import InputError
from perception.live.messages import Group, Reading, Refused
from reasoning import spans

EARLY = 5 * spans.MINUTE  # A reading further in the future would make everything until then final.
LOOK = 1.0  # Seconds between looks at the files.
JOURNAL = 50_000  # Readings.
Key = tuple[int | None, str, str | None, float | None]


class Watcher:
    """With `repeats`, equal readings of one instant all count, as in a file. From a broker they are one, sent twice."""

    def __init__(
        self, store: Store, home: str, method: str, model: str | None, lateness: float, origin: str, repeats: bool
    ) -> None:
        self.store, self.root, self.home, self.choice = store, store.folder.parent, home, (home, method, model)
        self.origin, self.repeats, self.lateness = origin, repeats, round(lateness * spans.SECOND)
        self._files, self._looked = fingerprint(self.root), time.monotonic()
        self.knowledge, self._place = (
            Knowledge.read(self.root, *self.choice),
            inside(store.folder, f"{home}.spoken.json"),
        )
        self.spoken: dict[str, int] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            self.spoken = {actor: int(until) for actor, until in json.loads(self._place.read_bytes()).items()}
        self.view = self._view()
        self._seen, self._remembered, self._since, self._journalled = Counter[Key](), 0, 0, 0
        # Whether the last reading was of the moment at which it arrived.
        self._live = time.time_ns() // 1000 - self.view.last < spans.HOUR

    def _view(self, whole: bool = False) -> View:
        return View(self.store, self.home, self.knowledge, self.lateness, self.spoken, whole)

    def begin(self) -> Iterator[Result]:
        """What became final since the last run. The first run says nothing of the past."""
        yield from self.view.begin()
        self._remember()

    def take(self, group: Group) -> Iterator[Result]:
        """The group is on disk once the last result has been taken."""
        spoke = False
        for result in self._taken(group, time.time_ns() // 1000):
            spoke |= result["status"] in ("final", "revision")
            yield result
        if spoke:
            self._remember()

    def finish(self) -> Iterator[Result]:
        """The source has ended, and so has the recording."""
        yield from self.view.ended()
        self._remember()

    def _remember(self) -> None:
        with self.store.locked():  # A commit sweeps half-written files away.
            write_whole(self._place, json.dumps(self.spoken))

    def _taken(self, group: Group, now: int) -> Iterator[Result]:
        yield from self._reloaded()
        zone, readings = self.knowledge.settings.timezone, list[Reading]()
        for each in group:
            if isinstance(each, Reading) and each.time and each.time > now + EARLY:
                each = Refused(
                    each.source,
                    "its time is in the future. Check the sender's clock and zone.",
                    local(each.time, zone).isoformat(),
                )
            if isinstance(each, Refused):
                yield {"status": "refused", **each._asdict()}
            else:
                readings.append(each)
        if not (readings := self._new(readings, now)):
            yield from self.view.waited(now) if self._live else ()
            return
        rows, times = [each[:6] for each in readings], [each.time or 0 for each in readings]
        first, last = min(times), max(times)
        page = Page(
            self.home,
            self.origin,
            days_between(min(self._since or first, first), last, zone)[1][[0, -1]].tolist(),
            rows,
        )
        results = self.view.added(readings) if self._since or self.view.goes_on(page.observes[0]) else None
        self._since, self._live = max(self._since, last), now - last < spans.HOUR
        if results is None:
            yield from self._again(page)
        else:
            yield from results
            self.store.journal(page)
        self._journalled += len(rows)
        if self._journalled > JOURNAL:
            with self.store.open():
                self._journalled = 0

    def _new(self, readings: list[Reading], now: int) -> list[Reading]:
        """Those that the store does not have yet, each with a time."""
        view, found, stored, resent = self.view, list[Reading](), Counter[Key](), set[object]()
        old = [each.time for each in readings if each.time and each.time <= max(view.stored, view.complete)]
        if old or any(each.resent for each in readings):
            with self.store.open() as manifest:
                entries = manifest.of(self.home)
                near = between(self.store, entries, min(old, default=0), max(old, default=0))
                stored.update(near.select(TIME, "source", "word", "number").rows())
                if any(each.resent for each in readings):
                    latest = self.store.rows([each for each in entries if each.path == self.origin][-2:], "readings")
                    resent.update(latest.tail(10_000)["line", "source", "word", "number"].rows())
        if len(self._seen) > self._remembered + JOURNAL:
            since = min([view.complete, *old])
            self._seen = Counter({key: count for key, count in self._seen.items() if (key[0] or 0) >= since})
            self._remembered = len(self._seen)
        for each in readings:
            if each.time is None:
                unchanged = each.restated and view.values.get(folded(each.source)) == each[3:5]
                if unchanged or (each.resent and (each.line, *each[2:5]) in resent):
                    continue
                each = each._replace(time=(now := now + 1))
            self._seen[key := each[1:5]] += 1
            if stored[key] < self._seen[key] and (self.repeats or self._seen[key] == 1):
                found.append(each)
                view.values[folded(each.source)] = each[3:5]
        return found

    def _again(self, page: Page) -> Iterator[Result]:
        """After a first, late or unforeseen reading, everything is worked out again. What differs is a revision."""
        said, frame = self._view(whole=True).said(), readings_of(page.rows)
        self.store.journal(page)
        if not self.view.sources.issuperset(frame["source"]):
            with suppress(InputError):  # While the ontology is broken, a new sensor is a plain one.
                draft_sensors(self.root, self.home, frame)
                files = fingerprint(self.root)
                self.knowledge, self._files = Knowledge.read(self.root, *self.choice), files
        self.view = self._view(whole=True)
        yield from self.view.begin(said)
        yield from self.view.latest()

    def _reloaded(self) -> Iterator[Result]:
        if time.monotonic() - self._looked < LOOK:
            return
        self._looked, before, self._files = time.monotonic(), self._files, fingerprint(self.root)
        if before == self._files:
            return
        try:
            self.knowledge = Knowledge.read(self.root, *self.choice)
        except InputError as error:
            yield {"status": "error", "reason": f"The rules in use are kept. {error}"}
            return
        self.view = self._view()
        yield {"status": "reloaded", "models": [model.identity for model in self.knowledge.models]}
        yield from self.view.begin()
        if self._since and not self._live:
            yield from self.view.latest()
