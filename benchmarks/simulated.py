"""A simulated home of any size: its log, its labels and its rules."""

from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

import kb

PLACES = ["fridge door", "bed pressure", "sofa pressure", "toilet flush", "front door", "kitchen motion"]
ACTIVITIES = ["Sleeping", "Toileting", "Showering", "Grooming", "Breakfast", "Lunch", "Dinner", "Leaving"]
ROLES = ["withinAMinute", "within3Minutes", "inLast10Minutes", "inNext10Minutes", "lastActivation", "nextActivation"]
FIRST_DAY = 1_704_067_200  # 2024-01-01.
DAILY = 2740  # Observations a day, so that a million are a year.
KINDS = len(ACTIVITIES) + 1  # The last is idle time.
STRAY = 0.3  # The share of readings that come from any sensor, whatever is being done.


class Size(NamedTuple):
    observations: int
    sensors: int = 10
    rules: int = 10

    @property
    def names(self):
        return [f"{PLACES[number % len(PLACES)]} {number}" for number in range(self.sensors)]


def write_logs(folder, size, seed=0):
    """Writes log.csv and labels.csv. Each activity, and idle time, trips every ninth sensor."""
    random = np.random.default_rng(seed)
    seconds = max(4, size.observations // DAILY) * 86400
    bounds = np.unique([0, *random.integers(0, seconds // 60, seconds // 2400) * 60, seconds])
    kinds = random.integers(0, KINDS, len(bounds) - 1)

    count = size.observations // 2
    start = random.integers(0, seconds, count)
    kind = kinds[bounds.searchsorted(start, "right") - 1]
    usual_sensor = kind + KINDS * random.integers(0, (size.sensors - kind + KINDS - 1) // KINDS)
    is_stray = random.random(count) < STRAY
    sensor = np.where(is_stray, random.integers(0, size.sensors, count), usual_sensor)
    end = start + random.integers(1, 30, count)
    readings = {
        "time": _text(np.concatenate([start, end])),
        "sensor": pl.Series(size.names).gather(np.tile(sensor, 2)),
        "value": np.repeat(["on", "off"], count),
    }
    pl.DataFrame(readings).sort("time", maintain_order=True).write_csv(folder / "log.csv")

    activity = pl.Series([*ACTIVITIES, None]).gather(kinds)
    labels = pl.DataFrame({"start": _text(bounds[:-1]), "end": _text(bounds[1:]), "activity": activity})
    labels.drop_nulls().write_csv(folder / "labels.csv")


def _text(seconds):
    return pl.from_epoch(pl.Series(FIRST_DAY + seconds)).dt.to_string("%F %T")


def rules(size):
    """The text of distinct rules, each of which says that one sensor fires and another does not."""
    fired = [
        f"(some {role} (and Activated (b-some producedBySensor {name.replace(' ', '_')})))"
        for role, name in product(ROLES, size.names)
    ]
    lines = ["(define-fuzzy-logic zadeh)", "(define-concept Idle (0.3 *top*))"]
    alternatives = {}
    for number in range(size.rules):
        turn, present = divmod(number, len(fired))
        absent = (present + turn + 1) % len(fired)
        lines.append(f"(define-concept Rule{number} (and {fired[present]} (not {fired[absent]})))")
        sensor = present % size.sensors
        activity = ACTIVITIES[sensor % KINDS % len(ACTIVITIES)]
        weight = 0.9 - 0.5 * number / size.rules
        alternatives.setdefault(activity, []).append(f"({weight:.4f} Rule{number})")
    lines += [f"(define-concept {activity} (or {' '.join(terms)}))" for activity, terms in alternatives.items()]
    return "\n".join(lines) + "\n"


def prepare(folder, size):
    """Makes the logs, a workspace `new`, and a workspace `full` that has ingested them."""
    folder.mkdir(parents=True)
    write_logs(folder, size)
    for name in ("new", "full"):
        workspace = kb.Workspace.create(folder / name, zone="UTC")
        (workspace.root / "rules/home/everyday.fdl").write_text(rules(size))
        workspace.homes()  # Fills build/.
    workspace.ingest(folder / "log.csv", folder / "labels.csv")
    workspace.homes()
