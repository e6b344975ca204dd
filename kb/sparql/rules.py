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
from reasoning.recognition.rules import Recogniser, RuleRecogniser
from reasoning.spans import SECOND

COUNTS = (Op.COUNT, Op.COUNT_IN_RANGE)
RESTRICTIONS = (Op.SOME, Op.SOME_IN_RANGE, *COUNTS)
MOST_LINES = 20_000  # A subquery cannot be named and used twice, so roles within roles multiply.
MOST_BINDS = 2_000  # Oxigraph recurses on each, and 4,000 overflow a stack of 8 MB.


def rule_query(recogniser: Recogniser, window_seconds: int = 60) -> str:
    """A SELECT of ?home, ?start, ?end, ?activity and ?degree for each window, from the RDF view and `rule_facts`.

    What the ontologies say of each sensor is worked out now and written into the query. Raises `Refusal` for rules
    about windows or events that are recursive, or too large for one query.
    """
    if not isinstance(recogniser, RuleRecogniser):
        raise Refusal("only a model of rules can be written as SPARQL. Choose one with --model.")
    for each in recogniser.domain.theory.of(Subsequences):
        raise Refusal("SPARQL cannot align subsequences. Query the recognised activities instead.", each.place)
    for rule in recogniser.domain.theory.of(EventRule):
        raise Refusal("a model's query cannot derive events. Query uncertainty:derivedName instead.", rule.place)
    if (WINDOW, PERFORMS) in recogniser.program.roles:
        raise Refusal(f"{PERFORMS.name} has no form in SPARQL. Use hasEvent and producedBySensor.")
    for column in (each for each in recogniser.program.inputs if each.sort == WINDOW):
        if column.kind == "concept" or column.name == "duration":
            raise Refusal(f"{column.name} has no form in SPARQL. Query the recognised activities instead.")
    writer = _Writer(recogniser, window_seconds * SECOND)
    activities = " ".join(f"({k} {Literal(name)})" for k, name in enumerate(recogniser.activities))
    chosen = " + ".join(f"IF(?k = {k}, {writer.variable(gate)}, {ZERO})" for k, gate in enumerate(writer.outputs))
    # During an outage a window is there twice, with the sensor silent and firing, and the lesser degree counts.
    lines = [
        f"SELECT ?home ?start ?end ?activity (MIN({chosen}) AS ?degree)",
        *_group(
            writer.select(WINDOW, "?x", writer.outputs),
            ["?x windows:home ?home ; windows:recording ?recording ; windows:start ?start ; windows:end ?end ."],
            [f"VALUES (?k ?activity) {{ {activities} }}"],
        ),
        "GROUP BY ?home ?recording ?start ?end ?k ?activity",
        "ORDER BY ?home ?start ?recording ?k",
    ]
    return HEADER + "\n".join(lines) + "\n"


def _group(*parts: Sequence[str]) -> list[str]:
    return ["{", *(f"  {line}" for line in chain(*parts)), "}"]


