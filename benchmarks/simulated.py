"""A simulated home of any size: its log, its labels and its rules."""

from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

import kb

PLACES = ["fridge door", "bed pressure", "sofa pressure", "toilet flush", "front door", "kitchen motion"]
ACTIVITIES = ["Sleeping", "Toileting", "Showering", "Grooming", "Breakfast", "Lunch", "Dinner", "Leaving"]
ROLES = ["withinAMinute", "within3Minutes", "inLast10Minutes", "inNext10Minutes", "lastActivation", "nextActivation"]
FIRST_DAY, DAILY = 1_704_067_200, 2740  # From 2024, so that a million observations are a year.
STRAY = 0.3  # The share of readings that come from any sensor, whatever is being done.


class Size(NamedTuple):
    observations: int
    sensors: int = 10
    rules: int = 10

    @property
    def names(self):
        return [f"{PLACES[number % len(PLACES)]} {number}" for number in range(self.sensors)]


def write_logs(folder, size, seed=0):
    """log.csv and labels.csv. Each activity, and idle time, trips every ninth sensor."""
    random, kinds = np.random.default_rng(seed), len(ACTIVITIES) + 1
    seconds = max(4, size.observations // DAILY) * 86400
    bounds = np.unique([0, *random.integers(0, seconds // 60, seconds // 2400) * 60, seconds])
    doing = random.integers(0, kinds, len(bounds) - 1)
    start = random.integers(0, seconds, size.observations // 2)
    own = doing[bounds.searchsorted(start, "right") - 1]
    usual = own + kinds * random.integers(0, (size.sensors - own + kinds - 1) // kinds)
    sensor = np.where(random.random(len(start)) < STRAY, random.integers(0, size.sensors, len(start)), usual)
    pl.DataFrame({
        "time": _text(np.r_[start, start + random.integers(1, 30, len(start))]),
        "sensor": pl.Series(size.names).gather(np.tile(sensor, 2)),
        "value": np.repeat(["on", "off"], len(start)),
    }).sort("time", maintain_order=True).write_csv(folder / "log.csv")  # fmt: skip
    activity = pl.Series([*ACTIVITIES, None]).gather(doing)
    labels = pl.DataFrame({"start": _text(bounds[:-1]), "end": _text(bounds[1:]), "activity": activity})
    labels.drop_nulls().write_csv(folder / "labels.csv")


def _text(seconds):
    return pl.from_epoch(pl.Series(FIRST_DAY + seconds)).dt.to_string("%F %T")


def rules(size):
    """Each rule says that one sensor fires and another does not, and no two are the same."""
    fired = [
        f"(some {role} (and Activated (b-some producedBySensor {name.replace(' ', '_')})))"
        for role, name in product(ROLES, size.names)
    ]
    lines, alternatives = ["(define-fuzzy-logic zadeh)", "(define-concept Idle (0.3 *top*))"], {}
    for number in range(size.rules):
        turn, own = divmod(number, len(fired))
        lines.append(f"(define-concept Rule{number} (and {fired[own]} (not {fired[(own + turn + 1) % len(fired)]})))")
        activity = ACTIVITIES[own % size.sensors % (len(ACTIVITIES) + 1) % len(ACTIVITIES)]
        alternatives.setdefault(activity, []).append(f"({0.9 - 0.5 * number / size.rules:.4f} Rule{number})")
    lines += [f"(define-concept {name} (or {' '.join(own)}))" for name, own in alternatives.items()]
    return "\n".join(lines) + "\n"


def prepare(folder, size):
    """The logs, a workspace `new`, and a workspace `full` that has ingested them."""
    folder.mkdir(parents=True)
    write_logs(folder, size)
    for name in ("new", "full"):
        workspace = kb.Workspace.create(folder / name, zone="UTC")
        (workspace.root / "rules/home/everyday.fdl").write_text(rules(size))
        workspace.homes()
    workspace.ingest(folder / "log.csv", folder / "labels.csv")
    workspace.homes()
