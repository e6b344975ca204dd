"""The recogniser that feeds named concepts to a neural network (Razzaq et al., Algorithm 3)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reasoning.arrays import Floats, Singles
from reasoning.homes.domain import WINDOW, Domain
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.recognition.recogniser import SCALE, Recogniser, Rule, Term, as_degrees

SHOWN = 8  # The inputs that an explanation names.


class Network(NamedTuple):
    """A network with one hidden layer of rectified units."""

    inputs: Sequence[str]  # The names of concepts.
    activities: Sequence[str]
    hidden: Singles  # Inputs × units.
    hidden_bias: Singles
    output: Singles  # Units × activities.
    output_bias: Singles
    typical: Singles  # Activities × inputs: each activity's mean input.

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]]) -> "Network":
        """The network that was saved as these arrays. Raises ValueError if they do not fit together."""
        inputs, activities, *weights = (arrays[name] for name in cls._fields)
        weights = [array.astype(np.float32) for array in weights]
        network = cls(inputs.astype(str).tolist(), activities.astype(str).tolist(), *weights)
        scores = network.scores(network.typical)
        if scores.shape != (len(activities), len(activities)) or len(inputs) != len(network.hidden):
            raise ValueError("the layers do not fit")
        return network

    def scores(self, vectors: Singles) -> Singles:
        """For each row of inputs, each activity's score before the softmax."""
        units = np.maximum(vectors @ self.hidden + self.hidden_bias, 0)
        scores: Singles = units @ self.output + self.output_bias
        return scores


class NetworkRecogniser(Recogniser):
    """Its program gives the degrees of the network's inputs, which are the concepts in `definitions`."""

    def __init__(self, domain: Domain, definitions: t.Theory, network: Network) -> None:
        self.network = network
        self.domain = replace(domain, theory=domain.theory + definitions)
        self.rules = self.domain.rules
        self.activities = list(network.activities)
        self.program = self.domain.compile([(WINDOW, c.Name(name)) for name in network.inputs])

    def combined(self, outputs: Floats) -> Floats:
        scores = self.network.scores(outputs.T.astype(np.float32))
        return as_degrees(scores.T.astype(np.float64))

    def term_count(self) -> int:
        """The number of the network's inputs."""
        return len(self.program.outputs)

    def fitted_arrays(self) -> dict[str, Any]:
        return self.network._asdict()

    def rule(self, activity: str, outputs: Floats | None = None) -> Rule:
        """The inputs that add most to the activity's score: in this window, or else in a typical one.

        While the same units are active, the network is exactly a weighted sum of its inputs, with these weights.
        """
        network = self.network
        index = self.activities.index(activity)
        vector = network.typical[index] if outputs is None else outputs
        is_active = vector @ network.hidden + network.hidden_bias > 0
        lead_by_unit = network.output[:, index] - network.output.mean(axis=1)
        weights = network.hidden @ (is_active * lead_by_unit) / SCALE
        strongest = np.argsort(-weights * vector, kind="stable")[:SHOWN]
        terms = [Term(round(float(weights[column]), 4), c.Name(network.inputs[column])) for column in strongest]
        return Rule("led by", terms)
