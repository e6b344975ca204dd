"""Why one moment was recognised as it was."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from kb.data.home import Home
from kb.data.storage.store import several_homes_message
from kb.recognition.run import Recognition, Stretch
from kb.recognition.timeline import Timeline
from kb.support.times import Moment, local
from perception.errors import InputError, Place
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.language.writer import statement_text
from reasoning.recognition.decoder import NO_DATA, confidence
from reasoning.recognition.reasons import around, reasons
from reasoning.recognition.recogniser import Belief


@dataclass(frozen=True)
class Observation:
    """A reading, or a derived event with its premises, that made a condition hold."""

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
    """One condition of a term, in words, with its degree and the observations behind it."""

    reading: str
    degree: float
    observations: list[Observation]


@dataclass(frozen=True)
class TermReason:
    """One term of an activity's rule, in words, with its weight, its degree and its conditions."""

    reading: str
    weight: float
    degree: float
    conditions: list[Condition]


@dataclass(frozen=True)
class Candidate:
    """One activity's degree in a window, and how it came about.

    `missing` lists the conditions that keep a term below one half.
    """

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
    """What was recognised at one time and why, with the runner-up.

    `activity` is None where there is no data. `start` and `end` are those of its instance.
    """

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


def explanations(timeline: Timeline, time: Moment) -> list[Explanation]:
    """The reasons for what a timeline of one home holds at a time, for each resident with a model."""
    if len(timeline.job.models) > 1:
        raise InputError(several_homes_message(list(timeline.job.models)))
    moment = timeline.recognitions[0].home.moment(time)
    return [explain(recognition, moment) for recognition in timeline.recognitions]


def explain(recognition: Recognition, moment: int) -> Explanation:
    """The reasons for what one model recognised at a stored time."""
    home = recognition.home
    if not home.recordings:
        raise InputError(f"{home.name} has no readings. Ingest a sensor log first.")
    labels = home.labels.filter(pl.col("time").to_physical() <= moment, pl.col("end").to_physical() > moment)
    no_data = Explanation(
        local(moment, home.zone), home.name, recognition.model.actor, recognition.identity, labels["activity"].to_list()
    )
    stretch = _stretch_at(recognition, moment)
    if stretch is None:
        _check_within_data(home, no_data.time)
        return no_data

    recording = stretch.recording
    window = int(np.searchsorted(stretch.windows.start, moment, side="right")) - 1
    windows = recognition.windows(recording)  # Untrimmed, as the recogniser saw them.
    unavailable = _unavailable(recognition, recording, windows.middle[window])
    activity = int(stretch.decoded.path[window])
    if activity == NO_DATA:
        return replace(no_data, unavailable=unavailable)

    start, end = _instance_times(stretch, activity, window, home.zone)
    scores = _WindowScores(recognition, recording, windows, window)
    filters = scores.filters()
    return replace(
        no_data,
        activity=recognition.names[activity],
        start=start,
        end=end,
        result=scores.candidate(activity),
        runner_up=scores.candidate(scores.runner_up(activity, filters)),
        unavailable=unavailable,
        filters=filters,
        recording=home.axis.recording_at(moment),
    )


def _stretch_at(recognition: Recognition, moment: int) -> Stretch | None:
    for stretch in recognition.stretches:
        if stretch.windows.start[0] <= moment < stretch.windows.end[-1]:
            return stretch
    return None


def _check_within_data(home: Home, time: datetime) -> None:
    first = local(home.recordings[0].start, home.zone)
    last = local(home.recordings[-1].end, home.zone)
    if not first <= time <= last:
        raise InputError(f"the data run from {first:%Y-%m-%dT%H:%M} to {last:%Y-%m-%dT%H:%M}. Choose a time in them.")


def _unavailable(recognition: Recognition, recording: Recording, time: int) -> list[str]:
    """The sources whose sensors were unavailable at that time."""
    starts, ends, sensors = recognition.outages_in(recording).T
    lost = sensors[(starts <= time) & (time < ends)]
    return [source for source, sensor in recognition.home.sensors.items() if sensor.number in lost]


def _instance_times(stretch: Stretch, activity: int, window: int, zone: str) -> tuple[datetime | None, datetime | None]:
    """The start and end of the activity's instance that holds the window. Idle time has no instance."""
    instances = stretch.decoded.instances
    holding = np.flatnonzero((instances.activity == activity) & (instances.first <= window) & (window < instances.last))
    if not len(holding):
        return None, None
    start = stretch.windows.start[instances.first[holding[0]]]
    end = stretch.windows.end[instances.last[holding[0]] - 1]
    return local(start, zone), local(end, zone)


