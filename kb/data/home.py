"""One home's stored rows, read through the ontology: states, recordings and bound labels."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kb.data.corrections import corrected, corrections
from kb.data.store import Entry
from kb.data.time_axis import TimeAxis, axis_of
from kb.ontology.vocabulary import Sensor, Vocabulary, derived_source, folded
from kb.support.settings import Settings
from kb.support.times import Moment, span
from reasoning import spans
from reasoning.arrays import Floats, Ints
from reasoning.health.expectations import Expectation
from reasoning.health.verdict import Health, judge
from reasoning.homes.recordings import RecordingCutter
from reasoning.homes.stream import State, Stream
from reasoning.homes.windows import Recording

if TYPE_CHECKING:
    from perception.motion.tracks import Track
    from reasoning.events.joins import Deductions


@dataclass(frozen=True)
class Home:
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
        if self.labels.height and (made := corrections(self.entries)):
            object.__setattr__(self, "labels", corrected(self.labels, made))

    @property
    def zone(self) -> str:
        return self.settings.timezone

    @cached_property
    def sources(self) -> list[str]:
        perceived = self.readings["source"].unique(maintain_order=True) if self.positions is not None else ()
        logged = (source for entry in self.entries for source in entry.sources)
        derived = map(derived_source, self.deduced.chain.heads if self.deduced else ())
        return list(dict.fromkeys([*logged, *perceived, *derived]))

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
    def slots(self) -> dict[str, int]:
        """The recordings that count frames; none, in a home with a clock."""
        return {name: slot for entry in self.entries for name, slot in entry.recordings.items()}

    @cached_property
    def tracks(self) -> "dict[str, Track]":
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
        """Without what was added last. A home must never cache itself: the cycle would keep its rows in memory."""
        return replace(self, imputed=None) if self.deduced is None else replace(self, deduced=None)

    @property
    def first_derived_row(self) -> int:
        return self.readings.height + (0 if self.imputed is None else self.imputed.height)

    @cached_property
    def certainty(self) -> pl.Expr:
        """That of a reading: no more than its sensor's reliability."""
        bounds = {source: self.vocabulary.sensor(self.name, source).reliability for source in self.sources}
        if min(bounds.values(), default=1) == 1:
            return pl.col("certainty")
        return pl.col("certainty").clip(upper_bound=pl.col("source").replace_strict(bounds, return_dtype=pl.Float64))

    @cached_property
    def stream(self) -> Stream:
        """An interval is two events. Overlapping intervals of one sensor are united."""
        if self.deduced is not None:
            return self.observed.stream.merged(self.deduced.stream(self.first_derived_row))
        if self.imputed is not None:
            numbers = {source: self.vocabulary.sensor(self.name, source).number for source in self.sources}
            states = {"on": State.ON.value, "off": State.OFF.value}
            columns = self.imputed.select(
                pl.col("time").to_physical(),
                pl.col("source").replace_strict(numbers, return_dtype=pl.Int64),
                pl.col("word").replace_strict(states, default=State.NONE.value, return_dtype=pl.Int8),
                self.certainty,
                "number",
                pl.int_range(pl.len()).alias("row") + self.readings.height,
            )
            return self.real.stream.merged(Stream(*(each.to_numpy() for each in columns)))
        sensors = [self.vocabulary.sensor(self.name, source) for source in self.sources]
        source = self.readings["source"].cast(pl.Enum(self.sources)).to_physical().to_numpy().astype(np.intp)
        state, value = _states(self.readings, sensors, source)
        rows = self.readings.select(pl.col("time", "end").to_physical(), self.certainty).with_row_index("row")
        rows = rows.with_columns(
            sensor=np.array([each.number for each in sensors], np.int64)[source], state=state, value=value
        )
        if ignored := [each.number for each in sensors if each.ignored]:
            rows = rows.filter(~pl.col("sensor").is_in(ignored))
        if rows["end"].null_count() < rows.height:
            rows = pl.concat([rows.filter(pl.col("end").is_null()), _edges(rows.drop_nulls("end"))])
        if not rows["time"].is_sorted():
            rows = rows.sort("time", maintain_order=True)
        # Writable, or numba would compile each kernel again for read-only arrays.
        return Stream(*(rows[each.name].to_numpy(writable=True) for each in fields(Stream)))

    @cached_property
    def excluded(self) -> list[tuple[int, int]]:
        own = [each for each in self.settings.exclude if each.home in (None, self.name)]
        return [span(each.start, each.end, self.zone) for each in own]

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
        if self.slots:  # Frames lie in no time, so nothing lasts too long.
            return Health()
        return self.verdict or self.judged([self.stream])

    @cached_property
    def expectations(self) -> list[Expectation]:
        """What is plausible for each sensor, by its number."""
        expectations = [Expectation()] * len(self.vocabulary.individuals)
        for source in self.sources:
            sensor = self.vocabulary.sensor(self.name, source)
            expectations[sensor.number] = sensor.expected
        return expectations

    def judged(self, streams: Iterable[Stream]) -> Health:
        """The health of these consecutive streams of its sensors."""
        hours = self.settings.longest_silence_hours
        fixed_limit = None if hours is None else max(round(hours * spans.HOUR), 1)
        return judge(streams, self.logged_time, self.expectations, fixed_limit)

    def cutter(self) -> RecordingCutter:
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
        return next(source for source in self.sources if self.vocabulary.sensor(self.name, source).number == sensor)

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
        return spans.without([each for entry in self.entries for each in entry.covers], ignored)

    def covered_for(self, actor: str) -> Ints:
        """The part of that time which is in files that label this actor."""
        own = [each for entry in self.entries if actor in entry.actors for each in entry.covers]
        return spans.without(own, spans.complement(self.covered))

    @cached_property
    def spellings(self) -> dict[str, str]:
        """For each class that exactly one of the home's labels denotes, that label as it was ingested."""
        spelled: dict[str | None, dict[str, str]] = {}
        for name in (name for entry in self.entries for name in entry.activities):
            spelled.setdefault(self.vocabulary.activity(name), {}).setdefault(folded(name), name)
        return {kind: next(iter(names.values())) for kind, names in spelled.items() if kind and len(names) == 1}


