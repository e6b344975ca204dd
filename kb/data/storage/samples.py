"""Makes several tables with one column a sensor say what a single table of all their rows would."""

import numpy as np
import polars as pl

from reasoning import spans


def without_restated(readings: pl.DataFrame, sampled: list[int], observed: list[list[int]]) -> pl.DataFrame:
    """The readings but for those with which a `sampled` group only repeats the state that another left a sensor in.

    After time that nothing observed, the state is news again.
    """
    stretch = np.searchsorted(spans.united(observed).ravel(), readings["time"].to_physical().to_numpy(), side="right")
    in_order = (
        readings.with_row_index("index").with_columns(stretch=stretch).sort("source", "time", maintain_order=True)
    )
    same = (pl.col(name).eq_missing(pl.col(name).shift(1)) for name in ("source", "stretch", "word", "number"))
    group = pl.col("group")
    restated = in_order.filter(*same, group.is_in(sampled), group != group.shift(1))["index"]
    return readings.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(restated.implode()))


def joined_labels(labels: pl.DataFrame, sampled: list[int]) -> pl.DataFrame:
    """The labels, with each that the start or end of a `sampled` group cut in two made whole again."""
    is_sampled = pl.col("group").is_in(sampled)
    reached = pl.col("end").cum_max().shift(1).over("activity", "actor")
    pieces = labels.filter(is_sampled).sort("time", maintain_order=True)
    pieces = pieces.with_columns(begins=(pl.col("time") > reached).fill_null(True))
    run = pl.col("begins").cum_sum().over("activity", "actor").alias("run")
    whole = pieces.group_by("activity", "actor", run, maintain_order=True).agg(
        pl.col("line", "time", "file", "group").first(), pl.col("end").max()
    )
    return pl.concat([labels.filter(~is_sampled), whole.select(labels.columns)])
