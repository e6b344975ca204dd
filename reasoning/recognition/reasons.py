"""Why an activity has its degree: the terms of its rule, their literals, and the events behind those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reasoning.arrays import Floats, Ints
from reasoning.engine.interpretation import Range
from reasoning.engine.program import Program
from reasoning.engine.structure import THING
from reasoning.homes.domain import EVENT, LIST, ORDER, PERFORMS, WINDOW, Domain
from reasoning.homes.event_state import State
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c
from reasoning.language.english import english
from reasoning.recognition.recogniser import Recogniser, Term

WITNESSES = 3  # The most events that are shown for one literal.
# The columns that a program reads if it has a role from event to event.
_EVENT_LIST_COLUMNS = {(sort, bound) for (sort, _), bounds in LIST.items() if sort == EVENT for bound in bounds}


@dataclass(frozen=True)
class Literal:
    """One conjunct of a term, in one window."""

    reading: str  # In English.
    degree: float
    events: list[int]  # Positions in the stream: the evidence for it or, under a negation, against it.


@dataclass(frozen=True)
class Reason:
    """One term of an activity's rule, in one window."""

    reading: str  # In English.
    weight: float
    degree: float
    literals: list[Literal]


def degrees_at(
    program: Program, domain: Domain, recording: Recording, windows: Windows, chosen: Ints
) -> Iterator[tuple[Ints, Floats]]:
    """The program's outputs in the chosen windows. Each block gives positions in `chosen`, and outputs × positions."""
    from reasoning.homes.interpreter import WindowInterpreter

    if not len(chosen):
        return
    order = np.argsort(chosen, kind="stable")
    chosen = chosen[order]
    # Only a role from event to event depends on the windows in between. Without one, those are left out.
    if not any((column.sort, column.name) in _EVENT_LIST_COLUMNS for column in program.inputs):
        distinct, chosen = np.unique(chosen, return_inverse=True)
        windows = Windows(windows.start[distinct], windows.end[distinct])
    interpreter = WindowInterpreter(program, domain, recording.stream, windows, recording.zone)
    for block in interpreter.blocks(int(chosen[0]), int(chosen[-1]) + 1):
        in_block = slice(*np.searchsorted(chosen, (block.windows.start, block.windows.stop)))
        outputs = program.run(block.interpretation)
        yield order[in_block], outputs[:, chosen[in_block] - block.windows.start]


def around(programs: Sequence[Program], domain: Domain, windows: Windows, window: int) -> tuple[Windows, int]:
    """The windows on which the degrees of one window can depend, and its index among them."""
    by_time = [distance for program in programs for distance in program.reach]
    by_order = [domain.horizons[role.name] for program in programs for _, role in program.roles if role.name in ORDER]
    reach = int(max(*by_time, *by_order))
    first = int(np.searchsorted(windows.end, windows.start[window] - reach))
    last = int(np.searchsorted(windows.start, windows.end[window] + reach, "right"))
    return Windows(windows.start[first:last], windows.end[first:last]), window - first


def reasons(recogniser: Recogniser, activity: str, recording: Recording, windows: Windows, window: int) -> list[Reason]:
    """The activity's terms in one window, the strongest first."""
    terms = recogniser.rule(activity, recogniser.outputs(recording, windows, window)).terms
    explainer = _Explainer(recogniser, terms, recording, windows, window)
    return sorted(map(explainer.reason, terms), key=lambda reason: (-reason.weight * reason.degree, -reason.weight))


