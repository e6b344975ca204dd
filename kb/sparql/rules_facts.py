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
from reasoning.homes.event_state import State
from reasoning.homes.interpreter import Block, WindowInterpreter
from reasoning.homes.stream import Stream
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
    *(column for column in derived.STREAM if column.column in ("class", "strength", "measurement")),
)
KINDS = {State.ON.value: VALUES.Activated, State.SUSPECTED.value: VALUES.Activated, State.OFF.value: VALUES.Deactivated}


def rule_facts(home: Home, window_seconds: int = 60, span: tuple[int, int] = spans.ALWAYS) -> Iterator[Table]:
    """The tables of facts that a `rule_query` reads, besides the RDF view's readings and events of the same span.

    Args:
        home: One of `Workspace.homes()`.
        window_seconds: The length of the windows, as given to `rule_query`.
        span: Start and end in microseconds since 1970. The windows that touch it are described.

    >>> from kb.sparql.rules_facts import rule_facts
    >>> windows = next(rule_facts(workspace.homes()[0], window_seconds=3600))
    >>> b"<https://w3id.org/activity-kb/windows#start>" in windows.triples()
    True
    """
    for recording in home.recordings:
        overlap = max(span[0], recording.start), min(span[1], recording.end)
        viewed: dict[int, str] = {}
        for table in derived.events(home, overlap):
            viewed.update(table.rows["position", "row"].rows())
        yield from recording_facts(home.name, home.vocabulary.domain, recording, window_seconds, span, viewed)


def recording_facts(
    home: str, domain: Domain, recording: Recording, window_seconds: int, span: tuple[int, int],
    viewed: Mapping[int, str],
) -> Iterator[Table]:  # fmt: skip
    """The tables of one recording. `viewed` has the IRIs of the events that the view describes, by their position."""
    length = window_seconds * spans.SECOND
    starts = Windows.by_clock(recording.start, recording.end, length).start
    starts = starts[(starts < span[1]) & (starts + length > span[0])]
    if not len(starts):
        return
    streams = {"heard": recording.stream, "suspected": recording.stream.suspected(recording.end)}
    for variant, stream in streams.items():
        if stream is not None:
            name = f"{BASE}homes/{home}/stream/{recording.start}/{variant}"
            windowed = _WindowedStream(name, domain, recording, stream, Windows(starts, starts + length), length)
            yield from windowed.window_facts(home)
            yield from windowed.entry_facts(viewed)


