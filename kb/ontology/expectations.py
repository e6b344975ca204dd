"""Reads from the ontologies what is plausible for each sensor."""

import math
from typing import Literal

from rdflib import RDF
from rdflib.term import Node

from kb.ontology.loading import Ontology
from kb.ontology.older_versions import SENSOR_LIMITS, with_additions
from kb.ontology.terms import KERNEL, LOCATION, SENSOR, TIME, local_name
from perception.errors import InputError
from reasoning.health.expectations import Expectation
from reasoning.spans import DAY, HOUR, SECOND

FOREVER = 1e6  # Hours.


class Plausibility:
    """The activities' longest durations and places, from which each sensor's limits follow."""

    def __init__(self, ontology: Ontology) -> None:
        self.ontology = ontology
        self.graph = with_additions(ontology).graph
        self._by_classes: dict[tuple[frozenset[Node], ...], Expectation] = {}
        self.stays = self._durations(LOCATION.takesPlaceAt)
        self.longest_stay = max(self.stays.values(), default=DAY)
        # Rules must be able to see the leaving from every moment of an absence.
        horizon = SECOND * int(float(str(ontology.graph.value(TIME.lastChange, TIME.horizon) or 0)))
        self.absences = {way: min(most, horizon) for way, most in self._durations(LOCATION.leavesThrough).items()}

    def of(self, sensor: Node) -> Expectation:
        """The sensor's limits. They are worked out once for all sensors with the same classes, object and room."""
        graph = self.ontology.graph
        objects = list(graph.objects(sensor, SENSOR.attachedTo))
        rooms = list(graph.objects(sensor, LOCATION.locatedAt))
        key = (self._stated_classes([sensor]), self._stated_classes(objects), self._stated_classes(rooms))
        has_own_limits = any((sensor, annotation, None) in self.graph for annotation in SENSOR_LIMITS)
        if key in self._by_classes and not has_own_limits:
            return self._by_classes[key]
        expectation = self._expectation(
            [sensor, *self._classes([sensor])], self._classes(objects), self._classes(rooms)
        )
        if not has_own_limits:
            self._by_classes[key] = expectation
        return expectation

    def _stated_classes(self, individuals: list[Node]) -> frozenset[Node]:
        graph = self.ontology.graph
        return frozenset(kind for individual in individuals for kind in graph.objects(individual, RDF.type))

    def _classes(self, individuals: list[Node]) -> list[Node]:
        return [kind for individual in individuals for kind in self.ontology.kinds(individual)]

    def _expectation(self, kinds: list[Node], objects: list[Node], rooms: list[Node]) -> Expectation:
        """What to expect of a sensor of these classes, on an object and in a room of those."""
        owners = [*kinds, *objects, KERNEL.Sensor]
        at_object = [self.stays[kind] for kind in objects if kind in self.stays]
        in_room = [self.stays[kind] for kind in rooms if kind in self.stays]
        in_use = [flag for owner in owners for flag in self.graph.objects(owner, SENSOR.onOnlyInUse)]
        return Expectation(
            shows_presence=_shows_presence(kinds),
            longest_use=self._duration(owners, TIME.longestHours) or max(at_object, default=self.longest_stay),
            longest_stay=max(at_object + in_room, default=self.longest_stay),
            longest_stay_anywhere=self.longest_stay,
            longest_absence=max((self.absences.get(kind, 0) for kind in objects), default=0),
            on_only_in_use=bool(in_use) and str(in_use[0]).lower() in ("true", "1"),
            most_changes_per_hour=self._number(owners, SENSOR.mostChangesPerHour),
            longest_quiet=self._duration(owners, SENSOR.longestQuietHours),
        )

    def _durations(self, relation: Node) -> dict[Node, int]:
        """For each place, the longest duration of the activities that have this relation to it."""
        durations: dict[Node, int] = {}
        for activity, place in self.graph.subject_objects(relation):
            if duration := self._duration(self.ontology.ancestors(activity), TIME.longestHours):
                durations[place] = max(duration, durations.get(place, 0))
        return durations

    def _duration(self, owners: list[Node], annotation: Node) -> int | None:
        hours = self._number(owners, annotation)
        return None if hours is None else round(min(hours, FOREVER) * HOUR)

    def _number(self, owners: list[Node], annotation: Node) -> float | None:
        """What the first owner with this annotation says. Of two values the greater counts, so a user can add one."""
        for owner in owners:
            try:
                values = [float(str(value)) for value in self.graph.objects(owner, annotation)]
            except ValueError:
                values = [math.nan]
            if not all(value >= 1 for value in values):
                message = f"the {local_name(annotation)} of {local_name(owner)} must be a number, and at least 1."
                raise InputError(message, self.ontology.place(owner, annotation))
            if values:
                return max(values)
        return None


def _shows_presence(kinds: list[Node]) -> Literal["by states", "by any reading", "never"]:
    if SENSOR.SampledSensor in kinds or SENSOR.Beacon in kinds:
        return "by any reading"
    return "never" if SENSOR.EnvironmentSensor in kinds else "by states"
