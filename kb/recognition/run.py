"""One model run on one home."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from kb.data.home import Home
from kb.data.troubles import Trouble, troubles
from kb.models.model import Model
from kb.recognition.abilities import unseen_activities
from kb.recognition.stages import Stages, check_windows
from kb.recognition.window_limits import WindowLimits
from reasoning import spans
from reasoning.arrays import Ints
from reasoning.health.needs import needed_sensors
from reasoning.homes.windows import Recording, Windows
from reasoning.recognition.decoder import NO_DATA, Decoded
from reasoning.recognition.recogniser import Recogniser

INSTANCES = {"start": pl.Int64, "end": pl.Int64, "activity": pl.String, "degree": pl.Float64, "confidence": pl.Float64}


class Stretch(NamedTuple):
    """One recording with its windows and the activity that each was given."""

    recording: Recording
    windows: Windows
    decoded: Decoded


@dataclass
class Recognition:
    """One model on one home. Times are microseconds since 1970."""

    home: Home
    model: Model
    span: tuple[int, int] = spans.ALWAYS
    decoder: str | None = None  # A kind of decoder, in place of the model's.
    recogniser: Recogniser = field(init=False)
    identity: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        check_windows(self.model.description, self.home)
        self.home = Stages.of(self.model).applied_to(self.home)
        # Now, though results are computed on demand: a later edit of the files must not change them.
        self.recogniser = self.model.recogniser(self.home.vocabulary)
        self.identity = self.model.identity

    @cached_property
    def names(self) -> list[str]:
        """The recogniser's activities, spelled as the home's labels spell them."""
        idle, *others = self.recogniser.activities
        return [idle, *(self.home.spellings.get(name, name) for name in others)]

    def windows(self, recording: Recording) -> Windows:
        """The recording's windows, as the model cuts them."""
        segmentation = self.model.description.segmentation
        if segmentation.kind == "activity":
            segmentation = segmentation.at(*self.home.bound_labels["start", "end"].to_numpy().T)
        return segmentation.cut(recording)

    @cached_property
    def stretches(self) -> list[Stretch]:
        """The recordings that touch the span, each decoded whole so that the span changes no result inside it."""
        stretches = []
        for index, recording in enumerate(self.home.recordings):
            windows = self.windows(recording)
            if windows.start[0] < self.span[1] and self.span[0] < windows.end[-1]:
                decoder = self.model.description.decoder.of_kind(self.decoder)
                evidence = self.recogniser.window_degrees(recording, windows)
                decoded = decoder.decode(evidence, windows, self.recogniser.activities)
                stretches.append(Stretch(recording, self._trimmed(windows, index), decoded))
        return stretches

    def _trimmed(self, windows: Windows, index: int) -> Windows:
        """The windows of the recording at this index, with the first and last kept within their `WindowLimits`."""
        recording = self.home.recordings[index]
        nearest = self.home.recordings[max(index - 1, 0) : index + 2]
        neighbours = [(other.start, other.end) for other in nearest if other is not recording]
        limits = WindowLimits(neighbours, self.home.excluded, windows.end[0] - windows.start[0])
        first = limits.start(windows.start[0], recording.start)
        last = limits.end(windows.end[-1], recording.end)
        # Copied only if they change, since there may be millions.
        starts = windows.start if first == windows.start[0] else np.r_[first, windows.start[1:]]
        ends = windows.end if last == windows.end[-1] else np.r_[windows.end[:-1], last]
        return Windows(starts, ends)

    @cached_property
    def instances(self) -> pl.DataFrame:
        """The activity instances, cut to the span, with the columns of `INSTANCES`."""
        tables = [pl.DataFrame(schema=INSTANCES)]
        for _, windows, decoded in self.stretches:
            instances = decoded.instances
            columns = {
                "start": windows.start[instances.first],
                "end": windows.end[instances.last - 1],
                "activity": pl.Series(self.names).gather(instances.activity),
                "degree": instances.degree,
                "confidence": instances.confidence,
            }
            tables.append(pl.DataFrame(columns))
        inside = (pl.col("start") < self.span[1]) & (pl.col("end") > self.span[0])
        return pl.concat(tables).filter(inside).with_columns(pl.col("start", "end").clip(*self.span))

    def time_of(self, activity: int) -> Ints:
        """The spans in which it is the innermost activity."""
        by_recording = [
            spans.covered_by_windows(decoded.path == activity, windows.start, windows.end)
            for _, windows, decoded in self.stretches
        ]
        return spans.without(np.concatenate([spans.united([]), *by_recording]), spans.complement(self.span))

    @cached_property
    def heard(self) -> Ints:
        """The time of the recordings, whichever sensors were available in it."""
        covered = [(stretch.windows.start[0], stretch.windows.end[-1]) for stretch in self.stretches]
        return spans.without(covered, spans.complement(self.span))

    @cached_property
    def known(self) -> Ints:
        """The time with data."""
        return spans.without(self.heard, self.time_of(NO_DATA))

    @cached_property
    def outages(self) -> dict[int, Ints]:
        """For each sensor that was ever faulty, or turns on and off and was unavailable, the time in which it was."""
        tables = [np.zeros((0, 3), np.int64)]
        for recording, _, _ in self.stretches:
            reported = recording.stream.outages(recording.end)
            if len(reported):
                reported = reported[np.isin(reported[:, 2], recording.stream.switches)]
            outages = np.concatenate([reported, self._faults_in(recording)])
            outages[:, 0] = np.maximum(outages[:, 0], recording.start)
            tables.append(outages)
        table = np.concatenate(tables)
        return {sensor: spans.united(table[table[:, 2] == sensor, :2]) for sensor in np.unique(table[:, 2]).tolist()}

    def outages_in(self, recording: Recording) -> Ints:
        """Rows of start, end and sensor: when sensors said that they were unavailable, or were judged faulty."""
        return np.concatenate([recording.stream.outages(recording.end), self._faults_in(recording)])

    def _faults_in(self, recording: Recording) -> Ints:
        faults = [
            (fault.start, min(fault.end, recording.end), fault.sensor)
            for fault in self.home.health.faults
            if fault.likelihood > 0 and fault.start < recording.end and recording.start < fault.end
        ]
        return np.array(faults, np.int64).reshape(-1, 3)

    @cached_property
    def unseen(self) -> list[int]:
        """The activities that none of the home's sensors can show."""
        return [self.recogniser.activities.index(name) for name in unseen_activities(self.recogniser, self.home)]

    def outages_for(self, activity: int) -> dict[str, Ints]:
        """The outages of the sensors that this activity's rule needs, by the sensors' names."""
        if not self.outages:
            return {}
        recogniser = self.recogniser
        terms = [term.concept for term in recogniser.rule(recogniser.activities[activity]).terms]
        needed = needed_sensors(terms, recogniser.domain, recogniser.rules)
        return {self.home.source_of(sensor): time for sensor, time in self.outages.items() if sensor in needed}

    @property
    def troubles(self) -> list[Trouble]:
        """The silences, absences and sensor faults that touch the span."""
        return [
            trouble for trouble in troubles(self.home) if trouble.start < self.span[1] and self.span[0] <= trouble.end
        ]

    @property
    def gaps(self) -> Ints:
        """The time without data, between the ends of the span or, where it is open, of the data."""
        whole = self.home.axis.extent(self.home.recordings)
        asked = [end if abs(bound) == spans.ALWAYS[1] else bound for bound, end in zip(self.span, whole, strict=True)]
        return spans.without(asked, self.known)
