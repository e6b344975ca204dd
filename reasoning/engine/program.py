"""A circuit laid out as flat arrays, and the call that runs it."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reasoning.arrays import Floats, Ints
from reasoning.engine.circuit import Circuit, Gate
from reasoning.engine.interpretation import Column, Edges, Interpretation
from reasoning.engine.opcodes import Op
from reasoning.language.concepts import Role
from reasoning.language.theory import Refusal

NO_EDGES = Edges(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))


@dataclass(frozen=True, eq=False)
class Program:
    """Columns live in registers, which are reused, so that a block's working set stays in the processor's cache."""

    code: Ints  # A row an instruction: op, register, operand range, number range, role or jump target.
    operands: Ints
    numbers: Floats
    sorts: list[str]
    registers: Ints  # The sort of each. Inputs come first.
    inputs: list[Column]
    roles: list[tuple[str, Role]]
    outputs: Ints
    constants: list[float | None]  # For each output, its degree if no data can change it.
    lukasiewicz: bool

    def run(self, interpretation: Interpretation) -> Floats:
        """An outputs × individuals matrix. Rows of a smaller sort than the largest output's end in zeros."""
        sizes, columns, stored = interpretation
        inputs = [
            columns[column] if column in columns else np.full(sizes[column.sort], _absent(column))
            for column in self.inputs
        ]
        edges = [
            stored.get(role) or NO_EDGES._replace(offsets=np.zeros(sizes[role[0]] + 1, np.int64)) for role in self.roles
        ]
        offsets, targets, degrees = map(np.concatenate, zip(NO_EDGES, *edges, strict=True))
        size = np.array([sizes[sort] for sort in self.sorts], np.int64)
        result, converged = self._execute(
            self.code, self.operands, self.numbers, size[self.registers], self.outputs, self.lukasiewicz,
            np.concatenate([NO_EDGES.degrees, *inputs]), len(inputs),
            np.array([len(each.offsets) for each in edges], np.int64), offsets, targets, degrees,
        )  # fmt: skip
        if not converged:
            raise Refusal("recursive rules are still rising after 100,000 rounds. Give their cycle a lower weight.")
        return result

    @cached_property
    def reach(self) -> tuple[float, float]:
        """How far below and above its bounds any range role looks."""
        first = self.code[np.isin(self.code[:, 0], (Op.SOME_IN_RANGE, Op.COUNT_IN_RANGE)), 4]
        return -float(self.numbers[first].min(initial=0)), float(self.numbers[first + 3].max(initial=0))

    @cached_property
    def _execute(self) -> Callable[..., tuple[Floats, bool]]:
        # Compiling and checking rules must not wait for numba to load.
        from reasoning.engine.kernels import execute

        return execute


def _absent(column: Column) -> float:
    return np.nan if column.kind == "feature" else 0.0


def assemble(circuit: Circuit, strata: list[list[int]], outputs: list[int], lukasiewicz: bool) -> Program:
    gates = circuit.gates
    inputs = {number: gate.source for [number, *_] in strata if isinstance((gate := gates[number]).source, Column)}
    register = {number: index for index, number in enumerate(inputs)}
    register_sorts = [gates[number].sort for number in inputs]
    free: dict[str, list[int]] = defaultdict(list)
    uses = Counter(
        [*outputs, *inputs, *(operand for stratum in strata for n in stratum for operand in gates[n].operands)]
    )
    uses.update(circuit.feeds.values())
    code: list[tuple[int, ...]] = []
    operands: list[int] = []
    numbers: list[float] = []
    roles: dict[tuple[str, Role], int] = {}

    def emit(gate: Gate, target: int, argument: int = 0) -> None:
        first, first_number = len(operands), len(numbers)
        operands.extend(register[operand] for operand in gate.operands)
        numbers.extend(gate.numbers)
        code.append((gate.op, target, first, len(operands), first_number, len(numbers), argument))

    for stratum in strata:
        if stratum[0] in inputs:
            continue
        variables = [number for number in stratum if number in circuit.feeds]
        loop = len(code) + len(variables)
        for number in variables + [number for number in stratum if number not in circuit.feeds]:
            gate = gates[number]
            if not free[gate.sort]:
                free[gate.sort].append(len(register_sorts))
                register_sorts.append(gate.sort)
            register[number] = free[gate.sort].pop()
            source = None if isinstance(gate.source, Column) else gate.source
            emit(gate, register[number], roles.setdefault(source, len(roles)) if source else 0)
        for variable in variables:
            emit(Gate(Op.RAISE, "", (circuit.feeds[variable],)), register[variable])
        if variables:
            emit(Gate(Op.REPEAT, ""), 0, loop)
        # Freed only now: a recursive stratum reads its operands again in each round.
        for operand in (operand for number in stratum for operand in gates[number].operands):
            uses[operand] -= 1
            if not uses[operand]:
                free[gates[operand].sort].append(register[operand])

    sorts = sorted(set(register_sorts))
    return Program(
        code=np.array(code, np.int64).reshape(-1, 7),
        operands=np.array(operands, np.int64),
        numbers=np.array(numbers, np.float64),
        sorts=sorts,
        registers=np.array([sorts.index(sort) for sort in register_sorts], np.int64),
        inputs=list(inputs.values()),
        roles=list(roles),
        outputs=np.array([register[number] for number in outputs], np.int64),
        constants=[circuit.value(number) for number in outputs],
        lukasiewicz=lukasiewicz,
    )
