"""How well each sensor of a home has been reporting."""

from dataclasses import dataclass

import numpy as np

from kb.data.home import Home
from reasoning import spans
from reasoning.engine.interpretation import Ints
from reasoning.homes.stream import State

STUCK = 48 * spans.HOUR
SILENT = 72 * spans.HOUR
UNUSUAL = 3  # A silence counts if it is this many times the sensor's longest other one.


@dataclass(frozen=True)
class Track:
    """One sensor's history. Times are microseconds, and `on` has a start and end for each activation."""

    source: str
    events: int
    undeclared: list[int]  # When it said a word that is neither on nor off.
    on: Ints
    unavailable: Ints
    longest_on: tuple[int, int]
    silent_since: int | None  # Its last event, if it has since been quiet for unusually long while others reported.

    @property
    def stuck(self) -> bool:
        return self.longest_on[1] - self.longest_on[0] > STUCK


def tracks(home: Home) -> list[Track]:
    stream = home.real.stream
    if not len(stream.time):
        return []
    order = np.argsort(stream.sensor.astype(np.min_scalar_type(stream.sensor.max())), kind="stable")
    numbers = {home.vocabulary.sensor(home.name, source).number: source for source in reversed(home.sources)}
    ends = np.array([each.end for each in home.recordings] + [stream.time[-1] + 1])
    found = []
    for own in np.split(order, np.flatnonzero(np.diff(stream.sensor[order])) + 1):
        time, state = stream.time[own], stream.state[own]
        until = np.minimum(np.r_[time[1:], ends[-1]], ends[np.searchsorted(ends[:-1], time, side="right")])
        lasting = np.column_stack([time, until])
        # A sensor that never reports off only says when it fires.
        held = (state == State.ON) & (state == State.OFF).any()
        on = np.column_stack([time, np.where(held, until, time)])[(state == State.ON) | (state == State.NONE)]
        steady = spans.united(lasting[held])
        longest = steady[np.diff(steady).argmax()] if len(steady) else (0, 0)
        quiet = np.count_nonzero(np.diff(stream.time[own[-1] :] // spans.HOUR)) * spans.HOUR
        silent = (
            len(time) > 20 and ends[-1] - time[-1] > max(SILENT, UNUSUAL * np.diff(time).max()) and quiet > spans.DAY
        )
        found.append(
            Track(
                numbers[stream.sensor[own[0]]],
                len(own),
                time[(state == State.NONE) & np.isnan(stream.value[own])].tolist(),
                on,
                spans.united(lasting[state == State.UNAVAILABLE]),
                (int(longest[0]), int(longest[1])),
                int(time[-1]) if silent else None,
            )
        )
    return sorted(found, key=lambda track: track.source.casefold())
