"""What rule queries read beyond the RDF view: windows, and what only a pass over the stream can tell.

Nothing here depends on a rule, so these facts serve every model with windows of the same length.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from rdflib import RDF, XSD, Namespace

from kb.data.home import Home
from kb.ontology.terms import BASE, KERNEL, SENSOR, TIME, UNCERTAINTY, VALUES
from kb.rdf_view import Property, Table
from reasoning import spans
from reasoning.engine.interpretation import Range
from reasoning.homes.domain import ACTIVE, FEATURES, WINDOW, Domain
from reasoning.homes.scene import Scene
from reasoning.homes.stream import State, Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c

WINDOWS = Namespace(f"{BASE}windows#")
WINDOW_FACTS = (
    Property("home", KERNEL.inHome, XSD.string),
    Property("stream", WINDOWS.stream),
    *(Property(name, TIME[name], XSD.dateTime) for name in ("startedAt", "endedAt")),
    *(Property(name, TIME[name], XSD.double) for name in sorted(FEATURES[WINDOW])),
    *(Property(name, WINDOWS[name], XSD.integer) for name in ("length", "middle", "recording")),
)
LIST_FACTS = tuple(Property(name, WINDOWS[name], XSD.integer) for name in ("listLength", "first", "last"))
EVENT_FACTS = (
    Property("class", RDF.type),
    Property("sensor", SENSOR.producedBySensor),
    Property("value", VALUES.hasValue, XSD.double),
    Property("certainty", UNCERTAINTY.certainty, XSD.double),
    *(Property(name, WINDOWS[name]) for name in ("stream", "listedIn")),
    *(Property(name, WINDOWS[name], XSD.integer) for name in ("position", "microseconds")),
)


def rule_facts(home: Home, window_seconds: int = 60, span: tuple[int, int] = spans.ALWAYS) -> Iterator[Table]:
    """The windows that touch the span, and the events that they can reach, inside the span or not."""
    for recording in home.recordings:
        yield from recording_facts(home.name, home.vocabulary.domain, recording, window_seconds, span)


def recording_facts(
    home: str, domain: Domain, recording: Recording, window_seconds: int, span: tuple[int, int] = spans.ALWAYS
) -> Iterator[Table]:
    whole = Windows.by_clock(recording.start, recording.end, window_seconds * spans.SECOND)
    for variant, stream in {"heard": recording.stream, "suspected": recording.stream.suspected(recording.end)}.items():
        if stream is not None:
            name = f"{BASE}homes/{home}/stream/{recording.start}/{variant}"
            told = {"home": pl.lit(home), "recording": pl.lit(recording.start)}
            yield from stream_facts(name, domain, stream, whole, recording.zone, span, told)


def stream_facts(
    name: str, domain: Domain, stream: Stream, whole: Windows, zone: str, span: tuple[int, int],
    told: dict[str, pl.Expr],
) -> Iterator[Table]:  # fmt: skip
    inside = (whole.start < span[1]) & (whole.end > span[0])
    if not inside.any():
        return
    windows, length = Windows(whole.start[inside], whole.end[inside]), int(whole.end[0] - whole.start[0])
    prefix, sensors = f"{name}/window/{length}/", pl.Series(list(domain.individuals))
    stored = [role for (sort, role), each in domain.temporal.items() if sort == WINDOW and not isinstance(each, Range)]
    asked = [*stored, *map(c.Role, FEATURES[WINDOW])]
    scene = Scene(domain.compile([(WINDOW, c.Some(role, c.TOP)) for role in asked], {}), domain, stream, windows, zone)
    for chosen, events, (_, columns, edges) in scene.blocks(0, len(windows)):
        start = windows.start[chosen]
        rows = pl.DataFrame({key.name: values for key, values in columns.items() if key.sort == WINDOW})
        rows = rows.with_columns(row=start, middle=windows.middle[chosen], length=length, stream=pl.lit(name), **told)
        bounds = {"startedAt": pl.col("row"), "endedAt": pl.col("row") + length}
        instants = (each.cast(pl.Datetime("us", "UTC")).alias(key) for key, each in bounds.items())
        yield Table(prefix, rows.with_columns(instants), WINDOW_FACTS)
        for role in stored:
            offsets, targets, degrees = edges[WINDOW, role]
            number = pl.Series(targets if role == ACTIVE else targets + events.start)
            links = pl.DataFrame({"start": np.repeat(start, np.diff(offsets)), "number": number, "degree": degrees})
            links = links.with_columns(
                row=pl.concat_str("start", pl.lit(f"/{role.name}/"), "number"),
                window=pl.concat_str(pl.lit(prefix), "start"),
                target=sensors.gather(number) if role == ACTIVE else pl.concat_str(pl.lit(f"{name}/event/"), "number"),
            )
            mapping = Property("target", WINDOWS.target), Property("degree", WINDOWS.degree, XSD.double)
            yield Table(prefix, links, (Property("window", WINDOWS[f"{role.name}Of"]), *mapping))

    # One window more than any role reaches, so that the list of each event in reach is whole.
    reach = length + max([0, *domain.horizons.values(), *(abs(x) for each in domain.graded.values() for x in each)])
    own = slice(*np.searchsorted(stream.time, [windows.start[0] - reach, windows.end[-1] + reach + 1]))
    time, news = stream.time[own], stream.folded[1][own]
    kinds = {State.ON: VALUES.Activated, State.SUSPECTED: VALUES.Activated, State.OFF: VALUES.Deactivated}
    rows = pl.DataFrame(
        {"row": np.arange(own.start, own.stop), "microseconds": time, "certainty": stream.certainty[own]}
    ).with_columns(
        pl.Series("class", news).replace_strict(
            {key.value: str(each) for key, each in kinds.items()}, default=None, return_dtype=pl.String
        ),
        position="row",
        stream=pl.lit(name),
        sensor=sensors.gather(stream.sensor[own]),
        value=pl.Series(stream.value[own], nan_to_null=True),
        start=pl.when(pl.col("microseconds") >= whole.start[0]).then(pl.col("microseconds") // length * length),
    )
    yield Table(f"{name}/event/", rows.with_columns(listedIn=pl.concat_str(pl.lit(prefix), "start")), EVENT_FACTS)
    lists = rows.drop_nulls("start").group_by(row="start", maintain_order=True)
    ends = lists.agg(first=pl.col("position").min(), last=pl.col("position").max())
    yield Table(prefix, ends.with_columns(listLength=length), LIST_FACTS)
