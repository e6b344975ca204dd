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
from reasoning.homes.event_state import State
from reasoning.homes.states import MISSING, States
from reasoning.homes.stream import Stream
from reasoning.homes.windows import Recording
from reasoning.spans import HOUR

if TYPE_CHECKING:
    from kb.recognition.run import Recognition

Span = tuple[int, int]
RECORDINGS = (
    *(column for column in LABELS if column.column in ("class", "time", "end")),
    Property("home", KERNEL.ofHome, XSD.string),
)
ENDINGS = (
    *(column for column in EVENTS if column.column in ("class", "source", "time", "word", "certainty")),
    Property("reading", VALUES.endOf),
)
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
MODELS = (
    Property("class", RDF.type),
    Property("name", KERNEL.modelName, XSD.string),
    Property("version", KERNEL.modelVersion, XSD.string),
    Property("hash", KERNEL.modelHash, XSD.string),
)
SOURCES = (Property("file", KERNEL.fromFile, XSD.string),)


def recordings(home: Home, span: Span) -> Iterator[Table]:
    """The recordings that touch the span, and the files that each was read from."""
    bounds = [(recording.start, recording.end) for recording in home.recordings]
    bounds = [(start, end) for start, end in bounds if start < span[1] and span[0] < end]
    rows = pl.DataFrame({"time": [start for start, _ in bounds], "end": [end for _, end in bounds]})
    rows = rows.with_columns(row="time", home=pl.lit(home.name))
    yield _table(home, "recording/", of_class(rows, KERNEL.Recording), RECORDINGS)
    files = {
        (start, Path(entry.path).name)
        for start, end in bounds
        for entry in home.entries
        if any(first < end and start < last for first, last in entry.observes)
    }
    yield Table(_iri(home, "recording/"), pl.DataFrame(sorted(files), ["row", "file"], orient="row"), SOURCES)


def endings(home: Home, span: Span) -> Iterator[Table]:
    """An off event at the end of each reading that is an interval. The reading itself is the on event."""
    stream = home.stream[slice(*np.searchsorted(home.stream.time, span))]
    stream = stream[np.flatnonzero(_is_ending(home, stream))]
    rows = pl.DataFrame({"row": stream.row, "time": stream.time, "certainty": stream.certainty}).with_columns(
        source=sensor_iris(home, stream.sensor), word=pl.lit("off"), reading=_reading_iris(home, stream.row)
    )
    yield _table(home, "ending/", of_class(rows, KERNEL.Event), ENDINGS)


def events(home: Home, span: Span) -> Iterator[Table]:
    """The events as rules see them: with their position, level, and whether they switch the sensor on or off."""
    classes = {State.ON.value: str(VALUES.Activated), State.OFF.value: str(VALUES.Deactivated)}
    for recording in home.recordings:
        first, last = np.searchsorted(recording.stream.time, (max(span[0], recording.start), span[1]))
        if first >= last:
            continue
        stream = recording.stream[first:last]
        levels, changes = recording.stream.levels_and_changes
        rows = pl.DataFrame({
            "row": event_iris(home, stream),
            "position": np.arange(first, last),
            "level": levels[first:last],
            "strength": stream.certainty,
            "measurement": pl.Series(stream.value).fill_nan(None),
            "class": pl.Series(changes[first:last]).replace_strict(classes, default=None),
        })  # fmt: skip
        rows = rows.filter(stream.state != State.FAULTY)  # The mark of a fault is no reading.
        yield Table("", rows.with_columns(recording=pl.lit(_iri(home, f"recording/{recording.start}"))), STREAM)


def states(home: Home, span: Span) -> Iterator[Table]:
    """The sensors' states that hold, open or close in the span, and the hours in which each holds."""
    for recording in home.recordings:
        if recording.start < span[1] and span[0] <= recording.end:
            path = f"state/{recording.start}-"
            rows = _state_rows(home, recording, span, path)
            yield _table(home, path, of_class(rows, VALUES.SensorState), STATES)
            first_hour = pl.col("time").clip(span[0], span[1] - 1) // HOUR
            last_hour = pl.col("end").clip(span[0], span[1] - 1) // HOUR
            hours = rows.select("row", hour=pl.int_ranges(first_hour, last_hour + 1)).explode("hour")
            hours = hours.with_columns(hour=pl.concat_str(pl.lit(_iri(home, "hour/")), "hour"))
            yield Table(_iri(home, path), hours, HOURS)


