"""One home as the store has it, with each resident's model brought up to its last reading."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from kb.data.home import Home
from kb.data.store import Entry, Store
from kb.live.events import events_of
from kb.live.incremental import IncrementalRecognition, Row
from kb.live.past import slices
from kb.models.model import Model, all_models, chosen
from kb.ontology.vocabulary import Vocabulary, folded, load_vocabulary
from kb.recognition.run import INSTANCES
from kb.support.settings import Settings, read_settings
from kb.support.times import local
from perception.errors import InputError
from perception.live.readings import Reading
from reasoning import spans
from reasoning.health.monitor import HealthMonitor
from reasoning.health.verdict import Health
from reasoning.live.follower import Instance
from reasoning.recognition.decoder import NO_DATA

Result = dict[str, Any]
JUDGING_SHARE = 0.02  # Of the time, at most, goes into judging the home's health again while readings pour in.


class LoadedKnowledge(NamedTuple):
    """The files as they were when they last compiled."""

    settings: Settings
    vocabulary: Vocabulary
    models: list[Model]

    @classmethod
    def read(cls, root: Path, home: str, method: str, name: str | None) -> "LoadedKnowledge":
        settings, vocabulary = read_settings(root), load_vocabulary(root)
        models = chosen(all_models(root), settings, home, method, name)
        for model in models:
            model.recogniser(vocabulary), model.identity
            if model.description.windows != "time" or model.description.decoder.kind not in ("viterbi", "plain"):
                raise InputError(f"{model.name} cannot run live, which needs windows by time and viterbi or plain.")
        return cls(settings, vocabulary, models)


class View:
    """`spoken` has, for each resident, the time until which instances have been called final.

    Of the instances in the store it keeps those that have not been, or with `whole` all, until it has begun.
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
        self._shown: dict[str, int] = {}
        self._next_judgement = 0.0
        self._load(whole, verdict)

    def _load(self, whole: bool, verdict: Health | None) -> None:
        with self.store.open() as manifest:
            if self.name in manifest.imputed or not all(entry.has_clock for entry in manifest.of(self.name)):
                raise InputError(f"{self.name} cannot run live: it counts frames, or needs kb impute --remove first.")
            home = self._home(manifest.of(self.name))
            self.home = replace(home, verdict=verdict or self._judged(home))
            self._pursuits = [
                IncrementalRecognition(self.home, model, self.lateness) for model in self.knowledge.models
            ]
            self._catch_up(whole)
            if any(pursuit.misled for pursuit in self._pursuits):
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
        cutter = self.home.cutter()
        self._monitor = HealthMonitor(self.home.health, self.home.expectations)
        self.stored = spans.ALWAYS[0]
        self._history = {each.actor: [pl.DataFrame(schema=INSTANCES)] for each in self._pursuits}
        self.values: dict[str, tuple[str | None, float | None]] = {}

        def keep(pursuit: IncrementalRecognition, rows: list[Row]) -> None:
            since = spans.ALWAYS[0] if whole else self.spoken.get(pursuit.actor, spans.ALWAYS[1])
            if rows := [each for each in rows if each[1] > since]:
                self._history[pursuit.actor].append(pl.DataFrame(rows, INSTANCES, orient="row"))

        for each in self._pursuits:
            each.begin()
        for readings in slices(self.store, self.home.entries):
            stream = replace(self.home, readings=readings).stream
            self._monitor.recall(stream)
            stream = self.home.health.marked(stream)
            for piece in cutter.pieces(stream, stream.time):
                for each in self._pursuits:
                    keep(each, each.take(piece))
            latest = readings.unique("source", keep="last", maintain_order=True)["source", "word", "number"]
            self.values |= {folded(source): (word, number) for source, word, number in latest.rows()}
            self.stored = readings["time"].to_physical()[-1]
        self.last = last = cutter.last
        self.stored = max(self.stored, last)
        for each in (each for each in self._pursuits if each.follower):
            over = self._monitor.is_silent or self._is_excluded(last, last) or self.spoken.get(each.actor, last) > last
            keep(each, each.end() if over else each.follow(last, last)[1])

    @property
    def complete(self) -> int:
        """No reading from before this is expected any more."""
        return self.last - self.lateness

    def goes_on(self, observed: int) -> bool:
        """Whether time that is observed from then on joins that of the last reading."""
        return any(start <= self.last < end and observed <= end for start, end in self.home.logged_time.tolist())

    def _is_excluded(self, first: int, last: int) -> bool:
        return any(start <= first and last < end for start, end in self.home.excluded)

    def added(self, readings: Sequence[Reading]) -> list[Result] | None:
        """None if the readings are new in kind, are late, end or begin a recording, or change the home's health."""
        if not self.sources.issuperset(each.source for each in readings):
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
        for each in self._pursuits:
            cut = any(start <= last and each.start < end for start, end in self.home.excluded)
            if cut or not each.follower or first < each.start:
                return None
            each.add(events)
            if each.misled:
                return None
        self.last = last
        return list(self.latest())

    def waited(self, now: int) -> Iterator[Result]:
        """Time alone can change the provisional result. Once nothing explains the silence, there is no data."""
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
        for pursuit in self._pursuits:
            yield from self._finals(pursuit, pursuit.end())

    def said(self) -> dict[str, pl.DataFrame]:
        """The instances that have been called final, worked out again under the verdict that they were given by."""
        past = View(self.store, self.name, self.knowledge, self.lateness, self.spoken, True, self.home.health)
        said = {}
        for pursuit in past._pursuits:
            rows = pl.concat([*past._history[pursuit.actor], pl.DataFrame(pursuit.end(), INSTANCES, orient="row")])
            said[pursuit.actor] = rows.filter(pl.col("end") <= self.spoken.get(pursuit.actor, spans.ALWAYS[0]))
        return said

    def begin(self, said: dict[str, pl.DataFrame] | None = None) -> Iterator[Result]:
        """What is final now and was not said, and what was said and no longer holds."""
        for each in self._pursuits:
            found, spoken = pl.concat(self._history.pop(each.actor)), self.spoken.get(each.actor, spans.ALWAYS[0])
            before = (said or {}).get(each.actor, found.clear())
            withdrawn, added = (
                sorted(ours.join(theirs, list(INSTANCES), how="anti").rows())
                for ours, theirs in ((before, found), (found, before))
            )
            revised = [row for row in added if row[0] < spoken]
            if withdrawn or revised:
                lists = {"withdrawn": list(map(self._instance, withdrawn)), "added": list(map(self._instance, revised))}
                yield self._result("revision", each.actor, lists)
            yield from (self._result("final", each.actor, self._instance(row)) for row in added[len(revised) :])
            self.spoken[each.actor] = each.settled if said else max(each.settled, spoken)

    def latest(self) -> Iterator[Result]:
        """The provisional result at the last reading."""
        return self._followed(self.last, always=True) if self.last > spans.ALWAYS[0] else iter(())

    def _followed(self, now: int, always: bool) -> Iterator[Result]:
        for each in self._pursuits:
            current, last = Instance(now, now, NO_DATA, 0, 0), self.last
            if each.follower:
                current, finals = each.follow(last, max(now, last))
                yield from self._finals(each, finals)
            if always or self._shown.get(each.actor) != current.activity:
                yield self._provisional(each, now, current)

    def _finals(self, pursuit: IncrementalRecognition, finals: list[Row]) -> Iterator[Result]:
        """After an edit of the rules, what was final under the old ones is not said again."""
        spoken = self.spoken.get(pursuit.actor, spans.ALWAYS[0])
        yield from (self._result("final", pursuit.actor, self._instance(row)) for row in finals if row[1] > spoken)
        self.spoken[pursuit.actor] = max(spoken, pursuit.settled)

    def _provisional(self, pursuit: IncrementalRecognition, now: int, current: Instance) -> Result:
        self._shown[pursuit.actor], known = current.activity, current.activity != NO_DATA
        scores = {name: round(getattr(current, name), 4) if known else None for name in ("degree", "confidence")}
        activity = pursuit.recognition.names[current.activity] if known else None
        content = {"time": local(now, self.home.zone).isoformat(), "activity": activity, **scores}
        return self._result("provisional", pursuit.actor, content)

    def _instance(self, row: Row) -> Result:
        start, end = (local(each, self.home.zone).isoformat() for each in row[:2])
        return {
            "start": start,
            "end": end,
            "activity": row[2],
            "degree": round(row[3], 4),
            "confidence": round(row[4], 4),
        }

    def _result(self, status: str, actor: str, content: Result) -> Result:
        return {"status": status, "home": self.home.name, **({"actor": actor} if actor else {}), **content}
