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
from reasoning.language.writer import statement_text, theory_text
from reasoning.learning.labels import Labels
from reasoning.learning.learner import Learned
from reasoning.learning.literals import VALUE, bare
from reasoning.recognition.decoder import Decoder
from reasoning.recognition.rules import RuleRecogniser
from reasoning.sequences.consensus import Pair, consensus
from reasoning.sequences.filters import Filters
from reasoning.sequences.recogniser import SequenceRecogniser

HEADER = """\
% Learned rules. A weight is the share of a sub-activity among the steps of its activity.
% A subsequence is (pairs, optional, least repetitions). Edit freely: kb learn never overwrites this file.
"""
OTHER_OBJECT = 0.5  # The degree of the right sub-activity with an object that the examples did not use.
USUAL = 0.6  # The share of an activity's examples that must show a change of position.


def learn_sequences(domain: Domain, recordings: Sequence[Recording], labels: Labels, filters: Filters) -> Learned:
    examples: dict[str, list[Stream]] = defaultdict(list)
    for each in recordings:
        for label in np.flatnonzero((labels.start < each.end) & (each.start < labels.end)):
            bounds = np.searchsorted(each.stream.time, (labels.start[label], labels.end[label]))
            if (stream := each.stream[slice(*bounds)]).state.tolist().count(State.ON):
                examples[labels.names[labels.activity[label]]].append(stream)
    if not examples:
        raise InputError("no labelled activity has a sub-activity or an activation in it. Check the labels.")
    names: dict[Pair, c.Name] = {}

    def named(pair: Pair) -> c.Name:
        words = bare(
            " ".join([getattr(pair.kind, "name", ""), " and ".join(map(" or ".join, _groups(pair))) or "anything"])
        )
        return names.setdefault(
            pair, c.Name(words + "_" * sum(each.name.rstrip("_") == words for each in names.values()))
        )

    positions, layout = _positions(domain, examples)
    sections = [[t.Logic("zadeh"), t.Definition(c.Name(IDLE), c.Constant(0.05))]]
    for activity, streams in sorted(examples.items()):
        own, name = [_pairs(domain, each) for each in streams], c.Name(activity)
        counts = Counter(pair.kind for example in own for pair in example)
        used = {
            kind: frozenset(o for each in own for p in each if p.kind == kind for o in p.objects) for kind in counts
        }
        weights = [int(1e4 * count / counts.total()) / 1e4 for _, count in counts.most_common()]
        terms = [named(Pair(kind, used[kind])) for kind, _ in counts.most_common()]
        blocks = [t.Subsequence(tuple(map(named, pairs)), *rest) for pairs, *rest in consensus(own)]
        sections.append([
            t.Inclusion(name, c.Name(ACTIVITY)),
            t.Definition(name, c.Aggregate("w-sum", tuple(weights), tuple(terms))),
            t.Subsequences(name, tuple(blocks), positions.get(activity)),
        ])  # fmt: skip
    sections += [[t.Definition(name, c.Some(PERFORMS, _concept(pair))) for pair, name in names.items()], layout]
    text = HEADER + "\n".join(
        "".join(f"{statement_text(each)}\n" for each in section) for section in sections if section
    )
    recogniser = SequenceRecogniser(domain, parse(text, "the learned rules"), True, filters)
    return Learned(text, Decoder(start_cost=0.0), recogniser)


def step_rules(domain: Domain, kinds: Sequence[str]) -> Learned:
    """Rules by which each sub-activity is an activity, with the perceiver's score as its degree."""
    statements: list[t.Statement] = [t.Logic("zadeh"), t.Definition(c.Name(IDLE), c.BOTTOM)]
    for name in map(c.Name, kinds):
        statements += [t.Inclusion(name, c.Name(ACTIVITY)), t.Definition(name, c.Some(PERFORMS, name))]
    theory = t.Theory(tuple(statements))
    text = "% Each step is a window, and its sub-activity is the one that templates.npz scores highest.\n"
    return Learned(text + theory_text(theory), Decoder(start_cost=0.0), RuleRecogniser(domain, theory, alone=True))


def _concept(pair: Pair) -> c.Concept:
    using = [c.Some(USES, c.joined("or", *map(c.Name, group))) for group in _groups(pair)]
    if not using:
        return pair.kind
    return c.joined("and", pair.kind, c.joined("or", c.joined("and", *using), c.Constant(OTHER_OBJECT)))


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
