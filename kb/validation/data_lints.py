"""Signs of trouble in a home's data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from kb.data.home import Home
from kb.data.intake.spellings import near_misses
from kb.data.quality import sensor_histories
from kb.data.troubles import NO_PRESENCE, Kind, troubles
from kb.ontology.logged_names import squeezed
from kb.ontology.steps import step_parts
from kb.validation.columns import MOST_LISTED
from kb.validation.findings import Finding, lint
from perception.errors import Place, suggestion

LINTS: dict[Kind, tuple[str, Literal["Warning", "Info"]]] = {
    "silence": ("UnexplainedSilence", "Warning"),
    "absence": ("Absence", "Info"),
    "stuck": ("StuckSensor", "Warning"),
    "chattering": ("ChatteringSensor", "Warning"),
    "dead": ("SilentSensor", "Warning"),
    "renamed": ("RenamedSensor", "Warning"),
}


def data_lints(home: Home) -> Iterator[Finding]:
    """Sick sensors and silences, similar labels, values and steps that mean nothing, and rows that were not taken."""
    yield from _health(home)
    yield from _similar_labels(home)
    yield from _undeclared_values(home)
    yield from _unknown_steps(home)
    for file, line, reason, text in home.refused.select("file", "line", "reason", "text").head(MOST_LISTED).rows():
        place = Place(Path(file).name, line)
        yield lint("RowKeptAside", (text or "").strip(), f"a row was kept aside: {reason}", place)


def _health(home: Home) -> Iterator[Finding]:
    for trouble in troubles(home):
        name, severity = LINTS[trouble.kind]
        focus = home.vocabulary.sensor(home.name, trouble.sensor).iri if trouble.sensor else home.name
        yield lint(name, focus, trouble.message, _nearest_reading(home, trouble.sensor, trouble.start), severity)
    if len(home.stream.time) and not home.recordings and not home.excluded:
        yield lint("NoPresence", home.name, NO_PRESENCE, _nearest_reading(home, None, 0))


def _similar_labels(home: Home) -> Iterator[Finding]:
    bindings = {label: home.vocabulary.activity(label) for entry in home.entries for label in entry.activities}
    for label, message in near_misses(bindings, home.vocabulary.is_drafted):
        rows = home.labels.filter(activity=label)
        first = Place(Path(rows["file"][0]).name, rows["line"][0]) if rows.height else None
        yield lint("SimilarLabels", label, message, first)


def _undeclared_values(home: Home) -> Iterator[Finding]:
    for track in sensor_histories(home):
        if track.undeclared:
            focus = home.vocabulary.sensor(home.name, track.source).iri
            message = f"{track.source} has {len(track.undeclared):,} undeclared values. Add them as onWord or offWord."
            yield lint("UndeclaredValue", focus, message, _nearest_reading(home, track.source, track.undeclared[0]))


def _unknown_steps(home: Home) -> Iterator[Finding]:
    """The sub-activities and objects that are almost the name of a class."""
    for source in home.step_sources:
        for position, name in enumerate(step_parts(source)):
            classes = home.vocabulary.object_classes if position else home.vocabulary.step_classes
            if squeezed(name) not in classes and (hint := suggestion(name, classes.values())):
                message = f"{name} is no class of the ontology.{hint}"
                yield lint("UnknownStep", name, message, _nearest_reading(home, source, 0))


def _nearest_reading(home: Home, source: str | None, moment: int) -> Place:
    """The file and line of the reading, of this source or of any, that is nearest to a moment."""
    readings = home.readings.filter(source=source) if source else home.readings
    distances = (readings["time"].to_physical() - moment).abs()
    row = readings.row(int(distances.to_numpy().argmin()), named=True)
    return Place(Path(row["file"]).name, row["line"])
