"""One home's stored rows, read through the ontology: states, recordings and bound labels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kb.data.storage.corrections import corrected, corrections
from kb.data.storage.store import Entry
from kb.data.streams import imputed_stream, stream_of
from kb.data.time_axis import TimeAxis, axis_of
from kb.ontology.logged_names import folded
from kb.ontology.sensor import Sensor
from kb.ontology.vocabulary import Vocabulary, derived_source
from kb.support.settings import Settings
from kb.support.times import Moment, span
from reasoning import spans
from reasoning.arrays import Ints
from reasoning.health.expectations import Expectation
from reasoning.health.verdict import Health, judge
from reasoning.homes.recordings import RecordingCutter
from reasoning.homes.stream import Stream
from reasoning.homes.windows import Recording

if TYPE_CHECKING:
    from perception.motion.tracks import Track
    from reasoning.events.joins import Deductions


@dataclass(frozen=True)
class Home:
    """One home's rows, and what follows from them. Each derived view is worked out when it is first asked for."""

    name: str
    entries: list[Entry]
    readings: pl.DataFrame
    labels: pl.DataFrame  # With the entries' corrections laid over them.
    refused: pl.DataFrame
    vocabulary: Vocabulary
    settings: Settings
    positions: pl.DataFrame | None = None  # Of joints and objects, by recording and frame.
    imputed: pl.DataFrame | None = None  # Rows as in `readings`, with the `method` of each, after kb impute.
    deduced: "Deductions | None" = None  # In the stream, their rows are counted on from the imputed ones.
    verdict: Health | None = None  # On more readings than it holds, in place of a judgement of its own.

    def __post_init__(self) -> None:
        made = corrections(self.entries) if self.labels.height else []
        if made:
            object.__setattr__(self, "labels", corrected(self.labels, made))

    @property
    def zone(self) -> str:
        return self.settings.timezone

    @cached_property
    def sources(self) -> list[str]:
        """The names under which its sensors are logged, then those of perceived and of derived events."""
        perceived = self.readings["source"].unique(maintain_order=True) if self.positions is not None else ()
        logged = (source for entry in self.entries for source in entry.sources)
        derived = map(derived_source, self.deduced.chain.heads if self.deduced else ())
        return list(dict.fromkeys([*logged, *perceived, *derived]))

    @cached_property
    def sensors(self) -> dict[str, Sensor]:
        """The sensor that each source denotes."""
        return {source: self.vocabulary.sensor(self.name, source) for source in self.sources}

    @cached_property
    def axis(self) -> TimeAxis:
        """What its stored times mean: instants on a clock, or frames."""
        return axis_of(self.entries, self.zone)

    def moment(self, time: Moment) -> int:
        """The stored time for what a user wrote: a time or, where recordings count frames, `recording:frame`."""
        return self.axis.moment(time, self.recordings)

    @property
    def step_sources(self) -> list[str]:
        """The sources that name a sub-activity and its objects. A home with a clock has none."""
        return [] if self.axis.has_clock else self.sources

    @cached_property
    def tracks(self) -> "dict[str, Track]":
        """The skeleton track of each recording that has one."""
        from perception.motion.tracks import tracks_of

        return {} if self.positions is None else tracks_of(self.positions)

    @property
    def real(self) -> "Home":
        """The home without imputed readings or derived events."""
        return self if self.imputed is None and self.deduced is None else self._earlier.real

    @property
    def observed(self) -> "Home":
        """The home without derived events."""
        return self if self.deduced is None else self._earlier

    @cached_property
    def _earlier(self) -> "Home":
        """The home without what was added last. Never itself: that cycle would keep its rows in memory."""
        return replace(self, imputed=None) if self.deduced is None else replace(self, deduced=None)

    @property
    def first_derived_row(self) -> int:
        """The row number that the stream gives to the first derived event."""
        return self.readings.height + (0 if self.imputed is None else self.imputed.height)

    @cached_property
    def certainty(self) -> pl.Expr:
        """The expression for a reading's certainty, which is no more than its sensor's reliability."""
        bounds = {source: sensor.reliability for source, sensor in self.sensors.items()}
        if min(bounds.values(), default=1) == 1:
            return pl.col("certainty")
        return pl.col("certainty").clip(upper_bound=pl.col("source").replace_strict(bounds, return_dtype=pl.Float64))

    @cached_property
    def stream(self) -> Stream:
        """Its real, imputed and derived events, in order of time."""
        if self.deduced is not None:
            return self.observed.stream.merged(self.deduced.stream(self.first_derived_row))
        if self.imputed is not None:
            added = imputed_stream(self.imputed, self.sensors, self.certainty, first_row=self.readings.height)
            return self.real.stream.merged(added)
        return stream_of(self.readings, self.sensors, self.certainty)

    @cached_property
    def excluded(self) -> list[tuple[int, int]]:
        """The spans that kb.toml says to treat as having no data."""
        exclusions = [exclusion for exclusion in self.settings.exclude if exclusion.home in (None, self.name)]
        return [span(exclusion.start, exclusion.end, self.zone) for exclusion in exclusions]

    @cached_property
    def logged_time(self) -> Ints:
        """The time of which its files speak."""
        return spans.united([span for entry in self.entries for span in entry.observes])

    @cached_property
    def health(self) -> Health:
        """Its unexplained silences, its absences and its sensors' faults."""
        if self.deduced is not None:
            return self.observed.health
        if self.imputed is not None:
            return self.real.health.mended_by(self.stream[np.flatnonzero(self.stream.row >= self.readings.height)])
        if not self.axis.has_clock:  # Frames lie in no time, so nothing lasts too long.
            return Health()
        return self.verdict or self.judged([self.stream])

    @cached_property
    def expectations(self) -> list[Expectation]:
        """What is plausible for each sensor, by its number."""
        expectations = [Expectation()] * len(self.vocabulary.individuals)
        for sensor in self.sensors.values():
            expectations[sensor.number] = sensor.expected
        return expectations

    def judged(self, streams: Iterable[Stream]) -> Health:
        """The health of these consecutive streams of its sensors."""
        hours = self.settings.longest_silence_hours
        fixed_limit = None if hours is None else max(round(hours * spans.HOUR), 1)
        return judge(streams, self.logged_time, self.expectations, fixed_limit)

    def cutter(self) -> RecordingCutter:
        """A cutter of its stream into recordings, which may be given a slice of the stream at a time."""
        watched = spans.without(self.logged_time, self.health.silences.unexplained)
        return RecordingCutter(watched, self.excluded, self.zone)

    @cached_property
    def recordings(self) -> list[Recording]:
        """Unbroken stretches of data: those that the files observe, cut at unexplained silences and at exclusions."""
        stream = self.health.marked(self.stream)
        real = stream if self.real is self else self.health.marked(self.real.stream)
        return list(self.cutter().pieces(stream, real.time))

    def source_of(self, sensor: int) -> str:
        """The first name under which the sensor with this number is logged."""
        return next(source for source, candidate in self.sensors.items() if candidate.number == sensor)

    @cached_property
    def bound_labels(self) -> pl.DataFrame:
        """Columns start, end, actor and `activity`, the class that the label denotes, or null if it is ignored."""
        classes = {name: self.vocabulary.activity(name) for entry in self.entries for name in entry.activities}
        activity = pl.col("activity").replace_strict(classes, return_dtype=pl.String) if classes else "activity"
        times = pl.col("time").to_physical().alias("start"), pl.col("end").to_physical()
        return self.labels.select(*times, activity, "actor").sort("start", maintain_order=True)

    @cached_property
    def covered(self) -> Ints:
        """The time of which the labels speak."""
        ignored = self.bound_labels.filter(pl.col("activity").is_null()).select("start", "end").to_numpy()
        return spans.without([span for entry in self.entries for span in entry.covers], ignored)

    def covered_for(self, actor: str) -> Ints:
        """The part of that time which is in files that label this actor."""
        labelled = [span for entry in self.entries if actor in entry.actors for span in entry.covers]
        return spans.without(labelled, spans.complement(self.covered))

    @cached_property
    def spellings(self) -> dict[str, str]:
        """For each class that exactly one of the home's labels denotes, that label as it was ingested."""
        by_class: dict[str | None, dict[str, str]] = {}
        for entry in self.entries:
            for label in entry.activities:
                labels = by_class.setdefault(self.vocabulary.activity(label), {})
                labels.setdefault(folded(label), label)
        return {kind: next(iter(labels.values())) for kind, labels in by_class.items() if kind and len(labels) == 1}
