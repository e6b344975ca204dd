"""Cross-validation on a workspace's labels."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Unpack

from kb.data.fleet import Fleet
from kb.data.home import Home
from kb.data.residents import Resident
from kb.data.storage.store import Entry
from kb.learning.folds import folds, run_refitted_fold, transferred
from kb.learning.noise import Noise
from kb.learning.training import LearningOptions, Training
from kb.models.model import Model, all_models, model_named
from kb.ontology.vocabulary import Vocabulary
from kb.support import times
from kb.support.build import Build
from kb.support.scheduler import Scheduler
from kb.support.times import Moment
from perception.errors import InputError
from reasoning.evaluation import FoldOutcome, Scores, matches, scores
from reasoning.homes.domain import IDLE

Progress = Callable[[int, int], object]  # Called with the steps done, and their total.
SAVED = "evaluation.json"


@dataclass(frozen=True)
class Evaluation(Scores):
    """The scores of `kb evaluate`: those of windows, as in `Scores`, and these.

    Attributes:
        instance_precision: The share of recognised instances that match a labelled one.
        instance_recall: The share of labelled instances that match a recognised one.
        instance_f1: The harmonic mean of those two.
        majority: The `accuracy` and `macro_f1` of always answering the training time's commonest activity.
        split: How the labels were split into folds.
        folds: The number of folds, over all homes and residents.
        window: The window as it was asked for, or else its length in seconds.
        subject: What was evaluated, in words.
    """

    instance_precision: float
    instance_recall: float
    instance_f1: float
    majority: dict[str, float]
    split: str
    folds: int
    window: str
    subject: str


@dataclass
class Tally:
    """The counts from the folds of one home. Windows are counted by their true and their recognised class."""

    spellings: dict[str, str]  # How the home's labels spell each class.
    windows: Counter[tuple[str, str]] = field(default_factory=Counter)
    majority_windows: Counter[tuple[str, str]] = field(default_factory=Counter)  # As the baseline answers them.
    folds: int = 0
    labelled_instances: int = 0
    recognised_instances: int = 0
    matched_instances: int = 0

    def add(self, outcome: FoldOutcome) -> None:
        """Counts one more fold."""
        self.windows.update(zip(outcome.truth, outcome.guess, strict=True))
        self.majority_windows.update((name, outcome.majority) for name in outcome.truth)
        self.folds += 1
        self.labelled_instances += len(outcome.labelled)
        self.recognised_instances += len(outcome.recognised)
        self.matched_instances += matches(outcome.labelled, outcome.recognised)


@dataclass(frozen=True)
class Trial:
    """A job that scores the folds of one home. Everything is fitted again in each, unless a model is `fixed`."""

    fleet: Fleet
    training: Training
    fixed: Model | None
    split: str
    span: tuple[int, int]
    actor: str | None
    decoder: str | None
    noise: Noise

    def __call__(self, home: str, progress: Progress = lambda done, total: None) -> Tally:
        learns_elsewhere = self.split == "home" and not self.fixed
        if learns_elsewhere:
            people = [resident for resident in self._everyone if resident.home.name == home]
        else:
            people = self._people([self.fleet.home(home)])
        plan = [
            (resident, fold) for resident in people for fold in folds(resident, self.split, self.fixed, self.training)
        ]
        tally = Tally(people[0].home.spellings if people else {})
        for done, (resident, fold) in enumerate(plan):
            progress(done, len(plan))
            if learns_elsewhere:
                shared = replace(self.training, shared=True)
                tally.add(transferred(resident, fold, self._everyone, shared, self.decoder))
            else:
                tally.add(run_refitted_fold(resident, fold, self.training, self.fixed, self.decoder))
        return tally

    @property
    def subject(self) -> str:
        """What is evaluated, in words."""
        training = self.training
        if self.fixed:
            words = f"the model {self.fixed.name} (hash {self.fixed.identity['hash']}), as it stands"
        else:
            words = f"{training.method} learned in each fold"
            if training.causal:
                words = f"causal {words}"
            if training.start:
                words += f" from {training.start.name}"
        if training.perceived:
            words += ", from perceived sub-activities"
        if any(name in self.fleet.imputed for name in self.fleet.labelled):
            words += ", with imputation"
        return words

    @cached_property
    def _everyone(self) -> list[Resident]:
        return self._people(self.fleet.together())

    def _people(self, homes: list[Home]) -> list[Resident]:
        return self.training.people([self.noise.added_to(home) for home in homes], self.span, self.actor)


def evaluate_workspace(
    scheduler: Scheduler, *, split: str | None, model: str | None, start: Moment | None, end: Moment | None,
    home: str | None, actor: str | None, decoder: str | None, noise: Noise, progress: Progress,
    **options: Unpack[LearningOptions],
) -> Evaluation:  # fmt: skip
    """The scores of cross-validated learning, or of `model` as it stands. Without noise, the report gets them."""
    if model and any(options.get(name) for name in ("causal", "start_from", "window")):
        raise InputError("--model is scored as it stands, so it takes no option for learning. Leave one out.")
    fixed = model_named(all_models(scheduler.root), model) if model else None
    if fixed:
        options["method"] = fixed.description.method
        actor = actor or fixed.actor
    fleet = Fleet.of(scheduler.root, home)
    training = Training.of(fleet.root, fleet.settings, **options)
    if not split:
        counts_frames = fleet.labelled and not fleet.axis(fleet.labelled[0]).has_clock
        split = "subject" if counts_frames else "holdout"
    span = times.span(start, end, fleet.settings.timezone)
    if training.shared and split != "home":
        raise InputError("a shared model is evaluated on homes that it has not seen. Give --split home.")

    trial = Trial(fleet, training, fixed, split, span, actor or None, decoder, noise)
    evaluation = _pooled_scores(trial, _tallies(trial, scheduler, progress))
    if not noise.ratio:
        _save(evaluation, fleet)
    return evaluation


def _tallies(trial: Trial, scheduler: Scheduler, progress: Progress) -> list[Tally]:
    """A tally for each home with labels. Progress counts homes, or the folds of a single home that is scored here."""
    homes = trial.fleet.labelled
    job = partial(trial, progress=progress) if len(homes) == 1 and not scheduler.address else trial
    tallies = []
    for tally in scheduler.map(job, homes):
        tallies.append(tally)
        progress(len(tallies), len(homes))
    return tallies


def _pooled_scores(trial: Trial, tallies: Sequence[Tally]) -> Evaluation:
    """The scores over all homes. An activity is spelled as in the first home that labels it."""
    fold_count = sum(tally.folds for tally in tallies)
    if not fold_count:
        raise trial.training.no_labels_error(trial.fleet, trial.actor)
    spellings = {kind: name for tally in reversed(tallies) for kind, name in tally.spellings.items()} | {IDLE: IDLE}
    windows = _respelled([tally.windows for tally in tallies], spellings)
    if not windows:
        raise InputError("no labelled time with data is left to score. Label more days.")
    baseline = scores(_respelled([tally.majority_windows for tally in tallies], spellings))
    labelled = sum(tally.labelled_instances for tally in tallies)
    recognised = sum(tally.recognised_instances for tally in tallies)
    matched = sum(tally.matched_instances for tally in tallies)
    return Evaluation(
        **vars(scores(windows)),
        instance_precision=matched / max(recognised, 1),
        instance_recall=matched / max(labelled, 1),
        instance_f1=2 * matched / max(labelled + recognised, 1),
        majority={"accuracy": baseline.accuracy, "macro_f1": baseline.macro_f1},
        split=trial.split,
        folds=fold_count,
        window=str(trial.training.window or (trial.fixed or trial.training).description.window_seconds),
        subject=trial.subject,
    )


def _respelled(counters: Sequence[Counter[tuple[str, str]]], spellings: dict[str, str]) -> Counter[tuple[str, str]]:
    """The sum of the counters, with each class under its spelling."""
    total = Counter[tuple[str, str]]()
    for counter in counters:
        for (true, recognised), count in counter.items():
            total[spellings.get(true, true), spellings.get(recognised, recognised)] += count
    return total


def _save(evaluation: Evaluation, fleet: Fleet) -> None:
    """Keeps the evaluation in build/, with what `saved_evaluation` needs to tell whether it still holds."""
    data = [_fingerprint(fleet.entries[name], fleet.vocabulary, name in fleet.imputed) for name in fleet.labelled]
    fleet.build.cache(fleet.build.path(SAVED), json.dumps({"data": data, "evaluation": asdict(evaluation)}))


def saved_evaluation(root: Path, homes: Sequence[Home]) -> dict[str, Any] | None:
    """The latest evaluation, if it was of these homes, and neither their data nor the ontologies have changed since."""
    current = {_fingerprint(home.entries, home.vocabulary, home.imputed is not None) for home in homes}
    try:
        content = json.loads(Build.of(root).path(SAVED).read_bytes())
        return dict(content["evaluation"]) if set(content["data"]) <= current else None
    except (OSError, ValueError, KeyError, TypeError):  # There is none yet, or it is damaged.
        return None


def _fingerprint(entries: list[Entry], vocabulary: Vocabulary, imputed: bool) -> str:
    """A text that changes whenever a home's data, its ontologies or its use of imputation do."""
    return " ".join([*(entry.id for entry in entries), *vocabulary.files.values(), str(imputed)])
