"""Windows as lists of events, in the crisp interpretation that class expressions are learned from."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reasoning.arrays import Floats, Ints
from reasoning.engine.interpretation import Column
from reasoning.engine.structure import THING
from reasoning.expressions.facts import Facts
from reasoning.homes.domain import ACTIVATED, ACTIVE, DEACTIVATED, PRODUCED_BY, WINDOW, Domain
from reasoning.homes.event_state import State
from reasoning.homes.interpreter import Block, WindowInterpreter
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.learning.labels import Labels
from reasoning.spans import DAY, SECOND

NUMBERS = ("duration", "hourOfDay")
NEXT = "hasNextEvent"
LATER = "isFollowedByEvent"
Cut = tuple[Recording, Windows]


class Sequences(NamedTuple):
    """Facts about windows and their events, and the numbers of the individuals that are the windows.

    The domain's things keep their numbers. Then come the windows, in the order given, and then the events.
    """

    facts: Facts
    windows: Ints
    share: Floats  # For each individual that is an event in a window, how far through the window it occurs.


def statistical_length(labels: Labels) -> int:
    """The median length of the labels in microseconds, cut to whole seconds and kept between a second and a day."""
    return int(np.clip(np.median(labels.end - labels.start) // SECOND * SECOND, SECOND, DAY))


def ending_with(recordings: Sequence[Recording], labels: Labels, length: int) -> tuple[list[Cut], Ints]:
    """For each label with data, the window of this length that ends just after it; and the activity of each.

    The windows may overlap, so each is a cut of its own. They share a length so that it says nothing of the activity.
    """
    cuts = []
    activities = []
    for recording in recordings:
        for label in np.flatnonzero((recording.start <= labels.end) & (labels.end <= recording.end)):
            end = labels.end[label : label + 1] + 1
            cuts.append((recording, Windows(end - length, end)))
            activities.append(labels.activity[label])
    return cuts, np.array(activities, np.int64)


def sequences(domain: Domain, cuts: Sequence[Cut], context: Sequence[c.Role] = ()) -> Sequences:
    """The windows and their events as facts in the kernel's terms, with every reading taken as certain.

    `context` adds roles that look outside a window: the active sensors, and the last or next event.
    """
    # The program is never run. It only makes the interpreter work out these roles and numbers.
    probes: list[c.Concept] = [c.Some(role, c.TOP) for role in context]
    probes += [c.Compare(">=", c.Role(name), 0.0) for name in NUMBERS]
    program = domain.compile([(WINDOW, probe) for probe in probes])

    thing_count = len(domain.things.names)
    windows = thing_count + np.arange(sum(len(cut) for _, cut in cuts))
    collector = _Collector(thing_count + len(windows))
    sensors: set[int] = set()
    first_window = thing_count
    for recording, cut in cuts:
        interpreter = WindowInterpreter(program, domain, recording.stream, cut, recording.zone)
        for block in interpreter.blocks(0, len(cut)):
            block_windows = first_window + np.arange(block.windows.start, block.windows.stop)
            collector.add_block(interpreter, block, block_windows, context)
        first_window += len(cut)
        sensors.update(interpreter.sensors.tolist())
    # Only these sensors and what they lead to count, since the ontology may describe other homes too.
    things = collector.add_things(domain, sorted(sensors))

    thing_classes, subclasses = _classes(domain, things)
    event_classes = {name: np.concatenate(parts) for name, parts in collector.classes.items()}
    facts = Facts(
        collector.size,
        thing_classes | {"Window": windows} | event_classes,
        {name: _joined(parts) for name, parts in collector.roles.items()},
        {name: _joined(parts) for name, parts in collector.numbers.items()},
        names=dict(enumerate(domain.things.names)),
        subclasses=subclasses,
        subroles=[(c.Role(NEXT), c.Role(LATER))],
        transitive=[LATER],
        inverses=False,
    )
    return Sequences(facts, windows, np.concatenate(collector.shares))


def _joined(parts: Sequence[tuple[Ints, NDArray[Any]]]) -> tuple[Ints, NDArray[Any]]:
    return np.concatenate([subjects for subjects, _ in parts]), np.concatenate([values for _, values in parts])


class _Collector:
    """Gathers facts in parts. Each block of windows gets its own copies of the events that it reaches."""

    def __init__(self, size: int) -> None:
        self.size = size  # The number of individuals so far.
        self.shares = [np.zeros(size)]
        self.classes: dict[str, list[Ints]] = defaultdict(list)
        self.roles: dict[str, list[tuple[Ints, Ints]]] = defaultdict(list)
        self.numbers: dict[str, list[tuple[Ints, Floats]]] = defaultdict(list)

    def add_block(self, interpreter: WindowInterpreter, block: Block, windows: Ints, context: Sequence[c.Role]) -> None:
        """Adds the block's events, and the facts of its windows, which are the individuals `windows`."""
        stream = interpreter.stream[block.events]
        changes = interpreter.news[block.events]
        cut = interpreter.windows
        events = self.size + np.arange(len(changes))
        self.size += len(events)

        window_of = np.searchsorted(cut.start, stream.time, "right") - 1
        in_a_window = (window_of >= 0) & (stream.time < cut.end[window_of])
        in_block = in_a_window & (window_of >= block.windows.start) & (window_of < block.windows.stop)
        has_next = in_a_window[:-1] & in_a_window[1:] & (window_of[:-1] == window_of[1:])
        is_first = in_block.copy()
        is_first[1:] &= ~has_next
        is_last = in_block.copy()
        is_last[:-1] &= ~has_next
        for name, chosen in (("hasEvent", in_block), ("startsWithEvent", is_first), ("endsWithEvent", is_last)):
            self.roles[name].append((windows[window_of[chosen] - block.windows.start], events[chosen]))
        self.roles[NEXT].append((events[:-1][has_next], events[1:][has_next]))
        self.roles[PRODUCED_BY.name].append((events, stream.sensor))
        for role in context:
            offsets, targets, degrees = block.interpretation.edges[WINDOW, role]
            sources = np.repeat(windows, np.diff(offsets))
            fillers = targets if role == ACTIVE else events[targets]  # Sensors are things, and keep their numbers.
            self.roles[role.name].append((sources[degrees >= 0.5], fillers[degrees >= 0.5]))

        self.classes["Event"].append(events)
        self.classes[ACTIVATED].append(events[changes == State.ON])
        self.classes[DEACTIVATED].append(events[changes == State.OFF])
        has_value = ~np.isnan(stream.value)
        self.numbers["hasValue"].append((events[has_value], stream.value[has_value]))
        for name in NUMBERS:
            self.numbers[name].append((windows, block.interpretation.columns[Column(WINDOW, "feature", name)]))
        self.shares.append((stream.time - cut.start[window_of]) / (cut.end - cut.start)[window_of])

    def add_things(self, domain: Domain, sensors: list[int]) -> list[int]:
        """The sensors and all things that their roles lead to, such as rooms. Those roles are added."""
        roles = [role for role in domain.things.fillers if (THING, role) in domain.signature.roles and not role.inverse]
        reached = list(sensors)
        for thing in reached:  # The list grows while it is walked.
            for role in roles:
                if fillers := list(domain.things.fillers[role].get(thing, ())):
                    self.roles[role.name].append((np.full(len(fillers), thing), np.array(fillers)))
                    reached += [filler for filler in fillers if filler not in reached]
        return reached


def _classes(domain: Domain, things: list[int]) -> tuple[dict[str, Ints], list[tuple[str, str]]]:
    """The members of the things' stated classes and of their ancestors, and the pairs of a class and its parent."""
    parents = defaultdict(list)
    for inclusion in domain.theory.of(t.Inclusion):
        if isinstance(inclusion.body, c.Name) and isinstance(inclusion.head, c.Name):
            parents[inclusion.body.name].append(inclusion.head.name)
    names = sorted(name for name, members in domain.things.concepts.items() if members.keys() & things)
    for name in names:  # The list grows while it is walked.
        names += [parent for parent in parents[name] if parent not in names]
    if not names:
        return {}, []
    program = domain.compile([(THING, c.Name(name)) for name in names])
    degrees = program.run(domain.things.interpretation(program))
    members = {
        name: np.intersect1d(things, np.flatnonzero(row >= 0.5)) for name, row in zip(names, degrees, strict=True)
    }
    return members, [(name, parent) for name in names for parent in parents[name]]
