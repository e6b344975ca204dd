"""A few readings as events. `Home.stream` does this for columns, which takes too long to set up for one."""

from collections.abc import Sequence

import numpy as np

from kb.ontology.sensor import Sensor
from kb.ontology.vocabulary import Vocabulary
from perception.live.readings import Reading
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream


def events_of(readings: Sequence[Reading], vocabulary: Vocabulary, home: str) -> Stream:
    """The events of the readings in order of time, but for those of ignored sensors."""
    sensors = {source: vocabulary.sensor(home, source) for source in {reading.source for reading in readings}}
    rows = []
    for reading in sorted(readings, key=lambda reading: reading.time or 0):
        sensor = sensors[reading.source]
        if not sensor.ignored:
            state, value = _meaning(reading, sensor)
            rows.append((reading.time, sensor.number, state, min(reading.certainty, sensor.reliability), value))
    times, numbers, states, certainties, values = zip(*rows, strict=True) if rows else [()] * 5
    return Stream(
        time=np.array(times, np.int64),
        sensor=np.array(numbers, np.int64),
        state=np.array(states, np.int8),
        certainty=np.array(certainties, float),
        value=np.array(values, float),
        row=np.zeros(len(rows), np.int64),
    )


def _meaning(reading: Reading, sensor: Sensor) -> tuple[int, float]:
    """The state that a reading reports, and its value if it is a measurement. 0 and 1 may be words."""
    number = reading.number
    if number is None or (number in (0, 1) and not sensor.numeric and sensor.above is None):
        return sensor.words.get(reading.word or f"{int(number or 0)}", State.NONE), np.nan
    return State.NONE if sensor.above is None else int(number > sensor.above), number