def _state_rows(home: Home, recording: Recording, span: Span, path: str) -> pl.DataFrame:
    """A row for each state. One that is carried over excluded time starts anew, with no reading that opens it."""
    stream = recording.stream
    held = States.of(stream, recording.end)
    start = np.maximum(held.start, recording.start)
    in_span = np.flatnonzero((start < span[1]) & (held.until >= span[0]))
    opening = np.where(held.start < recording.start, MISSING, held.opening)[in_span]
    closing = held.closing[in_span]
    has_next = np.diff(held.sensor, append=-1)[in_span] == 0  # States are sorted by sensor, then by time.
    return pl.DataFrame({"row": in_span, "time": start[in_span], "end": held.until[in_span]}).with_columns(
        sensor=sensor_iris(home, held.sensor[in_span]),
        opening=pl.when(pl.Series(opening != MISSING)).then(event_iris(home, stream[opening])),
        closing=pl.when(pl.Series(closing != MISSING)).then(event_iris(home, stream[closing])),
        next=pl.when(pl.Series(has_next)).then(pl.concat_str(pl.lit(_iri(home, path)), pl.col("row") + 1)),
    )


def activities(recognition: "Recognition", names: Named) -> Iterator[Table]:
    """The recognised instances, and the model that recognised them."""
    home = recognition.home
    identity = recognition.identity
    actor = recognition.model.actor
    model = f"{quote(identity['name'], safe='')}/{identity['hash']}"
    iris = {name: str(term) for term, name in names.classes.items()}
    classes = {
        spelling: iris.get(name, str(KERNEL.Activity))
        for spelling, name in zip(recognition.names, recognition.recogniser.activities, strict=True)
    }
    rows = recognition.instances.rename({"start": "time"})
    # A window begins up to its length before its recording, so an instance is placed by its end.
    starts = np.array([recording.start for recording in home.recordings], np.int64)
    recording_start = starts[np.maximum(np.searchsorted(starts, rows["end"].to_numpy()) - 1, 0)]
    activity_number = pl.col("activity").replace_strict(list(classes), range(len(classes)))
    rows = rows.with_columns(
        pl.col("activity").replace_strict(classes, return_dtype=pl.String).alias("class"),
        pl.col("degree", "confidence").round(4),
        row=pl.concat_str("time", activity_number, separator="-"),
        actor=pl.lit(actor and actor_iri(home, actor), pl.String),
        model=pl.lit(f"{BASE}models/{model}"),
        recording=_iri(home, "recording/") + pl.Series(recording_start).cast(pl.String),
    )
    yield _table(home, f"activity/{model}/", rows, ACTIVITIES)
    yield Table(f"{BASE}models/", pl.DataFrame([{**identity, "row": model, "class": str(KERNEL.Model)}]), MODELS)


def of_class(rows: pl.DataFrame, iri: str) -> pl.DataFrame:
    """The rows, all with this class."""
    return rows.with_columns(pl.lit(str(iri)).alias("class"))


def sensor_iris(home: Home, numbers: Ints) -> pl.Series:
    return pl.Series(list(home.vocabulary.individuals), dtype=pl.String).gather(numbers)


def event_iris(home: Home, stream: Stream) -> pl.Series:
    """The IRI of each event: that of its reading, or of the reading's ending."""
    ending = _iri(home, "ending/") + pl.Series(stream.row).cast(pl.String)
    return ending.zip_with(pl.Series(_is_ending(home, stream)), _reading_iris(home, stream.row))


def _iri(home: Home, path: str) -> str:
    return f"{BASE}homes/{home.name}/{path}"


def _table(home: Home, path: str, rows: pl.DataFrame, mapping: tuple[Property, ...]) -> Table:
    """A table of the home's individuals under the path, from rows whose times are microseconds."""
    return Table(_iri(home, path), rows.with_columns(pl.col("^(time|end)$").cast(INSTANT)), mapping)


def _is_ending(home: Home, stream: Stream) -> np.typing.NDArray[np.bool_]:
    """For each event, whether it is the end of a reading that is an interval."""
    ends = pl.concat([rows["end"] for rows in (home.readings, home.imputed) if rows is not None])
    at_end = ends.to_physical().gather(stream.row).eq_missing(pl.Series(stream.time))
    return (at_end & pl.Series(stream.state == State.OFF)).to_numpy()


def _reading_iris(home: Home, rows: Ints) -> pl.Series:
    """The IRIs of these rows, which are numbered with the ingested readings first and the imputed ones after them."""
    row = pl.col("row")
    count = home.readings.height
    path = pl.when(row < count).then(pl.format("reading/{}", row)).otherwise(pl.format("imputed/{}", row - count))
    return pl.DataFrame({"row": rows}).select(_iri(home, "") + path).to_series()
