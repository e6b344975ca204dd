"""A simulated home, and the demonstration that runs on it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import polars as pl

from kb.support.starters import ROUTINE, artefacts
from kb.support.toml_files import read_toml
from kb.workspace import Workspace

FIRST_DAY = datetime(2024, 4, 1)


@dataclass(frozen=True)
class Step:
    activity: str
    minutes: list[float]
    hours: list[float] = field(default_factory=list)
    chance: float = 1.0
    room: str | None = None
    holds: list[str] = field(default_factory=list)
    touches: dict[str, float] = field(default_factory=dict)
    opens: list[str] = field(default_factory=list)
    closes: list[str] = field(default_factory=list)
    break_for: "Step | None" = None


@dataclass(frozen=True)
class Routine:
    missed: float
    stray_per_day: int
    routine: list[Step]


class Simulation:
    """Times are seconds from the first midnight."""

    def __init__(self, days: int, seed: int) -> None:
        self.random, self.plan = Random(seed), read_toml(artefacts() / "ontologies" / ROUTINE, Routine)
        self.intervals: list[tuple[float, float, str]] = []
        self.activities: list[tuple[float, float, str]] = []
        rooms, now = sorted({step.room for step in self.plan.routine if step.room}), 0.0
        for day in range(days):
            for step in self.plan.routine:
                if self.random.random() < step.chance:
                    start = max(
                        now + self.random.uniform(30, 180), (24 * day + self.random.uniform(*step.hours)) * 3600
                    )
                    self._potter(now, start, rooms)
                    now = self._perform(step, start)
            for _ in range(self.plan.stray_per_day):
                self._trip(self.random.choice(rooms), (day + self.random.random()) * 86400)

    def _perform(self, step: Step, start: float) -> float:
        random = self.random
        end = start + 60 * random.uniform(*step.minutes)
        self.activities.append((start, end, step.activity))
        present = [(start, end)]
        if step.break_for and random.random() < step.break_for.chance:
            left = start + (end - start) * random.uniform(0.3, 0.7)
            present = [(start, left - 20), (self._perform(step.break_for, left) + 20, end)]
        for first, last in present:
            self.intervals += [
                (first + random.uniform(5, 30), last - random.uniform(0, 15), each) for each in step.holds
            ]
            moment = first
            while step.room and moment < last:
                self._trip(step.room, moment)
                moment += random.expovariate(1 / (1500 if step.holds else 70)) + 10
        for sensor, times in step.touches.items():
            for _ in range(round(times * random.uniform(0.4, 1.6))):
                self._trip(sensor, random.triangular(start, end - 30, start), 30)
        for sensor, moment in (*((each, start) for each in step.opens), *((each, end - 12) for each in step.closes)):
            self._trip(sensor, moment + 1)
        return end

    def _potter(self, start: float, end: float, rooms: list[str]) -> None:
        while self.activities and (start := start + self.random.expovariate(1 / 400) + 15) < end - 15:
            self._trip(self.random.choice(rooms), start)

    def _trip(self, sensor: str, moment: float, longest: float = 9) -> None:
        if self.random.random() >= self.plan.missed:
            self.intervals.append((moment, moment + self.random.uniform(2, longest), sensor))

    @property
    def readings(self) -> pl.DataFrame:
        edges = [(time, sensor, value) for a, b, sensor in self.intervals for time, value in ((a, "on"), (b, "off"))]
        return pl.DataFrame(
            [(_at(time), *rest) for time, *rest in sorted(edges)], ["time", "sensor", "value"], orient="row"
        )

    @property
    def labels(self) -> pl.DataFrame:
        rows = [(_at(start), _at(end), activity) for start, end, activity in sorted(self.activities)]
        return pl.DataFrame(rows, ["start", "end", "activity"], orient="row")


def _at(seconds: float) -> str:
    return str(FIRST_DAY + timedelta(seconds=round(seconds)))


def demo(folder: str | Path = "demo", *, days: int = 28, seed: int = 0, tracks: bool = False) -> Path:
    """Makes a workspace for a simulated home, recognises its activities, and returns the path of the report.

    With `tracks`, it holds recordings of hands and objects, and the last subject's are not annotated.
    """
    if tracks:
        from kb.simulation.tracks import tracks_demo

        return tracks_demo(folder, seed)
    workspace, home = Workspace.create(folder, zone="UTC"), Simulation(days, seed)
    files = {
        workspace.root / "simulated-readings.csv": home.readings,
        workspace.root / "simulated-labels.csv": home.labels,
    }
    for path, table in files.items():
        table.write_csv(path)
    workspace.ingest(*files, home="simulated")
    return workspace.report()
