"""Learns the weights of Eq. 3, subsequences and object positions from labelled activities."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from perception.errors import InputError
from reasoning.homes.domain import ACTIVITY, IDLE, LAYOUT, PERFORMS, PRODUCED_BY, SUB_ACTIVITY, USES, Domain
from reasoning.homes.event_state import State
from reasoning.homes.stream import Stream
from reasoning.homes.windows import Recording
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.parser import parse
from reasoning.language.theory import subclasses
from reasoning.language.writer import theory_text
from reasoning.learning.labels import Labels
from reasoning.learning.learner import LearnedModel
from reasoning.learning.literals import VALUE, bare
from reasoning.recognition.decoder import Decoder
from reasoning.recognition.rules import RuleRecogniser
from reasoning.sequences.consensus import Pair, consensus, widened
from reasoning.sequences.filters import Filters
from reasoning.sequences.recogniser import SequenceRecogniser

HEADER = """\
% Learned rules. A weight is the share of a sub-activity among the steps of its activity.
% A subsequence is (pairs, optional, least repetitions). Edit freely: kb learn never overwrites this file.
"""
OBJECT = "Object"
LIKE_OBJECT = 0.85  # The degree of the right sub-activity with an unseen object of the same category,
OTHER_OBJECT = 0.5  # and with any other object.
IDLE_DEGREE = 0.05  # What an activity must exceed.
USUAL = 0.6  # The share of an activity's examples that must show a change of position.
GATHERED = c.Name("objects_come_together")
SCATTERED = c.Name("objects_come_apart")


def learn_sequences(domain: Domain, recordings: Sequence[Recording], labels: Labels, filters: Filters) -> LearnedModel:
    """A model with a weighted sum of sub-activities, subsequences and perhaps a position for each activity."""
    streams = _streams_by_activity(recordings, labels)
    if not streams:
        raise InputError("no labelled activity has a sub-activity or an activation in it. Check the labels.")
    examples = {activity: [_steps(domain, stream) for stream in streams[activity]] for activity in streams}
    positions, position_definitions = _positions(domain, streams)
    names = _PairNames(domain)

    sections: list[list[t.Statement]] = [[t.Logic("zadeh"), t.Definition(c.Name(IDLE), c.Constant(IDLE_DEGREE))]]
    for activity in sorted(examples):
        name = c.Name(activity)
        rule = _weighted_sum(examples[activity], names)
        subsequences = tuple(
            t.Subsequence(tuple(map(names.of, run.pairs)), run.optional, run.repetitions)
            for run in consensus(examples[activity])
        )
        order = t.Subsequences(name, subsequences, positions.get(activity))
        sections.append([t.Inclusion(name, c.Name(ACTIVITY)), t.Definition(name, rule), order])
    all_steps = [step for performances in examples.values() for steps in performances for step in steps]
    sections += [names.definitions(), position_definitions, _missing_classes(domain, all_steps)]

    text = HEADER + "\n".join(theory_text(t.Theory(tuple(section))) for section in sections if section)
    recogniser = SequenceRecogniser(domain, parse(text, "the learned rules"), alone=True, filters=filters)
    return LearnedModel(text, Decoder(start_cost=0.0), recogniser)


def step_rules(domain: Domain, kinds: Sequence[str]) -> LearnedModel:
    """Rules by which each sub-activity is an activity, with the perceiver's score as its degree."""
    statements: list[t.Statement] = [t.Logic("zadeh"), t.Definition(c.Name(IDLE), c.BOTTOM)]
    for name in map(c.Name, kinds):
        statements += [t.Inclusion(name, c.Name(ACTIVITY)), t.Definition(name, c.Some(PERFORMS, name))]
    theory = t.Theory(tuple(statements))
    text = "% Each step is a window, and its sub-activity is the one that templates.npz scores highest.\n"
    return LearnedModel(text + theory_text(theory), Decoder(start_cost=0.0), RuleRecogniser(domain, theory, alone=True))


def _streams_by_activity(recordings: Sequence[Recording], labels: Labels) -> dict[str, list[Stream]]:
    """For each activity, the events inside each of its labels that has a step."""
    streams = defaultdict(list)
    for recording in recordings:
        for label in np.flatnonzero((labels.start < recording.end) & (recording.start < labels.end)):
            first, last = np.searchsorted(recording.stream.time, (labels.start[label], labels.end[label]))
            stream = recording.stream[first:last]
            if (stream.state == State.ON).any():
                streams[labels.names[labels.activity[label]]].append(stream)
    return streams


def _steps(domain: Domain, stream: Stream) -> list[Pair]:
    """The likeliest sub-activity of each step, with its objects. An ambient sensor is a kind of its own."""
    things = domain.things

    def classes(thing: int) -> list[str]:
        return sorted(name for name, members in things.concepts.items() if thing in members and name != SUB_ACTIVITY)

    def step_key(event: int) -> tuple[str, int]:
        """The same for sub-activities that start together, since they are alternatives."""
        return ("time", stream.time[event]) if domain.steps[stream.sensor[event]] else ("event", event)

    steps = []
    for _, alternatives in groupby(np.flatnonzero(stream.state == State.ON).tolist(), step_key):
        likeliest = max(alternatives, key=stream.certainty.__getitem__)
        source = int(stream.sensor[likeliest])
        kind = c.Name(classes(source)[0]) if domain.steps[source] else c.Nominal(things.names[source])
        objects = frozenset(name for thing in things.fillers[USES][source] for name in classes(thing))
        steps.append(Pair(kind, objects))
    return steps


