"""Trains the black boxes on vectors of literals: SemImput's network (Razzaq et al., §3.6), and AGACY's SVM."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perception.errors import InputError
from reasoning.arrays import Singles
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
from reasoning.learning.learner import LearnedModel
from reasoning.learning.literals import bare
from reasoning.learning.rule_text import needed
from reasoning.learning.vectors import Vectoriser, examples_of
from reasoning.recognition.network import Network, NetworkRecogniser
from reasoning.recognition.rules import SCALE

HEADER = "% The inputs of the network in network.npz. You may change what a name means, but not remove one.\n"
UNITS, BATCH, UPDATES, DECAY = 128, 256, 600, 0.3
DROPPED = 0.3  # Of the inputs, at each update: many say nearly the same, and any sensor may fail.
ROUNDS = 20
MARGIN = 3.0  # The log odds that a margin of 1 stands for.
Layers = tuple[NDArray[Any], ...]


def learn_network(
    vectoriser: Vectoriser,
    recordings: Sequence[Recording],
    labels: Labels,
    train: Callable[[Singles, Examples, int], Layers],
) -> LearnedModel:
    examples, names = examples_of(recordings, labels, vectoriser.segmentation)
    conjuncts = {} if vectoriser.causal or vectoriser.weighted else _conjuncts(vectoriser)
    support = t.Theory((t.Logic("zadeh"), *map(t.Definition, conjuncts, conjuncts.values())))
    vectors = vectoriser.vectors(recordings, labels, examples, list(conjuncts), support)
    inputs = [each.name for each in vectors.concepts if isinstance(each, c.Name)]
    if len(set(examples.activity)) < 2 or not inputs:
        raise InputError("no sensor tells the labels apart, so there is nothing to learn. Label more, and other, time.")
    rows = (vectors.holds.T / np.float32(FULL)).astype(np.float32, "C")
    members = (examples.activity == np.arange(len(names))[:, None]) * examples.natural
    typical = members @ rows / members.sum(axis=1, keepdims=True).clip(1e-9)
    network = Network(
        inputs, names, *(each.astype(np.float32) for each in (*train(rows, examples, len(names)), typical))
    )
    text = HEADER + theory_text(t.Theory((t.Logic("zadeh"), *needed(vectors.support, vectors.concepts))))
    recogniser = NetworkRecogniser(vectoriser.domain, parse(text, "the network's inputs"), network)
    decoder = learn_decoder(recogniser, recordings, labels, vectoriser, SCALE, 1.0, dict.fromkeys(names, 0.0))
    return LearnedModel(text, decoder, recogniser)


def _conjuncts(vectoriser: Vectoriser) -> dict[c.Name, c.Concept]:
    """Conjunction separation: each conjunct of a defined activity is an input of its own."""
    found = dict.fromkeys(each for own in separated(vectoriser.domain).values() for each in own)
    return {c.Name(f"{bare(english(each))[:80]}_{number}"): each for number, each in enumerate(found, 1)}


def perceptron(vectors: Singles, examples: Examples, count: int) -> Layers:
    from sklearn.neural_network import MLPClassifier

    random, mean = np.random.default_rng(0), np.average(vectors, 0, examples.balanced).astype(np.float32)
    learner = MLPClassifier((UNITS,), alpha=DECAY, batch_size=BATCH, shuffle=False, random_state=0)
    # The count of updates is fixed, so time does not grow with the labels. Three classes at least give a softmax.
    for _ in range(ROUNDS):
        rows = random.choice(len(vectors), BATCH * UPDATES // ROUNDS, p=examples.balanced / examples.balanced.sum())
        x = vectors[rows] - mean
        x *= (random.random(x.shape, np.float32) > DROPPED) / np.float32(1 - DROPPED)
        learner.partial_fit(x, examples.activity[rows], classes=np.arange(max(count, 3)))
    (hidden, output), (hidden_bias, output_bias) = learner.coefs_, learner.intercepts_
    return hidden, hidden_bias - mean @ hidden, output[:, :count], output_bias[:count]


def svm(vectors: Singles, examples: Examples, count: int) -> Layers:
    """A linear machine for each activity. Two rectified units, x and −x, pass each margin on unchanged."""
    from sklearn.svm import LinearSVC

    weights, biases = np.zeros((vectors.shape[1], count)), np.full(count, -SCALE)
    machine = LinearSVC(C=0.1, tol=0.01, dual=False).fit(vectors, examples.activity, examples.balanced)
    signs = [-1, 1] if len(machine.classes_) == 2 else 1
    weights[:, machine.classes_], biases[machine.classes_] = machine.coef_.T * signs, machine.intercept_ * signs
    return (
        np.c_[weights, -weights],
        np.r_[biases, -biases],
        MARGIN * np.r_[np.eye(count), -np.eye(count)],
        np.zeros(count),
    )
