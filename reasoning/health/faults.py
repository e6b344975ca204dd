"""The times in which one sensor is stuck, chatters or is dead."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from reasoning import spans
from reasoning.arrays import Ints
from reasoning.health.expectations import REMEMBERED_DAYS, Expectation, History
from reasoning.health.outline import Outline
from reasoning.homes.event_state import State
from reasoning.spans import ALWAYS, DAY, HOUR, MINUTE

# Stuck.
FEWEST_OFFS = 3  # That show that a sensor reports the ends of its states.
BLIP = MINUTE  # So brief an off ends no use, in an hour with few changes.
FEW_CHANGES = 4

# Chattering, in changes an hour.
BUSY = 30  # The sensor is in use throughout the hour.
RESTLESS = 8  # Nobody causes this many in every hour of a day and a night.

# Dead. A sensor's quiet is counted in lively hours, in which someone lives in the home; an outage has none.
SHORTEST_DEATH = 2 * DAY
FEWEST_LIVELY_HOURS = 30
DEPENDABLE_FACTOR = 3  # Times its longest earlier quiet, for a sensor that is used on most days.
OCCASIONAL_FACTOR = 6  # For any other.
MOST_DAYS = 0.7
FEWEST_DAYS_OF_USE = 3  # Before a sensor is taken to be used on most days.
FEWEST_HOURS_OF_USE = 3  # This many, or as many activations as below, show that a sensor worked.
FEWEST_ACTIVATIONS = 20
NEGLIGIBLE = 0.05  # A missed firing that is less likely is not worth running every rule a second time.


class Fault(NamedTuple):
    """A time in which a sensor is sick, from one of its readings. One that still goes on ends at `ALWAYS[1]`."""

    sensor: int
    kind: Literal["stuck", "chattering", "dead"]
    start: int
    end: int
    likelihood: float = 1.0  # That the sensor, if it worked, would be on or fire in a given minute.


def stuck(sensor: int, events: Outline, expected: Expectation, heard: Ints) -> Iterator[Fault]:
    """The times in which it stays on for longer than its object is plausibly used. `heard` is the time with data."""
    if not expected.on_only_in_use:
        return
    doubted_on = events.doubtful & (events.state == State.ON)
    events = _without_blips(events.where((events.state != State.NONE) & ~doubted_on))
    on = events.state == State.ON
    first = np.flatnonzero(on & ~np.r_[False, on[:-1]])
    after = np.flatnonzero(on & ~np.r_[on[1:], False]) + 1
    start = events.time[first]
    end = np.r_[events.time, ALWAYS[1]][after]
    # No state lasts through time without data.
    edges = np.r_[heard.ravel(), ALWAYS[0]]
    heard_until = edges[np.searchsorted(heard.ravel(), start, side="right")]
    until = np.where(spans.contain(heard, start), np.minimum(end, heard_until), start)
    history = History(start, until)
    for run in np.flatnonzero(until - start > expected.longest_use).tolist():
        is_unusual = until[run] - start[run] > history.unusual_length(start[run])
        if is_unusual and _is_one_state(events, first[run], after[run]):
            yield Fault(sensor, "stuck", int(start[run]), int(end[run]))


def _without_blips(events: Outline) -> Outline:
    is_brief = np.diff(events.time, append=ALWAYS[1]) <= BLIP
    between_ons = (np.roll(events.state, 1) == State.ON) & (np.roll(events.state, -1) == State.ON)
    return events.where(~((events.state == State.OFF) & is_brief & between_ons & (events.changes <= FEW_CHANGES)))


def _is_one_state(events: Outline, first: int, after: int) -> bool:
    """Whether these on readings are one long state. From a sensor that seldom reports off, they are so many firings."""
    earlier = events.state[:first]
    offs = np.count_nonzero(earlier == State.OFF)
    reports_offs = bool(2 * offs >= np.count_nonzero(earlier == State.ON))
    if after - first > 1 and not events.measured[first]:
        return reports_offs and bool(offs >= FEWEST_OFFS)
    return reports_offs


def chattering(sensor: int, events: Outline, expected: Expectation) -> Iterator[Fault]:
    """The hours in which it changes faster than anyone could cause, or is busy for longer than any use lasts."""
    if expected.shows_presence != "by states":
        return
    hourly = events.hourly()
    hours = hourly.time // HOUR
    reports_off = (events.state == State.OFF).any() or events.measured.any()
    count = hourly.changes if reports_off else hourly.activations
    start = hours * HOUR
    end = start + HOUR
    busy = spans.covered_by_windows(count >= BUSY, start, end)
    endless = busy[np.diff(busy).ravel() > expected.longest_use + HOUR]
    restless = spans.covered_by_windows(count >= RESTLESS, start, end)
    restless = restless[np.diff(restless).ravel() > max(DAY, expected.longest_use + HOUR)]
    racing = spans.covered_by_windows(count > (expected.most_changes_per_hour or np.inf), start, end)
    for began, ended in spans.united(np.concatenate([endless, restless, racing])).tolist():
        first_reading = events.time[np.searchsorted(events.time, began)]
        yield Fault(sensor, "chattering", int(first_reading), ended)


def dead(sensor: int, events: Outline, expected: Expectation, lively_hours: Ints) -> Iterator[Fault]:
    """The times in which it is quiet for far longer than ever lately, while other sensors show life."""
    if not len(lively_hours):
        return
    # A radio that goes on saying off does not show that the sensor behind it works.
    events = events.where(np.r_[True, (events.state[1:] != State.OFF) | (events.state[:-1] != State.OFF)])
    time = events.time
    end = np.r_[time[1:], ALWAYS[1]]
    length = np.minimum(end, lively_hours[-1] * HOUR) - time
    # For each event, the lively hours until the sensor's next.
    quiet = np.diff(np.searchsorted(lively_hours, time // HOUR, side="right"), append=len(lively_hours))
    if expected.longest_quiet is None:
        suspects = (length > SHORTEST_DEATH) & (quiet > FEWEST_LIVELY_HOURS)
    else:
        suspects = (length > expected.longest_quiet) & (quiet > 1)
    for event in np.flatnonzero(suspects & (events.state != State.UNAVAILABLE)).tolist():
        if expected.longest_quiet or quiet[event] > _tolerated_quiet(events, event, quiet, lively_hours):
            yield Fault(sensor, "dead", int(time[event]), int(end[event]))


def _tolerated_quiet(events: Outline, event: int, quiet: Ints, lively_hours: Ints) -> float:
    """The lively hours for which the sensor may be quiet after this event, judged by the weeks before it."""
    since = events.time[event] - REMEMBERED_DAYS * DAY
    first = int(np.searchsorted(events.time, since))
    recent = events.where(slice(first, event + 1))
    days_of_use = len(np.unique(recent.time // DAY))
    ever = events.where(slice(event + 1)).hourly()
    if len(ever.time) < FEWEST_HOURS_OF_USE and ever.activations.sum() < FEWEST_ACTIVATIONS:
        return np.inf
    began, first_used, ended = np.searchsorted(lively_hours, np.array([since, *recent.time[[0, -1]]]) // HOUR)
    # A sensor that went unused at first may well do so again.
    longest = max(first_used - began, quiet[first:event].max(initial=0))
    lively_days = len(np.unique(lively_hours[began : ended + 1] * HOUR // DAY))
    if days_of_use >= max(FEWEST_DAYS_OF_USE, MOST_DAYS * lively_days):
        return float(DEPENDABLE_FACTOR * longest)
    return float(max(OCCASIONAL_FACTOR * longest, DEPENDABLE_FACTOR * FEWEST_LIVELY_HOURS))


def with_likelihood(fault: Fault, events: Outline, expected: Expectation) -> Fault:
    """The fault, with the share of minutes in which its sensor was in use lately, at its busiest hour of the day.

    So a dead bed sensor puts every night in doubt, and a dead cupboard sensor hardly any minute. A sensor that
    only measures never fires.
    """
    if not (events.state <= State.ON).any():
        return fault._replace(likelihood=0.0)
    first, last = np.searchsorted(events.time, (fault.start - REMEMBERED_DAYS * DAY, fault.start))
    recent = events.where(slice(first, last))
    days = len(np.unique(recent.time // DAY))
    if not days:
        return fault
    hourly = recent.hourly()
    use = np.bincount(hourly.time // HOUR % 24, hourly.activations * MINUTE / HOUR, minlength=24)
    if expected.on_only_in_use and (recent.state == State.OFF).any():
        hours = np.arange(recent.time[0] // HOUR, fault.start // HOUR) + 1
        is_on = recent.state[np.searchsorted(recent.time, hours * HOUR) - 1] == State.ON
        use += np.bincount(hours % 24, is_on, minlength=24)
    return fault._replace(likelihood=float(np.clip(use.max() / days, 0.01, 1).round(2)))
