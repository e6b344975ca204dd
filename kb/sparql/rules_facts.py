"""What rule queries read beyond the RDF view: windows, and where the view's events stand among them.

Nothing here depends on a rule, so these facts serve every model with windows of the same length.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from rdflib import XSD, Namespace

from kb.data.home import Home
from kb.data.rdf_view import Property, Table
from kb.ontology.terms import BASE, SENSOR, TIME, VALUES
from kb.sparql import derived
from perception.logs.log import INSTANT
from reasoning import spans
from reasoning.arrays import Ints
from reasoning.engine.interpretation import Range
from reasoning.homes.domain import ACTIVE, FEATURES, ORDER, WINDOW, Domain
from reasoning.homes.interpreter import Block, WindowInterpreter
from reasoning.homes.stream import State, Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c

WINDOWS = Namespace(f"{BASE}windows#")
WINDOW_FACTS = (
    Property("home", WINDOWS.home, XSD.string),
    Property("stream", WINDOWS.stream),
    *(Property(name, WINDOWS[name], XSD.dateTime) for name in ("start", "end")),
    *(Property(name, TIME[name], XSD.double) for name in sorted(FEATURES[WINDOW])),
    *(Property(name, WINDOWS[name], XSD.integer) for name in ("length", "middle", "recording")),
)
LINKS = (Property("target", WINDOWS.target), Property("degree", WINDOWS.degree, XSD.double))
LISTS = tuple(Property(name, WINDOWS[name], XSD.integer) for name in ("listLength", "first", "last"))
ENTRIES = (
    *(Property(name, WINDOWS[name]) for name in ("event", "stream", "listedIn")),
    *(Property(name, WINDOWS[name], XSD.integer) for name in ("position", "microseconds")),
)
STAND_INS = (
    Property("sensor", SENSOR.producedBySensor),
    *(each for each in derived.STREAM if each.column in ("class", "strength", "measurement")),
)
KINDS = {State.ON.value: VALUES.Activated, State.SUSPECTED.value: VALUES.Activated, State.OFF.value: VALUES.Deactivated}


def rule_facts(home: Home, window_seconds: int = 60, span: tuple[int, int] = spans.ALWAYS) -> Iterator[Table]:
    """For the windows that touch the span. They go with the view's readings and events of the same span."""
    for recording in home.recordings:
        own = max(span[0], recording.start), min(span[1], recording.end)
        viewed = {at: iri for table in derived.events(home, own) for at, iri in table.rows["position", "row"].rows()}
        yield from recording_facts(home.name, home.vocabulary.domain, recording, window_seconds, span, viewed)


def recording_facts(
    home: str, domain: Domain, recording: Recording, window_seconds: int, span: tuple[int, int],
    viewed: Mapping[int, str],
) -> Iterator[Table]:  # fmt: skip
    """`viewed` has the IRIs of the events that the view describes, by their position in the recording."""
    length = window_seconds * spans.SECOND
    start = Windows.by_clock(recording.start, recording.end, length).start
    if len(start := start[(start < span[1]) & (start + length > span[0])]):
        for variant, stream in ("heard", recording.stream), ("suspected", recording.stream.suspected(recording.end)):
            if stream is not None:
                name = f"{BASE}homes/{home}/stream/{recording.start}/{variant}"
                seen = _Seen(name, domain, recording, stream, Windows(start, start + length), length)
                yield from seen.window_facts(home)
                yield from seen.entry_facts(viewed)


