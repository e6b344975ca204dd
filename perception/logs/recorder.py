"""Home Assistant's recorder database, as written since release 2023.4."""

import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl

from perception.errors import InputError, Place
from perception.logs.document import LogFile
from perception.logs.log import INSTANT, Log, Options
from perception.logs.rows import add_readings, typed

MAGIC = b"SQLite format 3\0"
# last_changed_ts is set only where the state stayed and attributes changed. An empty state is a removed entity.
STATES = """
SELECT state_id, CAST(last_updated_ts AS REAL), CAST(states_meta.entity_id AS TEXT),
    coalesce(nullif(CAST(state AS TEXT), ''), 'unavailable')
FROM states JOIN states_meta USING (metadata_id)
WHERE last_changed_ts IS NULL OR last_changed_ts = last_updated_ts
ORDER BY last_updated_ts, state_id
"""
DESCRIPTIONS = """
SELECT CAST(states_meta.entity_id AS TEXT), CAST(json_extract(shared_attrs, '$.friendly_name') AS TEXT),
    CAST(json_extract(shared_attrs, '$.device_class') AS TEXT)
FROM states JOIN states_meta USING (metadata_id) JOIN state_attributes USING (attributes_id)
WHERE json_valid(shared_attrs) AND state_id IN (SELECT max(state_id) FROM states GROUP BY metadata_id)
"""


def is_database(document: LogFile, options: Options) -> bool:
    """Whether the file is SQLite's. It may be larger than any log, so only its start is read from disk."""
    if document.part:
        return document.raw.startswith(MAGIC)
    with Path(document.file).open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


def read_recorder(document: LogFile, options: Options) -> list[Log]:
    """The changes of state. A row's `line` is its state_id."""
    path = Path(document.file)
    schema = {"line": pl.UInt32, "time": pl.Float64, "source": pl.String, "value": pl.String}
    described = dict.fromkeys(("source", "title", "type"), pl.String)
    # Without a journal nobody is writing, and SQLite need not make files beside it, which a backup's disk may forbid.
    at_rest = not any(Path(f"{path.resolve()}-{journal}").exists() for journal in ("wal", "journal"))
    address = f"{path.resolve().as_uri()}?mode=ro&immutable={at_rest:d}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            rows = pl.DataFrame(database.execute(STATES).fetchall(), schema, orient="row", strict=False)
            details = pl.DataFrame(database.execute(DESCRIPTIONS).fetchall(), described, orient="row")
    except (sqlite3.Error, UnicodeDecodeError) as error:
        message = f"no recorder database of Home Assistant 2023.4 or later ({error}). Download its history as CSV."
        raise InputError(message, Place(str(path))) from None
    seconds = pl.when(pl.col("time").is_between(3e8, 5e9)).then("time")
    rows = rows.with_columns(
        pl.col("line").fill_null(0),
        time=(seconds * 1e6).round().cast(pl.Int64).cast(INSTANT),
        problem=pl.when(seconds.is_null()).then(pl.lit("last_updated_ts is no Unix time")),
    )
    details = details.unique("source", keep="last", maintain_order=True)
    log = Log("recorder")
    rows = rows.join(details, on="source", how="left", maintain_order="left")
    add_readings(log, typed(rows, log, options, str(path)))
    return [log]
