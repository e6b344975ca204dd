"""The named literals that learned rules are made of. Each name is its own English reading."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from reasoning.homes.domain import ACTIVATED, ACTIVE, DEACTIVATED, PRODUCED_BY, Domain
from reasoning.homes.event_state import State
from reasoning.homes.segmentation import Segmentation
from reasoning.homes.stream import Stream
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.english import spaced
from reasoning.spans import MINUTE, SECOND

LOCATED_AT = c.Role("locatedAt")
ATTACHED_TO = c.Role("attachedTo")
HOUR = c.Role("hourOfDay")
TREATMENTS = ("LocfSensor", "NocbSensor")  # They say how a sensor is imputed, not what it senses.
VALUE = c.Role("hasValue")
QUANTILES = (0.05, 0.5, 0.9)  # Of a sensor's values: low, middling and high.
# The counts over which each degree rises from 0 to 1.
COUNTS = {"2+ times": (1, 3), "5+ times": (2, 8), "15+ times": (6, 24), "50+ times": (20, 80)}
COUNTED_WITHIN = (MINUTE, 20 * MINUTE)  # The least and greatest reach of the roles over which events are counted.
LEAST_REACH = 6 * MINUTE
DURATIONS = (1, 3, 10, 30, 120)  # Of windows, in minutes.
HOURS_ROUND = (2, 4)  # Half the length of a part of the day.
Subject = tuple[str, c.Concept]  # The words for a sensor or a group of sensors, and its concept.


def bare(words: str) -> str:
    """The words as a name that any fuzzyDL tool reads, where they are in the Latin alphabet."""
    plain = re.sub(r"[\u0300-\u036f]", "", normalize("NFKD", words)).replace("+ times", " or more times")
    return re.sub(r"\W+", "_", plain).strip("_")


class Levels(NamedTuple):
    """The values over which a sensor's measurements become middling, and high; and whether it also has states."""

    ramps: list[tuple[float, float]]
    switches: bool


def levels(streams: Sequence[Stream]) -> dict[int, Levels]:
    """The levels of each sensor that measures, from the quantiles of its values."""
    sensors = np.concatenate([stream.sensor for stream in streams])
    values = np.concatenate([stream.value for stream in streams])
    states = np.concatenate([stream.state for stream in streams])
    by_sensor = {}
    for sensor in np.unique(sensors[~np.isnan(values)]).tolist():
        events = sensors == sensor
        cuts = sorted({float(f"{quantile:.3g}") for quantile in np.nanquantile(values[events], QUANTILES)})
        by_sensor[sensor] = Levels(list(pairwise(cuts)), switches=bool((states[events] <= State.ON).any()))
    return by_sensor


class _GradedRole(NamedTuple):
    """A graded temporal role, such as "in the last 5 minutes"."""

    role: c.Role
    words: str
    shape: tuple[float, ...]  # The four corners of its trapezoid, in microseconds after the window's middle.

    @property
    def back(self) -> float:
        return -self.shape[0]

    @property
    def ahead(self) -> float:
        return self.shape[3]

    @property
    def is_two_sided(self) -> bool:
        return self.back > 0 and self.ahead > 0


def _graded_roles(domain: Domain, titles: Mapping[str, str], usual_length: int, causal: bool) -> list[_GradedRole]:
    """The graded roles that literals may use, the narrowest first."""
    # Roles that reach much further than activities last tell the days apart, not the activities.
    reach = max(3 * usual_length, LEAST_REACH)
    usable = []
    for name, shape in domain.graded.items():
        graded = _GradedRole(c.Role(name), titles.get(name, spaced(name)), shape)
        if max(graded.back, graded.ahead) <= reach and not (causal and graded.ahead > 0):
            usable.append(graded)
    return sorted(usable, key=lambda graded: (graded.back + graded.ahead, graded.role.name))