@dataclass(frozen=True)
class _WindowedStream:
    """A recording's windows, and its stream: as it was heard, or with its unavailable sensors firing."""

    name: str
    domain: Domain
    recording: Recording
    stream: Stream
    windows: Windows
    length: int

    @cached_property
    def window_iri(self) -> pl.Expr:
        return pl.concat_str(pl.lit(f"{self.name}/window/{self.length}/"), pl.col("start").to_physical())

    @cached_property
    def entry_iri(self) -> pl.Expr:
        return pl.concat_str(pl.lit(f"{self.name}/entry/"), "position")

    @cached_property
    def sensors(self) -> pl.Series:
        return pl.Series(list(self.domain.individuals), dtype=pl.String)

    @cached_property
    def stored_roles(self) -> list[c.Role]:
        """The roles of windows whose edges are facts."""
        temporal = self.domain.temporal.items()
        return [role for (sort, role), meaning in temporal if sort == WINDOW and not isinstance(meaning, Range)]

    @cached_property
    def blocks(self) -> list[Block]:
        """The windows as the evaluator sees them, with every feature and stored role."""
        roles = [*self.stored_roles, *map(c.Role, FEATURES[WINDOW])]
        program = self.domain.compile([(WINDOW, c.Some(role, c.TOP)) for role in roles], {})
        interpreter = WindowInterpreter(program, self.domain, self.stream, self.windows, self.recording.zone)
        return list(interpreter.blocks(0, len(self.windows)))

    def _in_reach(self) -> Ints:
        """The positions of the events that a role reaches, and of one window more, so that their lists are whole."""
        time = self.stream.time
        reach = max([0, *(abs(offset) for shape in self.domain.graded.values() for offset in shape)])
        reached = [self.windows.start[0] - reach, self.windows.end[-1] + reach]
        order_roles = [role for role in self.stored_roles if role.name in ORDER]
        for block in self.blocks:
            for role in order_roles:
                positions = block.events.start + block.interpretation.edges[WINDOW, role].targets
                if len(positions):
                    reached += [time[positions.min()], time[positions.max()]]
        first, last = np.searchsorted(time, [min(reached) - self.length, max(reached) + self.length + 1])
        return np.arange(first, last)

    def window_facts(self, home: str) -> Iterator[Table]:
        """Each window with its local time, its active sensors and its nearest events.

        These are facts because SPARQL knows no time zone, and cannot follow a sensor's state along a stream.
        """
        windows = self.windows
        constants = {"home": home, "stream": self.name, "recording": self.recording.start, "length": self.length}
        for chosen, events, interpretation in self.blocks:
            features = {key.name: values for key, values in interpretation.columns.items() if key.sort == WINDOW}
            times = {"start": windows.start[chosen], "middle": windows.middle[chosen], "end": windows.end[chosen]}
            rows = pl.DataFrame({**features, **times, **constants})
            yield Table("", rows.with_columns(pl.col("start", "end").cast(INSTANT), row=self.window_iri), WINDOW_FACTS)
            for role in self.stored_roles:
                offsets, targets, degrees = interpretation.edges[WINDOW, role]
                position = targets if role == ACTIVE else targets + events.start
                links = {"start": np.repeat(times["start"], np.diff(offsets)), "position": position, "degree": degrees}
                rows = pl.DataFrame(links).with_columns(
                    row=pl.concat_str(self.window_iri, pl.lit(role.name), "position", separator="/"),
                    window=self.window_iri,
                    target=self.sensors.gather(targets) if role == ACTIVE else self.entry_iri,
                )
                yield Table("", rows, (Property("window", WINDOWS[f"{role.name}Of"]), *LINKS))

    def entry_facts(self, viewed: Mapping[int, str]) -> Iterator[Table]:
        """An entry for each event in reach, and each window's list of entries.

        Where the view lacks an event, because it is only suspected or outside the span, the entry stands in for it.
        """
        rows = self._entries(viewed)
        yield Table("", rows.with_columns(listedIn=self.window_iri), ENTRIES)
        yield Table("", rows.filter(pl.col("event") == pl.col("row")), STAND_INS)
        lists = rows.drop_nulls("start").group_by("start", maintain_order=True)
        ends = lists.agg(first=pl.col("position").min(), last=pl.col("position").max())
        yield Table("", ends.with_columns(row=self.window_iri, listLength=self.length), LISTS)

    def _entries(self, viewed: Mapping[int, str]) -> pl.DataFrame:
        """A row for each event in reach. `start` is that of its window, and null before the recording's first."""
        stream = self.stream
        positions = self._in_reach()
        is_heard = stream.state != State.SUSPECTED
        heard_positions = np.cumsum(is_heard)[positions] - 1
        _, changes = stream.levels_and_changes
        _, heard_changes = self.recording.stream.levels_and_changes
        changes = changes[positions]
        # After a suspected event, a heard one may switch its sensor differently from what the view says of it.
        as_viewed = pl.Series(is_heard[positions] & (changes == heard_changes[heard_positions]))
        rows = pl.DataFrame({
            "position": positions,
            "microseconds": stream.time[positions],
            "sensor": self.sensors.gather(stream.sensor[positions]),
            "strength": stream.certainty[positions],
            "measurement": pl.Series(stream.value[positions]).fill_nan(None),
            "class": pl.Series(changes).replace_strict(list(KINDS), list(map(str, KINDS.values())), default=None),
            "viewed": pl.Series(list(map(viewed.get, heard_positions.tolist())), dtype=pl.String),
        })  # fmt: skip
        window_number = pl.col("microseconds") // self.length
        return rows.with_columns(
            row=self.entry_iri,
            event=pl.coalesce(pl.when(as_viewed).then("viewed"), self.entry_iri),
            stream=pl.lit(self.name),
            start=pl.when(window_number >= self.recording.start // self.length).then(window_number * self.length),
        )