class _Explainer:
    """Runs the parts of some terms on one window, and finds the events that make each part hold."""

    def __init__(
        self, recogniser: Recogniser, terms: list[Term], recording: Recording, windows: Windows, window: int
    ) -> None:
        from reasoning.homes.interpreter import WindowInterpreter

        self.stream = recording.stream
        self.start = windows.start[window]
        self.middle = windows.middle[window]
        self.end = windows.end[window]
        self.roles = recogniser.domain.signature.roles
        literals = [literal for term in terms for literal in term.literals]
        self.restrictions = {literal: list(_restrictions(recogniser, literal, set())) for literal in literals}
        distinct = dict.fromkeys(some for of_literal in self.restrictions.values() for some in of_literal)
        of_window = [c.TOP, *self.restrictions, *(term.concept for term in terms), *distinct]
        outputs = [(WINDOW, concept) for concept in of_window]
        outputs += [(self._filler_sort(restriction), restriction.operand) for restriction in distinct]
        program = recogniser.domain.compile(outputs, recogniser.rules)
        self.interpreter = WindowInterpreter(program, recogniser.domain, self.stream, windows, recording.zone)
        (self.block,) = self.interpreter.blocks(window, window + 1)
        self.degrees = dict(zip(outputs, program.run(self.block.interpretation), strict=True))
        columns = self.block.interpretation.columns
        self.columns = {(column.sort, column.name): values for column, values in columns.items()}
        self._last_ons: dict[int, int] = {}

    def reason(self, term: Term) -> Reason:
        literals = [self._literal(concept) for concept in term.literals]
        return Reason(english(term.concept), term.weight, self._degree(term.concept), literals)

    def _degree(self, concept: c.Concept) -> float:
        return float(self.degrees[WINDOW, concept][0])

    def _filler_sort(self, restriction: c.Some) -> str:
        return THING if self.roles[WINDOW, restriction.role] == THING else EVENT

    def _literal(self, concept: c.Concept) -> Literal:
        """The literal, with those of its events that are nearest to the window's middle."""
        events = {event for restriction in self.restrictions[concept] for event in self._witnesses(restriction)}
        for part in c.walk(concept):
            if isinstance(part, c.Name) and part.name in self.interpreter.actions:
                actions = self.interpreter.actions[part.name]
                (first,), (last,) = actions.bounds(np.array([self.end]))
                events.update(actions.events[first:last].tolist())
        by_distance = sorted(events, key=lambda event: (abs(self.stream.time[event] - self.middle), event))
        return Literal(english(concept), self._degree(concept), sorted(by_distance[:WITNESSES]))

    def _witnesses(self, restriction: c.Some) -> list[int]:
        """The events that make the restriction hold, as positions in the stream."""
        if self._degree(restriction) == 0:
            return []
        sort = self._filler_sort(restriction)
        fillers = self._fillers(restriction.role)
        fillers = fillers[self.degrees[sort, restriction.operand][fillers] > 0]
        if sort == EVENT:
            return [int(event + self.block.events.start) for event in fillers]
        if restriction.role == PERFORMS:
            return self._activations_in_window(fillers)
        return [self._last_on(sensor) for sensor in fillers.tolist()]

    def _fillers(self, role: c.Role) -> Ints:
        """The things, or the block's events, that the role leads to from the window."""
        definition = self.roles[WINDOW, role]
        if not isinstance(definition, Range):
            return self.block.interpretation.edges[WINDOW, role].targets
        rise, _, _, fall = definition.shape
        lowest = self.columns[WINDOW, definition.lower] + rise
        highest = self.columns[WINDOW, definition.upper] + fall
        key = self.columns[EVENT, definition.key]
        return np.flatnonzero((lowest <= key) & (key <= highest))

    def _activations_in_window(self, sensors: Ints) -> list[int]:
        """The window's on readings of these sensors, if they are at least half as certain as the most certain."""
        stream = self.stream
        events = np.arange(*np.searchsorted(stream.time, (self.start, self.end)))
        events = events[(stream.state[events] == State.ON) & np.isin(stream.sensor[events], sensors)]
        certainty = stream.certainty[events]
        return [int(event) for event in events[certainty >= certainty.max(initial=0) / 2]]

    def _last_on(self, sensor: int) -> int:
        """The sensor's last on reading up to the window's middle."""
        if sensor not in self._last_ons:
            earlier = self.stream[: np.searchsorted(self.stream.time, self.middle, "right")]
            self._last_ons[sensor] = int(np.flatnonzero((earlier.state == State.ON) & (earlier.sensor == sensor))[-1])
        return self._last_ons[sensor]


def _restrictions(recogniser: Recogniser, concept: c.Concept, seen: set[str]) -> Iterator[c.Some]:
    """The steps from the window to events or sensors on which the concept rests, also through the rules for names.

    Each is given as a `some`. For an `all`, it finds the exceptions.
    """
    if isinstance(concept, c.Some | c.SigmaCount | c.AtLeast | c.All):
        if (WINDOW, concept.role) in recogniser.domain.temporal:
            wanted = c.Not(concept.operand) if isinstance(concept, c.All) else concept.operand
            yield c.Some(concept.role, wanted)
        return
    if isinstance(concept, c.Name) and concept.name not in seen:
        seen.add(concept.name)
        parts: Sequence[c.Concept] = recogniser.rules.get(concept.name, [])
    else:
        parts = c.parts(concept)
    for part in parts:
        yield from _restrictions(recogniser, part, seen)
