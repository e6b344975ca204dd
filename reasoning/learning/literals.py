"""The named literals that learned rules are made of. Each name is its own English reading."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from reasoning.homes.domain import ACTIVATED, ACTIVE, DEACTIVATED, ORDER, PRODUCED_BY, Domain
from reasoning.homes.segmentation import Segmentation
from reasoning.homes.stream import State, Stream
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.english import spaced
from reasoning.spans import MINUTE, SECOND

LOCATED_AT, ATTACHED_TO, HOUR = c.Role("locatedAt"), c.Role("attachedTo"), c.Role("hourOfDay")
TREATMENTS = ("LocfSensor", "NocbSensor")  # They say how a sensor is imputed, not what it senses.
VALUE = c.Role("hasValue")
QUANTILES = (0.05, 0.5, 0.9)
COUNTS = {"2+ times": (1, 3), "5+ times": (2, 8), "15+ times": (6, 24), "50+ times": (20, 80)}
COUNTED_WITHIN = (MINUTE, 20 * MINUTE)  # The least and greatest reach of the roles over which events are counted.
LEAST_REACH = 6 * MINUTE
DURATIONS = (1, 3, 10, 30, 120)
HOURS_ROUND = (2, 4)  # Half the length of a part of the day.


def bare(words: str) -> str:
    """The words as a name that any fuzzyDL tool reads, where they are in the Latin alphabet."""
    plain = re.sub(r"[\u0300-\u036f]", "", normalize("NFKD", words)).replace("+ times", " or more times")
    return re.sub(r"\W+", "_", plain).strip("_")


class Levels(NamedTuple):
    """The values over which a sensor's measurements become middling, and high; and whether it also has states."""

    ramps: list[tuple[float, float]]
    switches: bool


def levels(streams: Sequence[Stream]) -> dict[int, Levels]:
    """For each sensor that measures."""
    sensor, value, state = (
        np.concatenate([getattr(s, name) for s in streams]) for name in ("sensor", "value", "state")
    )
    found = {}
    for number in np.unique(sensor[~np.isnan(value)]).tolist():
        own = sensor == number
        cuts = sorted({float(f"{each:.3g}") for each in np.nanquantile(value[own], QUANTILES)})
        found[number] = Levels(list(pairwise(cuts)), bool((state[own] <= State.ON).any()))
    return found