class _WindowScores:
    """Every activity's degree and confidence in one window. Activities are indices into the recogniser's."""

    def __init__(self, recognition: Recognition, recording: Recording, windows: Windows, window: int) -> None:
        recogniser = recognition.recogniser
        self._recognition = recognition
        self._recording = recording
        self._windows, self._window = around(recogniser.programs, recogniser.domain, windows, window)
        self._degrees = recogniser.window_degrees(recording, self._windows).degrees[self._window]
        count = len(self._degrees)
        scale = recognition.model.description.decoder.scale
        self._confidences = confidence(np.tile(self._degrees, (count, 1)), scale, np.arange(count))

    def candidate(self, activity: int) -> Candidate:
        """The activity's scores, with the terms and observations behind them."""
        recogniser = self._recognition.recogniser
        name = recogniser.activities[activity]
        terms = []
        for term in reasons(recogniser, name, self._recording, self._windows, self._window):
            conditions = [
                Condition(literal.reading, round(literal.degree, 4), self._observations(literal.events))
                for literal in term.literals
            ]
            terms.append(TermReason(term.reading, term.weight, round(term.degree, 4), conditions))
        missing = [condition.reading for term in terms for condition in term.conditions if condition.degree < 0.5]
        return Candidate(
            activity=self._recognition.names[activity],
            degree=round(float(self._degrees[activity]), 4),
            confidence=round(float(self._confidences[activity]), 4),
            kind=recogniser.rule(name).kind,
            terms=terms,
            missing=list(dict.fromkeys(missing)),
            belief=recogniser.belief(name, self._recording, self._windows, self._window),
        )

    def _observations(self, events: Iterable[int]) -> list[Observation]:
        return [_observation(self._recognition.home, self._recording.stream, event, set()) for event in events]

    def filters(self) -> list[Filter]:
        """What the first filter, and each later one that still had a choice, kept and dropped."""
        filters: list[Filter] = []
        remaining = set(self._recognition.names)
        for stage in self._recognition.recogniser.filter_stages(self._recording, self._windows):
            names = [self._recognition.names[column] for column in stage.columns]
            ratios = stage.ratios[self._window].round(4).tolist()
            ranked = sorted(zip(ratios, names, stage.kept[self._window], strict=True), reverse=True)
            if len(remaining) > 1 or not filters:
                kept = {name: ratio for ratio, name, passed in ranked if name in remaining and passed}
                dropped = {name: ratio for ratio, name, passed in ranked if name in remaining and not passed}
                filters.append(Filter(stage.name, kept, dropped))
            remaining = {name for _, name, passed in ranked if passed}
        return filters

    def runner_up(self, winner: int, filters: list[Filter]) -> int:
        """The other activity of the highest degree. Of those that filters left without one, the best dropped last."""
        reached = {
            name: order + ratio / 1e4
            for order, applied in enumerate(filters, 1)
            for name, ratio in applied.dropped.items()
        }
        degrees = self._degrees.copy()
        if reached:
            degrees[0] = 0  # Idle is no rival where filters chose among activities.
        tie_break = [-reached.get(name, 0) for name in self._recognition.names]
        ranking = np.lexsort((tie_break, -degrees))
        return next(int(activity) for activity in ranking if activity != winner)


def _observation(home: Home, stream: Stream, event: int, shown: set[int]) -> Observation:
    """The real, imputed or derived event at this position in the stream."""
    row_number = int(stream.row[event])
    if home.deduced and row_number >= home.first_derived_row:
        return _derived(home, row_number - home.first_derived_row, shown)
    if home.imputed is not None and row_number >= home.readings.height:
        row = home.imputed.row(row_number - home.readings.height, named=True)
        source = f"imputed: {row['method']}"
    else:
        row = home.readings.row(row_number, named=True)
        source = str(Place(Path(row["file"]).name, row["line"]))
    ends_interval = row["end"] is not None and stream.state[event] == State.OFF
    value = "off" if ends_interval else row["word"] or f"{row['number']:g}"
    return _at(home, stream.time[event], row["source"], value, stream.certainty[event], source)


def _derived(home: Home, event: int, shown: set[int]) -> Observation:
    """A derived event with its rule. Its premises are given only where it first appears, which `shown` records."""
    deductions = home.deduced
    assert deductions
    observed_count = len(deductions.observed.time)
    premises = []
    if event not in shown:
        for premise in deductions.premises_of(event):
            if premise < observed_count:
                premises.append(_observation(home, deductions.observed, premise, shown))
            else:
                premises.append(_derived(home, premise - observed_count, shown))
    shown.add(event)
    rule = deductions.rules[deductions.rule[event]]
    source = str(Place(Path(rule.place.file).name, rule.place.line)) if rule.place else ""
    observation = _at(home, deductions.time[event], rule.name.name, rule.level, deductions.certainty[event], source)
    return replace(observation, rule=statement_text(rule), premises=premises)


def _at(home: Home, time: int, sensor: str, value: str, certainty: float, source: str) -> Observation:
    return Observation(local(time, home.zone), sensor, value, float(certainty), source, home.axis.frame_at(time))