class _PairNames:
    """Gives each distinct pair a readable name, and remembers what the names mean."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._names: dict[c.Concept, c.Name] = {}

    def of(self, pair: Pair) -> c.Name:
        """The pair's name, such as `moving_bowl_or_cup`."""
        objects = " and ".join(" or ".join(group) for group in _object_groups(pair))
        words = bare(f"{getattr(pair.kind, 'name', '')} {objects or 'step'}")
        namesakes = sum(name.name.rstrip("_") == words for name in self._names.values())
        return self._names.setdefault(_concept(self._domain, pair), c.Name(words + "_" * namesakes))

    def definitions(self) -> list[t.Statement]:
        return [t.Definition(name, c.Some(PERFORMS, concept)) for concept, name in self._names.items()]


def _weighted_sum(examples: list[list[Pair]], names: _PairNames) -> c.Concept:
    """An activity's rule by Eq. 3: each kind of sub-activity weighs its share of the steps."""
    steps = [step for example in examples for step in example]
    weights = []
    terms = []
    for kind, count in Counter(step.kind for step in steps).most_common():
        weights.append(int(1e4 * count / len(steps)) / 1e4)  # Rounded down, so that the sum never passes 1.
        terms.append(names.of(widened([step for step in steps if step.kind == kind])))
    return c.Aggregate("w-sum", tuple(weights), tuple(terms))


def _concept(domain: Domain, pair: Pair) -> c.Concept:
    """The steps that fit the pair: wholly with its objects, and in part with others."""
    uses = []
    for group in _object_groups(pair):
        choices: list[c.Concept] = [c.Name(name) for name in group]
        if category := _category(domain, group):
            choices.append(c.Aggregate("w-sum", (LIKE_OBJECT,), (c.Name(category),)))
        uses.append(c.Some(USES, c.joined("or", *choices)))
    if not uses:
        return pair.kind
    return c.joined("and", pair.kind, c.joined("or", c.joined("and", *uses), c.Constant(OTHER_OBJECT)))


def _object_groups(pair: Pair) -> list[list[str]]:
    """Groups of classes, such that the step uses one object of each group."""
    groups = [[name] for name in sorted(pair.always)]
    if pair.objects:
        groups.append(sorted(pair.objects))
    return groups


def _category(domain: Domain, objects: list[str]) -> str | None:
    """The broadest class short of Object that holds them all. It is broad because a few examples show few objects."""
    categories = sorted(subclasses(domain.theory, OBJECT) - {OBJECT, *objects})
    members = {name: subclasses(domain.theory, name) for name in categories}
    common = [name for name in categories if members[name] >= set(objects)]
    return max(common, key=lambda name: len(members[name]), default=None)


def _missing_classes(domain: Domain, steps: list[Pair]) -> list[t.Statement]:
    """Declarations of the objects and sub-activities in the steps that the ontologies lack."""
    parents = {name: OBJECT for step in steps for name in step.objects}
    parents |= {step.kind.name: SUB_ACTIVITY for step in steps if isinstance(step.kind, c.Name)}
    missing = sorted(parents.keys() - set(domain.classes))
    return [t.Inclusion(c.Name(name), c.Name(parents[name])) for name in missing]


def _positions(domain: Domain, streams: dict[str, list[Stream]]) -> tuple[dict[str, c.Name], list[t.Statement]]:
    """The position of each activity in which objects usually come together or apart, and what defines those two."""
    layout_sensors = list(domain.things.concepts[LAYOUT])
    # For each example of each activity, how far apart the objects are in the course of it.
    spreads = {
        activity: [stream.value[np.isin(stream.sensor, layout_sensors)] for stream in streams[activity]]
        for activity in streams
    }
    extremes = [(spread.min(), spread.max()) for examples in spreads.values() for spread in examples if len(spread)]
    if not extremes:
        return {}, []
    low, high = np.median(extremes, axis=0)
    if low == high:
        return {}, []
    piled, middle, apart = (round(float(low + share * (high - low)), 3) for share in (0.3, 0.5, 0.7))

    positions = {}
    for activity, examples in spreads.items():
        ends = [(spread[0], spread[-1]) for spread in examples if len(spread)]
        if sum(first > middle > last for first, last in ends) >= USUAL * len(examples):
            positions[activity] = GATHERED
        elif sum(first < middle < last for first, last in ends) >= USUAL * len(examples):
            positions[activity] = SCATTERED
    return positions, [
        t.Definition(GATHERED, _layout_changes("apart", "piled")),
        t.Definition(SCATTERED, _layout_changes("piled", "apart")),
        t.FuzzySet(c.Name("piled"), t.Shape("left-shoulder", (piled, apart, piled, apart))),
        t.FuzzySet(c.Name("apart"), t.Shape("right-shoulder", (piled, apart, piled, apart))),
    ]


def _layout_changes(before: str, after: str) -> c.Concept:
    """The windows in which a layout sensor reads a value in the fuzzy set `before`, and later one in `after`."""
    earlier, later = (
        c.joined("and", c.Some(PRODUCED_BY, c.Name(LAYOUT)), c.Some(VALUE, c.Name(name))) for name in (before, after)
    )
    return c.Some(c.Role("hasEvent"), c.joined("and", earlier, c.Some(c.Role("isFollowedByEvent"), later)))
