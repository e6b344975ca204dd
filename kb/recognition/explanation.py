"""Why one moment was recognised as it was."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from kb.data.frames import FRAME, ORIGIN, slot_of, slot_span
from kb.data.home import Home
from kb.data.store import several
from kb.recognition.run import Recognition
from kb.recognition.timeline import Timeline
from kb.support.times import Moment, local, micros
from perception.errors import InputError, Place, suggestion
from reasoning.homes.stream import State, Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.language.writer import statement_text
from reasoning.recognition.decoder import NO_DATA, confidence
from reasoning.recognition.reasons import around, reasons
from reasoning.recognition.rules import Belief
from reasoning.sequences.recogniser import SequenceRecogniser
from reasoning.spans import DAY


@dataclass(frozen=True)
class Observation:
    time: datetime
    sensor: str
    value: str
    certainty: float
    source: str  # File and line, or how it was imputed.
    frame: int | None = None
    rule: str | None = None  # Of a derived event, whose `source` is then the rule's file and line.
    premises: "list[Observation]" = field(default_factory=list)


@dataclass(frozen=True)
class Condition:
    reading: str
    degree: float
    observations: list[Observation]


@dataclass(frozen=True)
class TermReason:
    reading: str
    weight: float
    degree: float
    conditions: list[Condition]


@dataclass(frozen=True)
class Candidate:
    """`missing` lists the conditions that keep a term below one half."""

    activity: str
    degree: float
    confidence: float
    kind: str  # How the degree comes from the terms: the sum of, the best of, or led by.
    terms: list[TermReason]
    missing: list[str]
    belief: Belief | None = None  # For a model of evidence.


@dataclass(frozen=True)
class Filter:
    """The ratio of each activity that reached a filter of Algorithm 3, by whether it passed."""

    name: str
    kept: dict[str, float]
    dropped: dict[str, float]


@dataclass(frozen=True)
class Explanation:
    """`activity` is None where there is no data. `start` and `end` are those of its instance."""

    time: datetime
    home: str
    actor: str | None
    model: dict[str, str]
    labels: list[str]
    activity: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    result: Candidate | None = None
    runner_up: Candidate | None = None
    unavailable: list[str] = field(default_factory=list)
    filters: list[Filter] = field(default_factory=list)
    recording: str | None = None  # With the frame, where recordings count frames.


def moment_in(home: Home, text: str) -> int:
    """The instant of `recording:frame`, or the middle of a recording."""
    spelled = {name.casefold(): name for name in home.slots}
    name, _, frame = (text, "", "") if text.casefold() in spelled else text.rpartition(":")
    name = spelled.get(name.casefold(), name)
    if name not in home.slots or not (frame or "0").isdecimal():
        raise InputError(f"{text} is no recording or recording:frame.{suggestion(name or text, home.slots)}")
    first, last = slot_span(home.slots[name])
    own = next((each for each in home.recordings if first <= each.start < last), None)
    if own is None:
        raise InputError(f"{name} has no sub-activities. Annotate it, or run kb learn --method dtw.")
    if frame and not own.start <= first + int(frame) * FRAME < own.end:
        raise InputError(
            f"{name} has data from frame {(own.start - first) // FRAME} to {(own.end - first) // FRAME - 1}."
        )
    return first + int(frame) * FRAME if frame else (own.start + own.end) // 2


def explanations(timeline: Timeline, time: Moment) -> list[Explanation]:
    """The reasons for what a timeline of one home holds at a time, for each resident with a model."""
    if len(timeline.job.models) > 1:
        raise InputError(several(list(timeline.job.models)))
    home = timeline.recognitions[0].home
    moment = moment_in(home, str(time)) if home.slots else micros(time, home.zone)
    return [explain(recognition, moment) for recognition in timeline.recognitions]


def explain(recognition: Recognition, moment: int) -> Explanation:
    home, model, zone = recognition.home, recognition.model, recognition.home.zone
    if not home.recordings:
        raise InputError(f"{home.name} has no readings. Ingest a sensor log first.")
    labels = home.labels.filter(pl.col("time").to_physical() <= moment, pl.col("end").to_physical() > moment)
    known = local(moment, zone), home.name, model.actor, recognition.identity, labels["activity"].to_list()
    holders = [each for each in recognition.stretches if each.windows.start[0] <= moment < each.windows.end[-1]]
    if not holders:
        first, last = (local(each, zone) for each in (home.recordings[0].start, home.recordings[-1].end))
        if not first <= known[0] <= last:
            raise InputError(
                f"the data run from {first:%Y-%m-%dT%H:%M} to {last:%Y-%m-%dT%H:%M}. Choose a time in them."
            )
        return Explanation(*known)
    recording, shown, decoded = holders[0]
    window, windows = int(np.searchsorted(shown.start, moment, side="right")) - 1, recognition.windows(recording)
    outages = recording.stream.outages(recording.end)
    lost = outages[(outages[:, 0] <= windows.middle[window]) & (windows.middle[window] < outages[:, 1]), 2]
    unavailable = [source for source in home.sources if home.vocabulary.sensor(home.name, source).number in lost]
    own = int(decoded.path[window])
    if own == NO_DATA:
        return Explanation(*known, unavailable=unavailable)
    recogniser = recognition.recogniser
    found = decoded.instances
    holding = np.flatnonzero((found.activity == own) & (found.first <= window) & (window < found.last))
    windows, window = around(recogniser.programs, recogniser.domain, windows, window)
    degrees = recogniser.evidence(recording, windows).degrees[window]
    shares = confidence(np.tile(degrees, (len(degrees), 1)), model.description.decoder.scale, np.arange(len(degrees)))

    def candidate(index: int) -> Candidate:
        activity = recogniser.activities[index]
        terms = [
            TermReason(
                term.reading,
                term.weight,
                round(term.degree, 4),
                [
                    Condition(
                        each.reading,
                        round(each.degree, 4),
                        [_observation(home, recording.stream, e, set()) for e in each.events],
                    )
                    for each in term.literals
                ],
            )
            for term in reasons(recogniser, activity, recording, windows, window)
        ]
        missing = dict.fromkeys(each.reading for term in terms for each in term.conditions if each.degree < 0.5)
        scores = round(float(degrees[index]), 4), round(float(shares[index]), 4)
        return Candidate(
            recognition.names[index],
            *scores,
            recogniser.rule(activity).kind,
            terms,
            list(missing),
            recogniser.belief(activity, recording, windows, window),
        )

    name = next((name for name, slot in home.slots.items() if slot == slot_of(moment)), None)
    times = [shown.start[found.first[holding[0]]], shown.end[found.last[holding[0]] - 1]] if len(holding) else []
    start, end = [local(each, zone) for each in times] or (None, None)
    filters = _filters(recognition, recording, windows, window)
    # Of activities that the filters left without a degree, the runner-up is the best of those that they dropped last.
    dropped = {
        name: order + ratio / 1e4 for order, each in enumerate(filters, 1) for name, ratio in each.dropped.items()
    }
    ranking = np.lexsort(
        ([-dropped.get(name, 0) for name in recognition.names], -degrees * (np.arange(len(degrees)) >= bool(dropped)))
    )
    rival = next(int(index) for index in ranking if index != own)
    return Explanation(
        *known, recognition.names[own], start, end, candidate(own), candidate(rival), unavailable, filters, name
    )


def _filters(recognition: Recognition, recording: Recording, windows: Windows, window: int) -> list[Filter]:
    if not isinstance(recogniser := recognition.recogniser, SequenceRecogniser):
        return []
    found, names = list[Filter](), [recognition.names[column] for column in recogniser.columns]
    waiting = set(names)
    for name, ratios, kept in recogniser.stages(recording, windows):
        own = sorted(zip(ratios[window].round(4).tolist(), names, kept[window], strict=True), reverse=True)
        if len(waiting) > 1 or not found:
            sides = (
                {each: ratio for ratio, each, passed in own if each in waiting and passed == side}
                for side in (True, False)
            )
            found.append(Filter(name, *sides))
        waiting = {each for _, each, passed in own if passed}
    return found


def _observation(home: Home, stream: Stream, event: int, shown: set[int]) -> Observation:
    index = int(stream.row[event]) - home.readings.height
    if home.deduced and stream.row[event] >= home.first_derived_row:
        return _derived(home, int(stream.row[event]) - home.first_derived_row, shown)
    row = (home.readings if index < 0 or home.imputed is None else home.imputed).row(index, named=True)
    ended = row["end"] is not None and stream.state[event] == State.OFF
    value = "off" if ended else row["word"] or f"{row['number']:g}"
    source = str(Place(Path(row["file"]).name, row["line"])) if index < 0 else f"imputed: {row['method']}"
    return _at(home, stream.time[event], row["source"], value, stream.certainty[event], source)


def _derived(home: Home, event: int, shown: set[int]) -> Observation:
    """An event that several premises share has its own premises only where it first appears."""
    found = home.deduced
    assert found
    rule, observed = found.rules[found.rule[event]], len(found.observed.time)
    premises = [
        _observation(home, found.observed, each, shown) if each < observed else _derived(home, each - observed, shown)
        for each in ([] if event in shown else found.premises_of(event))
    ]
    shown.add(event)
    source = str(Place(Path(rule.place.file).name, rule.place.line)) if rule.place else ""
    seen = _at(home, found.time[event], rule.name.name, rule.level, found.certainty[event], source)
    return replace(seen, rule=statement_text(rule), premises=premises)


def _at(home: Home, time: int, sensor: str, value: str, certainty: float, source: str) -> Observation:
    frame = int(time - ORIGIN) % DAY // FRAME if home.slots else None
    return Observation(local(time, home.zone), sensor, value, float(certainty), source, frame)
