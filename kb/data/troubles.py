"""A home's health in words: what `kb validate`, the report and the notes beside a result say of it."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Literal, NamedTuple

import numpy as np

from kb.data.home import Home
from kb.support.times import to_the_minute
from reasoning import spans
from reasoning.health.faults import Fault

Kind = Literal["silence", "absence", "stuck", "chattering", "dead", "renamed"]
NO_PRESENCE = (
    "no reading shows anyone's presence, so there is no data to recognise. Say which values mean on, with onWord or"
    " activeAbove in ontologies/home.owl, or make a sensor that measures the resident a SampledSensor."
)


class Trouble(NamedTuple):
    """Times are microseconds. One that still goes on ends with the home's last reading."""

    kind: Kind
    sensor: str | None
    start: int
    end: int
    message: str


def troubles(home: Home) -> list[Trouble]:
    """The home's unexplained silences, absences and sensor faults in order of time, less those in excluded time."""
    if not len(home.stream.time):
        return []
    last = int(home.stream.time[-1])
    faults = (_of_fault(home, fault, last) for fault in home.health.faults)
    everything = sorted([*_silences(home, last), *faults], key=lambda trouble: trouble.start)
    return [trouble for trouble in everything if len(spans.without((trouble.start, trouble.end + 1), home.excluded))]


def _silences(home: Home, last: int) -> Iterator[Trouble]:
    for start, end in np.minimum(home.health.silences.unexplained, last).tolist():
        if end - start >= spans.HOUR:
            message = f"Nothing shows anyone's presence {_period(home, start, end)}. That silence counts as no data."
            yield Trouble("silence", None, start, end, message)
    for start, end in home.health.silences.absences.tolist():
        message = f"Nobody is home {_period(home, start, end)}: a way out was used at both ends."
        yield Trouble("absence", None, start, end, message)


def _of_fault(home: Home, fault: Fault, last: int) -> Trouble:
    source = home.source_of(fault.sensor)
    end = min(fault.end, last)
    period = _period(home, fault.start, end)
    if successor := _successor(home, fault):
        message = (
            f"{source} seems renamed to {successor}, and counts as unavailable {period}."
            f" If so, give {source} a second loggedAs, {successor}."
        )
        return Trouble("renamed", source, fault.start, end, message)
    behaviour, remedy = {
        "stuck": ("stays on", "Check the sensor, or raise its longestHours."),
        "chattering": ("chatters", "Check the sensor, or raise its mostChangesPerHour or longestHours."),
        "dead": ("is silent while others report", "Check its battery, or give it a longestQuietHours."),
    }[fault.kind]
    message = f"{source} {behaviour} {period}, and counts as unavailable then. {remedy}"
    return Trouble(fault.kind, source, fault.start, end, message)


def _successor(home: Home, fault: Fault) -> str | None:
    """A sensor that is first heard soon after this one's last reading, and that has a similar name."""
    if fault.end != spans.ALWAYS[1]:
        return None
    stream = home.real.stream
    first, last = np.searchsorted(stream.time, (fault.start, fault.start + 2 * spans.DAY))
    newcomers = np.setdiff1d(stream.sensor[first:last], np.flatnonzero(np.bincount(stream.sensor[: first + 1])))
    names = [home.source_of(sensor) for sensor in newcomers.tolist()]
    return next(iter(get_close_matches(home.source_of(fault.sensor), names, n=1)), None)


def _period(home: Home, start: int, end: int) -> str:
    hours = round((end - start) / spans.HOUR)
    length = f"{hours:,} hours" if hours > 1 else "an hour"
    return f"for {length} from {to_the_minute(start, home.zone)}"
