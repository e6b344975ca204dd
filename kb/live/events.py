"""A few readings as events. `Home.stream` does this for columns, which takes too long to set up for one."""

from collections.abc import Sequence

import numpy as np

from kb.ontology.vocabulary import Sensor, Vocabulary
from perception.live.readings import Reading
from reasoning.homes.stream import State, Stream


def events_of(readings: Sequence[Reading], vocabulary: Vocabulary, home: str) -> Stream:
    sensors = {source: vocabulary.sensor(home, source) for source in {each.source for each in readings}}
    rows = [
        (each.time, sensor.number, min(each.certainty, sensor.reliability), *_meaning(each, sensor))
        for each in sorted(readings, key=lambda each: each.time or 0)
        if not (sensor := sensors[each.source]).ignored
    ]
    time, number, certainty, state, value = zip(*rows, strict=True) if rows else [()] * 5
    whole = np.array(time, np.int64), np.array(number, np.int64)
    return Stream(*whole, np.array(state, np.int8), np.array(certainty, float), np.array(value, float), 0 * whole[0])


def _meaning(reading: Reading, sensor: Sensor) -> tuple[int, float]:
    number = reading.number
    if number is None or (number in (0, 1) and not sensor.numeric and sensor.above is None):
        return sensor.words.get(reading.word or f"{int(number or 0)}", State.NONE), np.nan
    return State.NONE if sensor.above is None else int(number > sensor.above), number
