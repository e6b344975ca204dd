"""Concepts about sensors, which no reading changes, as SPARQL expressions that list the sensors by degree."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from pyoxigraph import NamedNode

from kb.sparql.rules_arithmetic import double
from reasoning.engine.circuit import Circuit
from reasoning.engine.program import assemble
from reasoning.engine.strata import strata
from reasoning.homes.domain import Domain
from reasoning.language.concepts import Name

STRANGER = "_:stranger"  # A sensor of which the ontologies say nothing.


def sensor_expressions(domain: Domain, circuit: Circuit, gates: list[int], names: Mapping[int, Name]) -> dict[int, str]:
    """For each gate, its degree for ?sensor. The evaluator works these out, so they may be recursive."""
    if not gates:
        return {}
    domain = replace(domain, individuals={**domain.individuals, STRANGER: ""})
    program = assemble(circuit, strata(circuit, gates, names), gates, domain.theory.logic == "lukasiewicz")
    expressions = {}
    for gate, degrees in zip(gates, program.run(domain.things.interpretation(program)).tolist(), strict=True):
        default = degrees[-1]  # The stranger's.
        sensors_by_degree: dict[float, list[str]] = defaultdict(list)
        for iri, degree in zip(domain.individuals, degrees, strict=True):
            if degree != default and not iri.startswith("_:"):
                sensors_by_degree[degree].append(str(NamedNode(iri)))
        expression = double(default)
        for degree, sensors in sorted(sensors_by_degree.items()):
            expression = f"IF(?sensor IN ({', '.join(sorted(sensors))}), {double(degree)}, {expression})"
        expressions[gate] = expression
    return expressions
