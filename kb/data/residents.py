"""Whose labels a model is learned from and scored on."""

from typing import NamedTuple

import numpy as np
import polars as pl

from kb.data.home import Home
from reasoning import spans
from reasoning.arrays import Ints
from reasoning.homes.domain import IDLE
from reasoning.learning.labels import Labels


class Resident(NamedTuple):
    """`subjects` are the people who take turns as this resident, such as a study's participants, with their time."""

    home: Home
    actor: str | None
    labels: Labels
    subjects: dict[str, Ints]


def residents(homes: list[Home], span: tuple[int, int], actor: str | None) -> list[Resident]:
    """People whose labels overlap in time live together, and are kept apart."""
    found = []
    for home in (home for home in homes if home.recordings):
        rows = home.bound_labels.filter(pl.col("activity").is_not_null(), pl.col("activity") != IDLE)
        people = {name: own for (name,), own in rows.partition_by("actor", as_dict=True).items()}
        shared = live_together(rows)
        covered = {name: home.covered if name is None else home.covered_for(name) for name in people}
        turns = (
            {}
            if shared
            else {name: spans.without(covered[name], spans.complement(_turns(rows, name))) for name in people if name}
        )
        for name, own in (people if shared or actor else {None: rows}).items():
            labels = _labels(own, turns.get(name or "", covered.get(name, home.covered))).within(span)
            if actor in (None, name) and len(labels.start):
                found.append(Resident(home, name, labels, {} if actor else turns))
    return found


def live_together(labels: pl.DataFrame) -> bool:
    def length(rows: pl.DataFrame) -> int:
        return int(np.diff(spans.united(rows["start", "end"].to_numpy())).sum())

    return sum(map(length, labels.partition_by("actor"))) > length(labels)


def performers(homes: list[Home]) -> list[Resident]:
    """Each home with its annotated sub-activities as the labels, and those who perform them as subjects."""
    from kb.data.perceived import annotated

    found = []
    for home in (home for home in homes if home.slots):
        steps = {name: rows for name, rows in annotated(home).items() if name in home.tracks}
        if steps:
            times = pl.col("time").to_physical().alias("start"), pl.col("end").to_physical()
            rows = pl.concat(steps.values()).select(*times, "actor", activity="step").sort("start")
            own = rows.drop_nulls("actor").partition_by("actor", as_dict=True)
            subjects = {name: spans.united(each["start", "end"].to_numpy()) for (name,), each in own.items()}
            found.append(Resident(home, None, _labels(rows, spans.united(rows["start", "end"].to_numpy())), subjects))
    return found


def _labels(rows: pl.DataFrame, covered: Ints) -> Labels:
    names = [IDLE, *sorted(rows["activity"].unique())]
    activity = rows["activity"].cast(pl.Enum(names)).to_physical().cast(pl.Int64)
    return Labels(names, rows["start"].to_numpy(), rows["end"].to_numpy(), activity.to_numpy(), covered)


def _turns(rows: pl.DataFrame, actor: str) -> Ints:
    """The time from each of the actor's labels until someone else's begins."""
    edges = np.r_[spans.ALWAYS[0], rows["start"].to_numpy()[1:], spans.ALWAYS[1]]
    return spans.of_mask(rows["actor"].eq_missing(actor).to_numpy(), edges[:-1], edges[1:])
