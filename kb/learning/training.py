"""What is to be learned, and which learner does it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np

from kb.data.fleet import Fleet
from kb.data.home import Home
from kb.data.residents import Resident, performers, residents
from kb.models.model import DEFINERS, PERCEIVERS, Model, ModelSettings, all_models, check_method, named
from kb.ontology.vocabulary import Vocabulary
from kb.recognition.stages import Stages, check_windows
from kb.support.settings import Settings
from perception.errors import InputError
from reasoning.arrays import Ints
from reasoning.certainty.trust import learn_trust
from reasoning.evidence.learner import learn_evidence
from reasoning.homes.windows import Recording
from reasoning.language.theory import EventRule, Subsequences, Theory
from reasoning.learning.labels import Labels
from reasoning.learning.learner import LearnedModel, RuleLearner
from reasoning.learning.network import learn_network, perceptron, svm
from reasoning.learning.vectors import Vectoriser
from reasoning.sequences.filters import Filters
from reasoning.sequences.learner import learn_sequences, step_rules
from reasoning.spans import SECOND, contain


class LearningOptions(TypedDict, total=False):
    """The options of learning."""

    method: str
    causal: bool  # Use no later reading.
    start_from: str | None  # A model whose terms are kept.
    weights_only: bool  # Add no other terms.
    perceived: bool  # Take sub-activities from the tracks; annotations only teach the perceiver.
    window: str | int | None  # Seconds, or such as "20 events", "activity" or "statistical".
    shared: bool  # One model for all homes, which speaks only of classes.


@dataclass(frozen=True)
class Training:
    """`LearningOptions`, with its models found."""

    method: str = "rules"
    causal: bool = False
    start: Model | None = None
    weights_only: bool = False
    starter: Model | None = None
    perceived: bool = False
    window: str | int | None = None
    shared: bool = False

    def __post_init__(self) -> None:
        check_method(self.method)
        if self.start and (self.method, self.start.description.method) != ("rules", "rules"):
            raise InputError("--start-from takes rules, and learns rules. Leave it out.")
        if self.weights_only and self.start is None:
            raise InputError("--weights-only refits the rules of a model. Name it with --start-from.")
        if self.sequences and (self.causal or self.weights_only):
            raise InputError("subsequences are learned whole, from finished activities. Leave that option out.")
        if self.shared and (self.sequences or self.perceived or self.method in (*PERCEIVERS, *DEFINERS)):
            raise InputError(
                "that model names what one home has, so it cannot be shared. Use rules, evidence, svm or ann."
            )

    @classmethod
    def of(cls, root: Path, settings: Settings, **how: Unpack[LearningOptions]) -> "Training":
        models, options = all_models(root), dict[str, Any](how)
        start = named(models, name) if (name := options.pop("start_from", None)) else None
        return cls(
            start=start, starter=next((each for each in models if each.name == settings.starter), None), **options
        )

    @property
    def description(self) -> ModelSettings:
        """The windows and filters of what is learned: those of `start`, or else of the starter."""
        model = self.start or self.starter
        like = model.description if model else ModelSettings()
        filters = (like.filters or Filters()) if self.sequences else None
        own = ModelSettings(
            self.method,
            "0",
            like.window_seconds,
            windows=like.windows,
            window_events=like.window_events,
            filters=filters,
        )
        match str(self.window or "").lower().replace("events", " events").split():
            case _ if self.method in PERCEIVERS:
                return replace(own, windows="step")
            case [] | ["statistical"] if self.window != 0:
                return own
            case [("activity" | "recording") as kind]:
                return replace(own, windows=kind)
            case [count, "events"] if count.isdecimal():
                return replace(own, windows="events", window_events=int(count))
            case [seconds] if seconds.isdecimal():
                return replace(own, windows="time", window_seconds=int(seconds))
        raise InputError(f"{self.window} is no window. Give seconds, or 20events, activity, recording or statistical.")

    def with_statistical_window(self, labels: Labels) -> "Training":
        """With a statistical window made one of the labels' median length."""
        if str(self.window).lower() != "statistical" or not len(labels.start):
            return self
        from reasoning.learning.event_sequences import statistical_length

        return replace(self, window=statistical_length(labels) // SECOND)

    @property
    def sequences(self) -> bool:
        model = self.start or self.starter
        return self.method == "rules" and model is not None and bool(model.rules.of(Subsequences))

    def people(self, homes: list[Home], span: tuple[int, int], actor: str | None) -> list[Resident]:
        for home in homes:
            check_windows(self.description, home)
        return performers(homes) if self.method in PERCEIVERS else residents(homes, span, actor)

    def unlabelled(self, fleet: Fleet, actor: str | None) -> InputError:
        """Why there are no `people`."""
        actors = sorted({name for own in fleet.entries.values() for entry in own for name in entry.actors})
        if self.method in PERCEIVERS:
            return InputError("no recording has both tracks and annotated sub-activities. Ingest both.")
        if actor and actor not in actors:
            return InputError(f"no label is of {actor}. The actors are: {', '.join(actors) or 'none'}.")
        if not any(map(fleet.has_readings, fleet.labelled)):
            message = "no home has both readings and labels. Ingest a sensor log and a start,end,activity file"
            return InputError(f"{message} into one home." if len(fleet.names) > 1 else f"{message}.")
        return InputError("no labels and readings share that time. Check their dates, and --from and --to.")

    def stages(self, home: Home, time: Ints) -> Stages:
        """What comes before the recogniser, fitted on that time. Event rules are those of `start` or the starter."""
        from kb.data.perceived import fit_perceiver

        if self.shared:
            return Stages(None, None, Theory())
        wanted, model = self.perceived or self.method in PERCEIVERS, self.start or self.starter
        heard = [each.stream[np.flatnonzero(contain(time, each.stream.time))] for each in home.real.recordings]
        return Stages(
            None if home.slots else learn_trust(heard, self.causal),
            fit_perceiver(home, time, PERCEIVERS.get(self.method, "best")) if wanted else None,
            Theory(tuple(model.rules.of(EventRule))) if model else Theory(),
        )

    def learn(self, vocabulary: Vocabulary, recordings: Sequence[Recording], labels: Labels) -> LearnedModel:
        description = self.description
        if self.method in PERCEIVERS:
            return step_rules(vocabulary.domain, labels.names[1:])
        if description.filters:
            return learn_sequences(vocabulary.domain, recordings, labels, description.filters)
        margin = self.starter.description.label_margin_seconds * SECOND if self.starter else 0
        labels = replace(labels, start=labels.start - margin, end=labels.end + margin)
        vectoriser = Vectoriser(
            vocabulary.domain,
            vocabulary.titles,
            description.segmentation.at(labels.start, labels.end),
            self.causal,
            self.method in ("evidence", "svm"),
            self.shared,
        )
        if self.method in DEFINERS:
            from reasoning.learning.defined_classes import learn_classes

            return learn_classes(vectoriser, recordings, labels, self.method)
        if self.method in ("ann", "svm"):
            return learn_network(vectoriser, recordings, labels, svm if self.method == "svm" else perceptron)
        if self.method == "evidence":
            return learn_evidence(vectoriser, recordings, labels)
        rules = vocabulary.resolved(self.start.rules) if self.start else None
        return RuleLearner(vectoriser, rules, self.weights_only).learn(recordings, labels)
