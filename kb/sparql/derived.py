"""What is worked out from a home's rows, as tables of the RDF view: recordings, events, states and activities."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np
import polars as pl
from rdflib import RDF, XSD

from kb.data.home import Home
from kb.data.rdf_view import EVENTS, LABELS, Named, Property, Table, actor_iri
from kb.ontology.terms import BASE, KERNEL, VALUES
from perception.logs.log import INSTANT
from reasoning.arrays import Ints
from reasoning.homes.states import MISSING, States
from reasoning.homes.stream import State, Stream
from reasoning.spans import HOUR

if TYPE_CHECKING:
    from kb.recognition.run import Recognition

Span = tuple[int, int]
RECORDINGS = (*LABELS[:3], Property("home", KERNEL.ofHome, XSD.string))
ENDINGS = (*EVENTS[:3], EVENTS[4], EVENTS[6], Property("reading", VALUES.endOf))
STREAM = (
    Property("class", RDF.type),
    Property("recording", KERNEL.inRecording),
    Property("position", KERNEL.position, XSD.integer),
    Property("strength", VALUES.strength, XSD.double),
    Property("level", VALUES.level, XSD.double),
    Property("measurement", VALUES.measurement, XSD.double),
)
STATES = (
    Property("class", RDF.type),
    Property("sensor", VALUES.stateOf),
    Property("time", VALUES.heldFrom, XSD.dateTime),
    Property("end", VALUES.heldUntil, XSD.dateTime),
    Property("opening", VALUES.openedBy),
    Property("closing", VALUES.closedBy),
    Property("next", VALUES.nextState),
)
HOURS = (Property("hour", VALUES.heldDuring),)
ACTIVITIES = (
    *LABELS,
    Property("activity", KERNEL.activityName, XSD.string),
    Property("degree", KERNEL.degree, XSD.double),
    Property("confidence", KERNEL.confidence, XSD.double),
    Property("model", KERNEL.recognisedBy),
    Property("recording", KERNEL.recognisedIn),
)
MODELS = (Property("class", RDF.type), *(
    Property(each, KERNEL[f"model{each.title()}"], XSD.string) for each in ("name", "version", "hash")
))  # fmt: skip
SOURCES = (Property("file", KERNEL.fromFile, XSD.string),)


def recordings(home: Home, span: Span) -> Iterator[Table]:
    own = [each for each in home.recordings if each.start < span[1] and span[0] < each.end]
    rows = pl.DataFrame({"time": [each.start for each in own], "end": [each.end for each in own]})
    rows = rows.with_columns(row="time", home=pl.lit(home.name))
    yield _table(home, "recording/", rows, RECORDINGS, KERNEL.Recording)
    files = {
        (each.start, Path(entry.path).name)
        for each in own
        for entry in home.entries
        if any(first < each.end and each.start < last for first, last in entry.observes)
    }
    yield Table(_base(home, "recording/"), pl.DataFrame(sorted(files), ["row", "file"], orient="row"), SOURCES)


def endings(home: Home, span: Span) -> Iterator[Table]:
    """An interval is two events: its reading, and this one."""
    stream = home.stream[slice(*np.searchsorted(home.stream.time, span))]
    stream = stream[np.flatnonzero(_is_ending(home, stream))]
    rows = pl.DataFrame({"row": stream.row, "time": stream.time, "certainty": stream.certainty}).with_columns(
        source=sensor_iris(home, stream.sensor), word=pl.lit("off"), reading=_reported(home, stream.row)
    )
    yield _table(home, "ending/", rows, ENDINGS, KERNEL.Event)


def events(home: Home, span: Span) -> Iterator[Table]:
    """The events as rules see them."""
    for recording in home.recordings:
        own = slice(*np.searchsorted(recording.stream.time, (max(span[0], recording.start), span[1])))
        if own.start < own.stop:
            stream, (level, news) = recording.stream[own], recording.stream.levels_and_changes
            kinds = {State.ON.value: str(VALUES.Activated), State.OFF.value: str(VALUES.Deactivated)}
            rows = pl.DataFrame({
                "row": event_iris(home, stream), "position": np.arange(own.start, own.stop), "level": level[own],
                "strength": stream.certainty, "measurement": pl.Series(stream.value).fill_nan(None),
                "class": pl.Series(news[own]).replace_strict(kinds, default=None),
            })  # fmt: skip
            rows = rows.filter(stream.state != State.FAULTY)  # The mark of a fault is no reading.
            yield Table("", rows.with_columns(recording=pl.lit(_base(home, f"recording/{recording.start}"))), STREAM)


def states(home: Home, span: Span) -> Iterator[Table]:
    """Those that hold, open or close in the span. One that is carried over excluded time starts anew, unopened."""
    for recording in (each for each in home.recordings if each.start < span[1] and span[0] <= each.end):
        stream, base = recording.stream, f"state/{recording.start}-"
        found = States.of(stream, recording.end)
        start = np.maximum(found.start, recording.start)
        own = np.flatnonzero((start < span[1]) & (found.until >= span[0]))
        opening, closing = np.where(found.start < recording.start, MISSING, found.opening)[own], found.closing[own]
        followed = np.diff(found.sensor, append=-1)[own] == 0
        rows = pl.DataFrame({"row": own, "time": start[own], "end": found.until[own]}).with_columns(
            sensor=sensor_iris(home, found.sensor[own]),
            opening=pl.when(pl.Series(opening != MISSING)).then(event_iris(home, stream[opening])),
            closing=pl.when(pl.Series(closing != MISSING)).then(event_iris(home, stream[closing])),
            next=pl.when(pl.Series(followed)).then(pl.concat_str(pl.lit(_base(home, base)), pl.col("row") + 1)),
        )
        yield _table(home, base, rows, STATES, VALUES.SensorState)
        first, last = (pl.col(each).clip(span[0], span[1] - 1) // HOUR for each in ("time", "end"))
        hours = rows.select("row", hour=pl.int_ranges(first, last + 1)).explode("hour")
        hours = hours.with_columns(hour=pl.concat_str(pl.lit(_base(home, "hour/")), "hour"))
        yield Table(_base(home, base), hours, HOURS)


def activities(recognition: "Recognition", names: Named) -> Iterator[Table]:
    home, identity, actor = recognition.home, recognition.identity, recognition.model.actor
    model = f"{quote(identity['name'], safe='')}/{identity['hash']}"
    classes = {name: str(term) for term, name in names.classes.items()}
    kinds = {
        shown: classes.get(name, str(KERNEL.Activity))
        for shown, name in zip(recognition.names, recognition.recogniser.activities, strict=True)
    }
    rows = recognition.instances.rename({"start": "time"})
    # A window begins up to its length before its recording, so an instance is placed by its end.
    starts = np.array([each.start for each in home.recordings], np.int64)
    began = starts[np.maximum(np.searchsorted(starts, rows["end"].to_numpy()) - 1, 0)]
    rows = rows.with_columns(
        pl.col("activity").replace_strict(kinds, return_dtype=pl.String).alias("class"),
        pl.col("degree", "confidence").round(4),
        row=pl.concat_str("time", pl.col("activity").replace_strict(list(kinds), range(len(kinds))), separator="-"),
        actor=pl.lit(actor and actor_iri(home, actor), pl.String),
        model=pl.lit(f"{BASE}models/{model}"),
        recording=_base(home, "recording/") + pl.Series(began).cast(pl.String),
    )
    yield _table(home, f"activity/{model}/", rows, ACTIVITIES)
    yield Table(f"{BASE}models/", pl.DataFrame([{**identity, "row": model, "class": str(KERNEL.Model)}]), MODELS)


def _base(home: Home, path: str) -> str:
    return f"{BASE}homes/{home.name}/{path}"


def _table(home: Home, path: str, rows: pl.DataFrame, mapping: tuple[Property, ...], kind: str = "") -> Table:
    rows = rows.with_columns(pl.col("^(time|end)$").cast(INSTANT), *[pl.lit(str(kind)).alias("class")] * bool(kind))
    return Table(_base(home, path), rows, mapping)


def sensor_iris(home: Home, numbers: Ints) -> pl.Series:
    return pl.Series(list(home.vocabulary.individuals), dtype=pl.String).gather(numbers)


def _is_ending(home: Home, stream: Stream) -> np.typing.NDArray[np.bool_]:
    ends = pl.concat([rows["end"] for rows in (home.readings, home.imputed) if rows is not None])
    at_end = ends.to_physical().gather(stream.row).eq_missing(pl.Series(stream.time))
    return (at_end & pl.Series(stream.state == State.OFF)).to_numpy()


def _reported(home: Home, rows: Ints) -> pl.Series:
    """The IRIs of readings and, after them, of imputed rows."""
    row, count = pl.col("row"), home.readings.height
    own = pl.when(row < count).then(pl.format("reading/{}", row)).otherwise(pl.format("imputed/{}", row - count))
    return pl.DataFrame({"row": rows}).select(_base(home, "") + own).to_series()


def event_iris(home: Home, stream: Stream) -> pl.Series:
    ending = _base(home, "ending/") + pl.Series(stream.row).cast(pl.String)
    return ending.zip_with(pl.Series(_is_ending(home, stream)), _reported(home, stream.row))
