"""Rules as one SPARQL 1.1 query, written from the circuit that the evaluator runs, so no operator is defined twice."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from pyoxigraph import Literal

from kb.sparql.rules_arithmetic import ZERO, bind, both, steps
from kb.sparql.rules_patterns import CONCEPTS, FEATURES, HEADER, INDIVIDUALS, edges
from kb.sparql.rules_sensors import sensor_expressions
from perception.errors import Place
from reasoning.engine.circuit import Gate
from reasoning.engine.compiler import circuit_of
from reasoning.engine.interpretation import Column, Range
from reasoning.engine.opcodes import Op
from reasoning.engine.strata import strata
from reasoning.engine.structure import THING
from reasoning.homes.domain import EVENT, PERFORMS, PRODUCED_BY, WINDOW
from reasoning.language import concepts as c
from reasoning.language.theory import Definition, EventRule, Inclusion, Refusal, Subsequences
from reasoning.recognition.recogniser import Recogniser
from reasoning.spans import SECOND

COUNTS = (Op.COUNT, Op.COUNT_IN_RANGE)
RESTRICTIONS = (Op.SOME, Op.SOME_IN_RANGE, *COUNTS)
MOST_LINES = 20_000  # A subquery cannot be named and used twice, so roles within roles multiply.
MOST_BINDS = 2_000  # Oxigraph recurses on each, and 4,000 overflow a stack of 8 MB.


def rule_query(recogniser: Recogniser, window_seconds: int = 60) -> str:
    """A SELECT of ?home, ?start, ?end, ?activity and ?degree for each window, from the RDF view and `rule_facts`.

    What the ontologies say of each sensor is worked out now and written into the query. Raises `Refusal` for rules
    that have no form in SPARQL, such as recursive ones about windows or events, or that are too large for one query.

    Args:
        recogniser: That of a model of rules.
        window_seconds: The length of the windows, which is in the model's description.

    >>> from kb.sparql.rules import rule_query
    >>> recogniser = workspace.recognise().recognitions[0].recogniser
    >>> night = workspace.query(rule_query(recogniser), start="2024-04-02T01:00", end="2024-04-02T01:01").table
    >>> night.columns
    ['home', 'start', 'end', 'activity', 'degree']
    >>> night.sort("degree")["activity"][-1]
    'Sleeping'
    """
    if not recogniser.is_rule_based:
        raise Refusal("only a model of rules can be written as SPARQL. Choose one with --model.")
    _check_expressible(recogniser)
    writer = _Writer(recogniser, window_seconds * SECOND)
    activities = " ".join(f"({k} {Literal(name)})" for k, name in enumerate(recogniser.activities))
    degree = " + ".join(f"IF(?k = {k}, {writer.variable(gate)}, {ZERO})" for k, gate in enumerate(writer.outputs))
    # During an outage a window is there twice, with the sensor silent and firing, and the lesser degree counts.
    lines = [
        f"SELECT ?home ?start ?end ?activity (MIN({degree}) AS ?degree)",
        *_group(
            writer.select(WINDOW, "?x", writer.outputs),
            ["?x windows:home ?home ; windows:recording ?recording ; windows:start ?start ; windows:end ?end ."],
            [f"VALUES (?k ?activity) {{ {activities} }}"],
        ),
        "GROUP BY ?home ?recording ?start ?end ?k ?activity",
        "ORDER BY ?home ?start ?recording ?k",
    ]
    return HEADER + "\n".join(lines) + "\n"


def _check_expressible(recogniser: Recogniser) -> None:
    """Raises `Refusal` if the model needs more than the facts that a query can read."""
    theory = recogniser.domain.theory
    if subsequences := theory.of(Subsequences):
        message = "SPARQL cannot align subsequences. Query the recognised activities instead."
        raise Refusal(message, subsequences[0].place)
    if event_rules := theory.of(EventRule):
        message = "a model's query cannot derive events. Query uncertainty:derivedName instead."
        raise Refusal(message, event_rules[0].place)
    if (WINDOW, PERFORMS) in recogniser.program.roles:
        raise Refusal(f"{PERFORMS.name} has no form in SPARQL. Use hasEvent and producedBySensor.")
    for column in recogniser.program.inputs:
        if column.sort == WINDOW and (column.kind == "concept" or column.name == "duration"):
            raise Refusal(f"{column.name} has no form in SPARQL. Query the recognised activities instead.")


def _group(*parts: Sequence[str]) -> list[str]:
    """The lines, indented between braces."""
    return ["{", *(f"  {line}" for line in chain(*parts)), "}"]


class _Writer:
    """Writes the gates of a model's circuit, which go by their numbers, as lines of SPARQL."""

    def __init__(self, recogniser: Recogniser, window_length: int) -> None:
        self.domain = recogniser.domain
        self.activities = recogniser.activities
        self.window_length = window_length
        self.lines_written = 0
        theory = self.domain.theory
        wanted = [(WINDOW, c.Name(name)) for name in self.activities]
        circuit, self.outputs, self.names = circuit_of(wanted, recogniser.rules, theory, self.domain.signature)
        self.gates = circuit.gates
        self.lukasiewicz = theory.logic == "lukasiewicz"
        needed = chain(*strata(circuit, self.outputs, self.names))
        temporal = [number for number in needed if self.gates[number].sort != THING]
        if recursive := [number for number in temporal if number in circuit.feeds]:
            name = self.names[circuit.feeds[recursive[0]]].name
            message = f"{name} is defined by itself, and SPARQL has no recursion. Write out a fixed number of steps."
            raise Refusal(message, self._place(name))
        operands = {operand for number in temporal for operand in self.gates[number].operands}
        about_sensors = sorted(operand for operand in operands if self.gates[operand].sort == THING)
        self.of_sensor = sensor_expressions(self.domain, circuit, about_sensors, self.names)

    def variable(self, number: int) -> str:
        """The gate's variable. The number makes it unique, and a name is only there to be read."""
        name = re.sub(r"[^A-Za-z0-9]+", "_", self.names[number].name)[:60] if number in self.names else ""
        return f"?g{number}_{name}".rstrip("_")

    def select(self, sort: str, individual: str, wanted: Sequence[int], depth: int = 0) -> list[str]:
        """A subquery with a row for each individual of the sort, and a variable for each wanted gate.

        `depth` is the number of BINDs in the queries around it.
        """
        patterns = [INDIVIDUALS[sort].format(x=individual, length=self.window_length)]
        binds = []
        restrictions: dict[c.Role, list[int]] = defaultdict(list)
        for number in self._needs(*wanted, short_of=RESTRICTIONS):
            gate = self.gates[number]
            variable = self.variable(number)
            if isinstance(gate.source, Column) and gate.source.kind == "feature":
                patterns.append(FEATURES[gate.source.name].format(x=individual, value=variable))
            elif isinstance(gate.source, Column):
                patterns.append(CONCEPTS[gate.source.name].format(x=individual, kind=f"{variable}_is"))
                binds.append(bind(f"IF(BOUND({variable}_is), 1e0, 0e0)", variable))
            elif gate.source == (EVENT, PRODUCED_BY):
                binds.append(bind(self.of_sensor[gate.operands[0]], variable))
            elif gate.op in RESTRICTIONS:
                restrictions[self._role(gate)].append(number)
                binds.append(bind(f"COALESCE({variable}_found, {ZERO})", variable))
            else:
                binds += steps(gate, variable, list(map(self.variable, gate.operands)))
        self.lines_written += len(patterns) + len(binds)
        depth += len(binds)
        if depth > MOST_BINDS or self.lines_written > MOST_LINES:
            raise self._too_large()
        for role, numbers in restrictions.items():
            patterns += ["OPTIONAL", *self._restrictions(sort, individual, role, numbers, depth)]
        columns = " ".join(dict.fromkeys(map(self.variable, wanted)))
        return _group([f"SELECT {individual} {columns}", *_group(patterns, binds)])

    def _restrictions(self, sort: str, source: str, role: c.Role, numbers: list[int], depth: int) -> list[str]:
        """A subquery for all the restrictions on one role, so that its edges are found once."""
        fillers = sorted({self.gates[number].operands[0] for number in numbers})
        if self.gates[fillers[0]].sort == THING:
            pattern = edges(self.domain, sort, role, source, "?sensor", self.window_length, [])
            pattern += [bind(self.of_sensor[filler], self.variable(filler)) for filler in fillers]
        else:
            target = f"{source}x"
            any_filler = " + ".join(map(self.variable, fillers))
            events = _group(self.select(EVENT, target, fillers, depth), [f"FILTER({any_filler} > {ZERO})"])
            pattern = edges(self.domain, sort, role, source, target, self.window_length, events)
        aggregates = [f"  {self._aggregate(number)}" for number in numbers]
        return _group([f"SELECT {source}", *aggregates, *_group(pattern), f"GROUP BY {source}"])

    def _aggregate(self, number: int) -> str:
        """The column of a restriction: the sum over its edges for a count, and otherwise the maximum."""
        gate = self.gates[number]
        function = "SUM" if gate.op in COUNTS else "MAX"
        degree = both("?edge", self.variable(gate.operands[0]), self.lukasiewicz)
        return f"({function}({degree}) AS {self.variable(number)}_found)"

    def _needs(self, *wanted: int, short_of: Sequence[Op] = ()) -> list[int]:
        """The gates that these need, operands first, without the operands of the operators `short_of`."""
        needed = set()
        waiting = list(wanted)
        while waiting:
            number = waiting.pop()
            if number not in needed:
                needed.add(number)
                if self.gates[number].op not in short_of:
                    waiting += self.gates[number].operands
        return sorted(needed)

    def _role(self, gate: Gate) -> c.Role:
        """The role of a restriction. Of a range the gate keeps only bounds and shape, which tell the role."""
        if gate.source and not isinstance(gate.source, Column):
            return gate.source[1]
        bounds = [self.gates[operand].source for operand in gate.operands[4:6]]
        return next(
            role
            for (sort, role), meaning in self.domain.temporal.items()
            if isinstance(meaning, Range)
            and meaning.shape == gate.numbers
            and [Column(sort, "feature", meaning.lower), Column(sort, "feature", meaning.upper)] == bounds
        )

    def _too_large(self) -> Refusal:
        """The refusal, which names the activity that needs the most gates."""
        sizes = [len(self._needs(output)) for output in self.outputs]
        largest = max(range(1, len(sizes)), key=sizes.__getitem__)  # Not Idle, which may need all the others.
        name = self.activities[largest]
        message = f"the rules are too large for one SPARQL query, and that of {name} most of all."
        return Refusal(f"{message} Use fewer terms, or nest fewer roles.", self._place(name))

    def _place(self, name: str) -> Place | None:
        """Where the name is defined, or else first implied."""
        theory = self.domain.theory
        places = [definition.place for definition in theory.of(Definition) if definition.name.name == name]
        places += [inclusion.place for inclusion in theory.of(Inclusion) if c.Name(name) in c.walk(inclusion.head)]
        return places[0] if places else None
