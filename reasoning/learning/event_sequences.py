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
from reasoning.homes.interpreter import Block, WindowInterpreter
from reasoning.homes.stream import State
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.learning.labels import Labels
from reasoning.spans import DAY, SECOND

NUMBERS = ("duration", "hourOfDay")
NEXT, LATER = "hasNextEvent", "isFollowedByEvent"
Cut = tuple[Recording, Windows]


class Sequences(NamedTuple):
    """The domain's things keep their numbers. Then come the windows, in the order given, and then the events."""

    facts: Facts
    windows: Ints
    share: Floats  # For each individual that is an event in a window, how far through the window it occurs.


def statistical_length(labels: Labels) -> int:
    """The median label, in whole seconds from one to a day."""
    return int(np.clip(np.median(labels.end - labels.start) // SECOND * SECOND, SECOND, DAY))


def ending_with(recordings: Sequence[Recording], labels: Labels, length: int) -> tuple[list[Cut], Ints]:
    """For each label with data, the window of this length that ends just after it; and the activity of each.

    The windows may overlap, so each is a cut of its own. They share a length so that it says nothing of the activity.
    """
    cuts, activities = [], []
    for recording in recordings:
        for label in np.flatnonzero((recording.start <= labels.end) & (labels.end <= recording.end)):
            end = labels.end[label : label + 1] + 1
            cuts.append((recording, Windows(end - length, end)))
            activities.append(labels.activity[label])
    return cuts, np.array(activities, np.int64)


def sequences(domain: Domain, cuts: Sequence[Cut], context: Sequence[c.Role] = ()) -> Sequences:
    """In the kernel's terms, as the evaluator sees them, but with every reading taken as certain.

    `context` adds roles that look outside a window: the active sensors, and the last or next event.
    """
    probes: list[c.Concept] = [c.Some(role, c.TOP) for role in context]
    probes += [c.Compare(">=", c.Role(name), 0.0) for name in NUMBERS]
    program, things = domain.compile([(WINDOW, each) for each in probes]), len(domain.things.names)
    windows = things + np.arange(sum(len(each) for _, each in cuts))
    found, done, heard = _Collector(things + len(windows)), things, set[int]()
    for recording, own in cuts:
        scene = WindowInterpreter(program, domain, recording.stream, own, recording.zone)
        for block in scene.blocks(0, len(own)):
            found.add(scene, block, done + np.arange(block.windows.start, block.windows.stop), context)
        done += len(own)
        heard.update(scene.sensors.tolist())
    # Only these sensors and what they lead to: the ontology may describe other homes too.
    reached = sorted(heard)
    static = [role for role in domain.things.fillers if (THING, role) in domain.signature.roles and not role.inverse]
    for thing in reached:
        for role in static:
            if fillers := list(domain.things.fillers[role].get(thing, ())):
                found.roles[role.name].append((np.full(len(fillers), thing), np.array(fillers)))
                reached += [each for each in fillers if each not in reached]
    classes, subclasses = _classes(domain, reached)
    facts = Facts(
        found.size,
        classes | {"Window": windows} | {name: np.concatenate(parts) for name, parts in found.classes.items()},
        {name: _joined(parts) for name, parts in found.roles.items()},
        {name: _joined(parts) for name, parts in found.numbers.items()},
        names=dict(enumerate(domain.things.names)),
        subclasses=subclasses,
        subroles=[(c.Role(NEXT), c.Role(LATER))],
        transitive=[LATER],
        inverses=False,
    )
    return Sequences(facts, windows, np.concatenate(found.shares))


def _joined(parts: Sequence[tuple[Ints, NDArray[Any]]]) -> tuple[Ints, NDArray[Any]]:
    return np.concatenate([first for first, _ in parts]), np.concatenate([second for _, second in parts])


class _Collector:
    """Each block has its own copies of the events that it reaches."""

    def __init__(self, size: int) -> None:
        self.size, self.shares = size, [np.zeros(size)]
        self.classes: dict[str, list[Ints]] = defaultdict(list)
        self.roles: dict[str, list[tuple[Ints, Ints]]] = defaultdict(list)
        self.numbers: dict[str, list[tuple[Ints, Floats]]] = defaultdict(list)

    def add(self, scene: WindowInterpreter, block: Block, windows: Ints, context: Sequence[c.Role]) -> None:
        stream, news, cut = scene.stream[block.events], scene.news[block.events], scene.windows
        events, measured = self.size + np.arange(len(news)), ~np.isnan(stream.value)
        own = np.searchsorted(cut.start, stream.time, "right") - 1
        listed = (own >= 0) & (stream.time < cut.end[own])
        inside = listed & (own >= block.windows.start) & (own < block.windows.stop)
        followed = listed[:-1] & listed[1:] & (own[:-1] == own[1:])
        first, last = inside.copy(), inside.copy()
        first[1:] &= ~followed
        last[:-1] &= ~followed
        for name, chosen in (("hasEvent", inside), ("startsWithEvent", first), ("endsWithEvent", last)):
            self.roles[name].append((windows[own[chosen] - block.windows.start], events[chosen]))
        self.roles[NEXT].append((events[:-1][followed], events[1:][followed]))
        self.roles[PRODUCED_BY.name].append((events, stream.sensor))
        for role in context:
            offsets, targets, degrees = block.interpretation.edges[WINDOW, role]
            sources, targets = np.repeat(windows, np.diff(offsets)), targets if role == ACTIVE else events[targets]
            self.roles[role.name].append((sources[degrees >= 0.5], targets[degrees >= 0.5]))
        self.classes["Event"].append(events)
        self.classes[ACTIVATED].append(events[news == State.ON])
        self.classes[DEACTIVATED].append(events[news == State.OFF])
        self.numbers["hasValue"].append((events[measured], stream.value[measured]))
        for name in NUMBERS:
            self.numbers[name].append((windows, block.interpretation.columns[Column(WINDOW, "feature", name)]))
        self.shares.append((stream.time - cut.start[own]) / (cut.end - cut.start)[own])
        self.size += len(events)


def _classes(domain: Domain, things: list[int]) -> tuple[dict[str, Ints], list[tuple[str, str]]]:
    """The things' stated classes and their ancestors, with the members that the evaluator finds."""
    parents = defaultdict(list)
    for each in domain.theory.of(t.Inclusion):
        if isinstance(each.body, c.Name) and isinstance(each.head, c.Name):
            parents[each.body.name].append(each.head.name)
    names = sorted(name for name, members in domain.things.concepts.items() if members.keys() & things)
    for name in names:
        names += [parent for parent in parents[name] if parent not in names]
    if not names:
        return {}, []
    program = domain.compile([(THING, c.Name(name)) for name in names])
    degrees = program.run(domain.things.interpretation(program))
    members = {
        name: np.intersect1d(things, np.flatnonzero(row >= 0.5)) for name, row in zip(names, degrees, strict=True)
    }
    return members, [(name, parent) for name in names for parent in parents[name]]
