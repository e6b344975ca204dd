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
# In seconds, as are all times here.
MINUTE = 60
HOUR = 3600
DAY = 86400
# The mean time between two firings of a room's sensor.
MOVING_EVERY = 70
RESTING_EVERY = 1500
WANDERING_EVERY = 400


@dataclass(frozen=True)
class Step:
    """One activity of the daily routine, and the sensors that show it."""

    activity: str
    minutes: list[float]  # The shortest and the longest that it lasts.
    hours: list[float] = field(default_factory=list)  # The earliest and the latest time of day that it is due.
    chance: float = 1.0
    room: str | None = None  # The sensor that fires now and then throughout.
    holds: list[str] = field(default_factory=list)  # Sensors that stay on throughout.
    touches: dict[str, float] = field(default_factory=dict)  # Sensors that fire about so many times.
    opens: list[str] = field(default_factory=list)  # Sensors that fire as it begins.
    closes: list[str] = field(default_factory=list)  # Sensors that fire as it ends.
    break_for: "Step | None" = None  # An activity that may interrupt it.


@dataclass(frozen=True)
class Routine:
    missed: float  # The share of firings that a sensor misses.
    stray_per_day: int  # Firings that nobody causes.
    routine: list[Step]


class Simulation:
    """The readings and labels of some days of the shipped routine. Times are seconds from the first midnight."""

    def __init__(self, days: int, seed: int) -> None:
        self.random = Random(seed)
        self.plan = read_toml(artefacts() / "ontologies" / ROUTINE, Routine)
        self.intervals: list[tuple[float, float, str]] = []  # In which a sensor is on.
        self.activities: list[tuple[float, float, str]] = []
        rooms = sorted({step.room for step in self.plan.routine if step.room})
        now = 0.0
        for day in range(days):
            for step in self.plan.routine:
                if self.random.random() < step.chance:
                    ready = now + self.random.uniform(30, 180)
                    due = (24 * day + self.random.uniform(*step.hours)) * HOUR
                    start = max(ready, due)
                    self._wander(now, start, rooms)
                    now = self._perform(step, start)
            for _ in range(self.plan.stray_per_day):
                self._fire(self.random.choice(rooms), (day + self.random.random()) * DAY)

    @property
    def readings(self) -> pl.DataFrame:
        """A table of time, sensor and value."""
        ons = [(start, sensor, "on") for start, _, sensor in self.intervals]
        offs = [(end, sensor, "off") for _, end, sensor in self.intervals]
        rows = [(_clock_time(time), sensor, value) for time, sensor, value in sorted(ons + offs)]
        return pl.DataFrame(rows, ["time", "sensor", "value"], orient="row")

    @property
    def labels(self) -> pl.DataFrame:
        """A table of start, end and activity."""
        rows = [(_clock_time(start), _clock_time(end), activity) for start, end, activity in sorted(self.activities)]
        return pl.DataFrame(rows, ["start", "end", "activity"], orient="row")

    def _perform(self, step: Step, start: float) -> float:
        """Adds the step's label and readings, and gives the time at which it ends."""
        random = self.random
        end = start + MINUTE * random.uniform(*step.minutes)
        self.activities.append((start, end, step.activity))
        if step.break_for and random.random() < step.break_for.chance:
            left = start + (end - start) * random.uniform(0.3, 0.7)
            returned = self._perform(step.break_for, left)
            self._stay(step, start, left - 20)
            self._stay(step, returned + 20, end)
        else:
            self._stay(step, start, end)
        for sensor, times in step.touches.items():
            for _ in range(round(times * random.uniform(0.4, 1.6))):
                self._fire(sensor, random.triangular(start, end - 30, start), longest=30)
        for sensor in step.opens:
            self._fire(sensor, start + 1)
        for sensor in step.closes:
            self._fire(sensor, end - 11)
        return end

    def _stay(self, step: Step, start: float, end: float) -> None:
        """Adds the readings of the sensors that the step holds, and of its room."""
        for sensor in step.holds:
            self.intervals.append((start + self.random.uniform(5, 30), end - self.random.uniform(0, 15), sensor))
        mean_pause = RESTING_EVERY if step.holds else MOVING_EVERY
        moment = start
        while step.room and moment < end:
            self._fire(step.room, moment)
            moment += self.random.expovariate(1 / mean_pause) + 10

    def _wander(self, start: float, end: float, rooms: list[str]) -> None:
        """Adds firings in any rooms, for the idle time between two activities."""
        if not self.activities:
            return
        moment = start + self.random.expovariate(1 / WANDERING_EVERY) + 15
        while moment < end - 15:
            self._fire(self.random.choice(rooms), moment)
            moment += self.random.expovariate(1 / WANDERING_EVERY) + 15

    def _fire(self, sensor: str, moment: float, longest: float = 9) -> None:
        """Turns the sensor on for a few seconds, unless it misses this time."""
        if self.random.random() >= self.plan.missed:
            self.intervals.append((moment, moment + self.random.uniform(2, longest), sensor))


def _clock_time(seconds: float) -> str:
    return str(FIRST_DAY + timedelta(seconds=round(seconds)))


def demo(folder: str | Path = "demo", *, days: int = 28, seed: int = 0, tracks: bool = False) -> Path:
    """The path of the report on a simulated home, for which it makes a new workspace.

    Args:
        folder: Where to make the workspace.
        days: How many days of readings and labels to simulate.
        seed: The same seed gives the same data.
        tracks: Whether to simulate recordings of hands and objects in place of a home. The last subject's steps are
            not labelled, and `days` is ignored.

    >>> kb.demo("two-days", days=2).name
    'report.html'
    """
    if tracks:
        from kb.simulation.tracks import tracks_demo

        return tracks_demo(folder, seed)
    workspace = Workspace.create(folder, zone="UTC")
    home = Simulation(days, seed)
    readings_file = workspace.root / "simulated-readings.csv"
    labels_file = workspace.root / "simulated-labels.csv"
    home.readings.write_csv(readings_file)
    home.labels.write_csv(labels_file)
    workspace.ingest(readings_file, labels_file, home="simulated")
    return workspace.report()
