"""The table of methods: what `--method NAME` learns, how that is saved, and how it is loaded again.

No other code tests a method's name. A new method is one module with its learner, and one row of `METHODS`.
The functions here import their learners when called, so that a command loads only the one that it uses.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kb.support.files import write_whole
from perception.errors import InputError

if TYPE_CHECKING:
    from kb.models.model import Model
    from reasoning.homes.domain import Domain
    from reasoning.homes.windows import Recording
    from reasoning.language.theory import Theory
    from reasoning.learning.labels import Labels
    from reasoning.learning.learner import LearnedModel
    from reasoning.learning.vectors import Vectoriser
    from reasoning.recognition.recogniser import Recogniser
    from reasoning.sequences.filters import Filters

DEFAULT_METHOD = "rules"


@dataclass(frozen=True)
class LearningTask:
    """What a learner is given. The labels are cut to the training time."""

    vectoriser: "Vectoriser"  # It has the domain and the windows, and makes feature vectors.
    recordings: "Sequence[Recording]"
    labels: "Labels"
    start: "Theory | None"  # The rules of --start-from.
    weights_only: bool
    filters: "Filters | None"  # Given where subsequences are to be learned.


def _learn_rules(task: LearningTask) -> "LearnedModel":
    if task.filters:
        from reasoning.sequences.learner import learn_sequences

        return learn_sequences(task.vectoriser.domain, task.recordings, task.labels, task.filters)
    from reasoning.learning.learner import RuleLearner

    return RuleLearner(task.vectoriser, task.start, task.weights_only).learn(task.recordings, task.labels)


def _learn_evidence(task: LearningTask) -> "LearnedModel":
    from reasoning.evidence.learner import learn_evidence

    return learn_evidence(task.vectoriser, task.recordings, task.labels)


def _learn_svm(task: LearningTask) -> "LearnedModel":
    from reasoning.learning.network import learn_network, svm

    return learn_network(task.vectoriser, task.recordings, task.labels, svm)


def _learn_perceptron(task: LearningTask) -> "LearnedModel":
    from reasoning.learning.network import learn_network, perceptron

    return learn_network(task.vectoriser, task.recordings, task.labels, perceptron)


def _learn_classes(algorithm: str, task: LearningTask) -> "LearnedModel":
    from reasoning.learning.defined_classes import learn_classes

    return learn_classes(task.vectoriser, task.recordings, task.labels, algorithm)


def _learn_steps(task: LearningTask) -> "LearnedModel":
    from reasoning.sequences.learner import step_rules

    return step_rules(task.vectoriser.domain, task.labels.names[1:])


def _save_rules(text: str, folder: Path, root: Path, home: str) -> Path:
    return write_whole(folder / "rules.fdl", text, shared=True)


def _save_classes(text: str, folder: Path, root: Path, home: str) -> Path:
    from kb.models.class_files import write_classes
    from reasoning.language.parser import parse

    return write_classes(parse(text, "the learned classes"), root, home, folder / "classes.owl")


def _load_rules(model: "Model", domain: "Domain", rules: "Theory") -> "Recogniser":
    """The recogniser for whatever the rule files hold: supports, subsequences, or only fuzzy rules."""
    from reasoning.language.theory import Subsequences, Support
    from reasoning.recognition.rules import RuleRecogniser
    from reasoning.sequences.filters import Filters

    if rules.of(Support):
        return _load_evidence(model, domain, rules)
    # Learned weights share one scale, which a class that an ontology defines does not.
    alone = model.description.learned is not None
    if rules.of(Subsequences):
        from reasoning.sequences.recogniser import SequenceRecogniser

        return SequenceRecogniser(domain, rules, alone, model.description.filters or Filters())
    return RuleRecogniser(domain, rules, alone)


def _load_evidence(model: "Model", domain: "Domain", rules: "Theory") -> "Recogniser":
    from reasoning.evidence.recogniser import EvidenceRecogniser

    return EvidenceRecogniser(domain, rules, model.description.decoder.scale)


def _load_network(model: "Model", domain: "Domain", rules: "Theory") -> "Recogniser":
    from reasoning.recognition.network import Network, NetworkRecogniser

    return NetworkRecogniser(domain, rules, model.fitted(Network.of))


@dataclass(frozen=True)
class Method:
    """One way to learn and run a model. With the defaults, it writes an ordinary rule file.

    Attributes:
        learn: Gives the text of the rule file, the decoder, and the recogniser as read back from that text.
        save: Writes the text into a folder, given the workspace's root and the home's name, and gives the file.
        load: Gives the recogniser of a saved model, from the home's domain and the model's rules.
        summary: Gives what `kb learn` says that it learned, from the recogniser's count of terms.
        why_unlearned: What `kb learn` gives as the cause when an activity gets no rule.
        shareable: Whether it can learn one model for several homes.
        weighted_features: Whether it learns from the features of Sfar et al., in place of most literals.
        extends_rules: Whether it takes --start-from, and learns subsequences where that model or the starter has any.
        perceiver: For a method that learns sub-activities from tracks, the name of its scorer in `perception.motion`.
    """

    learn: Callable[[LearningTask], "LearnedModel"]
    save: Callable[[str, Path, Path, str], Path] = _save_rules
    load: Callable[["Model", "Domain", "Theory"], "Recogniser"] = _load_rules
    summary: Callable[[int], str] = lambda terms: "a model"
    why_unlearned: str = "No example"
    shareable: bool = True
    weighted_features: bool = False
    extends_rules: bool = False
    perceiver: str | None = None


def _class_expressions(algorithm: str) -> Method:
    return Method(
        partial(_learn_classes, algorithm),
        save=_save_classes,
        why_unlearned="No example, or nothing to tell it by",
        shareable=False,
    )


METHODS = {
    "rules": Method(
        _learn_rules, summary=lambda terms: "1 term" if terms == 1 else f"{terms:,} terms", extends_rules=True
    ),
    "evidence": Method(_learn_evidence, load=_load_evidence, weighted_features=True),
    "svm": Method(_learn_svm, load=_load_network, weighted_features=True),
    "ann": Method(_learn_perceptron, load=_load_network, summary=lambda inputs: f"a network of {inputs} inputs"),
    "celoe": _class_expressions("celoe"),
    "ocel": _class_expressions("ocel"),
    "dtw": Method(_learn_steps, shareable=False, perceiver="best"),
    "dtw-published": Method(_learn_steps, shareable=False, perceiver="paper"),
}
PERCEIVERS = [name for name, method in METHODS.items() if method.perceiver]


def method_named(name: str) -> Method:
    """The method of this name. Raises `InputError`, with the choices, if there is none."""
    if name not in METHODS:
        raise InputError(f"method {name} is unknown. Choose from {', '.join(METHODS)}.")
    return METHODS[name]
