"""Times that were written without an offset, and so mean another instant once the workspace's zone is corrected."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from kb.support.times import EPOCH, local
from reasoning import spans

WALL_CLOCK = "wall_clock"  # The stored column that tells such rows from the others.
SKIPPED = "clocks in "  # How the reason begins for which a row is kept aside, if its time never was.


def marked(rows: pl.DataFrame, numbers: pl.Series, ranges: Sequence[Sequence[int]]) -> pl.DataFrame:
    """The rows with that column, which is true where their number is from the first to the last of a range."""
    within = spans.united(np.array(ranges, np.int64).reshape(-1, 2) + np.array([0, 1]))
    return rows.with_columns(pl.Series(WALL_CLOCK, spans.contain(within, numbers.to_numpy())))


def moved(span: Sequence[int], old: str, new: str) -> list[int]:
    """The span in which clocks in the new zone show what those in the old one did, both passes of an hour included."""
    if old == new:
        return list(span)
    return [min(_instants(span[0], old, new)), max(_instants(span[1], old, new))]


def _instants(time: int, old: str, new: str) -> list[int]:
    with suppress(OverflowError):  # An open end.
        passes = (local(time, old).replace(tzinfo=ZoneInfo(new), fold=fold) for fold in (0, 1))
        return [(shown - EPOCH) // timedelta(microseconds=1) for shown in passes]
    return [time]