def _states(readings: pl.DataFrame, sensors: list[Sensor], source: Ints) -> tuple[NDArray[np.int8], Floats]:
    """What each reading says of its sensor, and its value if it is a measurement: 0 and 1 may be words."""
    words = sorted({word for sensor in sensors for word in sensor.words} | {"0", "1"})
    meanings = np.array([[each.words.get(word, State.NONE) for word in (*words, "")] for each in sensors], np.int8)
    word = readings["word"].cast(pl.Enum(words), strict=False).to_physical().cast(pl.Int64).fill_null(len(words))
    state = meanings.ravel()[source * (len(words) + 1) + word.to_numpy()]
    value = readings["number"].to_numpy(writable=True)
    numeric = np.flatnonzero(readings["number"].is_not_null())
    own, number = source[numeric], value[numeric]
    above = np.array([each.above for each in sensors], np.float64)[own]
    measured = np.array([each.numeric or each.above is not None for each in sensors], bool)[own]
    state[numeric[number > above]], state[numeric[number <= above]] = State.ON, State.OFF
    for bit in (0, 1):
        said = ~measured & (number == bit)
        state[numeric[said]], value[numeric[said]] = (
            meanings.reshape(-1, len(words) + 1)[own[said], words.index(str(bit))],
            np.nan,
        )
    return state, value


def _edges(intervals: pl.DataFrame) -> pl.DataFrame:
    kind = "sensor", "state"
    reached = pl.col("end").cum_max().shift(1).over(kind)
    intervals = intervals.sort("time", maintain_order=True)
    intervals = intervals.with_columns(run=(pl.col("time") >= reached).fill_null(True).cum_sum().over(kind))
    merged = intervals.group_by(*kind, "run", maintain_order=True).agg(
        pl.col("row", "time", "value").first(), pl.col("end", "certainty").max()
    )
    merged = merged.select(intervals.drop("run").columns).with_row_index("order")
    # The end is certain even where the interval is not: if the sensor was never on, turning off changes nothing.
    ends = merged.with_columns(time="end", state=pl.lit(State.OFF.value, pl.Int8), value=np.nan, certainty=1.0)
    return pl.concat([merged, ends]).sort("order", maintain_order=True).drop("order")
