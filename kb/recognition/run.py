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
from reasoning import spans
from reasoning.arrays import Ints
from reasoning.health.needs import needed_sensors
from reasoning.homes.windows import Recording, Windows
from reasoning.recognition.decoder import NO_DATA, Decoded
from reasoning.recognition.rules import Recogniser

INSTANCES = {"start": pl.Int64, "end": pl.Int64, "activity": pl.String, "degree": pl.Float64, "confidence": pl.Float64}


class Stretch(NamedTuple):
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
        self.recogniser, self.identity = self.model.recogniser(self.home.vocabulary), self.model.identity

    @cached_property
    def names(self) -> list[str]:
        """The recogniser's activities, spelled as the home's labels spell them."""
        idle, *others = self.recogniser.activities
        return [idle, *(self.home.spellings.get(name, name) for name in others)]

    def windows(self, recording: Recording) -> Windows:
        segmentation = self.model.description.segmentation
        if segmentation.kind == "activity":
            segmentation = segmentation.at(*self.home.bound_labels["start", "end"].to_numpy().T)
        return segmentation.cut(recording)

    @cached_property
    def stretches(self) -> list[Stretch]:
        """Whole recordings, so that the span asked for changes nothing inside it."""
        found, recogniser = [], self.recogniser
        for index, recording in enumerate(self.home.recordings):
            windows = self.windows(recording)
            if windows.start[0] < self.span[1] and self.span[0] < windows.end[-1]:
                evidence = recogniser.evidence(recording, windows)
                decoded = self.model.description.decoder.of_kind(self.decoder).decode(
                    evidence, windows, recogniser.activities
                )
                found.append(Stretch(recording, self._apart(windows, index), decoded))
        return found

    def _apart(self, windows: Windows, index: int) -> Windows:
        """The windows, with the first and last cut short where they reach into another recording or excluded time."""
        start, end = windows.start, windows.end
        length = end[0] - start[0]
        recording, nearest = self.home.recordings[index], self.home.recordings[max(index - 1, 0) : index + 2]
        others = [(each.start - length, each.end + length) for each in nearest if each is not recording]
        taken = spans.united([*others, *self.home.excluded])
        if spans.contain(taken, np.array([start[0], recording.start - 1])).any():
            start = np.r_[recording.start, start[1:]]
        if spans.contain(taken, np.array([end[-1] - 1, recording.end])).any():
            end = np.r_[end[:-1], recording.end]
        return Windows(start, end)

    @cached_property
    def instances(self) -> pl.DataFrame:
        frames = [pl.DataFrame(schema=INSTANCES)]
        for _, windows, (_, found) in self.stretches:
            activity = pl.Series(self.names).gather(found.activity)
            columns = windows.start[found.first], windows.end[found.last - 1], activity, found.degree, found.confidence
            frames.append(pl.DataFrame(dict(zip(INSTANCES, columns, strict=True))))
        inside = (pl.col("start") < self.span[1]) & (pl.col("end") > self.span[0])
        return pl.concat(frames).filter(inside).with_columns(pl.col("start", "end").clip(*self.span))

    def time_of(self, activity: int) -> Ints:
        """The spans in which it is the innermost activity."""
        found = [
            spans.of_mask(decoded.path == activity, windows.start, windows.end)
            for _, windows, decoded in self.stretches
        ]
        return spans.without(np.concatenate([spans.united([]), *found]), spans.complement(self.span))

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
        """For each sensor of states that was ever unavailable, the time in which it was."""
        rows = [np.zeros((0, 3), np.int64)]
        for recording, _, _ in self.stretches:
            outages = recording.stream.outages(recording.end)
            if len(outages):
                outages[:, 0] = np.maximum(outages[:, 0], recording.start)
                rows.append(outages[np.isin(outages[:, 2], recording.stream.switches)])
        table = np.concatenate(rows)
        return {sensor: spans.united(table[table[:, 2] == sensor, :2]) for sensor in np.unique(table[:, 2]).tolist()}

    @cached_property
    def unseen(self) -> list[int]:
        """The activities that none of the home's sensors can show."""
        return [self.recogniser.activities.index(name) for name in unseen_activities(self.recogniser, self.home)]

    def outages_for(self, activity: int) -> dict[str, Ints]:
        """Those of the sensors that this activity's rule needs, by name."""
        if not self.outages:
            return {}
        recogniser = self.recogniser
        terms = [term.concept for term in recogniser.rule(recogniser.activities[activity]).terms]
        needed = needed_sensors(terms, recogniser.domain, recogniser.rules)
        return {self.home.source_of(sensor): time for sensor, time in self.outages.items() if sensor in needed}

    @property
    def troubles(self) -> list[Trouble]:
        """The silences, absences and sensor faults that touch the span."""
        return [each for each in troubles(self.home) if each.start < self.span[1] and self.span[0] <= each.end]

    @property
    def gaps(self) -> Ints:
        """The time without data, between the ends of the span or, where it is open, of the data."""
        recordings = [] if self.home.slots else self.home.recordings
        whole = (recordings[0].start, recordings[-1].end) if recordings else (0, 0)
        asked = [end if abs(bound) == spans.ALWAYS[1] else bound for bound, end in zip(self.span, whole, strict=True)]
        return spans.without(asked, self.known)
