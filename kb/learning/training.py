"""The options of learning, checked, and what follows from them: the windows, whose labels count, and the stages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np

from kb.data.fleet import Fleet
from kb.data.home import Home
from kb.data.residents import Resident, performers, residents
from kb.models.methods import DEFAULT_METHOD, METHODS, LearningTask, Method, method_named
from kb.models.model import Model, ModelSettings, all_models, model_named
from kb.ontology.vocabulary import Vocabulary
from kb.recognition.stages import Stages, check_windows
from kb.support.settings import Settings
from perception.errors import InputError
from reasoning.arrays import Ints
from reasoning.certainty.trust import learn_trust
from reasoning.homes.windows import Recording
from reasoning.language.theory import EventRule, Subsequences, Theory
from reasoning.learning.labels import Labels
from reasoning.learning.learner import LearnedModel
from reasoning.learning.vectors import Vectoriser
from reasoning.sequences.filters import Filters
from reasoning.spans import SECOND, contain


class LearningOptions(TypedDict, total=False):
    """The options that `kb learn` and `kb evaluate` share."""

    method: str
    causal: bool  # Use no later reading.
    start_from: str | None  # A model whose terms are kept.
    weights_only: bool  # Add no other terms.
    perceived: bool  # Take sub-activities from the tracks; annotations only teach the perceiver.
    window: str | int | None  # Seconds, or such as "20 events", "activity" or "statistical".
    shared: bool  # One model for all homes, which speaks only of classes.


@dataclass(frozen=True)
class Training:
    """`LearningOptions` that agree with each other, with the models `start` (of --start-from) and `starter`."""

    method: str = DEFAULT_METHOD
    causal: bool = False
    start: Model | None = None
    weights_only: bool = False
    starter: Model | None = None
    perceived: bool = False
    window: str | int | None = None
    shared: bool = False

    def __post_init__(self) -> None:
        method = self._method
        if self.start and not (method.extends_rules and method_named(self.start.description.method).extends_rules):
            raise InputError("--start-from takes rules, and learns rules. Leave it out.")
        if self.weights_only and self.start is None:
            raise InputError("--weights-only refits the rules of a model. Name it with --start-from.")
        if self._learns_subsequences and (self.causal or self.weights_only):
            raise InputError("subsequences are learned whole, from finished activities. Leave that option out.")
        if self.shared and (self._learns_subsequences or self.perceived or not method.shareable):
            *others, last = (name for name in METHODS if METHODS[name].shareable)
            message = "that model names what one home has, so it cannot be shared."
            raise InputError(f"{message} Use {', '.join(others)} or {last}.")

    @classmethod
    def of(cls, root: Path, settings: Settings, **options: Unpack[LearningOptions]) -> "Training":
        """The training for these options in the workspace at `root`."""
        models = all_models(root)
        fields = dict[str, Any](options)
        start_name = fields.pop("start_from", None)
        start = model_named(models, start_name) if start_name else None
        starter = next((model for model in models if model.name == settings.starter), None)
        return cls(start=start, starter=starter, **fields)

    @property
    def _method(self) -> Method:
        return method_named(self.method)

    @property
    def _base(self) -> Model | None:
        """The model whose windows, filters and event rules the new one takes over."""
        return self.start or self.starter

    @property
    def _learns_subsequences(self) -> bool:
        return self._method.extends_rules and self._base is not None and bool(self._base.rules.of(Subsequences))

    @property
    def description(self) -> ModelSettings:
        """The new model's settings, as far as they are known before learning: its method, windows and filters."""
        base = self._base.description if self._base else ModelSettings()
        settings = ModelSettings(
            self.method,
            window_seconds=base.window_seconds,
            windows=base.windows,
            window_events=base.window_events,
            filters=(base.filters or Filters()) if self._learns_subsequences else None,
        )
        if self._method.perceiver:
            return replace(settings, windows="step")
        words = str(self.window or "").lower().replace("events", " events").split()
        match words:
            case [] | ["statistical"] if self.window != 0:
                return settings
            case [("activity" | "recording") as kind]:
                return replace(settings, windows=kind)
            case [count, "events"] if count.isdecimal():
                return replace(settings, windows="events", window_events=int(count))
            case [seconds] if seconds.isdecimal():
                return replace(settings, windows="time", window_seconds=int(seconds))
        raise InputError(f"{self.window} is no window. Give seconds, or 20events, activity, recording or statistical.")

    def with_statistical_window(self, labels: Labels) -> "Training":
        """The same training, in which the window `statistical` has become the median length of these labels."""
        if str(self.window).lower() != "statistical" or not len(labels.start):
            return self
        from reasoning.learning.event_sequences import statistical_length

        return replace(self, window=statistical_length(labels) // SECOND)

    def people(self, homes: list[Home], span: tuple[int, int], actor: str | None) -> list[Resident]:
        """The residents to learn from, each with their labels. A perceiver's labels are annotated sub-activities."""
        for home in homes:
            check_windows(self.description, home)
        return performers(homes) if self._method.perceiver else residents(homes, span, actor)

    def no_labels_error(self, fleet: Fleet, actor: str | None) -> InputError:
        """The error that says why `people` gave nobody."""
        if self._method.perceiver:
            return InputError("no recording has both tracks and annotated sub-activities. Ingest both.")
        actors = sorted({name for entries in fleet.entries.values() for entry in entries for name in entry.actors})
        if actor and actor not in actors:
            return InputError(f"no label is of {actor}. The actors are: {', '.join(actors) or 'none'}.")
        if not any(map(fleet.has_readings, fleet.labelled)):
            message = "no home has both readings and labels. Ingest a sensor log and a start,end,activity file"
            return InputError(f"{message} into one home." if len(fleet.names) > 1 else f"{message}.")
        return InputError("no labels and readings share that time. Check their dates, and --from and --to.")

    def stages(self, home: Home, time: Ints) -> Stages:
        """The trust, perceiver and event rules that come before the recogniser, fitted on the spans in `time`."""
        if self.shared:
            return Stages(None, None, Theory())
        trust = None
        if home.axis.has_clock:
            streams = [recording.stream for recording in home.real.recordings]
            trust = learn_trust([stream[np.flatnonzero(contain(time, stream.time))] for stream in streams], self.causal)
        perceiver = None
        if self.perceived or self._method.perceiver:
            from kb.data.perceived import fit_perceiver

            perceiver = fit_perceiver(home, time, self._method.perceiver or "best")
        event_rules = self._base.rules.of(EventRule) if self._base else []
        return Stages(trust, perceiver, Theory(tuple(event_rules)))

    def learn(self, vocabulary: Vocabulary, recordings: Sequence[Recording], labels: Labels) -> LearnedModel:
        """The model that the method learns from these labels."""
        settings = self.description
        # A subsequence is made of the steps inside a label, so a margin would add those of its neighbours.
        if self.starter and not settings.filters:
            margin = self.starter.description.label_margin_seconds * SECOND
            labels = replace(labels, start=labels.start - margin, end=labels.end + margin)
        vectoriser = Vectoriser(
            vocabulary.domain,
            vocabulary.titles,
            settings.segmentation.at(labels.start, labels.end),
            causal=self.causal,
            weighted=self._method.weighted_features,
            shared=self.shared,
        )
        start = vocabulary.resolved(self.start.rules) if self.start else None
        task = LearningTask(vectoriser, recordings, labels, start, self.weights_only, settings.filters)
        return self._method.learn(task)
