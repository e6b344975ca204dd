"""What is to be learned, and which learner does it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from kb.data.home import Home
from kb.data.residents import Resident, performers, residents
from kb.models import PERCEIVERS, Description, Model, check_method
from kb.ontology.vocabulary import Vocabulary
from perception.errors import InputError
from reasoning.engine.interpretation import Ints
from reasoning.homes.windows import Recording
from reasoning.language.theory import Subsequences
from reasoning.learning.labels import Labels
from reasoning.learning.learner import Learned, RuleLearner
from reasoning.learning.network import learn_network
from reasoning.learning.vectors import Vectoriser
from reasoning.sequences.filters import Filters
from reasoning.sequences.learner import learn_sequences, step_rules
from reasoning.spans import SECOND

if TYPE_CHECKING:
    from perception.motion.perceiver import Perceiver


@dataclass(frozen=True)
class Training:
    """With `start`, that model's terms are kept; with `weights_only`, no others are added.

    With `perceived`, sub-activities come from the tracks, and their annotations only teach the perceiver.
    """

    method: str = "rules"
    causal: bool = False
    start: Model | None = None
    weights_only: bool = False
    starter: Model | None = None
    perceived: bool = False

    def __post_init__(self) -> None:
        check_method(self.method)
        if self.start and (self.method, self.start.description.method) != ("rules", "rules"):
            raise InputError("--start-from takes rules, and learns rules. Leave it out.")
        if self.weights_only and self.start is None:
            raise InputError("--weights-only refits the rules of a model. Name it with --start-from.")
        if self.sequences and (self.causal or self.weights_only):
            raise InputError("subsequences are learned whole, from finished activities. Leave that option out.")
        if self.method == "ann" and self.description.windows != "time":
            raise InputError("the network needs windows by time. Use --method rules or dtw.")

    @property
    def description(self) -> Description:
        """The windows and filters of what is learned: those of `start`, or else of the starter."""
        model = self.start or self.starter
        like = model.description if model else Description()
        windows = "step" if self.method in PERCEIVERS else like.windows
        filters = (like.filters or Filters()) if self.sequences else None
        return Description(self.method, window_seconds=like.window_seconds, windows=windows, filters=filters)

    @property
    def sequences(self) -> bool:
        model = self.start or self.starter
        return self.method == "rules" and model is not None and bool(model.rules.of(Subsequences))

    def people(self, homes: list[Home], span: tuple[int, int], actor: str | None) -> list[Resident]:
        return performers(homes) if self.method in PERCEIVERS else residents(homes, span, actor)

    def perceiver(self, home: Home, time: Ints) -> "Perceiver | None":
        from kb.data.perceived import fit_perceiver

        wanted = self.perceived or self.method in PERCEIVERS
        return fit_perceiver(home, time, PERCEIVERS.get(self.method, "best")) if wanted else None

    def learn(self, vocabulary: Vocabulary, recordings: Sequence[Recording], labels: Labels) -> Learned:
        description = self.description
        if self.method in PERCEIVERS:
            return step_rules(vocabulary.domain, labels.names[1:])
        if description.filters:
            return learn_sequences(vocabulary.domain, recordings, labels, description.filters)
        margin = self.starter.description.label_margin_seconds * SECOND if self.starter else 0
        labels = replace(labels, start=labels.start - margin, end=labels.end + margin)
        vectoriser = Vectoriser(vocabulary.domain, vocabulary.titles, description.window_seconds * SECOND, self.causal)
        if self.method == "ann":
            return learn_network(vectoriser, recordings, labels)
        rules = vocabulary.resolved(self.start.rules) if self.start else None
        return RuleLearner(vectoriser, rules, self.weights_only).learn(recordings, labels)
