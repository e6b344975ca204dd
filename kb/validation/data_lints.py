"""Signs of trouble in a home's data."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from kb.data.frames import step_parts
from kb.data.home import Home
from kb.data.quality import tracks
from kb.ontology.vocabulary import squeezed
from kb.times import to_the_minute
from kb.validation.columns import MOST_LISTED
from kb.validation.findings import Finding, lint
from perception.errors import Place, suggestion
from reasoning.spans import HOUR


def data_lints(home: Home) -> Iterator[Finding]:
    def place(source: str, moment: int) -> Place:
        own = home.readings.filter(pl.col("source") == source)
        row = own.row(int((own["time"].to_physical() - moment).abs().to_numpy().argmin()), named=True)
        return Place(Path(row["file"]).name, row["line"])

    when = partial(to_the_minute, zone=home.zone)

    for track in tracks(home):
        source, (start, end) = track.source, track.longest_on
        focus = home.vocabulary.sensor(home.name, source).iri
        if track.stuck:
            message = f"{source} stays on for {(end - start) // HOUR} hours from {when(start)}. Check the sensor."
            yield lint("StuckSensor", focus, message, place(source, start))
        if track.silent_since:
            message = f"{source} is silent after {when(track.silent_since)}, while others report. Check its battery."
            yield lint("SilentSensor", focus, message, place(source, track.silent_since))
        if track.undeclared:
            message = f"{source} has {len(track.undeclared):,} undeclared values. Add them as onWord or offWord."
            yield lint("UndeclaredValue", focus, message, place(source, track.undeclared[0]))
    known = home.vocabulary.step_classes, home.vocabulary.object_classes
    for source in home.sources if home.slots else ():
        for index, name in enumerate(step_parts(source)):
            classes = known[index > 0]
            if squeezed(name) not in classes and (hint := suggestion(name, classes.values())):
                yield lint("UnknownStep", name, f"{name} is no class of the ontology.{hint}", place(source, 0))
    for file, line, reason, text in home.refused.select("file", "line", "reason", "text").head(MOST_LISTED).rows():
        yield lint(
            "RowKeptAside", (text or "").strip(), f"a row was kept aside: {reason}", Place(Path(file).name, line)
        )
