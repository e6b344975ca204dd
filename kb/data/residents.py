"""Whose labels a model is learned from and scored on."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kb.data.home import Home
from reasoning import spans
from reasoning.arrays import Ints
from reasoning.homes.domain import IDLE
from reasoning.learning.labels import Labels


class Resident(NamedTuple):
    """One person's labels in a home.

    `subjects` are the people who take turns as this resident, such as a study's participants, with their time.
    """

    home: Home
    actor: str | None
    labels: Labels
    subjects: dict[str, Ints]


def residents(homes: list[Home], span: tuple[int, int], actor: str | None) -> list[Resident]:
    """Those with labels in the span, or only this actor. People whose labels overlap in time are kept apart."""
    return [resident for home in homes if home.recordings for resident in _residents_of(home, span, actor)]


def _residents_of(home: Home, span: tuple[int, int], actor: str | None) -> Iterator[Resident]:
    rows = home.bound_labels.filter(pl.col("activity").is_not_null(), pl.col("activity") != IDLE)
    rows_by_actor = _by_actor(rows)
    covered = {name: home.covered if name is None else home.covered_for(name) for name in rows_by_actor}
    together = live_together(rows)
    turns = {}
    if not together:
        turns = {name: spans.without(covered[name], spans.complement(_turns(rows, name))) for name in covered if name}
    if not together and not actor:  # Those who take turns count as one resident.
        rows_by_actor = {None: rows}
    for name, their_rows in rows_by_actor.items():
        time = turns[name] if name in turns else covered.get(name, home.covered)
        labels = _labels(their_rows, time).within(span)
        if actor in (None, name) and len(labels.start):
            yield Resident(home, name, labels, {} if actor else turns)


def live_together(labels: pl.DataFrame) -> bool:
    """Whether the labels of two actors overlap in time."""

    def duration(rows: pl.DataFrame) -> int:
        return int(np.diff(_time_of(rows)).sum())

    return sum(map(duration, labels.partition_by("actor"))) > duration(labels)


def performers(homes: list[Home]) -> list[Resident]:
    """Each home with its annotated sub-activities as the labels, and those who perform them as subjects."""
    from kb.data.perceived import annotated

    people = []
    for home in homes:
        if home.positions is None:
            continue
        steps = [rows for name, rows in annotated(home).items() if name in home.tracks]
        if steps:
            times = pl.col("time").to_physical().alias("start"), pl.col("end").to_physical()
            rows = pl.concat(steps).select(*times, "actor", activity="step").sort("start")
            subjects = {name: _time_of(theirs) for name, theirs in _by_actor(rows.drop_nulls("actor")).items()}
            people.append(Resident(home, None, _labels(rows, _time_of(rows)), subjects))
    return people


def _by_actor(rows: pl.DataFrame) -> dict[Any, pl.DataFrame]:
    return {name: theirs for (name,), theirs in rows.partition_by("actor", as_dict=True).items()}


def _time_of(rows: pl.DataFrame) -> Ints:
    return spans.united(rows["start", "end"].to_numpy())


def _labels(rows: pl.DataFrame, covered: Ints) -> Labels:
    names = [IDLE, *sorted(rows["activity"].unique())]
    activity = rows["activity"].cast(pl.Enum(names)).to_physical().cast(pl.Int64)
    return Labels(names, rows["start"].to_numpy(), rows["end"].to_numpy(), activity.to_numpy(), covered)


def _turns(rows: pl.DataFrame, actor: str) -> Ints:
    """The time from each of the actor's labels until someone else's begins."""
    edges = np.r_[spans.ALWAYS[0], rows["start"].to_numpy()[1:], spans.ALWAYS[1]]
    return spans.covered_by_windows(rows["actor"].eq_missing(actor).to_numpy(), edges[:-1], edges[1:])
