"""Reads from the ontologies how to understand each sensor's values."""

from contextlib import suppress
from dataclasses import replace

from rdflib import RDF
from rdflib.term import Node

from kb.ontology.loading import Ontology
from kb.ontology.sensor import Sensor
from kb.ontology.terms import KERNEL, SENSOR, UNCERTAINTY, VALUES, local_name
from perception.errors import InputError
from reasoning.homes.event_state import State

WORDS = {VALUES.onWord: State.ON, VALUES.offWord: State.OFF, VALUES.unavailableWord: State.UNAVAILABLE}
IMPUTATION = {
    SENSOR.LocfSensor: "locf",
    SENSOR.NocbSensor: "nocb",
    SENSOR.Beacon: "strongest",
    SENSOR.SampledSensor: "mean",
}
DECLARING = {RDF.type, *WORDS, VALUES.activeAbove, UNCERTAINTY.reliability}


class SensorDeclarations:
    """Sensors that are declared alike are read only once, so their classes must not change while this is in use."""

    def __init__(self, ontology: Ontology) -> None:
        self.ontology = ontology
        self.graph = ontology.graph
        self._by_declaration: dict[frozenset[tuple[Node, Node]], Sensor] = {}

    def of(self, term: Node) -> Sensor:
        """How to read the sensor's values. The most specific declaration wins."""
        declaration = frozenset(pair for pair in self.graph.predicate_objects(term) if pair[0] in DECLARING)
        if declaration not in self._by_declaration:
            self._by_declaration[declaration] = self._read(term)
        return replace(self._by_declaration[declaration], iri=str(term))

    def _read(self, term: Node) -> Sensor:
        owners = [term, *self.ontology.kinds(term), KERNEL.Sensor]  # The most specific first.
        words = {
            str(word).strip().lower(): state.value
            for owner in reversed(owners)
            for predicate, state in WORDS.items()
            for word in sorted(self.graph.objects(owner, predicate), key=str)
        }
        return Sensor(
            str(term),
            words,
            above=self._threshold(owners),
            numeric=SENSOR.NumericSensor in owners,
            ignored=SENSOR.IgnoredSensor in owners,
            imputation=[method for kind, method in IMPUTATION.items() if kind in owners],
            reliability=self._reliability(owners),
        )

    def _threshold(self, owners: list[Node]) -> float | None:
        for owner in owners:
            if (threshold := self.graph.value(owner, VALUES.activeAbove)) is not None:
                with suppress(ValueError):
                    return float(str(threshold))
                place = self.ontology.place(owner, VALUES.activeAbove)
                raise InputError("activeAbove takes a number such as 12.5.", place)
        return None

    def _reliability(self, owners: list[Node]) -> float:
        for owner in owners:
            if stated := list(self.graph.objects(owner, UNCERTAINTY.reliability)):
                with suppress(ValueError):
                    reliability = float(str(stated[0]))
                    if len(stated) == 1 and 0 <= reliability <= 1:
                        return reliability
                message = f"the reliability of {local_name(owner)} must be one number from 0 to 1, such as 0.9."
                raise InputError(message, self.ontology.place(owner, UNCERTAINTY.reliability))
        return 1.0
