"""Recognition of whole homes, and its result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from kb.daily import daily, time_of_day
from kb.data.frames import frame_of, slot_of
from kb.data.home import Home
from kb.models import Model, check_windows
from kb.stages import Stages
from perception.errors import InputError
from reasoning import spans
from reasoning.engine.interpretation import Ints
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
        start, end = windows.start.copy(), windows.end.copy()
        length = end[0] - start[0]
        recording, nearest = self.home.recordings[index], self.home.recordings[max(index - 1, 0) : index + 2]
        others = [(each.start - length, each.end + length) for each in nearest if each is not recording]
        taken = spans.united([*others, *self.home.excluded])
        if spans.contain(taken, np.array([start[0], recording.start - 1])).any():
            start[0] = recording.start
        if spans.contain(taken, np.array([end[-1] - 1, recording.end])).any():
            end[-1] = recording.end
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
    def known(self) -> Ints:
        """The time with data."""
        heard = [(each.windows.start[0], each.windows.end[-1]) for each in self.stretches]
        return spans.without(heard, np.concatenate([self.time_of(NO_DATA), spans.complement(self.span)]))

    @property
    def gaps(self) -> Ints:
        """The time without data, between the ends of the span or, where it is open, of the data."""
        recordings = [] if self.home.slots else self.home.recordings
        whole = (recordings[0].start, recordings[-1].end) if recordings else (0, 0)
        asked = [end if abs(bound) == spans.ALWAYS[1] else bound for bound, end in zip(self.span, whole, strict=True)]
        return spans.without(asked, self.known)


@dataclass(frozen=True)
class Timeline:
    """Recognised activities. Tables gain `home` and `actor` columns where there are several."""

    recognitions: Sequence[Recognition]

    def __post_init__(self) -> None:
        if any(bool(each.home.slots) != self.counts_frames for each in self.recognitions):
            raise InputError("some homes count frames and others have a clock. Choose one with --home.")

    @property
    def counts_frames(self) -> bool:
        return bool(self.recognitions[0].home.slots)

    @property
    def instances(self) -> pl.DataFrame:
        """Columns start, end, activity, degree and confidence. Idle time has no row, and rows may nest.

        Where recordings count frames, `recording` comes first, and start and end are the first and last frame.
        """
        rounded = pl.col("degree", "confidence").round(4)
        return self.joined(_in_frames(each.instances, each.home).with_columns(rounded) for each in self.recognitions)

    @property
    def gaps(self) -> pl.DataFrame:
        """Columns start and end: the time without data, which is not idle."""
        return self.joined(pl.DataFrame(each.gaps, ["start", "end"], orient="row") for each in self.recognitions)

    def daily(self, day_start: str = "00:00") -> pl.DataFrame:
        """Minutes, episodes, first start, last end and data coverage for each day and activity."""
        if self.counts_frames:
            raise InputError("recordings that count frames have no days. Use kb recognise.")
        return self.joined(daily(each, time_of_day(day_start)) for each in self.recognitions)

    @property
    def models(self) -> list[dict[str, str]]:
        """The name, version and hash of each model that was used."""
        return list({each.model.name: each.identity for each in self.recognitions}.values())

    def joined(self, frames: Iterator[pl.DataFrame]) -> pl.DataFrame:
        """One table from one for each recognition, with times in the workspace's zone."""
        owners: dict[str, list[str | None]] = {
            "home": [each.home.name for each in self.recognitions],
            "actor": [each.model.actor for each in self.recognitions],
        }
        shown = {
            column: values
            for column, values in owners.items()
            if set(values) != {None if column == "actor" else values[0]}
        }
        table = pl.concat(
            frame.with_columns(pl.lit(values[index], pl.String).alias(column) for column, values in shown.items())
            for index, frame in enumerate(frames)
        )
        if "recording" in table.columns:
            return table
        times = pl.col("^(start|end|first_start|last_end)$").cast(pl.Datetime("us", "UTC"))
        return table.with_columns(times.dt.convert_time_zone(self.recognitions[0].home.zone))


def _in_frames(instances: pl.DataFrame, home: Home) -> pl.DataFrame:
    if not home.slots:
        return instances
    names = {slot: name for name, slot in home.slots.items()}
    recording = pl.Series("recording", [names[slot_of(start)] for start in instances["start"]], pl.String)
    framed = instances.with_columns(frame_of(pl.col("start")), frame_of(pl.col("end") - 2))
    return framed.insert_column(0, recording)
