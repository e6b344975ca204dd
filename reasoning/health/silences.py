"""Tells a home's long silences apart: a rest, an absence, or time of which nothing is known."""

from typing import NamedTuple

import numpy as np

from reasoning import spans
from reasoning.arrays import Ints
from reasoning.health.expectations import Expectation, Expectations, History
from reasoning.health.outline import Outline
from reasoning.homes.event_state import State
from reasoning.spans import ALWAYS, DAY, HOUR, MINUTE

# Other sensors may still fire after someone has left, and already before the door reports their return.
PASSING = 10 * MINUTE
SEVERAL_SENSORS = 4  # In a home with fewer, one alone may well be all that a person trips.
STRAY_SIGNS = 5  # Lights, draughts and pets can give this many while nobody is home.


class Signs(NamedTuple):
    """Readings that show someone's presence, in order of time."""

    time: Ints
    sensor: Ints


class Silences(NamedTuple):
    unexplained: Ints  # One that still goes on has no end.
    absences: Ints  # Those that only a leaving and an entering explain.
    explained_until: int  # When the silence since the last sign will have lasted too long.
    shortest_limit: int  # No silence that begins about now is unexplained before it has lasted this long.


def signs_of_life(outline: Outline, expectations: Expectations) -> Signs:
    """The activations and the changes of state. A state that is only reported again, or a measurement, is no sign."""
    kinds = np.array([expected.shows_presence for expected in expectations], str)
    by_states = (kinds == "by states")[outline.sensor] & (outline.state <= State.ON)
    switches = outline.where(by_states)
    changed = (np.diff(switches.sensor, prepend=-1) != 0) | (switches.state != np.roll(switches.state, 1))
    fired = (switches.state == State.ON) & ~switches.measured
    is_sign = (kinds == "by any reading")[outline.sensor] & (outline.state < State.UNAVAILABLE)
    is_sign[by_states] = changed | fired
    signs = outline.where(is_sign)
    order = np.argsort(signs.time, kind="stable")
    return Signs(signs.time[order], signs.sensor[order])


def without_monologues(signs: Signs, expectations: Expectations) -> Signs:
    """The signs without those of a sensor that is alone in reporting for longer than any activity lasts.

    That is a timer or a flapping link, and no person. Signs on the two sides of a long silence are no such run.
    """
    if np.count_nonzero(np.bincount(signs.sensor)) < SEVERAL_SENSORS:
        return signs
    longest = expectations[signs.sensor[0]].longest_stay_anywhere
    opens_run = (np.diff(signs.sensor, prepend=-1) != 0) | (np.diff(signs.time, prepend=0) > longest)
    first = np.flatnonzero(opens_run)
    after = np.r_[first[1:], len(signs.time)]
    kept = np.repeat(signs.time[after - 1] - signs.time[first] <= longest, after - first)
    return Signs(signs.time[kept], signs.sensor[kept])