def _subjects(domain: Domain, sensors: Sequence[int], shared: bool) -> Iterator[Subject]:
    """Each sensor, then each room, class of room, class of object and type that makes another group of them."""
    groups: dict[Subject, set[int]] = {
        (_sensor_words(domain, sensor), c.Nominal(domain.things.names[sensor])): {sensor} for sensor in sensors
    }
    groups["any sensor", c.TOP] = set(sensors)
    for sensor in sensors:
        for subject in _groups_of(domain, sensor):
            groups.setdefault(subject, set()).add(sensor)
    seen = set()
    # Types come last. Rooms say more, so they name a group that both make.
    for words, concept in sorted(groups, key=lambda subject: isinstance(subject[1], c.Name)):
        group = frozenset(groups[words, concept])
        names_an_individual = any(isinstance(part, c.Nominal) for part in c.walk(concept))
        if group not in seen and not (shared and names_an_individual):
            seen.add(group)
            yield words, concept


def _groups_of(domain: Domain, sensor: int) -> Iterator[Subject]:
    """The groups that a sensor is in: by its type, by the class of its room or its object, and by its room."""
    things = domain.things
    for name, members in sorted(things.concepts.items()):
        if sensor in members and name.endswith("Sensor") and name not in TREATMENTS:
            yield f"a {spaced(name)}", c.Name(name)
        for role in (LOCATED_AT, ATTACHED_TO):
            if name not in ("Room", "Object") and not members.keys().isdisjoint(things.fillers[role][sensor]):
                yield f"a {spaced(name)} sensor", c.Some(role, c.Name(name))
    for room in things.fillers[LOCATED_AT][sensor]:
        if room_name := things.names[room]:
            yield f"a sensor in {room_name}", c.Some(LOCATED_AT, c.Nominal(room_name))


def _sensor_words(domain: Domain, sensor: int) -> str:
    """What literals call the sensor. An id such as M008 says little, so it gets its room."""
    things = domain.things
    name = things.names[sensor]
    rooms = [things.names[room] for room in things.fillers[LOCATED_AT][sensor]]
    if things.fillers[ATTACHED_TO][sensor] or not rooms or not re.fullmatch(r"[A-Za-z_]{0,3}\d+", name):
        return name
    return f"{spaced(rooms[0].removesuffix('_room'))} {name}"


