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
from reasoning.learning.decoder_settings import learn_decoder
from reasoning.learning.examples import FULL, Examples
from reasoning.learning.labels import Labels
from reasoning.learning.learner import LearnedModel
from reasoning.learning.literals import bare
from reasoning.learning.rule_text import needed
from reasoning.learning.vectors import Vectoriser, examples_of
from reasoning.recognition.network import Network, NetworkRecogniser
from reasoning.recognition.recogniser import SCALE

HEADER = "% The inputs of the network in network.npz. You may change what a name means, but not remove one.\n"
HIDDEN_UNITS = 128
BATCH = 256
UPDATES = 600  # Fixed, so that the time does not grow with the labels.
WEIGHT_DECAY = 0.3
DROPPED = 0.3  # Of the inputs, at each update: many say nearly the same, and any sensor may fail.
ROUNDS = 20  # Examples are drawn, and inputs dropped, this many times.
MARGIN = 3.0  # The log odds that a margin of 1 stands for.
Layers = tuple[NDArray[Any], ...]  # The hidden layer's weights and biases, then the output layer's.


def learn_network(
    vectoriser: Vectoriser,
    recordings: Sequence[Recording],
    labels: Labels,
    train: Callable[[Singles, Examples, int], Layers],
) -> LearnedModel:
    """A model whose inputs are literals, and whose layers `train` gives from vectors, examples and a class count."""
    examples, names = examples_of(recordings, labels, vectoriser.segmentation)
    conjuncts = {} if vectoriser.causal or vectoriser.weighted else _conjuncts(vectoriser)
    definitions = [t.Definition(name, concept) for name, concept in conjuncts.items()]
    support = t.Theory((t.Logic("zadeh"), *definitions))
    vectors = vectoriser.vectors(recordings, labels, examples, list(conjuncts), support)
    inputs = [concept.name for concept in vectors.concepts if isinstance(concept, c.Name)]
    if len(set(examples.activity)) < 2 or not inputs:
        raise InputError("no sensor tells the labels apart, so there is nothing to learn. Label more, and other, time.")

    rows = (vectors.holds.T / np.float32(FULL)).astype(np.float32, "C")
    weights_by_activity = (examples.activity == np.arange(len(names))[:, None]) * examples.natural
    mean_inputs = weights_by_activity @ rows / weights_by_activity.sum(axis=1, keepdims=True).clip(1e-9)
    layers = train(rows, examples, len(names))
    network = Network(inputs, names, *(array.astype(np.float32) for array in (*layers, mean_inputs)))

    text = HEADER + theory_text(t.Theory((t.Logic("zadeh"), *needed(vectors.support, vectors.concepts))))
    recogniser = NetworkRecogniser(vectoriser.domain, parse(text, "the network's inputs"), network)
    decoder = learn_decoder(recogniser, recordings, labels, vectoriser, SCALE, 1.0, dict.fromkeys(names, 0.0))
    return LearnedModel(text, decoder, recogniser)


def _conjuncts(vectoriser: Vectoriser) -> dict[c.Name, c.Concept]:
    """The conjuncts of the ontology's defined activities, each named to be an input (conjunction separation)."""
    by_activity = separated(vectoriser.domain)
    distinct = dict.fromkeys(conjunct for conjuncts in by_activity.values() for conjunct in conjuncts)
    return {c.Name(f"{bare(english(conjunct))[:80]}_{number}"): conjunct for number, conjunct in enumerate(distinct, 1)}


def perceptron(vectors: Singles, examples: Examples, count: int) -> Layers:
    """The layers of a perceptron for `count` activities, trained with dropout on its inputs."""
    from sklearn.neural_network import MLPClassifier

    random = np.random.default_rng(0)
    mean = np.average(vectors, 0, examples.balanced).astype(np.float32)
    chances = examples.balanced / examples.balanced.sum()
    classes = np.arange(max(count, 3))  # With only two, scikit-learn would give one logistic output and no softmax.
    learner = MLPClassifier((HIDDEN_UNITS,), alpha=WEIGHT_DECAY, batch_size=BATCH, shuffle=False, random_state=0)
    for _ in range(ROUNDS):
        rows = random.choice(len(vectors), BATCH * UPDATES // ROUNDS, p=chances)
        inputs = vectors[rows] - mean
        inputs *= (random.random(inputs.shape, np.float32) > DROPPED) / np.float32(1 - DROPPED)
        learner.partial_fit(inputs, examples.activity[rows], classes=classes)
    hidden, output = learner.coefs_
    hidden_bias, output_bias = learner.intercepts_
    # The centring moves into the bias, so that the network takes degrees as they are.
    return hidden, hidden_bias - mean @ hidden, output[:, :count], output_bias[:count]


def svm(vectors: Singles, examples: Examples, count: int) -> Layers:
    """A linear support vector machine for each of `count` activities, as the layers of a network.

    Two rectified units, for x and for −x, pass each margin on unchanged.
    """
    from sklearn.svm import LinearSVC

    machine = LinearSVC(C=0.1, tol=0.01, dual=False).fit(vectors, examples.activity, examples.balanced)
    signs = [-1, 1] if len(machine.classes_) == 2 else 1  # Two classes share one machine.
    weights = np.zeros((vectors.shape[1], count))
    weights[:, machine.classes_] = machine.coef_.T * signs
    biases = np.full(count, -SCALE)  # An activity without examples never wins.
    biases[machine.classes_] = machine.intercept_ * signs
    output = MARGIN * np.r_[np.eye(count), -np.eye(count)]
    return np.c_[weights, -weights], np.r_[biases, -biases], output, np.zeros(count)