class _Writer:
    def __init__(self, recogniser: RuleRecogniser, length: int) -> None:
        self.domain, self.length, self.written = recogniser.domain, length, 0
        self.activities = recogniser.activities
        wanted = [(WINDOW, c.Name(name)) for name in self.activities]
        circuit, self.outputs, self.names = circuit_of(
            wanted, recogniser.rules, self.domain.theory, self.domain.signature
        )
        self.gates, self.lukasiewicz = circuit.gates, self.domain.theory.logic == "lukasiewicz"
        needed = list(chain(*strata(circuit, self.outputs, self.names)))
        for number in needed:
            if number in circuit.feeds and self.gates[number].sort != THING:
                name = self.names[circuit.feeds[number]].name
                message = (
                    f"{name} is defined by itself, and SPARQL has no recursion. Write out a fixed number of steps."
                )
                raise Refusal(message, self._place(name))
        read = {each for n in needed if self.gates[n].sort != THING for each in self.gates[n].operands}
        static = sorted(each for each in read if self.gates[each].sort == THING)
        self.of_sensor = sensor_expressions(self.domain, circuit, static, self.names)

    def variable(self, number: int) -> str:
        """The number makes it unique, and a name is only there to be read."""
        name = re.sub(r"[^A-Za-z0-9]+", "_", self.names[number].name)[:60] if number in self.names else ""
        return f"?g{number}_{name}".rstrip("_")

    def select(self, sort: str, individual: str, wanted: Sequence[int], depth: int = 0) -> list[str]:
        """A subquery with a row for each individual of the sort, and a variable for each wanted gate."""
        patterns, binds = [INDIVIDUALS[sort].format(x=individual, length=self.length)], list[str]()
        restrictions: dict[c.Role, list[int]] = defaultdict(list)
        for number in self._needs(*wanted, short_of=RESTRICTIONS):
            gate, variable = self.gates[number], self.variable(number)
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
                binds += steps(gate, variable, [self.variable(each) for each in gate.operands])
        self.written += len(patterns) + len(binds)
        depth += len(binds)
        if depth > MOST_BINDS or self.written > MOST_LINES:
            sizes = [len(self._needs(each)) for each in self.outputs]
            name = self.activities[max(range(1, len(sizes)), key=sizes.__getitem__)]  # Idle may need all the others.
            message = f"the rules are too large for one SPARQL query, and that of {name} most of all."
            raise Refusal(f"{message} Use fewer terms, or nest fewer roles.", self._place(name))
        for role, numbers in restrictions.items():
            patterns += ["OPTIONAL", *self._over(sort, individual, role, numbers, depth)]
        columns = " ".join(dict.fromkeys(map(self.variable, wanted)))
        return _group([f"SELECT {individual} {columns}", *_group(patterns, binds)])

    def _over(self, sort: str, source: str, role: c.Role, numbers: list[int], depth: int) -> list[str]:
        """A subquery for all the restrictions on one role, so that its edges are found once."""
        target, fillers = f"{source}x", sorted({self.gates[each].operands[0] for each in numbers})
        if self.gates[fillers[0]].sort == THING:
            found = [bind(self.of_sensor[each], self.variable(each)) for each in fillers]
            pattern = edges(self.domain, sort, role, source, "?sensor", self.length, []) + found
        else:
            useful = " + ".join(map(self.variable, fillers))
            events = _group(self.select(EVENT, target, fillers, depth), [f"FILTER({useful} > {ZERO})"])
            pattern = edges(self.domain, sort, role, source, target, self.length, events)
        totals = [
            f"  ({'SUM' if self.gates[each].op in COUNTS else 'MAX'}"
            f"({both('?edge', self.variable(self.gates[each].operands[0]), self.lukasiewicz)})"
            f" AS {self.variable(each)}_found)"
            for each in numbers
        ]
        return _group([f"SELECT {source}", *totals, *_group(pattern), f"GROUP BY {source}"])

    def _needs(self, *wanted: int, short_of: Sequence[Op] = ()) -> list[int]:
        """The gates that these need, operands first."""
        found, waiting = set[int](), list(wanted)
        while waiting:
            if (number := waiting.pop()) not in found:
                found.add(number)
                gate = self.gates[number]
                waiting += gate.operands if gate.op not in short_of else ()
        return sorted(found)

    def _role(self, gate: Gate) -> c.Role:
        """The gate of a range keeps only its bounds and shape. Roles that agree in those are the same."""
        if gate.source and not isinstance(gate.source, Column):
            return gate.source[1]
        wanted = [self.gates[each].source for each in gate.operands[4:6]], gate.numbers
        return next(
            role
            for (sort, role), each in self.domain.temporal.items()
            if isinstance(each, Range)
            and ([Column(sort, "feature", bound) for bound in (each.lower, each.upper)], each.shape) == wanted
        )

    def _place(self, name: str) -> Place | None:
        theory = self.domain.theory
        places = [each.place for each in theory.of(Definition) if each.name.name == name]
        places += [each.place for each in theory.of(Inclusion) if c.Name(name) in c.walk(each.head)]
        return next(iter(places), None)
