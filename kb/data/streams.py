"""Turns stored readings into the stream of events that rules see."""

from dataclasses import fields

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kb.ontology.sensor import Sensor
from reasoning.arrays import Floats, Ints
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream


def stream_of(readings: pl.DataFrame, sensors: dict[str, Sensor], certainty: pl.Expr) -> Stream:
    """The events of the readings, in order of time. `sensors` gives the sensor for each source.

    An interval is two events. Overlapping intervals of one sensor are united.
    """
    source = readings["source"].cast(pl.Enum(list(sensors))).to_physical().to_numpy().astype(np.intp)
    numbers = np.array([sensor.number for sensor in sensors.values()], np.int64)
    state, value = _states(readings, list(sensors.values()), source)
    rows = readings.select(pl.col("time", "end").to_physical(), certainty).with_row_index("row")
    rows = rows.with_columns(sensor=numbers[source], state=state, value=value)
    ignored = [sensor.number for sensor in sensors.values() if sensor.ignored]
    if ignored:
        rows = rows.filter(~pl.col("sensor").is_in(ignored))
    if rows["end"].null_count() < rows.height:
        rows = pl.concat([rows.filter(pl.col("end").is_null()), _starts_and_ends(rows.drop_nulls("end"))])
    if not rows["time"].is_sorted():
        rows = rows.sort("time", maintain_order=True)
    # Writable, or numba would compile each kernel again for read-only arrays.
    return Stream(*(rows[field.name].to_numpy(writable=True) for field in fields(Stream)))


def imputed_stream(imputed: pl.DataFrame, sensors: dict[str, Sensor], certainty: pl.Expr, first_row: int) -> Stream:
    """The events of imputed readings, whose rows are counted from `first_row`."""
    numbers = {source: sensor.number for source, sensor in sensors.items()}
    states = {"on": State.ON.value, "off": State.OFF.value}
    columns = imputed.select(
        pl.col("time").to_physical(),
        pl.col("source").replace_strict(numbers, return_dtype=pl.Int64),
        pl.col("word").replace_strict(states, default=State.NONE.value, return_dtype=pl.Int8),
        certainty,
        "number",
        pl.int_range(pl.len()).alias("row") + first_row,
    )
    return Stream(*(column.to_numpy() for column in columns))


def _states(readings: pl.DataFrame, sensors: list[Sensor], source: Ints) -> tuple[NDArray[np.int8], Floats]:
    """The state that each reading reports, and its value if it is a measurement. `source` indexes `sensors`."""
    words = sorted({word for sensor in sensors for word in sensor.words} | {"0", "1"})
    # Sensors × words. The last column stands for any other word, and for none.
    table = [[sensor.words.get(word, State.NONE) for word in (*words, "")] for sensor in sensors]
    meanings = np.array(table, np.int8).reshape(-1, len(words) + 1)
    word = readings["word"].cast(pl.Enum(words), strict=False).to_physical().cast(pl.Int64).fill_null(len(words))
    state = meanings.ravel()[source * (len(words) + 1) + word.to_numpy()]

    value = readings["number"].to_numpy(writable=True)
    numeric_rows = np.flatnonzero(readings["number"].is_not_null())
    numeric_source = source[numeric_rows]
    number = value[numeric_rows]
    threshold = np.array([sensor.above for sensor in sensors], np.float64)[numeric_source]
    state[numeric_rows[number > threshold]] = State.ON
    state[numeric_rows[number <= threshold]] = State.OFF

    # From a sensor that measures nothing, 0 and 1 are words.
    measures = np.array([sensor.numeric or sensor.above is not None for sensor in sensors], bool)[numeric_source]
    for bit in (0, 1):
        is_word = ~measures & (number == bit)
        state[numeric_rows[is_word]] = meanings[numeric_source[is_word], words.index(str(bit))]
        value[numeric_rows[is_word]] = np.nan
    return state, value


def _starts_and_ends(intervals: pl.DataFrame) -> pl.DataFrame:
    """Two events for each run of overlapping intervals of one sensor and state."""
    kind = "sensor", "state"
    reached = pl.col("end").cum_max().shift(1).over(kind)
    intervals = intervals.sort("time", maintain_order=True)
    intervals = intervals.with_columns(run=(pl.col("time") >= reached).fill_null(True).cum_sum().over(kind))
    starts = intervals.group_by(*kind, "run", maintain_order=True).agg(
        pl.col("row", "time", "value").first(), pl.col("end", "certainty").max()
    )
    starts = starts.select(intervals.drop("run").columns).with_row_index("order")
    # The end is certain even where the interval is not: if the sensor was never on, turning off changes nothing.
    ends = starts.with_columns(time="end", state=pl.lit(State.OFF.value, pl.Int8), value=np.nan, certainty=1.0)
    return pl.concat([starts, ends]).sort("order", maintain_order=True).drop("order")
