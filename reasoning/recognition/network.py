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
from reasoning.recognition.rules import SCALE, Recogniser, Rule, Term, as_degrees

SHOWN = 8


class Network(NamedTuple):
    """One hidden layer of rectified units. `typical` has each activity's mean input."""

    inputs: Sequence[str]
    activities: Sequence[str]
    hidden: Singles
    hidden_bias: Singles
    output: Singles
    output_bias: Singles
    typical: Singles

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]]) -> "Network":
        """Raises ValueError if the arrays do not fit together."""
        inputs, activities, *weights = (arrays[name] for name in cls._fields)
        network = cls(
            inputs.astype(str).tolist(), activities.astype(str).tolist(), *(each.astype(np.float32) for each in weights)
        )
        if network.scores(network.typical).shape != (len(activities),) * 2 or len(inputs) != len(network.hidden):
            raise ValueError("the layers do not fit")
        return network

    def scores(self, vectors: Singles) -> Singles:
        scores: Singles = np.maximum(vectors @ self.hidden + self.hidden_bias, 0) @ self.output + self.output_bias
        return scores


class NetworkRecogniser(Recogniser):
    def __init__(self, domain: Domain, definitions: t.Theory, network: Network) -> None:
        self.domain, self.network = replace(domain, theory=domain.theory + definitions), network
        self.rules, self.activities = self.domain.rules, list(network.activities)
        self.program = self.domain.compile([(WINDOW, c.Name(name)) for name in network.inputs])

    def combined(self, outputs: Floats) -> Floats:
        return as_degrees(self.network.scores(outputs.T.astype(np.float32)).T.astype(np.float64))

    def term_count(self) -> int:
        """The number of the network's inputs."""
        return len(self.program.outputs)

    def fitted_arrays(self) -> dict[str, Any]:
        return self.network._asdict()

    def rule(self, activity: str, outputs: Floats | None = None) -> Rule:
        """Round any one input, such a network is exactly a weighted sum. These are its strongest terms."""
        network, index = self.network, self.activities.index(activity)
        vector = network.typical[index] if outputs is None else outputs
        active = vector @ network.hidden + network.hidden_bias > 0
        weights = network.hidden @ (active * (network.output[:, index] - network.output.mean(axis=1))) / SCALE
        strongest = np.argsort(-weights * vector, kind="stable")[:SHOWN]
        return Rule("led by", [Term(round(float(weights[k]), 4), c.Name(network.inputs[k])) for k in strongest])
