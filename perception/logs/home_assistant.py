"""Rows in exports of Home Assistant that are no changes of state."""

from datetime import timedelta

import polars as pl

from perception.errors import Place
from perception.logs.cells import Header
from perception.logs.columns import plain
from perception.logs.log import Log, UnknownFormat

HOUR = timedelta(hours=1)
FEWEST_HOURS = 24


def without_attributes(rows: pl.DataFrame, header: Header, log: Log) -> pl.DataFrame:
    """The rows of its InfluxDB export that give an entity's own value: the number if there is one, else the word."""
    if not {"_field", "domain", "entity_id"} <= set(header.cells) or not {"quantity", "source"} <= set(rows.columns):
        return rows
    rank = pl.col("quantity").replace_strict({"value": 0, "state": 1}, default=None)
    is_own_value = (rank == rank.min().over("source", "time")).fill_null(False)
    kept = rows.filter(is_own_value | rank.is_null().all().over("source"))
    if kept.height < rows.height:
        log.notes.append(f"left out {rows.height - kept.height:,} rows that give attributes or repeat a state.")
    return kept


def without_statistics(rows: pl.DataFrame, header: Header, log: Log, file: str) -> pl.DataFrame:
    """The typed rows of its history, without the hourly means that stand in for the time before its recorder's."""
    if [plain(cell) for cell in header.cells[:3]] != ["entity id", "state", "last changed"] or "number" not in rows:
        return rows
    time = pl.col("time")
    hourly = (time.to_physical() % (HOUR // timedelta(microseconds=1)) == 0) & pl.col("number").is_not_null()
    if rows.select(hourly.sum()).item() < FEWEST_HOURS:
        return rows
    first_state = pl.when(~hourly).then(time).min().over("source")
    rows = rows.with_columns(early=hourly & (time < first_state).fill_null(True))
    early = pl.col("early")
    kept = rows.filter(~(early & (early.sum().over("source") >= FEWEST_HOURS))).drop("early")
    if kept.is_empty():
        message = "Home Assistant's statistics: hourly means, not events. Download days that its recorder still holds."
        raise UnknownFormat(message, Place(file))
    if kept.height < rows.height:
        log.notes.append(f"left out {rows.height - kept.height:,} hourly means from before the first recorded state.")
    return kept