class Candidates:
    """The literals that a learner may choose from: their `names`, and the `statements` that define them.

    Most are about a subject, which is one sensor or a group of them. Of two literals that predict alike, learners take
    the earlier, so the plainest come first. With `causal`, none looks ahead. `weighted` asks for features in place of
    most literals, and `shared` for only those that speak of classes.
    """

    def __init__(
        self,
        domain: Domain,
        sensors: Sequence[int],
        measured: Mapping[int, Levels],
        usual_length: int,
        titles: Mapping[str, str],
        causal: bool,
        segmentation: Segmentation,
        weighted: bool,
        shared: bool,
    ) -> None:
        self.names: list[c.Name] = []
        self.statements: list[t.Statement] = []
        self._domain = domain
        self._causal = causal
        self._roles = _graded_roles(domain, titles, usual_length, causal)
        # A name that the user's rules already define keeps their meaning, edits included.
        self._defined_by_user = {*domain.rules, *domain.theory.fuzzy_sets}
        self._used: set[str] = set()
        self._counts = {
            words: self._fuzzy_set(words, "right-shoulder", (0, 1000, *ramp)) for words, ramp in COUNTS.items()
        }

        switches = [sensor for sensor in sensors if sensor not in measured or measured[sensor].switches]
        for who, subject in _subjects(domain, switches, shared):
            if weighted:
                self._add_features(who, subject, segmentation.length / SECOND)
            else:
                self._add_timing(who, subject)
            if segmentation.kind != "time":
                self._add_window_content(who, subject)
        if segmentation.kind != "time":
            self._add_durations()
        for sensor, (ramps, _) in measured.items():
            self._add_levels(_sensor_words(domain, sensor), c.Nominal(domain.things.names[sensor]), ramps)
        self._add_times_of_day()

    def _add_timing(self, who: str, subject: c.Concept) -> None:
        """Adds whether the subject is on and for how long, and when and how often it fires and stops."""
        event = self._define(f"event of {who}", c.Some(PRODUCED_BY, subject))
        firing = self._define(f"{who} firing", c.joined("g-and", c.Name(ACTIVATED), event))
        stopping = self._define(f"{who} stopping", c.joined("g-and", c.Name(DEACTIVATED), event))
        is_on = self._literal(f"{who} is on", c.Some(ACTIVE, subject))
        roles_by_shape = {graded.shape: graded.role for graded in self._roles}
        for graded in self._roles:
            role, when = graded.role, graded.words
            is_past = graded.ahead <= 0
            self._literal(f"{who} {'fired' if is_past else 'fires'} {when}", c.Some(role, firing))
            if not graded.is_two_sided:
                self._literal(f"{who} {'stopped' if is_past else 'stops'} {when}", c.Some(role, stopping))
            if (graded.is_two_sided or self._causal) and COUNTED_WITHIN[0] <= graded.back <= COUNTED_WITHIN[1]:
                for often, fuzzy_set in self._counts.items():
                    self._literal(f"{who} fires {often} {when}", c.SigmaCount(role, firing, fuzzy_set))
            if is_past and MINUTE <= graded.back <= 60 * MINUTE:
                span = when.removeprefix("in the last ")
                stayed_on = c.joined("g-and", is_on, c.Not(c.Some(role, firing)))
                self._literal(f"{who} has been on for the last {span}", stayed_on)
                if mirror := roles_by_shape.get(tuple(-corner for corner in reversed(graded.shape))):
                    both = c.joined("g-and", c.Some(role, firing), c.Some(mirror, firing))
                    self._literal(f"{who} fires in both the {span} before and the {span} after", both)
        self._add_order(who, event)

    def _add_order(self, who: str, event: c.Concept) -> None:
        """Adds whether the subject was the last, or is the next, to change and to fire."""
        sides = {"last": "was last"} if self._causal else {"last": "was last", "next": "is next"}
        for kind, verb in (("Change", "change"), ("Activation", "fire")):
            literals = []
            for side, words in sides.items():
                if side + kind in self._domain.horizons:
                    literals.append(self._literal(f"{who} {words} to {verb}", c.Some(c.Role(side + kind), event)))
            if len(literals) == 2:
                self._literal(f"{who} is both last and next to {verb}", c.joined("g-and", *literals))

    def _add_features(self, who: str, subject: c.Concept, window_seconds: float) -> None:
        """Adds the subject's state, its order, and its features by Eq. 3 of Sfar et al."""
        self._literal(f"{who} is on", c.Some(ACTIVE, subject))
        self._add_order(who, c.Some(PRODUCED_BY, subject))
        lately = min(3 * window_seconds, t.SHORT_TERM_SECONDS)
        for when, within, decay, full in (
            ("just now", window_seconds, 2 / window_seconds, 1),
            ("lately", lately, 3 / lately, 1),
            ("often lately", lately, 3 / lately, 8),
            ("in the last half hour", 1800, 6, 2),
            ("often in the last half hour", 1800, 6, 30),
            ("in the last hours", 28800, 0.5, 1),
        ):
            actions: list[tuple[str, c.Concept, c.Concept]] = [("fired", subject, c.BOTTOM)]
            if full == 1:  # Counting stops would say the same as counting firings.
                actions.append(("stopped", c.BOTTOM, subject))
            for verb, fires, stops in actions:
                name = self._name(f"{who} {verb} {when}")
                self.names.append(name)
                self.statements.append(t.Feature(name, fires, stops, min(within, 86400), round(decay, 4), full))

    def _add_window_content(self, who: str, subject: c.Concept) -> None:
        """Adds what the subject does in the window, since the middle of a long window says little of the rest."""
        event = c.Some(PRODUCED_BY, subject)
        for role, words in (("hasEvent", "changes in"), ("startsWithEvent", "starts"), ("endsWithEvent", "ends")):
            self._literal(f"{who} {words} the window", c.Some(c.Role(role), event))
        for often, fuzzy_set in self._counts.items():
            self._literal(f"{who} changes {often} in the window", c.SigmaCount(c.Role("hasEvent"), event, fuzzy_set))

    def _add_durations(self) -> None:
        """Adds how long the window lasts. Each degree rises from two thirds of its duration to four thirds."""
        for minutes in DURATIONS:
            shoulder = (0, 1e6, 40 * minutes, 80 * minutes)
            long = self._fuzzy_set(f"{minutes} minutes or more", "right-shoulder", shoulder)
            self._literal(f"the window lasts over {minutes} minutes", c.Some(c.Role("duration"), long))

    def _add_levels(self, who: str, subject: c.Concept, ramps: list[tuple[float, float]]) -> None:
        """Adds when and how often a sensor that measures reads over each of its levels."""
        event = c.Some(PRODUCED_BY, subject)
        for low, high in ramps:
            level = f"over {(low + high) / 2:.3g}".replace("-", "minus ").replace(".", " point ")
            above = self._fuzzy_set(f"{who} {level}", "right-shoulder", (low, high, low, high))
            reading = self._define(f"{who} reading {level}", c.joined("g-and", event, c.Some(VALUE, above)))
            for graded in self._roles:
                if max(graded.back, graded.ahead) <= COUNTED_WITHIN[1]:
                    self._literal(f"{who} reads {level} {graded.words}", c.Some(graded.role, reading))
                if (graded.is_two_sided or self._causal) and graded.back <= 2 * MINUTE:
                    for often in ("5+ times", "15+ times"):
                        count = c.SigmaCount(graded.role, reading, self._counts[often])
                        self._literal(f"{who} reads {level} {often} {graded.words}", count)

    def _add_times_of_day(self) -> None:
        """Adds overlapping parts of the day, whose edges fade over two hours."""
        for half in HOURS_ROUND:
            for middle in range(0, 24, half // 2):
                pieces = []
                for shift in (-24, 0, 24):  # A part that crosses midnight is two pieces.
                    start, end = middle + shift - half, middle + shift + half
                    if end + 1 > 0 and start - 1 < 24:
                        corners = (start - 1, start + 1, end - 1, end + 1)
                        bounds = (min(0, start - 1), max(24, end + 1))
                        words = f"hours {start} to {end}".replace("-", "minus ")
                        pieces.append(c.Some(HOUR, self._fuzzy_set(words, "trapezoidal", (*bounds, *corners))))
                self._literal(f"from {(middle - half) % 24}h to {(middle + half) % 24}h", c.joined("g-or", *pieces))

    def _name(self, words: str) -> c.Name:
        """A name for the words that no other candidate has."""
        name = bare(words)
        while name in self._used:
            name += "_"
        self._used.add(name)
        return c.Name(name)

    def _fuzzy_set(self, words: str, kind: str, numbers: tuple[float, ...]) -> c.Name:
        """The name of a fuzzy set, which is defined when it is first asked for."""
        name = c.Name(bare(f"about {words}"))
        if name.name not in self._defined_by_user and name.name not in self._used:
            self._used.add(name.name)
            self.statements.append(t.FuzzySet(name, t.Shape(kind, numbers)))
        return name

    def _define(self, words: str, concept: c.Concept) -> c.Name:
        """The name of a newly defined concept."""
        name = self._name(words)
        if name.name not in self._defined_by_user:
            self.statements.append(t.Definition(name, concept))
        return name

    def _literal(self, words: str, concept: c.Concept) -> c.Name:
        """The name of a newly defined concept that is also a candidate."""
        self.names.append(self._define(words, concept))
        return self.names[-1]
