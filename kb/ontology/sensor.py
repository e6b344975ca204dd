"""What the ontologies say of one sensor."""

from dataclasses import dataclass, field, replace
from typing import Any

from reasoning.health.expectations import Expectation


@dataclass(frozen=True)
class Sensor:
    """What the ontology declares of a sensor."""

    iri: str
    words: dict[str, int]  # The `State` of each declared value.
    above: float | None = None  # It is on above this number.
    numeric: bool = False
    ignored: bool = False
    imputation: list[str] = field(default_factory=list)  # The methods that its classes choose.
    number: int = -1  # Its position among the individuals.
    reliability: float = 1.0  # No reading of it is more certain than this.
    expected: Expectation = field(default_factory=Expectation)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Sensor":
        return replace(cls(**content), expected=Expectation(**content["expected"]))
