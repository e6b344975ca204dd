"""The readings that a home's tracks give: how its objects lie, and the sub-activities that a perceiver sees."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kb.data.derived import cached_rows
from kb.data.frames import frame_of, instant, slot_span, step_readings
from kb.data.home import Home
from kb.data.time_axis import slots_of
from kb.ontology.steps import LAYOUT, step_parts
from kb.support.build import Build
from perception.errors import InputError
from perception.logs.log import READINGS, shaped
from perception.motion.layout import spread
from perception.motion.log import STEPS
from reasoning import spans
from reasoning.arrays import Ints

if TYPE_CHECKING:
    from kb.models.model import Model
    from perception.motion.perceiver import Perceiver

EVERY = 15  # Frames between readings of the layout.
DERIVED = 0  # In place of a line.


def with_tracks(build: Build, home: Home, model: "Model | None") -> Home:
    """The home with its layout, and with the sub-activities that the model sees where none are annotated."""

    def make() -> pl.DataFrame:
        tables = [_layout(home)]
        unannotated = sorted(home.tracks.keys() - annotated(home).keys())
        if model and unannotated:
            tables.append(_steps(home, model.perceiver, unannotated))
        return pl.concat(tables)

    if home.positions is None:
        return replace(home, vocabulary=home.vocabulary.with_steps(home.name, home.sources))
    grounds = [entry.id for entry in home.entries], model and model.identity
    return _with(home, home.readings, cached_rows(build, "perceived", home.name, grounds, READINGS, make))


def perceived(home: Home, perceiver: "Perceiver") -> Home:
    """The home with the perceiver's scores for each annotated sub-activity, of which only the frames are kept."""
    if not home.tracks:
        raise InputError(f"{home.name} has no tracks to perceive. Ingest some, or choose another model.")
    return _with(home, home.readings.filter(source=LAYOUT), _steps(home, perceiver, list(home.tracks)))


def fit_perceiver(home: Home, time: Ints, method: str = "best") -> "Perceiver":
    """A perceiver fitted on the recordings whose annotated sub-activities all lie in that time."""
    from perception.motion.perceiver import Perceiver

    examples = [
        (home.tracks[name], rows["first", "last"].to_numpy(), rows["step"].to_list())
        for name, rows in annotated(home).items()
        if name in home.tracks and spans.contain(time, rows["time"].to_physical().to_numpy()).all()
    ]
    if not examples:
        raise InputError(f"no recording of {home.name} has both tracks and annotated sub-activities. Ingest both.")
    return Perceiver.fit(examples, method)


def annotated(home: Home) -> dict[str, pl.DataFrame]:
    """For each recording, the likeliest annotation of each step, with `step` as its class and its frames."""
    kinds = {source: home.vocabulary.step_class(step_parts(source)[0]) for source in home.sources}
    rows = home.readings.filter(pl.col("line") != DERIVED).sort("time", -pl.col("certainty"))
    rows = rows.unique("time", keep="first", maintain_order=True).with_columns(
        step=pl.col("source").replace(kinds), first=frame_of(pl.col("time")), last=frame_of(pl.col("end")) - 1
    )
    times = rows["time"].to_physical().to_numpy()
    by_recording = {}
    for name, slot in slots_of(home.entries).items():
        first, last = np.searchsorted(times, slot_span(slot)).tolist()
        if first < last:
            by_recording[name] = rows[first:last]
    return by_recording


def _layout(home: Home) -> pl.DataFrame:
    """Readings of how far apart the objects of each recording lie."""
    slots = slots_of(home.entries)
    tables = [READINGS.to_frame()]
    for name, track in home.tracks.items():
        samples = pl.DataFrame({"frame": track.frames, "number": spread(track)}).drop_nans().gather_every(EVERY)
        time = instant(pl.lit(slots[name], pl.Int64), pl.col("frame"))
        rows = samples.select(pl.col("number").round(3), time=time, source=pl.lit(LAYOUT), line=DERIVED, certainty=1)
        tables.append(shaped(rows, READINGS))
    return pl.concat(tables)


def _steps(home: Home, perceiver: "Perceiver", names: list[str]) -> pl.DataFrame:
    """A reading for each segment of these recordings and each sub-activity, with its score as the certainty."""
    from perception.motion.perceiver import objects_used

    annotations = annotated(home)
    rows = []
    for name in names:
        track = home.tracks[name]
        segments = annotations[name]["first", "last"].to_numpy() if name in annotations else perceiver.segments(track)
        used = objects_used(track, segments)
        scored = perceiver.scores(track, segments).tolist()
        for (first, last), objects, scores in zip(segments.tolist(), used, scored, strict=True):
            for step, score in zip(perceiver.classes, scores, strict=True):
                rows.append((name, first, last, objects, step, round(score, 4)))
    columns = "recording", "first", "last", "objects", "step", "certainty"
    steps = pl.DataFrame(rows, {name: STEPS[name] for name in columns}, orient="row")
    return step_readings(steps.with_columns(line=DERIVED), slots_of(home.entries))


def _with(home: Home, readings: pl.DataFrame, added: pl.DataFrame) -> Home:
    """The home with these readings and the added ones, whose `file` is that of their recording's tracks."""
    track_files = sorted(
        (slot_span(slot)[0], entry.path)
        for entry in home.entries
        if "tracks" in entry.parts
        for slot in entry.recordings.values()
    )
    starts, paths = zip(*track_files, strict=True)
    recording = np.searchsorted(starts, added["time"].to_physical(), "right") - 1
    files = pl.Series(paths, dtype=readings["file"].dtype)[recording]
    home = replace(home, readings=pl.concat([readings, added.with_columns(file=files)]))
    return replace(home, vocabulary=home.vocabulary.with_steps(home.name, home.sources))
