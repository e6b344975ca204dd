"""Signs of trouble in a home's data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from kb.data.home import Home
from kb.data.quality import tracks
from kb.data.spellings import near_misses
from kb.data.troubles import NO_PRESENCE, Kind, troubles
from kb.ontology.steps import step_parts
from kb.ontology.vocabulary import squeezed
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
    def place(source: str | None, moment: int) -> Place:
        own = home.readings.filter(source=source) if source else home.readings
        row = own.row(int((own["time"].to_physical() - moment).abs().to_numpy().argmin()), named=True)
        return Place(Path(row["file"]).name, row["line"])

    for trouble in troubles(home):
        name, severity = LINTS[trouble.kind]
        focus = home.vocabulary.sensor(home.name, trouble.sensor).iri if trouble.sensor else home.name
        yield lint(name, focus, trouble.message, place(trouble.sensor, trouble.start), severity)
    if len(home.stream.time) and not home.recordings and not home.excluded:
        yield lint("NoPresence", home.name, NO_PRESENCE, place(None, 0))
    bindings = {label: home.vocabulary.activity(label) for entry in home.entries for label in entry.activities}
    for label, message in near_misses(bindings):
        rows = home.labels.filter(activity=label)
        first = Place(Path(rows["file"][0]).name, rows["line"][0]) if rows.height else None
        yield lint("SimilarLabels", label, message, first)
    for track in tracks(home):
        source = track.source
        focus = home.vocabulary.sensor(home.name, source).iri
        if track.undeclared:
            message = f"{source} has {len(track.undeclared):,} undeclared values. Add them as onWord or offWord."
            yield lint("UndeclaredValue", focus, message, place(source, track.undeclared[0]))
    known = home.vocabulary.step_classes, home.vocabulary.object_classes
    for source in home.step_sources:
        for index, name in enumerate(step_parts(source)):
            classes = known[index > 0]
            if squeezed(name) not in classes and (hint := suggestion(name, classes.values())):
                yield lint("UnknownStep", name, f"{name} is no class of the ontology.{hint}", place(source, 0))
    for file, line, reason, text in home.refused.select("file", "line", "reason", "text").head(MOST_LISTED).rows():
        yield lint(
            "RowKeptAside", (text or "").strip(), f"a row was kept aside: {reason}", Place(Path(file).name, line)
        )
