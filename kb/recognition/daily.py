"""What a study counts, for each day and activity."""

from datetime import date, time
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kb.support.days import days_between
from perception.errors import InputError
from reasoning import spans
from reasoning.arrays import Floats, Ints

if TYPE_CHECKING:
    from kb.recognition.run import Recognition

SCHEMA = pl.Schema({
    "day": pl.Date, "activity": pl.String, "minutes": pl.Float64, "episodes": pl.UInt32,
    "first_start": pl.Int64, "last_end": pl.Int64, "coverage": pl.Float64, "unavailable": pl.String,
})  # fmt: skip


def time_of_day(text: str) -> time:
    """The time of day that a user wrote as 12:00, 9:30 or 7."""
    try:
        return time.fromisoformat(text.zfill(5) if ":" in text else text.zfill(2)).replace(tzinfo=None)
    except ValueError:
        raise InputError(f"{text} is no time of day. Write it as 12:00.") from None


def daily(recognition: "Recognition", begin: time) -> pl.DataFrame:
    """A row for each day and activity, with the columns of `SCHEMA`. Days start at `begin`.

    A minute counts for its innermost activity, and an episode for the day on which it starts. A day without data has
    null minutes, which is not the same as 0. So has an activity that was not found, if its coverage is a half or less.
    """
    heard = recognition.heard
    if not len(heard):
        return SCHEMA.to_frame()
    dates, bounds = days_between(heard[0, 0], heard[-1, 1] - 1, recognition.home.zone, begin)
    minutes = pl.concat(_by_day(recognition, activity, dates, bounds) for activity in range(1, len(recognition.names)))
    instances = recognition.instances
    day = pl.Series(dates).gather(np.searchsorted(bounds, instances["start"], side="right") - 1)
    episodes = instances.with_columns(day=day).group_by("day", "activity")
    episodes_by_day = episodes.agg(episodes=pl.len(), first_start=pl.col("start").min(), last_end=pl.col("end").max())
    table = minutes.join(episodes_by_day, on=["day", "activity"], how="left").sort("day", "activity")
    measured = pl.when("is_measured")
    table = table.with_columns(
        measured.then(pl.col("minutes").round(2)), measured.then(pl.col("episodes").fill_null(0))
    )
    return table.with_columns(pl.col("coverage").round(4)).select(SCHEMA.names())


def _by_day(recognition: "Recognition", activity: int, dates: list[date], bounds: Ints) -> pl.DataFrame:
    """One activity's minutes. Its coverage is the share of the day with data from every sensor that it needs."""
    outages = recognition.outages_for(activity)
    lost = np.concatenate([spans.united([]), *outages.values()])
    if activity in recognition.unseen and not len(recognition.time_of(activity)):
        lost = recognition.heard
    covered = time_between(spans.without(recognition.heard, lost), bounds)
    minutes = time_between(recognition.time_of(activity), bounds) / spans.MINUTE
    lost_by_day = {source: time_between(time, bounds) for source, time in sorted(outages.items())}
    unavailable = [
        "; ".join(source for source, lost in lost_by_day.items() if lost[day]) or None for day in range(len(dates))
    ]
    return pl.DataFrame(
        {
            "day": dates,
            "activity": recognition.names[activity],
            "minutes": minutes,
            "coverage": covered / np.diff(bounds),
            "unavailable": pl.Series(unavailable, dtype=pl.String),
            "is_measured": (minutes > 0) | (covered > np.diff(bounds) / 2),
        }
    )


def time_between(time: Ints, bounds: Ints) -> Floats:
    """How much of the spans of time lies between each two neighbouring bounds."""
    if not len(time):
        return np.zeros(len(bounds) - 1)
    total = np.cumsum(np.diff(time, axis=1))
    elapsed: Floats = np.interp(bounds, time.ravel(), np.column_stack([np.r_[0, total[:-1]], total]).ravel())
    return np.diff(elapsed)
