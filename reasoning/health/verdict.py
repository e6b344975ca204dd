"""What is wrong with a home's data, and the events as rules may then see them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from reasoning import spans
from reasoning.arrays import Ints
from reasoning.health.expectations import Expectations
from reasoning.health.faults import NEGLIGIBLE, Fault, chattering, dead, stuck, with_likelihood
from reasoning.health.outline import Outline, outline_of
from reasoning.health.silences import Signs, SilenceJudge, Silences, lively_hours, signs_of_life, without_monologues
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream
from reasoning.spans import ALWAYS


@dataclass(frozen=True)
class Health:
    """A home's silences and its sensors' faults, judged from the ontology and its own history, and from no label."""

    silences: Silences = field(default_factory=lambda: Silences(spans.united([]), spans.united([]), ALWAYS[1], 0))
    faults: list[Fault] = field(default_factory=list)

    def has_effect_of(self, other: "Health") -> bool:
        """Whether both give the same recordings."""
        return self.faults == other.faults and np.array_equal(self.silences.unexplained, other.silences.unexplained)

    def mended_by(self, imputed: Stream) -> "Health":
        """This health without the faults that were only a missing off, which imputation has supplied."""
        offs = imputed.where(imputed.state == State.OFF)
        lasting = [
            fault
            for fault in self.faults
            if fault.kind != "stuck" or not _during([fault], offs.sensor, offs.time).any()
        ]
        return replace(self, faults=lasting)

    def marked(self, stream: Stream) -> Stream:
        """The stream with a `FAULTY` event where each fault begins, and without the readings that are not believed."""
        if not self.faults:
            return stream
        believed = np.ones(len(stream.time), bool)
        markers = [Stream.empty()]
        for fault in self.faults:
            first, last = np.searchsorted(stream.time, (fault.start, fault.end))
            events = first + np.flatnonzero(stream.sensor[first:last] == fault.sensor)
            if fault.kind != "dead":
                believed[events] = False
            elif fault.likelihood:  # Its last change was a true one; what follows only repeats it.
                believed[events[stream.time[events] > fault.start]] = False
            needs_marker = fault.kind != "dead" or fault.likelihood >= NEGLIGIBLE
            begins_in_stream = first < len(stream.time) and stream.time[0] <= fault.start
            if needs_marker and begins_in_stream:
                row = stream.row[events[0] if len(events) else first]
                markers.append(_marker(fault, row))
        return Stream.concatenated(markers).merged(stream if believed.all() else stream.where(believed))


def _marker(fault: Fault, row: int) -> Stream:
    """The one event that says that a fault begins. `row` is the reading with which it does."""
    return Stream(
        time=np.array([fault.start]),
        sensor=np.array([fault.sensor]),
        state=np.array([State.FAULTY], np.int8),
        certainty=np.array([fault.likelihood]),
        value=np.array([np.nan]),
        row=np.array([row]),
    )


def judge(streams: Iterable[Stream], observed: Ints, expectations: Expectations, fixed_limit: int | None) -> Health:
    """The health of a home, from all its events in consecutive streams, and the time of which its files speak."""
    outline = outline_of(streams)
    outline = outline.where(spans.contain(observed, outline.time))
    readings = np.sort(outline.time)
    if not len(readings):
        return Health()

    def judged(believed: Outline) -> tuple[Signs, Silences]:
        signs = signs_of_life(believed, expectations)
        if not fixed_limit:
            signs = without_monologues(signs, expectations)
        return signs, SilenceJudge(signs, observed, expectations, fixed_limit).judged(readings)

    signs, silences = judged(outline)
    heard = spans.without(observed, [*silences.unexplained, (readings[-1] + 1, ALWAYS[1])])
    by_sensor = dict(outline.by_sensor())
    faults: list[Fault] = []
    chatter: list[Fault] = []
    for sensor, events in by_sensor.items():
        faults += stuck(sensor, events, expectations[sensor], heard)
        chatter += chattering(sensor, events, expectations[sensor])
    switches = np.flatnonzero(np.bincount(outline.sensor[outline.state <= State.ON]))
    faults += _of_a_minority(chatter, len(switches))
    if faults:  # A sick sensor's readings are no signs of life, and may have hidden a silence.
        signs, silences = judged(_without_later_readings(outline, faults))
    lively = lively_hours(signs)
    explained = {(fault.sensor, fault.end) for fault in faults}  # A stuck sensor is quiet, but is not also dead.
    for sensor, events in by_sensor.items():
        deaths = dead(sensor, events, expectations[sensor], lively)
        faults += (fault for fault in deaths if (sensor, fault.end) not in explained)
    faults = [with_likelihood(fault, by_sensor[fault.sensor], expectations[fault.sensor]) for fault in faults]
    return Health(silences, sorted(faults, key=lambda fault: (fault.start, fault)))


def _of_a_minority(chatter: list[Fault], sensors: int) -> list[Fault]:
    """The faults that at most half of the sensors have at once. Where most are that busy, the place is."""
    starts = np.array([fault.start for fault in chatter], np.int64)
    ends = np.array([fault.end for fault in chatter], np.int64)
    middles = (starts + ends) // 2
    at_once = np.searchsorted(np.sort(starts), middles, "right") - np.searchsorted(np.sort(ends), middles, "right")
    return [fault for fault, count in zip(chatter, at_once, strict=True) if 2 * count <= sensors]


def _without_later_readings(outline: Outline, faults: list[Fault]) -> Outline:
    """The outline without the readings during faults. The one with which a fault begins may be true, and stays."""
    later = [fault._replace(start=fault.start + 1) for fault in faults]
    return outline.where(~_during(later, outline.sensor, outline.time))


def _during(faults: list[Fault], sensor: Ints, time: Ints) -> NDArray[np.bool_]:
    """Which of the events fall into a fault of their sensor."""
    inside = np.zeros(len(time), bool)
    for sick in {fault.sensor for fault in faults}:
        events = np.flatnonzero(sensor == sick)
        times = spans.united([(fault.start, fault.end) for fault in faults if fault.sensor == sick])
        inside[events] = spans.contain(times, time[events])
    return inside
