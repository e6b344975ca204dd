"""Learns the weights of Eq. 3, subsequences and object positions from labelled activities."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from perception.errors import InputError
from reasoning.homes.domain import ACTIVITY, IDLE, LAYOUT, PERFORMS, PRODUCED_BY, SUB_ACTIVITY, USES, Domain
from reasoning.homes.stream import State, Stream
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
# The degree of the right sub-activity with an object that the examples did not use: of the same category, and not.
LIKE_OBJECT, OTHER_OBJECT = 0.85, 0.5
THRESHOLD = 0.05
USUAL = 0.6  # The share of an activity's examples that must show a change of position.


def learn_sequences(domain: Domain, recordings: Sequence[Recording], labels: Labels, filters: Filters) -> LearnedModel:
    examples: dict[str, list[Stream]] = defaultdict(list)
    for each in recordings:
        for label in np.flatnonzero((labels.start < each.end) & (each.start < labels.end)):
            bounds = np.searchsorted(each.stream.time, (labels.start[label], labels.end[label]))
            if (stream := each.stream[slice(*bounds)]).state.tolist().count(State.ON):
                examples[labels.names[labels.activity[label]]].append(stream)
    if not examples:
        raise InputError("no labelled activity has a sub-activity or an activation in it. Check the labels.")
    names: dict[c.Concept, c.Name] = {}

    def named(pair: Pair) -> c.Name:
        words = bare(f"{getattr(pair.kind, 'name', '')} {' and '.join(map(' or '.join, _groups(pair))) or 'step'}")
        fresh = c.Name(words + "_" * sum(each.name.rstrip("_") == words for each in names.values()))
        return names.setdefault(_concept(domain, pair), fresh)

    positions, layout = _positions(domain, examples)
    sections = [[t.Logic("zadeh"), t.Definition(c.Name(IDLE), c.Constant(THRESHOLD))]]
    for activity, streams in sorted(examples.items()):
        own, name = [_pairs(domain, each) for each in streams], c.Name(activity)
        steps = [pair for example in own for pair in example]
        kinds, counts = zip(*Counter(pair.kind for pair in steps).most_common(), strict=True)
        weights = tuple(int(1e4 * count / len(steps)) / 1e4 for count in counts)
        terms = tuple(named(widened([pair for pair in steps if pair.kind == kind])) for kind in kinds)
        blocks = [t.Subsequence(tuple(map(named, pairs)), optional, least) for pairs, optional, least in consensus(own)]
        sections.append([
            t.Inclusion(name, c.Name(ACTIVITY)),
            t.Definition(name, c.Aggregate("w-sum", weights, terms)),
            t.Subsequences(name, tuple(blocks), positions.get(activity)),
        ])  # fmt: skip
    sections += [[t.Definition(name, c.Some(PERFORMS, concept)) for concept, name in names.items()], layout]
    steps = [pair for streams in examples.values() for each in streams for pair in _pairs(domain, each)]
    parents = {name: OBJECT for pair in steps for name in pair.objects}
    parents |= {pair.kind.name: SUB_ACTIVITY for pair in steps if isinstance(pair.kind, c.Name)}
    sections.append([t.Inclusion(c.Name(k), c.Name(parents[k])) for k in sorted(parents.keys() - set(domain.classes))])
    text = HEADER + "\n".join(theory_text(t.Theory(tuple(section))) for section in sections if section)
    recogniser = SequenceRecogniser(domain, parse(text, "the learned rules"), True, filters)
    return LearnedModel(text, Decoder(start_cost=0.0), recogniser)


def step_rules(domain: Domain, kinds: Sequence[str]) -> LearnedModel:
    """Rules by which each sub-activity is an activity, with the perceiver's score as its degree."""
    statements: list[t.Statement] = [t.Logic("zadeh"), t.Definition(c.Name(IDLE), c.BOTTOM)]
    for name in map(c.Name, kinds):
        statements += [t.Inclusion(name, c.Name(ACTIVITY)), t.Definition(name, c.Some(PERFORMS, name))]
    theory = t.Theory(tuple(statements))
    text = "% Each step is a window, and its sub-activity is the one that templates.npz scores highest.\n"
    return LearnedModel(text + theory_text(theory), Decoder(start_cost=0.0), RuleRecogniser(domain, theory, alone=True))


