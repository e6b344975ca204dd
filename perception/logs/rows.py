"""Turns rows of text under standard column names into typed readings and labels. Every format ends here."""

from datetime import timedelta
from functools import partial
from itertools import pairwise

import polars as pl

from perception.logs.clock import instants
from perception.logs.log import LABELS, READINGS, REFUSED, SENSORS, Log, Options, shaped
from perception.logs.strays import is_stray
from perception.logs.values import MAX_NAME, certainty, words_and_numbers

LONGEST_PAUSE = timedelta(hours=20)  # Within a run of events that name one activity.
SLICES = 1000


def typed(rows: pl.DataFrame, log: Log, options: Options, file: str) -> pl.DataFrame:
    """The usable rows, with their times and values read. The others go to `log.refused` with the first reason found."""
    return valued(timed(rows, log, options, file), log, file)


def timed(rows: pl.DataFrame, log: Log, options: Options, file: str) -> pl.DataFrame:
    """The rows whose `time` and `end` can be read, each in the zone of `time zone` and `end zone` if there is one."""
    problems = [(pl.col("problem").is_not_null(), pl.col("problem"))] if "problem" in rows else []
    sources = rows.get_column("source", default=None)
    for column in (name for name in ("time", "end") if name in rows):
        zones = rows.get_column(f"{column} zone", default=None)
        reading = partial(instants, rows[column], rows["line"], options, file, sources, zones, log=log)
        read = reading()
        optional = pl.lit(rows[column]).is_null() & pl.lit(column == "end" and "value" in rows)
        problem = f"{column} problem"
        rows = rows.with_columns(read["instant"].alias(column), pl.when(~optional).then(read["problem"]).alias(problem))
        problems.append((pl.col(problem).is_not_null(), pl.col(problem).cast(pl.String)))
        if column == "end":
            ends = [read["early"], read["late"]]
            if "same_date" in rows:
                ends.append(reading(days_later=1).select(pl.coalesce("early", "instant")).to_series())
            rows = rows.with_columns(end=_after_start(ends))
            problems.append((pl.col("end") < pl.col("time"), pl.lit("it ends before it starts")))
            continue
        log.wall_clock += _line_ranges(rows["line"], read["local"])
        if read["guessed"].any():
            line = rows["line"].filter(read["guessed"])[0]
            log.notes.append(f"line {line} is in the hour that clocks repeat; it is read as the first of the two.")
    reason = "its time is over a year from the other rows; correct it or, if it is right, give it a file of its own"
    problems.append((is_stray(rows), pl.lit(reason)))
    return _without_problems(rows, problems, log)


def valued(rows: pl.DataFrame, log: Log, file: str) -> pl.DataFrame:
    """The rows whose name, value and certainty can be read."""
    name, what = ("source", "sensor") if "source" in rows else ("activity", "activity")
    problems = [
        (pl.col(name).is_null(), pl.lit(f"no {what} is named")),
        (pl.col(name).str.len_bytes() > MAX_NAME, pl.lit(f"a name over {MAX_NAME} bytes")),
    ]
    if "value" in rows:
        problems.append((pl.col("value").is_null(), pl.lit("no value is given")))
        rows = rows.hstack(words_and_numbers(rows, file))
    if "certainty" in rows:
        rows = rows.with_columns(certainty=certainty(pl.col("certainty")))
        problems.append((pl.col("certainty").is_null(), pl.lit("the certainty is no number from 0 to 1")))
    texts = [column for column in ("source", "value", "activity", "actor", "rest") if column in rows]
    broken = pl.any_horizontal(pl.col(texts).str.ends_with("\ufffd"))
    problems.append((broken, pl.lit("it is cut off inside a letter")))
    return _without_problems(rows, problems, log)


def _without_problems(rows: pl.DataFrame, problems: list[tuple[pl.Expr, pl.Expr]], log: Log) -> pl.DataFrame:
    """The rows that have none of the problems, each of which is a test and a reason."""
    faults = rows.select(pl.any_horizontal(test for test, _ in problems)).to_series().fill_null(False)
    if not faults.any():
        return rows
    reasons = (pl.when(test).then(reason) for test, reason in problems)
    refuse(log, rows.filter(faults).with_columns(reason=pl.coalesce(reasons)))
    bounds = [-1, *faults.arg_true(), rows.height]
    # Slices copy nothing, but many of them are slow.
    if len(bounds) >= SLICES:
        return rows.filter(~faults)
    return pl.concat(rows[fault + 1 : next_fault] for fault, next_fault in pairwise(bounds))


