"""Simulated recordings of a hand and objects, from the scripts that ship with the ontologies."""

from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from kb.support.starters import SCRIPTS, artefacts
from kb.support.toml_files import read_toml
from kb.workspace import Workspace
from perception.motion.log import kind_of

SUBJECTS, TAKES = 4, 2


@dataclass(frozen=True)
class Motion:
    frames: int
    carries: bool = False
    swing: list[float] = field(default_factory=lambda: [0, 0])


@dataclass(frozen=True)
class Script:
    objects: dict[str, str]
    steps: list[str]


@dataclass(frozen=True)
class Plan:
    places: dict[str, list[float]]
    motions: dict[str, Motion]
    activities: dict[str, Script]


def performance(plan: Plan, script: Script, random: np.random.Generator) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Its tracks, and its steps."""
    places = {name: np.array(at) + random.normal(0, 3, 2) for name, at in plan.places.items()}
    fixed = {"head": places["head"], "left hand": places["rest"] * (-1, 1), "right hand": places["rest"]}
    paths = {part: [at] for part, at in (fixed | {name: places[at] for name, at in script.objects.items()}).items()}
    steps = []
    for kind, used, *place in (line.split(", ") for line in script.steps):
        motion, hand = plan.motions[kind], paths["right hand"][-1]
        share = np.linspace(0, 1, round(motion.frames * random.uniform(0.7, 1.3)))[:, None]
        goal = places[place[0]] if place else paths[used][-1]
        way = hand + (goal - hand) * (1 - np.cos(np.pi * share)) / 2 + np.sin(np.pi * share) * motion.swing
        first = len(paths["head"])
        steps.append((first, first + len(way) - 1, kind, "" if used == "-" else kind_of(used)))
        for part, path in paths.items():
            path += list(way) if part == "right hand" or (motion.carries and part == used) else path[-1:] * len(way)
    tracks = (
        pl.DataFrame((path + random.normal(0, 0.3, (len(path), 2))).round(1), ["x", "y"], orient="row")
        .with_row_index("frame")
        .with_columns(part=pl.lit(part))
        for part, path in paths.items()
    )
    return pl.concat(tracks), pl.DataFrame(steps, ["first", "last", "step", "objects"], orient="row")


def tracks_demo(folder: str | Path, seed: int) -> Path:
    workspace, random = Workspace.create(folder, starter="cad120", zone="UTC"), np.random.default_rng(seed)
    plan = read_toml(artefacts() / "ontologies" / SCRIPTS, Plan)
    tables: dict[str, list[pl.DataFrame]] = {"tracks": [], "steps": [], "activities": []}
    for subject in range(1, SUBJECTS + 1):
        for number, (_, (activity, script)) in enumerate(product(range(TAKES), plan.activities.items()), 1):
            tracks, steps = performance(plan, script, random)
            own = tracks, steps if subject < SUBJECTS else steps.clear(), pl.DataFrame({"activity": [activity]})
            for rows, table in zip(own, tables.values(), strict=True):
                table.append(
                    rows.with_columns(recording=pl.lit(f"{subject}-{number}"), actor=pl.lit(f"subject {subject}"))
                )
    for name, table in tables.items():
        pl.concat(table).write_csv(workspace.root / f"simulated-{name}.csv")
    workspace.ingest(*(workspace.root / f"simulated-{name}.csv" for name in tables), home="simulated")
    workspace.learn(method="dtw")
    return workspace.report()