def _concept(domain: Domain, pair: Pair) -> c.Concept:
    using = [c.Some(USES, c.joined("or", *map(c.Name, group), *_category(domain, group))) for group in _groups(pair)]
    if not using:
        return pair.kind
    return c.joined("and", pair.kind, c.joined("or", c.joined("and", *using), c.Constant(OTHER_OBJECT)))


def _category(domain: Domain, objects: list[str]) -> list[c.Concept]:
    """The broadest category of the ontology that holds them all, short of Object, since a few examples show few."""
    kinds = {
        name: subclasses(domain.theory, name) for name in sorted(subclasses(domain.theory, OBJECT) - {OBJECT, *objects})
    }
    shared = [name for name, members in kinds.items() if members >= set(objects)]
    return [
        c.Aggregate("w-sum", (LIKE_OBJECT,), (c.Name(name),))
        for name in sorted(shared, key=lambda name: -len(kinds[name]))[:1]
    ]


def _groups(pair: Pair) -> list[list[str]]:
    """The step uses one object of each group."""
    return [[name] for name in sorted(pair.always)] + [sorted(pair.objects)] * bool(pair.objects)


def _pairs(domain: Domain, stream: Stream) -> list[Pair]:
    """The likeliest sub-activity of each step. An ambient sensor is a kind of its own."""
    things, found = domain.things, []

    def classes(thing: int) -> list[str]:
        return sorted(name for name, members in things.concepts.items() if thing in members and name != SUB_ACTIVITY)

    events = np.flatnonzero(stream.state == State.ON).tolist()
    for _, alternatives in groupby(events, lambda e: stream.time[e] if domain.steps[stream.sensor[e]] else -1 - e):
        source = int(stream.sensor[max(alternatives, key=stream.certainty.__getitem__)])
        kind = c.Name(classes(source)[0]) if domain.steps[source] else c.Nominal(things.names[source])
        found.append(Pair(kind, frozenset(name for each in things.fillers[USES][source] for name in classes(each))))
    return found


def _positions(domain: Domain, examples: dict[str, list[Stream]]) -> tuple[dict[str, c.Name], list[t.Statement]]:
    """The activities in which a group of objects usually comes together, or apart, and what defines those two."""
    sources = list(domain.things.concepts[LAYOUT])
    spreads = {name: [each.value[np.isin(each.sensor, sources)] for each in own] for name, own in examples.items()}
    ends = np.array([(each.min(), each.max()) for own in spreads.values() for each in own if len(each)]).reshape(-1, 2)
    low, high = np.median(ends, axis=0) if len(ends) else (0, 0)
    if low == high:
        return {}, []
    a, middle, b = (round(float(low + share * (high - low)), 3) for share in (0.3, 0.5, 0.7))
    gathered, scattered, found = c.Name("objects_come_together"), c.Name("objects_come_apart"), {}
    for name, own in spreads.items():
        for change, sign in ((gathered, 1), (scattered, -1)):
            if sum(len(each) > 0 and sign * each[0] > sign * middle > sign * each[-1] for each in own) >= USUAL * len(
                own
            ):
                found[name] = change
    near, far = (
        c.joined("and", c.Some(PRODUCED_BY, c.Name(LAYOUT)), c.Some(VALUE, c.Name(s))) for s in ("piled", "apart")
    )
    return found, [
        t.Definition(
            gathered, c.Some(c.Role("hasEvent"), c.joined("and", far, c.Some(c.Role("isFollowedByEvent"), near)))
        ),
        t.Definition(
            scattered, c.Some(c.Role("hasEvent"), c.joined("and", near, c.Some(c.Role("isFollowedByEvent"), far)))
        ),
        t.FuzzySet(c.Name("piled"), t.Shape("left-shoulder", (a, b, a, b))),
        t.FuzzySet(c.Name("apart"), t.Shape("right-shoulder", (a, b, a, b))),
    ]
