"""What a study counts, for each day and activity."""

from datetime import time
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kb.data.days import days_between
from perception.errors import InputError
from reasoning.engine.interpretation import Floats, Ints
from reasoning.spans import MINUTE

if TYPE_CHECKING:
    from kb.recognition import Recognition

SCHEMA = pl.Schema({
    "day": pl.Date, "activity": pl.String, "minutes": pl.Float64, "episodes": pl.UInt32,
    "first_start": pl.Int64, "last_end": pl.Int64, "coverage": pl.Float64,
})  # fmt: skip


def time_of_day(text: str) -> time:
    try:
        return time.fromisoformat(text.zfill(5) if ":" in text else text.zfill(2)).replace(tzinfo=None)
    except ValueError:
        raise InputError(f"{text} is no time of day. Write it as 12:00.") from None


def daily(recognition: "Recognition", begin: time) -> pl.DataFrame:
    """A minute counts for its innermost activity, and an episode for the day on which it starts.

    A day without data has no minutes, which is not the same as 0.
    """
    known = recognition.known
    if not len(known):
        return SCHEMA.to_frame()
    dates, bounds = days_between(known[0, 0], known[-1, 1] - 1, recognition.home.zone, begin)
    coverage = time_between(known, bounds) / np.diff(bounds)
    minutes = pl.concat(
        pl.DataFrame(
            {"day": dates, "minutes": time_between(recognition.time_of(index), bounds) / MINUTE, "coverage": coverage}
        ).with_columns(activity=pl.lit(name))
        for index, name in enumerate(recognition.names)
        if index
    )
    instances = recognition.instances
    day = pl.Series(dates).gather(np.searchsorted(bounds, instances["start"], side="right") - 1)
    episodes = instances.with_columns(day=day).group_by("day", "activity")
    episodes_by_day = episodes.agg(episodes=pl.len(), first_start=pl.col("start").min(), last_end=pl.col("end").max())
    table = minutes.join(episodes_by_day, on=["day", "activity"], how="left").sort("day", "activity")
    seen = pl.when(pl.col("coverage") > 0)
    table = table.with_columns(seen.then(pl.col("minutes").round(2)), seen.then(pl.col("episodes").fill_null(0)))
    return table.with_columns(pl.col("coverage").round(4)).select(SCHEMA.names())


def time_between(spans: Ints, bounds: Ints) -> Floats:
    """How much of the spans lies between each two neighbouring bounds."""
    if not len(spans):
        return np.zeros(len(bounds) - 1)
    total = np.cumsum(np.diff(spans, axis=1))
    elapsed: Floats = np.interp(bounds, spans.ravel(), np.column_stack([np.r_[0, total[:-1]], total]).ravel())
    return np.diff(elapsed)
