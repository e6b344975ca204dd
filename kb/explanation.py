"""Why one moment was recognised as it was."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from kb.timeline import Recognition
from kb.times import local
from perception.errors import InputError
from reasoning.homes.stream import State
from reasoning.homes.windows import Recording
from reasoning.recognition.decoder import NO_DATA, confidence
from reasoning.recognition.reasons import reasons


@dataclass(frozen=True)
class Observation:
    time: datetime
    sensor: str
    value: str
    certainty: float
    source: str  # File and line, or how it was imputed.


@dataclass(frozen=True)
class Condition:
    reading: str
    degree: float
    observations: list[Observation]


@dataclass(frozen=True)
class Term:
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
    terms: list[Term]
    missing: list[str]

    @property
    def summed(self) -> bool:
        return self.kind == "the sum of"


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


def explain(recognition: Recognition, moment: int) -> Explanation:
    home, model, zone = recognition.home, recognition.model, recognition.home.zone
    if not home.recordings:
        raise InputError(f"{home.name} has no readings. Ingest a sensor log first.")
    labels = home.labels.filter(pl.col("time").to_physical() <= moment, pl.col("end").to_physical() > moment)
    known = local(moment, zone), home.name, model.actor, recognition.identity, labels["activity"].to_list()
    around = [each for each in recognition.stretches if each.windows.start[0] <= moment < each.windows.end[-1]]
    if not around:
        first, last = (local(each, zone) for each in (home.recordings[0].start, home.recordings[-1].end))
        if not first <= known[0] <= last:
            raise InputError(
                f"the data run from {first:%Y-%m-%dT%H:%M} to {last:%Y-%m-%dT%H:%M}. Choose a time in them."
            )
        return Explanation(*known)
    recording, shown, decoded = around[0]
    window, windows = int(np.searchsorted(shown.start, moment, side="right")) - 1, recognition.windows(recording)
    outages = recording.stream.outages(recording.end)
    lost = outages[(outages[:, 0] <= windows.middle[window]) & (windows.middle[window] < outages[:, 1]), 2]
    unavailable = [source for source in home.sources if home.vocabulary.sensor(home.name, source).number in lost]
    own = int(decoded.path[window])
    if own == NO_DATA:
        return Explanation(*known, unavailable=unavailable)
    recogniser = recognition.recogniser
    degrees = recogniser.evidence(recording, windows).degrees[window]
    shares = confidence(np.tile(degrees, (len(degrees), 1)), model.description.decoder.scale, np.arange(len(degrees)))

    def candidate(index: int) -> Candidate:
        activity = recogniser.activities[index]
        terms = [
            Term(
                term.reading,
                term.weight,
                round(term.degree, 4),
                [
                    Condition(
                        each.reading,
                        round(each.degree, 4),
                        [_observation(recognition, recording, e) for e in each.events],
                    )
                    for each in term.literals
                ],
            )
            for term in reasons(recogniser, activity, recording, windows, window)
        ]
        missing = dict.fromkeys(each.reading for term in terms for each in term.conditions if each.degree < 0.5)
        scores = round(float(degrees[index]), 4), round(float(shares[index]), 4)
        return Candidate(recognition.names[index], *scores, recogniser.rule(activity).kind, terms, list(missing))

    found = decoded.instances
    holding = np.flatnonzero((found.activity == own) & (found.first <= window) & (window < found.last))
    times = [shown.start[found.first[holding[0]]], shown.end[found.last[holding[0]] - 1]] if len(holding) else []
    start, end = [local(each, zone) for each in times] or (None, None)
    rival = next(int(index) for index in np.argsort(-degrees, kind="stable") if index != own)
    return Explanation(*known, recognition.names[own], start, end, candidate(own), candidate(rival), unavailable)


def _observation(recognition: Recognition, recording: Recording, event: int) -> Observation:
    home = recognition.home
    stream = recording.stream
    index = int(stream.row[event]) - home.readings.height
    row = (home.readings if index < 0 or home.imputed is None else home.imputed).row(index, named=True)
    ended = row["end"] is not None and stream.state[event] == State.OFF
    value = "off" if ended else row["word"] or f"{row['number']:g}"
    source = f"{Path(row['file']).name}:{row['line']}" if index < 0 else f"imputed: {row['method']}"
    return Observation(
        local(stream.time[event], home.zone), row["source"], value, float(stream.certainty[event]), source
    )