def _line_ranges(lines: pl.Series, chosen: pl.Series) -> list[tuple[int, int]]:
    """The first and last line of each run of chosen rows."""
    if not chosen.any():
        return []
    rows = pl.DataFrame({"line": lines, "chosen": chosen}).drop_nulls()
    if rows["chosen"].all():
        return rows.select(first=pl.col("line").min(), last=pl.col("line").max()).rows()
    rows = rows.sort("line").with_columns(run=pl.col("chosen").rle_id()).filter("chosen")
    ranges = rows.group_by("run", maintain_order=True).agg(first=pl.col("line").min(), last=pl.col("line").max())
    return ranges.drop("run").rows()


def _after_start(ends: list[pl.Series]) -> pl.Expr:
    """Of the instants that an end could mean, the first that is not before the start.

    They are the two passes of an hour that clocks repeat and, where a diary gives one date for a night, the next day.
    """
    possible = (pl.coalesce(pl.lit(end), "end") for end in ends)
    return pl.coalesce(*(pl.when(end >= pl.col("time")).then(end) for end in possible), "end")


def refuse(log: Log, rows: pl.DataFrame) -> None:
    """Keeps the rows aside in the log, each with its `line` and `reason`."""
    log.refused = pl.concat([log.refused, shaped(rows, REFUSED)]).unique(maintain_order=True).sort("line")


def add_readings(log: Log, rows: pl.DataFrame) -> None:
    """Adds typed rows as readings. Without a value a row is an activation, which lasts until its end if it has one."""
    if "value" not in rows:
        rows = rows.with_columns(word=pl.lit("on"), end=pl.col("end" if "end" in rows else "time"))
    log.readings = shaped(rows, READINGS).with_columns(pl.col("certainty").fill_null(1))
    described = rows.select(name for name in SENSORS if name in rows).group_by("source", maintain_order=True)
    log.sensors = shaped(described.agg(pl.all().drop_nulls().first()), SENSORS)


def add_labels(log: Log, rows: pl.DataFrame) -> None:
    """Adds typed rows as labels."""
    log.labels = pl.concat([log.labels, shaped(rows, LABELS)])


def runs(rows: pl.DataFrame, sampled: bool = False) -> pl.DataFrame:
    """Labels from rows that each name an activity: a run lasts from its first row to its last.

    Where the rows are regular samples, the last one lasts as long as the others.
    """
    rows = shaped(rows, LABELS).sort("actor", "time", maintain_order=True)
    step = pl.col("time").diff().over("actor").median() if sampled else pl.duration()
    rows = rows.with_columns(end=pl.coalesce("end", pl.col("time") + step.fill_null(pl.duration())))
    longest_pause = pl.min_horizontal(10 * step, LONGEST_PAUSE) if sampled else LONGEST_PAUSE
    pause = (pl.col("time") - pl.col("end").shift(1)).over("actor") > longest_pause
    rows = rows.with_columns(paused=pause.fill_null(False).cum_sum())
    labels = rows.group_by(run=pl.struct("actor", "activity", "paused").rle_id(), maintain_order=True).agg(
        pl.col("line", "time", "activity", "actor").first(), pl.col("end").max()
    )
    return labels.drop_nulls("activity")


def changes(rows: pl.DataFrame, sensors: dict[str, str]) -> pl.DataFrame:
    """One row a reading, from one column a sensor: a cell counts where it differs from the one above.

    Where the rows have an `owner`, such as a room or a device, each owner has sensors of its own.
    """
    rows = rows.sort("time", maintain_order=True)
    kept = [name for name in ("line", "time", "actor", "certainty", "room", "owner") if name in rows]
    above = pl.col("value").shift(1).over("owner") if "owner" in rows else pl.col("value").shift(1)
    readings = pl.concat(
        rows.select(*kept, source=pl.lit(name), value=pl.col(column))
        .drop_nulls("value")
        .filter(pl.col("value").ne_missing(above))
        for column, name in sensors.items()
    )
    if "owner" in rows:
        readings = readings.with_columns(source=pl.concat_str("owner", "source", separator="_", ignore_nulls=True))
    return readings.sort("time", maintain_order=True)
