"""What the ontologies say, in the form in which rules about a home can use it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.errors import InputError, suggestion
from reasoning.arrays import Floats
from reasoning.engine.closed_world import rules_of
from reasoning.engine.compiler import Rules, compile_concepts
from reasoning.engine.interpretation import Range, Signature, Trapezoid, feature_value
from reasoning.engine.program import Program
from reasoning.engine.structure import THING, Structure
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.concepts import Role
from reasoning.language.writer import concept_text


class OrderRole(NamedTuple):
    """A role from a window to the event that is nearest to its middle."""

    step: int  # −1 for the past, and 1 for the future.
    counts_deactivations: bool


# The sorts of individuals, beside the things that the ontologies name.
WINDOW = "window"
EVENT = "event"

# The ontologies' names that have a built-in meaning.
ACTIVITY = "Activity"
IDLE = "Idle"
ACTIVATED = "Activated"
DEACTIVATED = "Deactivated"
SUB_ACTIVITY = "SubActivity"
LAYOUT = "LayoutSensor"
PRODUCED_BY = Role("producedBySensor")
ACTIVE = Role("hasActiveSensor")
PERFORMS = Role("performsSubActivity")
USES = Role("usesObject")
ORDER = {
    "lastChange": OrderRole(-1, counts_deactivations=True),
    "nextChange": OrderRole(1, counts_deactivations=True),
    "lastActivation": OrderRole(-1, counts_deactivations=False),
    "nextActivation": OrderRole(1, counts_deactivations=False),
}
# The roles of a window's list of events. Each is a range of positions in the stream, from one column to another.
LIST = {
    (WINDOW, Role("hasEvent")): ("first", "last"),
    (WINDOW, Role("startsWithEvent")): ("first", "first if any"),
    (WINDOW, Role("endsWithEvent")): ("last if any", "last"),
    (EVENT, Role("hasNextEvent")): ("next", "next if any"),
    (EVENT, Role("isFollowedByEvent")): ("next", "last"),
    (EVENT, Role("hasNextEvent", True)): ("previous if any", "previous"),
    (EVENT, Role("isFollowedByEvent", True)): ("first", "previous"),
}
FEATURES = {WINDOW: {"hourOfDay", "dayOfWeek", "duration"}, EVENT: {"hasValue"}}


@dataclass(frozen=True)
class Domain:
    """The names, facts and temporal roles of one home. Times are in microseconds."""

    theory: t.Theory
    classes: Sequence[str]
    properties: Sequence[str]
    features: Sequence[str]
    individuals: Mapping[str, str]  # From identifiers, which assertions use, to names, which rules use.
    graded: Mapping[str, Trapezoid]  # Each graded role's degree, by the time from a window's middle.
    horizons: Mapping[str, float]  # How far each order role looks.

    def compile(self, outputs: Sequence[tuple[str, c.Concept]], rules: Rules | None = None) -> Program:
        """The program that gives each concept's degrees for its sort, by these rules or else by the theory's."""
        return compile_concepts(outputs, self.rules if rules is None else rules, self.theory, self.signature)

    def degrees_of_things(self, concepts: Sequence[c.Concept], rules: Rules | None = None) -> Floats:
        """A concepts × individuals matrix: how far each concept holds of each sensor, room and object."""
        program = self.compile([(THING, concept) for concept in concepts], rules)
        return program.run(self.things.interpretation(program))

    @cached_property
    def rules(self) -> dict[str, list[c.Concept]]:
        return rules_of(self.theory)

    @cached_property
    def temporal(self) -> dict[tuple[str, Role], str | Range]:
        """The roles that come from the stream, each with the sort that it leads to or the range that it is."""
        roles: dict[tuple[str, Role], str | Range] = {}
        for list_role, bounds in LIST.items():
            roles[list_role] = Range(EVENT, "position", *bounds)
        for name, shape in self.graded.items():
            roles[WINDOW, Role(name)] = Range(EVENT, "time", "middle", "middle", shape)
        for name in ORDER:
            if name in self.horizons:
                roles[WINDOW, Role(name)] = EVENT
        roles[WINDOW, ACTIVE] = THING
        roles[WINDOW, PERFORMS] = THING
        roles[EVENT, PRODUCED_BY] = THING
        return roles

    @cached_property
    def signature(self) -> Signature:
        """The concepts, roles and features that a program can take as input, by sort."""
        facts = [assertion.concept for assertion in self.theory.of(t.Assertion)]
        classes = {*self.classes, *(fact.name for fact in facts if isinstance(fact, c.Name))}
        features = {*self.features, *(fact.role.name for fact in facts if isinstance(fact, c.Compare))}
        properties = {*self.properties, *(fact.role.name for fact in facts if isinstance(fact, c.Some))}
        properties -= {role.name for _, role in self.temporal}
        static_roles = {(THING, Role(name, inverse)): THING for name in properties for inverse in (False, True)}
        return Signature(
            concepts={THING: classes, EVENT: {ACTIVATED, DEACTIVATED}, WINDOW: set(self.weighted_features)},
            roles=self.temporal | static_roles,
            features=FEATURES | {THING: features},
            universal={WINDOW: {"Window", "User"}, EVENT: {"Event"}},
            named={THING},
        )

    @cached_property
    def weighted_features(self) -> dict[str, t.Feature]:
        """The weighted features that the rules define, by name."""
        return {feature.name.name: feature for feature in self.theory.of(t.Feature)}

    @cached_property
    def actions(self) -> dict[str, Floats]:
        """For each weighted feature, how far each individual takes part in it: a row for stopping, one for firing."""
        concepts = [
            concept for feature in self.weighted_features.values() for concept in (feature.stops, feature.fires)
        ]
        degrees = self.degrees_of_things(concepts)
        return {name: degrees[2 * index : 2 * index + 2] for index, name in enumerate(self.weighted_features)}

    @cached_property
    def derived(self) -> NDArray[np.bool_]:
        """For each individual, whether it is the source of what an event rule concludes."""
        members = [*self.things.concepts["DerivedEvent"], *self.things.concepts["DerivedAction"]]
        return np.isin(np.arange(len(self.things.names)), members)

    @cached_property
    def steps(self) -> NDArray[np.bool_]:
        """For each individual, whether it is a sub-activity rather than a sensor."""
        return np.isin(np.arange(len(self.things.names)), list(self.things.concepts[SUB_ACTIVITY]))

    @cached_property
    def things(self) -> Structure:
        """The sensors, rooms, objects and other named individuals, numbered in the order of `individuals`."""
        structure = Structure(self.theory)
        numbers: dict[str, list[int]] = {}  # By identifier and by name. Several individuals may have one name.
        for identifier, name in self.individuals.items():
            number = structure.add(name)
            numbers[identifier] = [number]
            numbers.setdefault(name, []).append(number)

        def numbers_of(name: str, assertion: t.Assertion) -> list[int]:
            if name not in numbers:
                hint = suggestion(name, self.individuals.values()) or " Add it to the ontology."
                raise InputError(f"{name} is no individual.{hint}", assertion.place)
            return numbers[name]

        for assertion in self.theory.of(t.Assertion):
            for subject in numbers_of(assertion.individual, assertion):
                match assertion.concept:
                    case c.Name(name):
                        structure.assign(name, subject, assertion.degree)
                    case c.Some(role, c.Nominal(target)):
                        for filler in numbers_of(target, assertion):
                            structure.relate(role, subject, filler, assertion.degree)
                    case c.Compare("=", role, value):
                        structure.values[role.name][subject] = feature_value(value)
                    case other:
                        message = f"{concept_text(other)} cannot be asserted here. Assert a name, an edge or a value."
                        raise t.Refusal(message, assertion.place)
        return structure
