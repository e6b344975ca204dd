"""The readings that a home's tracks give: how its objects lie, and the sub-activities that a perceiver sees."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kb.data.derived import kept
from kb.data.frames import frame_of, instant, slot_span, step_readings
from kb.data.home import Home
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
    """With the layout, and with the sub-activities that the model sees in recordings that have none annotated."""

    def make() -> pl.DataFrame:
        bare = sorted(home.tracks.keys() - annotated(home).keys())
        return pl.concat([_layout(home), *([_steps(home, model.perceiver, bare)] if model and bare else [])])

    if home.positions is None:
        return replace(home, vocabulary=home.vocabulary.with_steps(home.name, home.sources))
    grounds = [entry.id for entry in home.entries], model and model.identity
    return _with(home, home.readings, kept(build, "perceived", home.name, grounds, READINGS, make))


def perceived(home: Home, perceiver: "Perceiver") -> Home:
    """With every annotated sub-activity replaced by the perceiver's scores. Only its first and last frame are kept."""
    if not home.tracks:
        raise InputError(f"{home.name} has no tracks to perceive. Ingest some, or choose another model.")
    return _with(home, home.readings.filter(source=LAYOUT), _steps(home, perceiver, list(home.tracks)))


def fit_perceiver(home: Home, time: Ints, method: str = "best") -> "Perceiver":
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
    found = {name: rows[slice(*np.searchsorted(times, slot_span(slot)).tolist())] for name, slot in home.slots.items()}
    return {name: own for name, own in found.items() if own.height}


def _layout(home: Home) -> pl.DataFrame:
    frames = [READINGS.to_frame()]
    for name, track in home.tracks.items():
        rows = pl.DataFrame({"frame": track.frames, "number": spread(track)}).drop_nans().gather_every(EVERY)
        time, number = instant(pl.lit(home.slots[name], pl.Int64), pl.col("frame")), pl.col("number").round(3)
        frames.append(
            shaped(rows.select(number, time=time, source=pl.lit(LAYOUT), line=DERIVED, certainty=1), READINGS)
        )
    return pl.concat(frames)


def _steps(home: Home, perceiver: "Perceiver", names: list[str]) -> pl.DataFrame:
    from perception.motion.perceiver import objects_used

    known, rows = annotated(home), list[tuple[str, int, int, list[str], str, float]]()
    for name in names:
        track = home.tracks[name]
        segments = known[name]["first", "last"].to_numpy() if name in known else perceiver.segments(track)
        found = zip(
            segments.tolist(), objects_used(track, segments), perceiver.scores(track, segments).tolist(), strict=True
        )
        rows += (
            (name, first, last, objects, step, round(score, 4))
            for (first, last), objects, scores in found
            for step, score in zip(perceiver.classes, scores, strict=True)
        )
    columns = "recording", "first", "last", "objects", "step", "certainty"
    steps = pl.DataFrame(rows, {name: STEPS[name] for name in columns}, orient="row")
    return step_readings(steps.with_columns(line=DERIVED), home.slots)


def _with(home: Home, readings: pl.DataFrame, added: pl.DataFrame) -> Home:
    """The added rows come from the file of their recording's tracks."""
    holding = sorted(
        (slot_span(slot)[0], e.path) for e in home.entries if "tracks" in e.parts for slot in e.recordings.values()
    )
    starts, paths = zip(*holding, strict=True)
    files = pl.Series(paths, dtype=readings["file"].dtype)[
        np.searchsorted(starts, added["time"].to_physical(), "right") - 1
    ]
    home = replace(home, readings=pl.concat([readings, added.with_columns(file=files)]))
    return replace(home, vocabulary=home.vocabulary.with_steps(home.name, home.sources))
