"""Why an activity has its degree: the terms of its rule, their literals, and the events behind those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from reasoning.arrays import Floats, Ints
from reasoning.engine.interpretation import Range
from reasoning.engine.program import Program
from reasoning.engine.structure import THING
from reasoning.homes.domain import EVENT, LIST, ORDER, PERFORMS, WINDOW, Domain
from reasoning.homes.stream import State
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c
from reasoning.language.english import english
from reasoning.recognition.rules import Recogniser

WITNESSES = 3


@dataclass(frozen=True)
class Literal:
    reading: str
    degree: float
    events: list[int]  # Positions in the stream: the evidence for it or, under a negation, against it.


@dataclass(frozen=True)
class Reason:
    reading: str
    weight: float
    degree: float
    literals: list[Literal]


def degrees_at(
    program: Program, domain: Domain, recording: Recording, windows: Windows, chosen: Ints
) -> Iterator[tuple[Ints, Floats]]:
    """Block by block, positions in `chosen`, and an outputs × positions matrix for those windows."""
    from reasoning.homes.interpreter import WindowInterpreter

    order = np.argsort(chosen, kind="stable")
    chosen = chosen[order]
    # Only a role from event to event depends on the windows in between.
    bounds = {(sort, bound) for (sort, _), own in LIST.items() if sort == EVENT for bound in own}
    if not any((each.sort, each.name) in bounds for each in program.inputs):
        taken, chosen = np.unique(chosen, return_inverse=True)
        windows = Windows(windows.start[taken], windows.end[taken])
    scene = WindowInterpreter(program, domain, recording.stream, windows, recording.zone)
    for block in scene.blocks(int(chosen[0]), int(chosen[-1]) + 1) if len(chosen) else ():
        here = slice(*np.searchsorted(chosen, (block.windows.start, block.windows.stop)))
        yield order[here], program.run(block.interpretation)[:, chosen[here] - block.windows.start]


def around(programs: Sequence[Program], domain: Domain, windows: Windows, window: int) -> tuple[Windows, int]:
    """The windows on which the degrees of one can depend, and its index among them."""
    reach = max(
        *(side for each in programs for side in each.reach),
        *(domain.horizons[role.name] for each in programs for _, role in each.roles if role.name in ORDER),
    )
    first = int(np.searchsorted(windows.end, windows.start[window] - int(reach)))
    last = int(np.searchsorted(windows.start, windows.end[window] + int(reach), "right"))
    return Windows(windows.start[first:last], windows.end[first:last]), window - first


def reasons(recogniser: Recogniser, activity: str, recording: Recording, windows: Windows, window: int) -> list[Reason]:
    """The activity's terms at one window, the strongest first."""
    from reasoning.homes.interpreter import WindowInterpreter

    stream, roles = recording.stream, recogniser.domain.signature.roles
    terms = recogniser.rule(activity, recogniser.outputs(recording, windows, window)).terms
    reached = {each: list(_restrictions(recogniser, each, set())) for term in terms for each in term.literals}
    restrictions = list(dict.fromkeys(each for found in reached.values() for each in found))
    outputs = [(WINDOW, each) for each in (c.TOP, *reached, *(term.concept for term in terms), *restrictions)]
    outputs += [(THING if roles[WINDOW, each.role] == THING else EVENT, each.operand) for each in restrictions]
    program = recogniser.domain.compile(outputs, recogniser.rules)
    scene = WindowInterpreter(program, recogniser.domain, stream, windows, recording.zone)
    (block,) = scene.blocks(window, window + 1)
    degrees = dict(zip(outputs, program.run(block.interpretation), strict=True))
    columns = {(each.sort, each.name): values for each, values in block.interpretation.columns.items()}
    middle = windows.middle[window]

    @cache
    def last_on(sensor: int) -> int:
        before = slice(np.searchsorted(stream.time, middle, "right"))
        return int(np.flatnonzero((stream.state[before] == State.ON) & (stream.sensor[before] == sensor))[-1])

    def witnesses(restriction: c.Some) -> list[int]:
        role = roles[WINDOW, restriction.role]
        if degrees[WINDOW, restriction][0] == 0:
            return []
        if isinstance(role, Range):
            key, (rise, _, _, fall) = columns[EVENT, role.key], role.shape
            near = (key >= columns[WINDOW, role.lower] + rise) & (key <= columns[WINDOW, role.upper] + fall)
            targets = np.flatnonzero(near)
        else:
            targets = block.interpretation.edges[WINDOW, restriction.role].targets
        targets = targets[degrees[THING if role == THING else EVENT, restriction.operand][targets] > 0]
        if role != THING:
            return [int(target) + int(block.events.start) for target in targets]
        if restriction.role == PERFORMS:
            own = np.arange(*np.searchsorted(stream.time, (windows.start[window], windows.end[window])))
            own = own[(stream.state[own] == State.ON) & np.isin(stream.sensor[own], targets)]
            return list(map(int, own[stream.certainty[own] >= stream.certainty[own].max(initial=0) / 2]))
        return list(map(last_on, targets.tolist()))

    def literal(concept: c.Concept) -> Literal:
        events = {event for restriction in reached[concept] for event in witnesses(restriction)}
        for actions in (
            scene.actions[part.name]
            for part in c.walk(concept)
            if isinstance(part, c.Name) and part.name in scene.actions
        ):
            events.update(actions.events[slice(*np.ravel(actions.bounds(windows.end[[window]])))].tolist())
        nearest = sorted(events, key=lambda event: (abs(stream.time[event] - middle), event))[:WITNESSES]
        return Literal(english(concept), float(degrees[WINDOW, concept][0]), sorted(nearest))

    found = [
        Reason(
            english(term.concept),
            term.weight,
            float(degrees[WINDOW, term.concept][0]),
            list(map(literal, term.literals)),
        )
        for term in terms
    ]
    return sorted(found, key=lambda reason: (-reason.weight * reason.degree, -reason.weight))


def _restrictions(recogniser: Recogniser, concept: c.Concept, seen: set[str]) -> Iterator[c.Some]:
    """The steps from the window to events or sensors on which the concept rests."""
    if isinstance(concept, c.Name) and concept.name not in seen:
        seen.add(concept.name)
        inner: Sequence[c.Concept] = recogniser.rules.get(concept.name, [])
    elif isinstance(concept, c.Some | c.SigmaCount | c.AtLeast | c.All):
        inner = []
        if (WINDOW, concept.role) in recogniser.domain.temporal:
            yield c.Some(concept.role, c.Not(concept.operand) if isinstance(concept, c.All) else concept.operand)
    else:
        inner = c.parts(concept)
    for each in inner:
        yield from _restrictions(recogniser, each, seen)