class Candidates:
    """`names` are the candidates; `statements` define them and what they refer to. With `causal`, none looks ahead.

    `weighted` asks for features in place of most literals, and `shared` for those that speak only of classes.
    """

    def __init__(
        self,
        domain: Domain,
        sensors: Sequence[int],
        measured: Mapping[int, Levels],
        length: int,
        titles: Mapping[str, str],
        causal: bool,
        segmentation: Segmentation,
        weighted: bool,
        shared: bool,
    ) -> None:
        self.domain, self.titles, self.causal, self.shared = domain, titles, causal, shared
        self.names: list[c.Name] = []
        self.statements: list[t.Statement] = []
        # Roles that reach much further than activities last tell the days apart, not the activities.
        reach = max(3 * length, LEAST_REACH)
        self.graded = sorted(
            (name for name, (a, _, _, d) in domain.graded.items() if (not causal or d <= 0) and max(-a, d) <= reach),
            key=lambda name: (domain.graded[name][3] - domain.graded[name][0], name),
        )
        # A name that the user's rules already define keeps their meaning, edits included.
        self._theirs = {*domain.rules, *domain.theory.fuzzy_sets}
        self._used: set[str] = set()
        self.counts = {words: self._set(words, "right-shoulder", (0, 1000, *ramp)) for words, ramp in COUNTS.items()}
        for words, subject in self._subjects(
            [each for each in sensors if each not in measured or measured[each].switches]
        ):
            self._weighted(words, subject, segmentation.length / SECOND) if weighted else self._about(words, subject)
            if segmentation.kind != "time":
                self._inside(words, subject)
        for minutes in DURATIONS * (segmentation.kind != "time"):
            long = self._set(f"{minutes} minutes or more", "right-shoulder", (0, 1e6, 40 * minutes, 80 * minutes))
            self._literal(f"the window lasts over {minutes} minutes", c.Some(c.Role("duration"), long))
        for sensor, own in measured.items():
            self._measured(self._called(sensor), c.Nominal(domain.things.names[sensor]), own.ramps)
        self._times_of_day()

    def _subjects(self, sensors: Sequence[int]) -> Iterator[tuple[str, c.Concept]]:
        """Each sensor, then each room, class of room, class of object and type that makes another group of them."""
        things = self.domain.things
        groups: dict[tuple[str, c.Concept], set[int]] = {
            (self._called(sensor), c.Nominal(things.names[sensor])): {sensor} for sensor in sensors
        }
        groups["any sensor", c.TOP] = set(sensors)
        for sensor in sensors:
            for name, members in sorted(things.concepts.items()):
                if sensor in members and name.endswith("Sensor") and name not in TREATMENTS:
                    groups.setdefault((f"a {spaced(name)}", c.Name(name)), set()).add(sensor)
                for role in (LOCATED_AT, ATTACHED_TO):
                    if name not in ("Room", "Object") and not members.keys().isdisjoint(things.fillers[role][sensor]):
                        groups.setdefault((f"a {spaced(name)} sensor", c.Some(role, c.Name(name))), set()).add(sensor)
            for room in filter(None, (things.names[each] for each in things.fillers[LOCATED_AT][sensor])):
                groups.setdefault((f"a sensor in {room}", c.Some(LOCATED_AT, c.Nominal(room))), set()).add(sensor)
        seen = set()
        # Rooms say more than types, so they name a group that both make.
        for subject, group in sorted(groups.items(), key=lambda each: isinstance(each[0][1], c.Name)):
            named = any(isinstance(part, c.Nominal) for part in c.walk(subject[1]))
            if frozenset(group) not in seen and not (named and self.shared):
                seen.add(frozenset(group))
                yield subject

    def _called(self, sensor: int) -> str:
        """An id such as M008 says little, so it gets its room."""
        things = self.domain.things
        name, rooms = things.names[sensor], [things.names[room] for room in things.fillers[LOCATED_AT][sensor]]
        if things.fillers[ATTACHED_TO][sensor] or not rooms or not re.fullmatch(r"[A-Za-z_]{0,3}\d+", name):
            return name
        return f"{spaced(rooms[0].removesuffix('_room'))} {name}"

    def _about(self, who: str, subject: c.Concept) -> None:
        source = self._define(f"event of {who}", c.Some(PRODUCED_BY, subject))
        fired = self._define(f"{who} firing", c.joined("g-and", c.Name(ACTIVATED), source))
        stopped = self._define(f"{who} stopping", c.joined("g-and", c.Name(DEACTIVATED), source))
        on = self._literal(f"{who} is on", c.Some(ACTIVE, subject))
        shapes = {self.domain.graded[name]: name for name in self.graded}
        for name in self.graded:
            role, when, (a, b, top, d) = c.Role(name), self.titles.get(name, spaced(name)), self.domain.graded[name]
            self._literal(f"{who} {'fired' if d <= 0 else 'fires'} {when}", c.Some(role, fired))
            if d <= 0 or a >= 0:
                self._literal(f"{who} {'stopped' if d <= 0 else 'stops'} {when}", c.Some(role, stopped))
            if (a < 0 < d or self.causal) and COUNTED_WITHIN[0] <= -a <= COUNTED_WITHIN[1]:
                for often, fuzzy_set in self.counts.items():
                    self._literal(f"{who} fires {often} {when}", c.SigmaCount(role, fired, fuzzy_set))
            if d <= 0 and MINUTE <= -a <= 60 * MINUTE:
                span = when.removeprefix("in the last ")
                self._literal(
                    f"{who} has been on for the last {span}", c.joined("g-and", on, c.Not(c.Some(role, fired)))
                )
                if mirror := shapes.get((-d, -top, -b, -a)):
                    both = c.joined("g-and", c.Some(role, fired), c.Some(c.Role(mirror), fired))
                    self._literal(f"{who} fires in both the {span} before and the {span} after", both)
        self._order(who, source)

    def _inside(self, who: str, subject: c.Concept) -> None:
        """The middle of a window of any length says little of the rest."""
        source = c.Some(PRODUCED_BY, subject)
        for role, words in (("hasEvent", "changes in"), ("startsWithEvent", "starts"), ("endsWithEvent", "ends")):
            self._literal(f"{who} {words} the window", c.Some(c.Role(role), source))
        for often, fuzzy_set in self.counts.items():
            self._literal(f"{who} changes {often} in the window", c.SigmaCount(c.Role("hasEvent"), source, fuzzy_set))

    def _order(self, who: str, source: c.Concept) -> None:
        for what, verb in (("Change", "change"), ("Activation", "fire")):
            roles = [each for side in ("last", "next") if (each := side + what) in self.domain.horizons]
            sides = [
                self._literal(
                    f"{who} {'is next' if ORDER[role][0] > 0 else 'was last'} to {verb}", c.Some(c.Role(role), source)
                )
                for role in roles
                if not self.causal or ORDER[role][0] < 0
            ]
            if len(sides) == 2:
                self._literal(f"{who} is both last and next to {verb}", c.joined("g-and", *sides))

    def _weighted(self, who: str, subject: c.Concept, window: float) -> None:
        """Features by Eq. 3, the shortest of which reach back three windows, beside the sensor's state and turn."""
        self._literal(f"{who} is on", c.Some(ACTIVE, subject))
        self._order(who, c.Some(PRODUCED_BY, subject))
        reach = min(3 * window, t.SHORT)
        for words, within, decay, full in (
            ("just now", window, 2 / window, 1), ("lately", reach, 3 / reach, 1), ("often lately", reach, 3 / reach, 8),
            ("in the last half hour", 1800, 6, 2), ("often in the last half hour", 1800, 6, 30),
            ("in the last hours", 28800, 0.5, 1),
        ):  # fmt: skip
            for verb, fires, stops in (("fired", subject, c.BOTTOM), ("stopped", c.BOTTOM, subject))[: 1 + (full == 1)]:
                self.names.append(name := self._name(f"{who} {verb} {words}"))
                self.statements.append(t.Feature(name, fires, stops, min(within, 86400), round(decay, 4), full))

    def _measured(self, who: str, subject: c.Concept, ramps: list[tuple[float, float]]) -> None:
        source = c.Some(PRODUCED_BY, subject)
        for low, high in ramps:
            level = f"over {(low + high) / 2:.3g}".replace("-", "minus ").replace(".", " point ")
            above = self._set(f"{who} {level}", "right-shoulder", (low, high, low, high))
            reading = self._define(f"{who} reading {level}", c.joined("g-and", source, c.Some(VALUE, above)))
            for name in self.graded:
                role, when, (a, _, _, d) = c.Role(name), self.titles.get(name, spaced(name)), self.domain.graded[name]
                if max(-a, d) <= COUNTED_WITHIN[1]:
                    self._literal(f"{who} reads {level} {when}", c.Some(role, reading))
                if (a < 0 < d or self.causal) and -a <= 2 * MINUTE:
                    for often, fuzzy_set in list(self.counts.items())[1:3]:
                        self._literal(f"{who} reads {level} {often} {when}", c.SigmaCount(role, reading, fuzzy_set))

    def _times_of_day(self) -> None:
        for half in HOURS_ROUND:
            for middle in range(0, 24, half // 2):
                first, last = (middle - half) % 24, (middle + half) % 24
                sets = []
                for shift in (-24, 0, 24):
                    start, end = middle + shift - half, middle + shift + half
                    if end + 1 > 0 and start - 1 < 24:
                        points = start - 1, start + 1, end - 1, end + 1
                        words = f"hours {start} to {end}".replace("-", "minus ")
                        sets.append(self._set(words, "trapezoidal", (min(0, points[0]), max(24, points[3]), *points)))
                self._literal(f"from {first}h to {last}h", c.joined("g-or", *(c.Some(HOUR, each) for each in sets)))

    def _name(self, words: str) -> c.Name:
        name = bare(words)
        while name in self._used:
            name += "_"
        self._used.add(name)
        return c.Name(name)

    def _set(self, words: str, kind: str, numbers: tuple[float, ...]) -> c.Name:
        name = c.Name(bare(f"about {words}"))
        if name.name not in self._theirs and name.name not in self._used:
            self._used.add(name.name)
            self.statements.append(t.FuzzySet(name, t.Shape(kind, numbers)))
        return name

    def _define(self, words: str, concept: c.Concept) -> c.Name:
        name = self._name(words)
        if name.name not in self._theirs:
            self.statements.append(t.Definition(name, concept))
        return name

    def _literal(self, words: str, concept: c.Concept) -> c.Name:
        self.names.append(self._define(words, concept))
        return self.names[-1]
