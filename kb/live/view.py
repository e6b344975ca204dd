"""One home as the store has it, with each resident's model brought up to its last reading."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from kb.data.home import Home
from kb.data.storage.store import Entry, Store
from kb.live.events import events_of
from kb.live.incremental import IncrementalRecognition, Row
from kb.live.knowledge import LoadedKnowledge
from kb.live.past import slices
from kb.live.results import Result, ResultFormat
from kb.ontology.logged_names import folded
from kb.recognition.run import INSTANCES
from perception.errors import InputError
from perception.live.readings import Reading
from reasoning import spans
from reasoning.health.monitor import HealthMonitor
from reasoning.health.verdict import Health
from reasoning.live.follower import Instance
from reasoning.recognition.decoder import NO_DATA

JUDGING_SHARE = 0.02  # Of the time, at most, goes into judging the home's health again while readings pour in.


class View:
    """The recognition of a home's stored readings, to which new ones can be added.

    `spoken` has, for each resident, the time until which instances have been called final. Until `begin`, the view
    holds the stored instances that come after that time or, with `whole`, all of them.
    """

    def __init__(
        self, store: Store, name: str, knowledge: LoadedKnowledge, lateness: int, spoken: dict[str, int], whole: bool,
        verdict: Health | None = None,
    ) -> None:  # fmt: skip
        self.store = store
        self.name = name
        self.knowledge = knowledge
        self.lateness = lateness
        self.spoken = spoken
        self._format = ResultFormat(name, knowledge.settings.timezone)
        self._shown: dict[str, int] = {}  # Each resident's last provisional activity.
        self._next_judgement = 0.0
        self._load(whole, verdict)

    def _load(self, whole: bool, verdict: Health | None) -> None:
        """Recognises the stored readings, under this verdict on the home's health or else under a new one."""
        with self.store.open() as manifest:
            if self.name in manifest.imputed or not all(entry.has_clock for entry in manifest.of(self.name)):
                raise InputError(f"{self.name} cannot run live: it counts frames, or needs kb impute --remove first.")
            home = self._home(manifest.of(self.name))
            self.home = replace(home, verdict=verdict or self._judged(home))
            self._recognitions = [
                IncrementalRecognition(self.home, model, self.lateness) for model in self.knowledge.models
            ]
            self._catch_up(whole)
            if any(recognition.misled for recognition in self._recognitions):
                self._catch_up(whole)
        self.sources = set(self.home.sources)
        self._judged_until = self.last

    def _home(self, entries: list[Entry]) -> Home:
        """The home without its rows."""
        sources = [(self.name, source) for entry in entries for source in entry.sources]
        readings = self.store.rows([], "readings")
        labels = self.store.rows([], "labels")
        refused = self.store.rows([], "refused")
        vocabulary = self.knowledge.vocabulary.knowing(sources)
        return Home(self.name, entries, readings, labels, refused, vocabulary, self.knowledge.settings)

    def _judged(self, home: Home) -> Health:
        """The verdict on the health of all stored readings. Its cost sets when the next may be made."""
        began = time.monotonic()
        health = home.judged(replace(home, readings=rows).stream for rows in slices(self.store, home.entries))
        self._next_judgement = began + (time.monotonic() - began) / JUDGING_SHARE
        return health

    def _changed_verdict(self) -> Health | None:
        """The verdict on all that is stored now, if that changes any result."""
        with self.store.open() as manifest:
            health = self._judged(self._home(manifest.of(self.name)))
        if not health.has_effect_of(self.home.health):
            return health
        self._monitor.renew(health)
        self._judged_until = self.last
        return None

    def _revised(self) -> Iterator[Result]:
        """The revisions that follow from judging the home again."""
        if verdict := self._changed_verdict():
            said = self.said()
            self._load(whole=True, verdict=verdict)
            yield from self.begin(said)

    def _catch_up(self, whole: bool) -> None:
        """Feeds every stored reading to the recognitions, a slice at a time."""
        cutter = self.home.cutter()
        self._monitor = HealthMonitor(self.home.health, self.home.expectations)
        self._history = {recognition.actor: [pl.DataFrame(schema=INSTANCES)] for recognition in self._recognitions}
        self.stored = spans.ALWAYS[0]  # The time of the last stored reading.
        self.values: dict[str, tuple[str | None, float | None]] = {}  # Each sensor's last word and number.
        for recognition in self._recognitions:
            recognition.begin()
        for readings in slices(self.store, self.home.entries):
            stream = replace(self.home, readings=readings).stream
            self._monitor.recall(stream)
            stream = self.home.health.marked(stream)
            for piece in cutter.pieces(stream, stream.time):
                for recognition in self._recognitions:
                    self._keep(recognition.actor, recognition.take(piece), whole)
            latest = readings.unique("source", keep="last", maintain_order=True)["source", "word", "number"]
            self.values |= {folded(source): (word, number) for source, word, number in latest.rows()}
            self.stored = readings["time"].to_physical()[-1]

        self.last = cutter.last  # The time of the last event that counts.
        self.stored = max(self.stored, self.last)
        for recognition in self._recognitions:
            if not recognition.follower:
                continue
            was_ended = self.spoken.get(recognition.actor, self.last) > self.last
            if was_ended or self._monitor.is_silent or self._is_excluded(self.last, self.last):
                finals = recognition.end()
            else:
                _, finals = recognition.follow(self.last, self.last)
            self._keep(recognition.actor, finals, whole)

    def _keep(self, actor: str, finals: list[Row], whole: bool) -> None:
        """Holds final instances for `begin`: all, or those that have not been given."""
        since = spans.ALWAYS[0] if whole else self.spoken.get(actor, spans.ALWAYS[1])
        rows = _ending_after(finals, since)
        if rows:
            self._history[actor].append(pl.DataFrame(rows, INSTANCES, orient="row"))

    @property
    def complete(self) -> int:
        """The time before which no reading is expected any more."""
        return self.last - self.lateness

    def goes_on(self, observed: int) -> bool:
        """Whether time that is observed from then on joins that of the last reading."""
        return any(start <= self.last < end and observed <= end for start, end in self.home.logged_time.tolist())

    def _is_excluded(self, first: int, last: int) -> bool:
        return any(start <= first and last < end for start, end in self.home.excluded)

    def added(self, readings: Sequence[Reading]) -> list[Result] | None:
        """The results that new readings bring, or None if the view must be made again from the store.

        That is so if they are of a new sensor, are late, end or begin a recording, or change the home's health.
        """
        if not self.sources.issuperset(reading.source for reading in readings):
            return None
        events = events_of(readings, self.home.vocabulary, self.home.name)
        if not len(events.time):
            return []
        is_due = self.last > self._judged_until + spans.HOUR and time.monotonic() > self._next_judgement
        if (is_due and self._changed_verdict()) or self._monitor.is_outdated_by(events):
            return None
        events = self.home.health.marked(events)
        if self._monitor.is_silent or not len(events.time):
            return []
        first = int(events.time[0])
        last = max(self.last, int(events.time[-1]))
        if self._is_excluded(min(first, self.last), last):
            self.last = last
            return []
        if first < self.complete:
            return None
        for recognition in self._recognitions:
            cut = any(start <= last and recognition.start < end for start, end in self.home.excluded)
            if cut or not recognition.follower or first < recognition.start:
                return None
            recognition.add(events)
            if recognition.misled:
                return None
        self.last = last
        return list(self.latest())

    def waited(self, now: int) -> Iterator[Result]:
        """The results that time alone brings. Once nothing explains the silence, there is no data."""
        if now > self._monitor.expires and not self._monitor.is_exact:
            yield from self._revised()
        if now > self._monitor.expires:
            yield from self._closed()
        yield from self._followed(now, always=False)

    def ended(self) -> Iterator[Result]:
        """The last revisions and finals, once no reading is to come."""
        yield from self._revised()
        yield from self._closed()

    def _closed(self) -> Iterator[Result]:
        for recognition in self._recognitions:
            yield from self._finals(recognition, recognition.end())

    def said(self) -> dict[str, pl.DataFrame]:
        """The instances that have been called final, worked out again under the verdict that they were given by."""
        past = View(self.store, self.name, self.knowledge, self.lateness, self.spoken, True, self.home.health)
        said = {}
        for recognition in past._recognitions:
            rows = pl.concat(
                [*past._history[recognition.actor], pl.DataFrame(recognition.end(), INSTANCES, orient="row")]
            )
            said[recognition.actor] = rows.filter(pl.col("end") <= self.spoken.get(recognition.actor, spans.ALWAYS[0]))
        return said

    def begin(self, said: dict[str, pl.DataFrame] | None = None) -> Iterator[Result]:
        """The finals that have not been given, after a revision of those in `said` that no longer hold."""
        for recognition in self._recognitions:
            actor = recognition.actor
            spoken = self.spoken.get(actor, spans.ALWAYS[0])
            now_final = pl.concat(self._history.pop(actor))
            given = (said or {}).get(actor, now_final.clear())
            withdrawn = _difference(given, now_final)
            added = _difference(now_final, given)
            revised = [row for row in added if row[0] < spoken]
            if withdrawn or revised:
                yield self._format.revision(actor, withdrawn, revised)
            for row in added[len(revised) :]:
                yield self._format.final(actor, row)
            self.spoken[actor] = recognition.settled if said else max(recognition.settled, spoken)

    def latest(self) -> Iterator[Result]:
        """The provisional result at the last reading."""
        return self._followed(self.last, always=True) if self.last > spans.ALWAYS[0] else iter(())

    def _followed(self, now: int, always: bool) -> Iterator[Result]:
        """The new finals, and the provisional result at `now` if its activity has changed or `always` is set."""
        for recognition in self._recognitions:
            current = Instance(now, now, NO_DATA, 0, 0)
            if recognition.follower:
                current, finals = recognition.follow(self.last, max(now, self.last))
                yield from self._finals(recognition, finals)
            if always or self._shown.get(recognition.actor) != current.activity:
                self._shown[recognition.actor] = current.activity
                yield self._format.provisional(recognition.actor, now, current, recognition.recognition.names)

    def _finals(self, recognition: IncrementalRecognition, finals: list[Row]) -> Iterator[Result]:
        """The finals as results, without those for time that was final already under earlier rules."""
        spoken = self.spoken.get(recognition.actor, spans.ALWAYS[0])
        for row in _ending_after(finals, spoken):
            yield self._format.final(recognition.actor, row)
        self.spoken[recognition.actor] = max(spoken, recognition.settled)


def _ending_after(rows: list[Row], time: int) -> list[Row]:
    return [row for row in rows if row[1] > time]


def _difference(instances: pl.DataFrame, others: pl.DataFrame) -> list[Row]:
    """The instances that are not among the others, in order of time."""
    return sorted(instances.join(others, list(INSTANCES), how="anti").rows())
