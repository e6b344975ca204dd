"""Trains SemImput's network on vectors of sensor states (Razzaq et al., §3.6)."""

from collections.abc import Sequence

import numpy as np

from reasoning.homes.windows import Recording
from reasoning.imputation.structure import separated
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.english import english
from reasoning.language.parser import parse
from reasoning.language.writer import theory_text
from reasoning.learning.examples import FULL, Examples
from reasoning.learning.habits import learn_decoder
from reasoning.learning.labels import Labels
from reasoning.learning.learner import Learned
from reasoning.learning.literals import bare
from reasoning.learning.rule_text import needed
from reasoning.learning.vectors import Vectoriser, examples_of
from reasoning.recognition.network import SCALE, Network, NetworkRecogniser, Singles

HEADER = "% The inputs of the network in network.npz. You may change what a name means, but not remove one.\n"
UNITS, BATCH, UPDATES, DECAY = 128, 256, 600, 0.3
DROPPED = 0.3  # Of the inputs, at each update: many say nearly the same, and any sensor may fail.
ROUNDS = 20


def learn_network(vectoriser: Vectoriser, recordings: Sequence[Recording], labels: Labels) -> Learned:
    examples, names = examples_of(recordings, labels, vectoriser.window)
    conjuncts = {} if vectoriser.causal else _conjuncts(vectoriser)
    support = t.Theory((t.Logic("zadeh"), *map(t.Definition, conjuncts, conjuncts.values())))
    vectors = vectoriser.vectors(recordings, labels, examples, list(conjuncts), support)
    inputs = [each.name for each in vectors.concepts if isinstance(each, c.Name)]
    network = train((vectors.holds.T / np.float32(FULL)).astype(np.float32, "C"), examples, inputs, names)
    text = HEADER + theory_text(t.Theory((t.Logic("zadeh"), *needed(vectors.support, vectors.concepts))))
    recogniser = NetworkRecogniser(vectoriser.domain, parse(text, "the network's inputs"), network)
    decoder = learn_decoder(recogniser, recordings, labels, vectoriser, SCALE, 1.0, dict.fromkeys(names, 0.0))
    return Learned(text, decoder, recogniser)


def _conjuncts(vectoriser: Vectoriser) -> dict[c.Name, c.Concept]:
    """Conjunction separation: each conjunct of a defined activity is an input of its own."""
    found = dict.fromkeys(each for own in separated(vectoriser.domain).values() for each in own)
    return {c.Name(f"{bare(english(each))[:80]}_{number}"): each for number, each in enumerate(found, 1)}


def train(vectors: Singles, examples: Examples, inputs: list[str], activities: list[str]) -> Network:
    from sklearn.neural_network import MLPClassifier

    random, mean = np.random.default_rng(0), np.average(vectors, 0, examples.balanced).astype(np.float32)
    learner = MLPClassifier((UNITS,), alpha=DECAY, batch_size=BATCH, shuffle=False, random_state=0)
    # The count of updates is fixed, so time does not grow with the labels. Three classes at least give a softmax.
    for _ in range(ROUNDS):
        rows = random.choice(len(vectors), BATCH * UPDATES // ROUNDS, p=examples.balanced / examples.balanced.sum())
        x = vectors[rows] - mean
        x *= (random.random(x.shape, np.float32) > DROPPED) / np.float32(1 - DROPPED)
        learner.partial_fit(x, examples.activity[rows], classes=np.arange(max(len(activities), 3)))
    (hidden, output), (hidden_bias, output_bias) = learner.coefs_, learner.intercepts_
    members = (examples.activity == np.arange(len(activities))[:, None]) * examples.natural
    typical = members @ vectors / members.sum(axis=1, keepdims=True).clip(1e-9)
    arrays = hidden, hidden_bias - mean @ hidden, output[:, : len(activities)], output_bias[: len(activities)], typical
    return Network(inputs, activities, *(each.astype(np.float32) for each in arrays))