def lively_hours(signs: Signs) -> Ints:
    """The hours with a sign of life, on days with signs from at least a third as many sensors as the best day so far.

    In an empty home, a few sensors still fire in a draught or in the sun. The days of leaving and of coming back are
    partly like that, and do not count either.
    """
    days, day = np.unique(signs.time // DAY, return_inverse=True)
    sensors = int(signs.sensor.max(initial=0)) + 1
    variety = np.bincount(np.unique(day * sensors + signs.sensor) // sensors, minlength=len(days))
    empty = days[3 * variety < np.maximum.accumulate(variety)]
    is_lively = ~np.isin(days, [empty - 1, empty, empty + 1])
    return np.unique(signs.time[is_lively[day]] // HOUR)


class SilenceJudge:
    """Finds the silences between signs of life that are too long.

    A silence may last as long as an activity at the place where it began, or twice the home's usual longest if that
    is more. A `fixed_limit` replaces both, and then no silence is an absence.
    """

    def __init__(self, signs: Signs, observed: Ints, expectations: Expectations, fixed_limit: int | None) -> None:
        self.signs = signs
        self.observed = observed
        self.expectations = expectations
        self.fixed_limit = fixed_limit
        stretch = np.searchsorted(observed.ravel(), signs.time, side="right")
        # The silence after a sign counts only if files speak of all of it.
        self.before_silences = np.flatnonzero((np.diff(stretch) == 0) & (stretch[1:] % 2 == 1))
        # Silences beside a way out would make a home's nights look longer than they are.
        exits = np.array([expected.longest_absence > 0 for expected in expectations], bool)
        passed = np.r_[ALWAYS[0], signs.time[exits[signs.sensor]]]
        self.sees_exits = len(passed) > 1
        start = signs.time[self.before_silences]
        last_passed = passed[np.searchsorted(passed, start, side="right") - 1]
        at_home = self.before_silences[start - last_passed > PASSING]
        self.history = History(signs.time[at_home], signs.time[at_home + 1])

    def judged(self, readings: Ints) -> Silences:
        """The silences, given the sorted times of all readings, whether they are signs or not."""
        time = self.signs.time
        unexplained = self._outer_silences(readings)
        absences = []
        lengths = time[self.before_silences + 1] - time[self.before_silences]
        shortest_stay = min(self._stay_at(expected) for expected in self.expectations)
        for sign in self.before_silences[lengths > (self.fixed_limit or shortest_stay)].tolist():
            length = time[sign + 1] - time[sign]
            if length <= self._limit_after(sign):
                continue
            if length <= self._longest_absence(sign):
                absences.append((time[sign], time[sign + 1]))
            else:
                unexplained.append((time[sign] + 1, time[sign + 1]))
        if not len(time):
            return Silences(spans.united(unexplained), spans.united([]), ALWAYS[1], DAY)
        explained_until = int(time[-1]) + self._limit_after(len(time) - 1)
        shortest_limit = self.fixed_limit or max(self.history.unusual_length(int(time[-1])), shortest_stay)
        absent = np.array(absences, np.int64).reshape(-1, 2)
        return Silences(spans.united(unexplained), absent, explained_until, shortest_limit)

    def _outer_silences(self, readings: Ints) -> list[tuple[int, int]]:
        """In each observed stretch, readings before the first sign, and those too long after the last."""
        time = self.signs.time
        silences = []
        for start, end in self.observed.tolist():
            heard = readings[slice(*np.searchsorted(readings, (start, end)))]
            if not len(heard):
                continue
            first, last = np.searchsorted(time, (start, end)).tolist()
            until = ALWAYS[1] if end == self.observed[-1, 1] else end
            if first == last:
                silences.append((heard[0], until))
                continue
            silences.append((heard[0], time[first]))
            if heard[-1] - time[last - 1] > self._limit_after(last - 1):
                silences.append((time[last - 1] + 1, until))
        return silences

    def _limit_after(self, sign: int) -> int:
        """The longest silence after this sign that needs no absence to explain it."""
        if self.fixed_limit:
            return self.fixed_limit
        time = int(self.signs.time[sign])
        since = min(time - PASSING, int(self.signs.time[max(sign - STRAY_SIGNS, 0)]))
        nearby = self._expectations_between(since, time)
        unusual = self.history.unusual_length(time)
        if not self.history.is_settled(time):
            return max(unusual, *(expected.longest_stay_anywhere for expected in nearby))
        return max(unusual, *map(self._stay_at, nearby))

    def _stay_at(self, sensor: Expectation) -> int:
        """How long someone may stay at the sensor. If no way out is watched, any silence may be an outing."""
        return sensor.longest_stay if self.sees_exits else sensor.longest_stay_anywhere

    def _longest_absence(self, sign: int) -> int:
        """How long the silence after this sign may last as an absence: 0 unless a way out was used at both ends."""
        if self.fixed_limit:
            return 0
        left, returned = self.signs.time[sign : sign + 2].tolist()
        leaving = self._expectations_between(left - PASSING, left)
        entering = self._expectations_between(returned, returned + PASSING)
        return min(max(expected.longest_absence for expected in sensors) for sensors in (leaving, entering))

    def _expectations_between(self, earliest: int, latest: int) -> list[Expectation]:
        """Those of the sensors that give a sign in this time, with both ends included."""
        first, last = np.searchsorted(self.signs.time, (earliest, latest + 1))
        return [self.expectations[sensor] for sensor in set(self.signs.sensor[first:last].tolist())]
