"""The order in which gates run. A stratum of several gates is recursive, and runs until nothing rises."""

from collections.abc import Mapping
from math import inf

from reasoning.engine.circuit import Circuit, Gate
from reasoning.engine.opcodes import Op
from reasoning.language.concepts import Name
from reasoning.language.theory import Refusal


def strata(circuit: Circuit, outputs: list[int], names: Mapping[int, Name]) -> list[list[int]]:
    """The gates that the outputs need, in groups in running order.

    Raises `Refusal` at recursion in which a name can lower itself.
    """
    needs: dict[int, tuple[int, ...]] = {}
    waiting = list(outputs)
    while waiting:
        gate = waiting.pop()
        if gate not in needs:
            needs[gate] = (circuit.feeds[gate],) if gate in circuit.feeds else circuit.gates[gate].operands
            waiting += needs[gate]
    if needs.keys().isdisjoint(circuit.feeds):
        return [[gate] for gate in sorted(needs)]

    import networkx as nx  # Slow to load, and only recursion needs it.

    condensed = nx.condensation(nx.DiGraph(needs).reverse())
    members = {node: sorted(gates) for node, gates in condensed.nodes(data="members")}
    ordered = [members[node] for node in nx.lexicographical_topological_sort(condensed, lambda n: members[n][-1])]
    for stratum in ordered:
        if len(stratum) > 1:
            _check_monotone(circuit, stratum, needs, names)
    return ordered


def _check_monotone(
    circuit: Circuit, stratum: list[int], needs: Mapping[int, tuple[int, ...]], names: Mapping[int, Name]
) -> None:
    """Raises `Refusal` unless every named gate of the stratum rises with every other.

    Starting from one of them, each gate gets a sign: 1 if the first rises with it, and -1 if the first falls.
    """
    inside = set(stratum)
    named = [gate for gate in stratum if gate in names]
    signs = {named[0]: 1}
    waiting = [named[0]]
    while waiting:
        gate = waiting.pop()
        for operand, slope in zip(needs[gate], _slopes(circuit.gates[gate]), strict=True):
            if operand not in inside:
                continue
            sign = signs[gate] * slope
            if operand not in signs:
                waiting.append(operand)
            goes_both_ways = signs.setdefault(operand, sign) != sign or sign == 0
            if goes_both_ways or (operand in names and sign < 0):
                name = names[named[-1]]
                message = f"{name.name} depends on its own negation, so it has no single degree. Break the cycle."
                raise Refusal(message, name.place)


def _slopes(gate: Gate) -> list[int]:
    """For each operand, 1 if the gate rises with it, -1 if it falls, 0 if it may do either."""
    match gate.op:
        case Op.VARIABLE:
            return [1]
        case Op.LINEAR:
            return [1 if weight >= 0 else -1 for weight in gate.numbers[1:]]
        case Op.AT_MOST:
            return [-1, 1]
        case Op.TRAPEZOID:
            _, top_start, top_end, _ = gate.numbers
            if top_end == inf:
                return [1]
            return [-1] if top_start == -inf else [0]
    return [1] * len(gate.operands)
