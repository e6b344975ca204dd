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
    """Instructions in flat arrays, ready for the evaluator's kernel.

    Columns live in registers, which are reused, so that a block's working set stays in the processor's cache.
    """

    code: Ints  # A row for each instruction: op, register, operand range, number range, role or jump target.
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
        edges = [stored.get((sort, role)) or _no_edges(sizes[sort]) for sort, role in self.roles]
        offsets, targets, degrees = map(np.concatenate, zip(NO_EDGES, *edges, strict=True))
        offset_counts = np.array([len(role_edges.offsets) for role_edges in edges], np.int64)
        sort_sizes = np.array([sizes[sort] for sort in self.sorts], np.int64)
        result, converged = self._execute(
            self.code, self.operands, self.numbers, sort_sizes[self.registers], self.outputs, self.lukasiewicz,
            np.concatenate([NO_EDGES.degrees, *inputs]), len(inputs), offset_counts, offsets, targets, degrees,
        )  # fmt: skip
        if not converged:
            raise Refusal("recursive rules are still rising after 100,000 rounds. Give their cycle a lower weight.")
        return result

    @cached_property
    def reach(self) -> tuple[float, float]:
        """How far below and above its bounds any range role looks."""
        ranged = np.isin(self.code[:, 0], (Op.SOME_IN_RANGE, Op.COUNT_IN_RANGE))
        shapes = self.code[ranged, 4]  # Where the four numbers of each trapezoid begin.
        below = -float(self.numbers[shapes].min(initial=0))
        above = float(self.numbers[shapes + 3].max(initial=0))
        return below, above

    @cached_property
    def _execute(self) -> Callable[..., tuple[Floats, bool]]:
        # Compiling and checking rules must not wait for numba to load.
        from reasoning.engine.kernels import execute

        return execute


def _absent(column: Column) -> float:
    """The value that stands in for a column that the interpretation lacks."""
    return np.nan if column.kind == "feature" else 0.0


def _no_edges(size: int) -> Edges:
    return NO_EDGES._replace(offsets=np.zeros(size + 1, np.int64))


def assemble(circuit: Circuit, strata: list[list[int]], outputs: list[int], lukasiewicz: bool) -> Program:
    """The program that runs the strata in order and gives the degrees of the output gates."""
    assembler = _Assembler(circuit, strata, outputs)
    for stratum in strata:
        if stratum[0] not in assembler.inputs:
            assembler.add_stratum(stratum)
    sorts = sorted(set(assembler.register_sorts))
    return Program(
        code=np.array(assembler.code, np.int64).reshape(-1, 7),
        operands=np.array(assembler.operands, np.int64),
        numbers=np.array(assembler.numbers, np.float64),
        sorts=sorts,
        registers=np.array([sorts.index(sort) for sort in assembler.register_sorts], np.int64),
        inputs=list(assembler.inputs.values()),
        roles=list(assembler.roles),
        outputs=np.array([assembler.register_of[number] for number in outputs], np.int64),
        constants=[circuit.value(number) for number in outputs],
        lukasiewicz=lukasiewicz,
    )


class _Assembler:
    """Writes gates as instructions. A gate's register is used again once the last reader of the gate has run."""

    def __init__(self, circuit: Circuit, strata: list[list[int]], outputs: list[int]) -> None:
        self.gates = circuit.gates
        self.feeds = circuit.feeds
        needed = [number for stratum in strata for number in stratum]
        sources = {number: self.gates[number].source for number in needed}
        self.inputs = {number: source for number, source in sources.items() if isinstance(source, Column)}

        self.register_of = {number: register for register, number in enumerate(self.inputs)}
        self.register_sorts = [self.gates[number].sort for number in self.inputs]
        self.free_registers: dict[str, list[int]] = defaultdict(list)
        self.reads_left = Counter(operand for number in needed for operand in self.gates[number].operands)
        # One read that never happens keeps the registers of these from being freed.
        self.reads_left.update([*outputs, *self.inputs, *self.feeds.values()])

        self.code: list[tuple[int, ...]] = []
        self.operands: list[int] = []
        self.numbers: list[float] = []
        self.roles: dict[tuple[str, Role], int] = {}

    def add_stratum(self, stratum: list[int]) -> None:
        """Writes the stratum's gates, in a loop if it is recursive."""
        variables = [number for number in stratum if number in self.feeds]
        for variable in variables:
            self._add_gate(variable)
        loop_start = len(self.code)
        for number in stratum:
            if number not in self.feeds:
                self._add_gate(number)
        for variable in variables:
            self._emit(Gate(Op.RAISE, "", (self.feeds[variable],)), self.register_of[variable])
        if variables:
            self._emit(Gate(Op.REPEAT, ""), 0, loop_start)
        # Only now, since a recursive stratum reads its operands again in each round.
        for number in stratum:
            self._release_operands(self.gates[number])

    def _add_gate(self, number: int) -> None:
        gate = self.gates[number]
        self.register_of[number] = self._take_register(gate.sort)
        role = 0
        if gate.source and not isinstance(gate.source, Column):
            role = self.roles.setdefault(gate.source, len(self.roles))
        self._emit(gate, self.register_of[number], role)

    def _take_register(self, sort: str) -> int:
        if self.free_registers[sort]:
            return self.free_registers[sort].pop()
        self.register_sorts.append(sort)
        return len(self.register_sorts) - 1

    def _release_operands(self, gate: Gate) -> None:
        for operand in gate.operands:
            self.reads_left[operand] -= 1
            if not self.reads_left[operand]:
                self.free_registers[self.gates[operand].sort].append(self.register_of[operand])

    def _emit(self, gate: Gate, register: int, argument: int = 0) -> None:
        operand_range = (len(self.operands), len(self.operands) + len(gate.operands))
        number_range = (len(self.numbers), len(self.numbers) + len(gate.numbers))
        self.operands.extend(self.register_of[operand] for operand in gate.operands)
        self.numbers.extend(gate.numbers)
        self.code.append((gate.op, register, *operand_range, *number_range, argument))