@dataclass(frozen=True)
class _Seen:
    """A recording's stream, as it was heard or with its unavailable sensors firing, seen from windows."""

    name: str
    domain: Domain
    recording: Recording
    stream: Stream
    windows: Windows
    length: int

    @cached_property
    def window(self) -> pl.Expr:
        return pl.concat_str(pl.lit(f"{self.name}/window/{self.length}/"), pl.col("start").to_physical())

    @cached_property
    def entry(self) -> pl.Expr:
        return pl.concat_str(pl.lit(f"{self.name}/entry/"), "position")

    @cached_property
    def sensors(self) -> pl.Series:
        return pl.Series(list(self.domain.individuals), dtype=pl.String)

    @cached_property
    def stored(self) -> list[c.Role]:
        """The roles of windows whose edges are facts."""
        temporal = self.domain.temporal.items()
        return [role for (sort, role), meaning in temporal if sort == WINDOW and not isinstance(meaning, Range)]

    @cached_property
    def blocks(self) -> list[Block]:
        asked = [(WINDOW, c.Some(role, c.TOP)) for role in (*self.stored, *map(c.Role, FEATURES[WINDOW]))]
        scene = WindowInterpreter(
            self.domain.compile(asked, {}), self.domain, self.stream, self.windows, self.recording.zone
        )
        return list(scene.blocks(0, len(self.windows)))

    def _in_reach(self) -> Ints:
        """The positions of the events that a role reaches, and of one window more, so that their lists are whole."""
        time = self.stream.time
        reach = max([0, *(abs(offset) for shape in self.domain.graded.values() for offset in shape)])
        reached = [self.windows.start[0] - reach, self.windows.end[-1] + reach]
        for block in self.blocks:
            for role in self.stored:
                if role.name in ORDER and len(targets := block.interpretation.edges[WINDOW, role].targets):
                    reached += [time[block.events.start + end] for end in (targets.min(), targets.max())]
        return np.arange(*np.searchsorted(time, [min(reached) - self.length, max(reached) + self.length + 1]))

    def window_facts(self, home: str) -> Iterator[Table]:
        """SPARQL knows no time zone and cannot fold a stream, so the clock, states and nearest events are facts."""
        windows = self.windows
        for chosen, events, (_, columns, edges) in self.blocks:
            rows = {key.name: values for key, values in columns.items() if key.sort == WINDOW}
            times = {"start": windows.start[chosen], "middle": windows.middle[chosen], "end": windows.end[chosen]}
            told = {"home": home, "stream": self.name, "recording": self.recording.start, "length": self.length}
            frame = pl.DataFrame({**rows, **times, **told})
            yield Table("", frame.with_columns(pl.col("start", "end").cast(INSTANT), row=self.window), WINDOW_FACTS)
            for role in self.stored:
                offsets, targets, degrees = edges[WINDOW, role]
                position = targets if role == ACTIVE else targets + events.start
                links = {"start": np.repeat(times["start"], np.diff(offsets)), "position": position, "degree": degrees}
                frame = pl.DataFrame(links).with_columns(
                    row=pl.concat_str(self.window, pl.lit(role.name), "position", separator="/"),
                    window=self.window,
                    target=self.sensors.gather(targets) if role == ACTIVE else self.entry,
                )
                yield Table("", frame, (Property("window", WINDOWS[f"{role.name}Of"]), *LINKS))

    def entry_facts(self, viewed: Mapping[int, str]) -> Iterator[Table]:
        """An entry for each event in reach. One that the view lacks, being suspected or outside, stands in for it."""
        stream, length = self.stream, self.length
        own = self._in_reach()
        real, news = stream.state != State.SUSPECTED, stream.levels_and_changes[1][own]
        heard = np.cumsum(real)[own] - 1
        same = pl.Series(real[own] & (news == self.recording.stream.levels_and_changes[1][heard]))
        time = pl.col("microseconds")
        rows = pl.DataFrame({
            "position": own, "microseconds": stream.time[own], "sensor": self.sensors.gather(stream.sensor[own]),
            "strength": stream.certainty[own], "measurement": pl.Series(stream.value[own]).fill_nan(None),
            "class": pl.Series(news).replace_strict(list(KINDS), list(map(str, KINDS.values())), default=None),
            "viewed": pl.Series(list(map(viewed.get, heard.tolist())), dtype=pl.String),
        }).with_columns(
            row=self.entry,
            event=pl.coalesce(pl.when(same).then("viewed"), self.entry),
            stream=pl.lit(self.name),
            start=pl.when(time // length >= self.recording.start // length).then(time // length * length),
        )  # fmt: skip
        yield Table("", rows.with_columns(listedIn=self.window), ENTRIES)
        yield Table("", rows.filter(pl.col("event") == pl.col("row")), STAND_INS)
        lists = rows.drop_nulls("start").group_by("start", maintain_order=True)
        ends = lists.agg(first=pl.col("position").min(), last=pl.col("position").max())
        yield Table("", ends.with_columns(row=self.window, listLength=length), LISTS)
