"""A home's imputed readings. They follow from its data and ontologies, and are kept in build/ until those change."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from kb.data.derived import cached_rows, discard
from kb.data.home import Home
from kb.data.storage.store import Store
from kb.support.build import Build
from perception.errors import InputError
from perception.logs.log import INSTANT, READINGS, shaped
from reasoning.arrays import Ints
from reasoning.homes.event_state import State
from reasoning.homes.windows import Recording
from reasoning.imputation.facts import METHODS, ImputedFacts

if TYPE_CHECKING:
    from reasoning.imputation.imputer import Imputer

ROWS = pl.Schema({**READINGS, "method": pl.String()})


@dataclass(frozen=True)
class Imputed:
    """How many readings a home has, and how many more each method has imputed."""

    home: str
    readings: int
    imputed: dict[str, int]


def summary(home: Home) -> Imputed:
    """How many readings the home has, and how many each method adds."""
    counts = {} if home.imputed is None else dict(home.imputed["method"].value_counts().rows())
    return Imputed(home.name, home.readings.height, {method: counts[method] for method in METHODS if method in counts})


def switch(root: Path, homes: list[str], on: bool) -> None:
    """Turns imputation on or off for these homes."""
    if not homes:
        raise InputError("there are no readings yet. Add some with kb ingest FILE.")
    store = Store(root)
    with store.open() as manifest:
        manifest.imputed = sorted({*manifest.imputed, *homes} if on else {*manifest.imputed} - {*homes})
        store.commit(manifest)
        if not on:
            for home in homes:
                discard(Build.of(root), "imputed", home)


def imputer(home: Home, time: Ints | None = None) -> "Imputer":
    """An imputer fitted on the home's real readings in that time, or on all."""
    from reasoning.imputation.imputer import Imputer

    methods = {sensor.number: set(sensor.imputation) for sensor in home.sensors.values()}
    return Imputer(home.vocabulary.domain, methods, _mendable(home), time)


def _mendable(home: Home) -> list[Recording]:
    """The real recordings, with sensors that look stuck still on: their off may merely be missing."""
    health = home.real.health
    faults = [fault for fault in health.faults if fault.kind != "stuck"]
    if faults == health.faults:
        return home.real.recordings
    return replace(home.real, verdict=replace(health, faults=faults)).recordings


def with_imputed(build: Build, home: Home) -> Home:
    """The home with its imputed readings, from build/ if they are current there."""
    grounds = [entry.id for entry in home.entries], home.vocabulary.files, home.settings
    return _with(home, cached_rows(build, "imputed", home.name, grounds, ROWS, lambda: _rows(home, None)))


def fitted_on(home: Home, time: Ints) -> Home:
    """The home with the readings that an imputer adds which has seen only that time."""
    return _with(home, shaped(_rows(home, time), ROWS))


def _with(home: Home, rows: pl.DataFrame) -> Home:
    file = pl.lit(None, home.readings["file"].dtype).alias("file")
    return replace(home, imputed=rows.insert_column(len(READINGS), file))


def _rows(home: Home, time: Ints | None) -> pl.DataFrame:
    facts = ImputedFacts.joined(map(imputer(home, time).facts, _mendable(home)))
    sources = {sensor.number: source for source, sensor in reversed(home.sensors.items())}
    return pl.DataFrame(facts._asdict(), nan_to_null=True).select(
        pl.col("time").cast(INSTANT),
        "certainty",
        source=pl.col("sensor").replace_strict(sources, return_dtype=pl.String),
        word=pl.col("state").replace_strict({State.ON.value: "on", State.OFF.value: "off"}, default=None),
        number="value",
        method=pl.col("method").replace_strict(dict(enumerate(METHODS)), return_dtype=pl.String),
    )
