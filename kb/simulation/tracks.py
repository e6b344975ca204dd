"""Simulated recordings of a hand and objects, from the scripts that ship with the ontologies."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from kb.support.starters import SCRIPTS, artefacts
from kb.support.toml_files import read_toml
from kb.workspace import Workspace
from perception.motion.log import kind_of
from reasoning.arrays import Floats

SUBJECTS = 4
TAKES = 2  # Of each activity, by each subject.
HAND = "right hand"
PLACE_NOISE = 3  # The standard deviation of a place from one recording to the next.
FRAME_NOISE = 0.3  # That of a position from one frame to the next.


@dataclass(frozen=True)
class Motion:
    """How the hand moves in one kind of step."""

    frames: int
    carries: bool = False  # Whether the object moves with it.
    swing: list[float] = field(default_factory=lambda: [0, 0])  # How far it is off the straight line, halfway.


@dataclass(frozen=True)
class Script:
    """How one activity is performed."""

    objects: dict[str, str]  # The place at which each begins.
    steps: list[str]  # Each is "kind, object" or "kind, object, place", with - for no object.


@dataclass(frozen=True)
class Plan:
    places: dict[str, list[float]]
    motions: dict[str, Motion]
    activities: dict[str, Script]


def performance(plan: Plan, script: Script, random: np.random.Generator) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tracks and the steps of one performance of the script."""
    places = {name: np.array(position) + random.normal(0, PLACE_NOISE, 2) for name, position in plan.places.items()}
    paths = {"head": [places["head"]], "left hand": [places["rest"] * (-1, 1)], HAND: [places["rest"]]}
    paths |= {name: [places[place]] for name, place in script.objects.items()}
    steps = []
    for line in script.steps:
        kind, used, *place = line.split(", ")
        motion = plan.motions[kind]
        goal = places[place[0]] if place else paths[used][-1]
        way = _way(paths[HAND][-1], goal, motion, random)
        first = len(paths[HAND])
        steps.append((first, first + len(way) - 1, kind, "" if used == "-" else kind_of(used)))
        for part, path in paths.items():
            if part == HAND or (motion.carries and part == used):
                path.extend(way)
            else:
                path.extend([path[-1]] * len(way))
    tracks = pl.concat([_track(part, path, random) for part, path in paths.items()])
    return tracks, pl.DataFrame(steps, ["first", "last", "step", "objects"], orient="row")


def _way(start: Floats, goal: Floats, motion: Motion, random: np.random.Generator) -> Floats:
    """The hand's position in each frame of a motion. It starts and stops gently, on an arc."""
    frames = round(motion.frames * random.uniform(0.7, 1.3))
    phase = np.pi * np.linspace(0, 1, frames)[:, None]
    way: Floats = start + (goal - start) * (1 - np.cos(phase)) / 2 + np.sin(phase) * motion.swing
    return way


def _track(part: str, path: list[Floats], random: np.random.Generator) -> pl.DataFrame:
    """The rows that a camera would give for one part's positions."""
    measured = np.array(path) + random.normal(0, FRAME_NOISE, (len(path), 2))
    positions = pl.DataFrame(measured.round(1), ["x", "y"], orient="row")
    return positions.with_row_index("frame").with_columns(part=pl.lit(part))


def tracks_demo(folder: str | Path, seed: int) -> Path:
    """The path of the report of a new workspace with simulated tracks. The last subject's steps are not labelled."""
    workspace = Workspace.create(folder, starter="cad120", zone="UTC")
    random = np.random.default_rng(seed)
    plan = read_toml(artefacts() / "ontologies" / SCRIPTS, Plan)
    takes = list(plan.activities.items()) * TAKES
    tables: dict[str, list[pl.DataFrame]] = {"tracks": [], "steps": [], "activities": []}
    for subject in range(1, SUBJECTS + 1):
        for number, (activity, script) in enumerate(takes, 1):
            tracks, steps = performance(plan, script, random)
            origin = {"recording": pl.lit(f"{subject}-{number}"), "actor": pl.lit(f"subject {subject}")}
            tables["tracks"].append(tracks.with_columns(**origin))
            tables["activities"].append(pl.DataFrame({"activity": [activity]}).with_columns(**origin))
            if subject < SUBJECTS:
                tables["steps"].append(steps.with_columns(**origin))
    files = {workspace.root / f"simulated-{name}.csv": pl.concat(parts) for name, parts in tables.items()}
    for path, table in files.items():
        table.write_csv(path)
    workspace.ingest(*files, home="simulated")
    workspace.learn(method="dtw")
    return workspace.report()
