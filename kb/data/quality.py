"""How well each sensor of a home has been reporting."""

from dataclasses import dataclass

import numpy as np

from kb.data.home import Home
from reasoning import spans
from reasoning.arrays import Ints
from reasoning.homes.event_state import State


@dataclass(frozen=True)
class SensorHistory:
    """One sensor's history. Times are microseconds, and `on` has a start and end for each activation."""

    source: str
    events: int
    undeclared: list[int]  # When it said a word that is neither on nor off.
    on: Ints
    unavailable: Ints  # By its own report, or through a fault.
    longest_on: int


def sensor_histories(home: Home) -> list[SensorHistory]:
    """The history of each sensor that has readings, in order of name."""
    stream = home.real.stream
    if not len(stream.time):
        return []
    faults = home.health.faults
    order = np.argsort(stream.sensor.astype(np.min_scalar_type(stream.sensor.max())), kind="stable")
    sources = {sensor.number: source for source, sensor in reversed(home.sensors.items())}
    ends = np.array([recording.end for recording in home.recordings] + [stream.time[-1] + 1])
    histories = []
    for events in np.split(order, np.flatnonzero(np.diff(stream.sensor[order])) + 1):
        time = stream.time[events]
        state = stream.state[events]
        sensor = stream.sensor[events[0]]
        next_event = np.r_[time[1:], ends[-1]]
        recording_end = ends[np.searchsorted(ends[:-1], time, side="right")]
        until = np.minimum(next_event, recording_end)
        # A sensor that never reports off only says when it fires.
        held = (state == State.ON) & (state == State.OFF).any()
        shown = (state == State.ON) | (state == State.NONE)
        faulty = [(fault.start, min(fault.end, ends[-1])) for fault in faults if fault.sensor == sensor]
        reported = np.column_stack([time, until])[state == State.UNAVAILABLE]
        steady = spans.united(np.column_stack([time, until])[held])
        histories.append(
            SensorHistory(
                source=sources[sensor],
                events=len(events),
                undeclared=time[(state == State.NONE) & np.isnan(stream.value[events])].tolist(),
                on=np.column_stack([time, np.where(held, until, time)])[shown],
                unavailable=spans.united(np.concatenate([reported, spans.united(faulty)])),
                longest_on=int(np.diff(steady).max(initial=0)),
            )
        )
    return sorted(histories, key=lambda history: history.source.casefold())
