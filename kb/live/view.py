"""One home as the store has it, with each resident's model brought up to its last reading."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from kb.data.home import Home
from kb.data.store import SCHEMAS, Store
from kb.live.events import events_of
from kb.live.past import Past, slices
from kb.live.pursuit import Pursuit, Row
from kb.models import Model, all_models, chosen
from kb.ontology.vocabulary import Vocabulary, folded, load_vocabulary
from kb.recognition import INSTANCES
from kb.settings import Settings, read_settings
from kb.times import local
from perception.errors import InputError
from perception.live.messages import Reading
from reasoning import spans
from reasoning.live.follower import Instance
from reasoning.recognition.decoder import NO_DATA

Result = dict[str, Any]


class Knowledge(NamedTuple):
    """The files as they were when they last compiled."""

    settings: Settings
    vocabulary: Vocabulary
    models: list[Model]

    @classmethod
    def read(cls, root: Path, home: str, method: str, name: str | None) -> "Knowledge":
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
        self, store: Store, name: str, knowledge: Knowledge, lateness: int, spoken: dict[str, int], whole: bool
    ) -> None:
        self.lateness, self.spoken, self._shown = lateness, spoken, dict[str, int]()
        with store.open() as manifest:
            if name in manifest.imputed or manifest.slots(name):
                raise InputError(f"{name} cannot run live: it counts frames, or needs kb impute --remove first.")
            entries = manifest.of(name)
            vocabulary = knowledge.vocabulary.knowing([(name, source) for entry in entries for source in entry.sources])
            readings, labels, refused = (store.rows([], kind) for kind in SCHEMAS)
            self.home = Home(name, entries, readings, labels, refused, vocabulary, knowledge.settings)
            self._pursuits = [Pursuit(self.home, model, lateness) for model in knowledge.models]
            self._catch_up(store, whole)
            if any(each.misled for each in self._pursuits):
                self._catch_up(store, whole)
        self.sources = set(self.home.sources)

    def _catch_up(self, store: Store, whole: bool) -> None:
        self._past, self.stored = Past(self.home), spans.ALWAYS[0]
        self._history = {each.actor: [pl.DataFrame(schema=INSTANCES)] for each in self._pursuits}
        self.values: dict[str, tuple[str | None, float | None]] = {}

        def keep(pursuit: Pursuit, rows: list[Row]) -> None:
            since = spans.ALWAYS[0] if whole else self.spoken.get(pursuit.actor, spans.ALWAYS[1])
            if rows := [each for each in rows if each[1] > since]:
                self._history[pursuit.actor].append(pl.DataFrame(rows, INSTANCES, orient="row"))

        for each in self._pursuits:
            each.begin()
        for readings in slices(store, self.home.entries):
            for piece in self._past.pieces(readings):
                for each in self._pursuits:
                    keep(each, each.take(piece))
            latest = readings.unique("source", keep="last", maintain_order=True)["source", "word", "number"]
            self.values |= {folded(source): (word, number) for source, word, number in latest.rows()}
            self.stored = readings["time"].to_physical()[-1]
        self.stored = max(self.stored, last := self._past.last)
        for each in (each for each in self._pursuits if each.follower):
            over = self._is_excluded(last, last) or self.spoken.get(each.actor, last) > last
            keep(each, each.end() if over else each.follow(last, last)[1])

    @property
    def last(self) -> int:
        return self._past.last

    @property
    def complete(self) -> int:
        """No reading from before this is expected any more."""
        return self.last - self.lateness

    def goes_on(self, observed: int) -> bool:
        """Whether time that is observed from then on joins that of the last reading."""
        return any(start <= self.last < end and observed <= end for start, end in self._past.observed.tolist())

    def _is_excluded(self, first: int, last: int) -> bool:
        return any(start <= first and last < end for start, end in self.home.excluded)

    def added(self, readings: Sequence[Reading]) -> list[Result] | None:
        """None if the readings are new in kind, or late, or end a recording or begin one."""
        if not self.sources.issuperset(each.source for each in readings):
            return None
        events, past = events_of(readings, self.home.vocabulary, self.home.name), self._past
        if not len(events.time):
            return []
        first, last = int(events.time[0]), max(past.last, int(events.time[-1]))
        if self._is_excluded(min(first, past.last), last):
            past.last = last
            return []
        if past.is_broken(events.time) or first < self.complete:
            return None
        for each in self._pursuits:
            cut = any(start <= last and each.start < end for start, end in self.home.excluded)
            if cut or not each.follower or first < each.start:
                return None
            each.add(events)
            if each.misled:
                return None
        past.last = last
        return list(self.latest())

    def waited(self, now: int) -> Iterator[Result]:
        """Time alone can change the provisional result. After the longest silence there is no data."""
        if self._past.is_broken([now]):
            yield from self.ended()
        yield from self._followed(now, always=False)

    def ended(self) -> Iterator[Result]:
        for each in self._pursuits:
            yield from self._finals(each, each.end())

    def said(self) -> dict[str, pl.DataFrame]:
        """The instances that have been called final. It ends the view."""
        return {
            each.actor: pl.concat(
                [*self._history[each.actor], pl.DataFrame(each.end(), INSTANCES, orient="row")]
            ).filter(pl.col("end") <= self.spoken.get(each.actor, spans.ALWAYS[0]))
            for each in self._pursuits
        }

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

    def _finals(self, pursuit: Pursuit, finals: list[Row]) -> Iterator[Result]:
        """After an edit of the rules, what was final under the old ones is not said again."""
        spoken = self.spoken.get(pursuit.actor, spans.ALWAYS[0])
        yield from (self._result("final", pursuit.actor, self._instance(row)) for row in finals if row[1] > spoken)
        self.spoken[pursuit.actor] = max(spoken, pursuit.settled)

    def _provisional(self, pursuit: Pursuit, now: int, current: Instance) -> Result:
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
