"""The named literals that learned rules are made of. Each name is its own English reading."""

import re
from collections.abc import Iterator, Mapping, Sequence
from unicodedata import normalize

from reasoning.homes.domain import ACTIVATED, ACTIVE, DEACTIVATED, ORDER, PRODUCED_BY, Domain
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.english import spaced
from reasoning.spans import MINUTE

LOCATED_AT, ATTACHED_TO, HOUR = c.Role("locatedAt"), c.Role("attachedTo"), c.Role("hourOfDay")
COUNTS = {"2+ times": (1, 3), "5+ times": (2, 8), "15+ times": (6, 24), "50+ times": (20, 80)}
COUNTED_WITHIN = (MINUTE, 20 * MINUTE)  # The least and greatest reach of the roles over which events are counted.
HOURS_ROUND = (2, 4)  # Half the length of a part of the day.


def bare(words: str) -> str:
    """The words as a name that any fuzzyDL tool reads, where they are in the Latin alphabet."""
    plain = re.sub(r"[\u0300-\u036f]", "", normalize("NFKD", words)).replace("+ times", " or more times")
    return re.sub(r"\W+", "_", plain).strip("_")


class Candidates:
    """`names` are the candidates; `statements` define them and what they refer to. With `causal`, none looks ahead."""

    def __init__(self, domain: Domain, sensors: Sequence[int], titles: Mapping[str, str], causal: bool) -> None:
        self.domain, self.titles, self.causal = domain, titles, causal
        self.names: list[c.Name] = []
        self.statements: list[t.Statement] = []
        self.graded = sorted(
            (name for name, shape in domain.graded.items() if not causal or shape[3] <= 0),
            key=lambda name: (domain.graded[name][3] - domain.graded[name][0], name),
        )
        # A name that the user's rules already define keeps their meaning, edits included.
        self._theirs = {*domain.rules, *domain.theory.fuzzy_sets}
        self._used: set[str] = set()
        self.counts = {words: self._set(words, "right-shoulder", (0, 1000, *ramp)) for words, ramp in COUNTS.items()}
        for words, subject in self._subjects(sensors):
            self._about(words, subject)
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
                if sensor in members and name.endswith("Sensor"):
                    groups.setdefault((f"a {spaced(name)}", c.Name(name)), set()).add(sensor)
                for role in (LOCATED_AT, ATTACHED_TO):
                    if name not in ("Room", "Object") and not members.keys().isdisjoint(things.fillers[role][sensor]):
                        groups.setdefault((f"a {spaced(name)} sensor", c.Some(role, c.Name(name))), set()).add(sensor)
            for room in filter(None, (things.names[each] for each in things.fillers[LOCATED_AT][sensor])):
                groups.setdefault((f"a sensor in {room}", c.Some(LOCATED_AT, c.Nominal(room))), set()).add(sensor)
        seen = set()
        # Rooms say more than types, so they name a group that both make.
        for subject, group in sorted(groups.items(), key=lambda each: isinstance(each[0][1], c.Name)):
            if frozenset(group) not in seen:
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
                    self._literal(f"{who} fires in the {span} before and after", both)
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
