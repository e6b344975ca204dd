"""What the ontologies say, in the form in which rules about a home can use it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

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

WINDOW, EVENT = "window", "event"
ACTIVITY, IDLE, ACTIVATED, DEACTIVATED = "Activity", "Idle", "Activated", "Deactivated"
PRODUCED_BY, ACTIVE = Role("producedBySensor"), Role("hasActiveSensor")
SUB_ACTIVITY, LAYOUT = "SubActivity", "LayoutSensor"
PERFORMS, USES = Role("performsSubActivity"), Role("usesObject")
# The direction of each order role, and whether it counts deactivations.
ORDER = {"lastChange": (-1, True), "nextChange": (1, True), "lastActivation": (-1, False), "nextActivation": (1, False)}
# The event list of a window, as ranges of positions in the stream.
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
    """Times are in microseconds. `individuals` maps identifiers, which assertions use, to names, which rules use."""

    theory: t.Theory
    classes: Sequence[str]
    properties: Sequence[str]
    features: Sequence[str]
    individuals: Mapping[str, str]
    graded: Mapping[str, Trapezoid]
    horizons: Mapping[str, float]

    def compile(self, outputs: Sequence[tuple[str, c.Concept]], rules: Rules | None = None) -> Program:
        return compile_concepts(outputs, self.rules if rules is None else rules, self.theory, self.signature)

    @cached_property
    def rules(self) -> dict[str, list[c.Concept]]:
        return rules_of(self.theory)

    @cached_property
    def temporal(self) -> dict[tuple[str, Role], str | Range]:
        """The roles that come from the stream."""
        return {
            **{key: Range(EVENT, "position", *bounds) for key, bounds in LIST.items()},
            **{
                (WINDOW, Role(name)): Range(EVENT, "time", "middle", "middle", shape)
                for name, shape in self.graded.items()
            },
            **{(WINDOW, Role(name)): EVENT for name in ORDER if name in self.horizons},
            (WINDOW, ACTIVE): THING,
            (WINDOW, PERFORMS): THING,
            (EVENT, PRODUCED_BY): THING,
        }

    @cached_property
    def signature(self) -> Signature:
        facts = [each.concept for each in self.theory.of(t.Assertion)]
        told = {*self.classes, *(fact.name for fact in facts if isinstance(fact, c.Name))}
        static = {*self.properties, *(fact.role.name for fact in facts if isinstance(fact, c.Some))}
        static -= {role.name for _, role in self.temporal}
        valued = {*self.features, *(fact.role.name for fact in facts if isinstance(fact, c.Compare))}
        return Signature(
            concepts={THING: told, EVENT: {ACTIVATED, DEACTIVATED}, WINDOW: set(self.weighted)},
            roles=self.temporal | {(THING, Role(name, inverse)): THING for name in static for inverse in (False, True)},
            features=FEATURES | {THING: valued},
            universal={WINDOW: {"Window", "User"}, EVENT: {"Event"}},
            named={THING},
        )

    @cached_property
    def weighted(self) -> dict[str, t.Feature]:
        return {each.name.name: each for each in self.theory.of(t.Feature)}

    @cached_property
    def actions(self) -> dict[str, Floats]:
        """For each feature, how far each individual's deactivations take part in it, and its activations."""
        program = self.compile([(THING, side) for each in self.weighted.values() for side in (each.stops, each.fires)])
        degrees = program.run(self.things.interpretation(program))
        return {name: degrees[2 * index : 2 * index + 2] for index, name in enumerate(self.weighted)}

    @cached_property
    def derived(self) -> NDArray[np.bool_]:
        """Which individuals are the sources of what event rules conclude."""
        members = [*self.things.concepts["DerivedEvent"], *self.things.concepts["DerivedAction"]]
        return np.isin(np.arange(len(self.things.names)), members)

    @cached_property
    def steps(self) -> NDArray[np.bool_]:
        """Which individuals are sub-activities, and no sensors."""
        return np.isin(np.arange(len(self.things.names)), list(self.things.concepts[SUB_ACTIVITY]))

    @cached_property
    def things(self) -> Structure:
        """The sensors, rooms, objects and other named individuals, numbered in the order of `individuals`."""
        structure = Structure(self.theory)
        called: dict[str, list[int]] = {}
        for identifier, name in self.individuals.items():
            called[identifier] = [structure.add(name)]
            called.setdefault(name, []).extend(called[identifier])

        def find(name: str, assertion: t.Assertion) -> list[int]:
            if name not in called:
                hint = suggestion(name, self.individuals.values()) or " Add it to the ontology."
                raise InputError(f"{name} is no individual.{hint}", assertion.place)
            return called[name]

        for each in self.theory.of(t.Assertion):
            for x in find(each.individual, each):
                match each.concept:
                    case c.Name(name):
                        structure.assign(name, x, each.degree)
                    case c.Some(role, c.Nominal(target)):
                        for y in find(target, each):
                            structure.relate(role, x, y, each.degree)
                    case c.Compare("=", role, value):
                        structure.values[role.name][x] = feature_value(value)
                    case other:
                        message = f"{concept_text(other)} cannot be asserted here. Assert a name, an edge or a value."
                        raise t.Refusal(message, each.place)
        return structure
