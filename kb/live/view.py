"""One home as the store has it, with a follower on its last recording for each resident's model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kb.data.home import Home
from kb.data.store import Store
from kb.live.events import events_of
from kb.models import Model, all_models, chosen
from kb.ontology.vocabulary import Vocabulary, folded, load_vocabulary
from kb.settings import Settings, read_settings
from kb.timeline import Recognition
from kb.times import local
from perception.errors import InputError
from perception.live.messages import Reading
from reasoning import spans
from reasoning.homes.stream import State
from reasoning.live.follower import Follower, Instance
from reasoning.recognition.decoder import NO_DATA

Result = dict[str, Any]
Row = tuple[int, int, str, float, float]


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
    """`spoken` has, for each resident, the time until which instances have been called final."""

    def __init__(self, store: Store, name: str, knowledge: Knowledge, lateness: int, spoken: dict[str, int]) -> None:
        self.lateness, self.spoken = lateness, spoken
        with store.open() as manifest:
            if name in manifest.imputed or manifest.slots(name):
                raise InputError(f"{name} cannot run live: it counts frames, or needs kb impute --remove first.")
            entries = manifest.of(name)
            rows = (store.rows(entries, kind) for kind in ("readings", "labels", "refused"))
            vocabulary = knowledge.vocabulary.knowing([(name, source) for entry in entries for source in entry.sources])
            home = Home(name, entries, next(rows), next(rows), next(rows), vocabulary, knowledge.settings)
        heard = home.recordings if home.readings.height else []
        recognitions = [Recognition(home, model) for model in knowledge.models] if heard else []
        self.history = {each.model.actor or "": each.instances.rows() for each in recognitions}
        self.last, self.start = (heard[-1].end - 1, heard[-1].start) if heard else (spans.ALWAYS[0], 0)
        self._followers, self._names, self._shown = dict[str, Follower](), dict[str, list[str]](), dict[str, object]()
        for each in (each for each in recognitions if each.home.recordings):
            own, description, actor = each.home.recordings[-1], each.model.description, each.model.actor or ""
            self._names[actor], self._followers[actor] = each.names, Follower(
                replace(heard[-1], start=max(own.start, self.start)), each.recogniser, description.decoder,
                description.segmentation.length, description.trust,
                each.home.deduced.chain if each.home.deduced else None,
            )  # fmt: skip
        latest = home.readings.sort("time", maintain_order=True).unique("source", keep="last")
        self.values = {
            folded(source): (word, number) for source, word, number in latest["source", "word", "number"].rows()
        }
        self.stored = int(home.readings["time"].to_physical().to_numpy().max(initial=self.last))
        stream = heard[-1].stream if heard else None
        self._unheard = (
            set(stream.sensor[stream.state == State.UNAVAILABLE]) - set(stream.sensor[stream.state <= State.ON])
            if stream
            else set()
        )
        self.home = replace(home, readings=home.readings.clear(), labels=home.labels.clear())
        self.sources = set(home.sources)

    @property
    def complete(self) -> int:
        """No reading from before this is expected any more."""
        return self.last - self.lateness

    def added(self, readings: Sequence[Reading]) -> list[Result] | None:
        """None if the readings are new in kind, or late, or begin another recording."""
        if not self._followers or not self.sources.issuperset(each.source for each in readings):
            return None
        events = events_of(readings, self.home.vocabulary, self.home.name)
        if not len(events.time):
            return []
        silence = np.diff(events.time, prepend=self.last).max() > self.home.settings.longest_silence_hours * spans.HOUR
        excluded = any(start <= events.time[-1] and self.start < end for start, end in self.home.excluded)
        # A sensor's first on or off shows that its earlier outages could have hidden activations.
        woken = not self._unheard.isdisjoint(events.sensor[events.state <= State.ON].tolist())
        if silence or excluded or woken or events.time[0] < max(self.complete, self.start):
            return None
        lost = set(events.sensor[events.state == State.UNAVAILABLE].tolist())
        if lost and lost - self._switches():
            return None
        self.last = max(self.last, int(events.time[-1]))
        for follower in self._followers.values():
            follower.tail.add(events)
        return list(self._followed(self.last, always=True))

    def _switches(self) -> set[int]:
        events = next(iter(self._followers.values())).tail.events()
        return {*events.sensor[events.state <= State.ON].tolist(), *self._unheard}

    def waited(self, now: int) -> Iterator[Result]:
        """Time alone can change the provisional result. After the longest silence there is no data."""
        if now - self.last <= self.home.settings.longest_silence_hours * spans.HOUR:
            yield from self._followed(now, always=False)
            return
        actors = list(self._followers)
        yield from self.ended()
        yield from (self._provisional(actor, now, Instance(now, now, NO_DATA, 0, 0)) for actor in actors)

    def ended(self) -> Iterator[Result]:
        for actor, follower in self._followers.items():
            last = int(follower.tail.events().time.max(initial=follower.settled))
            yield from self._finals(actor, follower.follow(last, last, ended=True)[1])
        self._followers = {}

    def said(self) -> dict[str, set[Row]]:
        return {
            actor: {each for each in rows if each[1] <= self.spoken.get(actor, 0)}
            for actor, rows in self.history.items()
        }

    def begin(self, said: dict[str, set[Row]]) -> Iterator[Result]:
        """What is final now and was not said, and what was said and no longer holds."""
        for actor, follower in self._followers.items():
            current, _ = follower.follow(self.complete, self.last)
            settled, spoken = (
                {each for each in self.history[actor] if each[1] <= follower.settled},
                self.spoken.get(actor, 0),
            )
            withdrawn, added = sorted(said.get(actor, set()) - settled), sorted(settled - said.get(actor, set()))
            revised = [each for each in added if each[0] < spoken]
            if withdrawn or revised:
                lists = {"withdrawn": list(map(self._instance, withdrawn)), "added": list(map(self._instance, revised))}
                yield self._result("revision", actor, lists)
            yield from (self._result("final", actor, self._instance(each)) for each in added[len(revised) :])
            self.spoken[actor] = follower.settled
            yield self._provisional(actor, self.last, current)
        self.history = {}

    def _followed(self, now: int, always: bool) -> Iterator[Result]:
        for actor, follower in self._followers.items():
            current, finals = follower.follow(self.complete, max(now, self.last))
            yield from self._finals(actor, finals)
            if always or self._shown.get(actor) != current.activity:
                yield self._provisional(actor, now, current)

    def _finals(self, actor: str, finals: list[Instance]) -> Iterator[Result]:
        for start, end, activity, degree, confidence in finals:
            yield self._result(
                "final", actor, self._instance((start, end, self._names[actor][activity], degree, confidence))
            )
        self.spoken[actor] = self._followers[actor].settled

    def _provisional(self, actor: str, now: int, current: Instance) -> Result:
        self._shown[actor], known = current.activity, current.activity != NO_DATA
        scores = {name: round(getattr(current, name), 4) if known else None for name in ("degree", "confidence")}
        activity = self._names[actor][current.activity] if known else None
        return self._result(
            "provisional", actor, {"time": local(now, self.home.zone).isoformat(), "activity": activity, **scores}
        )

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
