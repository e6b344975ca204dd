"""Cross-validation on a workspace's labels."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Unpack

from kb.data.fleet import Fleet
from kb.data.home import Home
from kb.data.residents import Resident
from kb.data.store import Entry
from kb.learning.folds import folds, refitted, transferred
from kb.learning.noise import Noise
from kb.learning.training import LearningOptions, Training
from kb.models.model import Model, all_models, named
from kb.ontology.vocabulary import Vocabulary
from kb.support import times
from kb.support.build import Build
from kb.support.scheduler import Scheduler
from kb.support.times import Moment
from perception.errors import InputError
from reasoning.evaluation import FoldOutcome, Scores, matches, scores
from reasoning.homes.domain import IDLE

Progress = Callable[[int, int], object]
SAVED = "evaluation.json"


@dataclass(frozen=True)
class Evaluation(Scores):
    """`majority` scores always answering the training time's commonest activity."""

    instance_precision: float
    instance_recall: float
    instance_f1: float
    majority: dict[str, float]
    split: str
    folds: int
    window: str
    subject: str  # What was evaluated, in words.


@dataclass
class Tally:
    """What is kept of scored folds. Activities are classes."""

    guesses: Counter[tuple[str, str]] = field(default_factory=Counter)  # Windows, by true and recognised activity.
    majority: Counter[tuple[str, str]] = field(default_factory=Counter)
    counts: Counter[str] = field(
        default_factory=Counter
    )  # Of folds, and of labelled, recognised and matched instances.
    spellings: dict[str, str] = field(default_factory=dict)

    def add(self, outcome: FoldOutcome) -> None:
        labelled, recognised = outcome.labelled, outcome.recognised
        self.guesses.update(zip(outcome.truth, outcome.guess, strict=True))
        self.majority.update((name, outcome.majority) for name in outcome.truth)
        self.counts.update(
            folds=1, labelled=len(labelled), recognised=len(recognised), matched=matches(labelled, recognised)
        )


@dataclass(frozen=True)
class Trial:
    """Every stage is fitted again in each fold, unless a `fixed` model is scored as it stands."""

    fleet: Fleet
    training: Training
    fixed: Model | None
    split: str
    span: tuple[int, int]
    actor: str | None
    decoder: str | None
    noise: Noise

    def __call__(self, name: str, progress: Progress = lambda done, total: None) -> Tally:
        transfers = self.split == "home" and not self.fixed
        people = (
            [each for each in self._everyone if each.home.name == name]
            if transfers
            else self._people([self.fleet.home(name)])
        )
        plan = [
            (resident, fold) for resident in people for fold in folds(resident, self.split, self.fixed, self.training)
        ]
        tally = Tally(spellings=people[0].home.spellings if people else {})
        for done, (resident, fold) in enumerate(plan):
            progress(done, len(plan))
            if transfers:
                tally.add(
                    transferred(resident, fold, self._everyone, replace(self.training, shared=True), self.decoder)
                )
            else:
                tally.add(refitted(resident, fold, self.training, self.fixed, self.decoder))
        return tally

    @cached_property
    def _everyone(self) -> list[Resident]:
        return self._people(self.fleet.together())

    def _people(self, homes: list[Home]) -> list[Resident]:
        return self.training.people([self.noise.added_to(each) for each in homes], self.span, self.actor)


def evaluate(trial: Trial, scheduler: Scheduler, progress: Progress) -> Evaluation:
    """The scores of all homes with labels, pooled."""
    training, fixed, fleet = trial.training, trial.fixed, trial.fleet
    if training.shared and trial.split != "home":
        raise InputError("a shared model is evaluated on homes that it has not seen. Give --split home.")
    names, tallies = fleet.labelled, list[Tally]()
    # The folds of a single home are steps enough to show.
    job = partial(trial, progress=progress) if len(names) == 1 and not scheduler.address else trial
    for tally in scheduler.map(job, names):
        tallies.append(tally)
        progress(len(tallies), len(names))
    if not (counts := sum((each.counts for each in tallies), Counter[str]())):
        raise training.unlabelled(fleet, trial.actor)
    spelled = {kind: name for each in reversed(tallies) for kind, name in each.spellings.items()} | {IDLE: IDLE}
    guesses, majority = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for pool, own in (pair for each in tallies for pair in ((guesses, each.guesses), (majority, each.majority))):
        for (true, guessed), count in own.items():
            pool[spelled.get(true, true), spelled.get(guessed, guessed)] += count
    if not guesses:
        raise InputError("no labelled time with data is left to score. Label more days.")
    baseline = scores(majority)
    subject = f"{'causal ' * training.causal}{training.method} learned in each fold" + (
        f" from {training.start.name}" if training.start else ""
    )
    return Evaluation(
        **vars(scores(guesses)),
        instance_precision=counts["matched"] / max(counts["recognised"], 1),
        instance_recall=counts["matched"] / max(counts["labelled"], 1),
        instance_f1=2 * counts["matched"] / max(counts["labelled"] + counts["recognised"], 1),
        majority={"accuracy": baseline.accuracy, "macro_f1": baseline.macro_f1},
        split=trial.split,
        folds=counts["folds"],
        window=str(training.window or (fixed or training).description.window_seconds),
        subject=("the model {name} (hash {hash}), as it stands".format(**fixed.identity) if fixed else subject)
        + ", from perceived sub-activities" * training.perceived
        + ", with imputation" * any(name in fleet.imputed for name in names),
    )


def save(evaluation: Evaluation, fleet: Fleet) -> None:
    data = [_fingerprint(fleet.entries[name], fleet.vocabulary, name in fleet.imputed) for name in fleet.labelled]
    fleet.build.cache(fleet.build.path(SAVED), json.dumps({"data": data, "evaluation": asdict(evaluation)}))


def saved(root: Path, homes: Sequence[Home]) -> dict[str, Any] | None:
    """The latest evaluation, if it was of these homes, and neither their data nor the ontologies have changed since."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        content = json.loads(Build.of(root).path(SAVED).read_bytes())
        if set(content["data"]) <= {
            _fingerprint(each.entries, each.vocabulary, each.imputed is not None) for each in homes
        }:
            return dict(content["evaluation"])
    return None


def _fingerprint(entries: list[Entry], vocabulary: Vocabulary, imputed: bool) -> str:
    return " ".join([*(entry.id for entry in entries), *vocabulary.files.values(), str(imputed)])


def evaluate_workspace(
    scheduler: Scheduler, *, split: str | None, model: str | None, start: Moment | None, end: Moment | None,
    home: str | None, actor: str | None, decoder: str | None, noise: Noise, progress: Progress,
    **options: Unpack[LearningOptions],
) -> Evaluation:  # fmt: skip
    """The scores of cross-validated learning, or of `model` as it stands. Without noise, the report gets them."""
    if model and any(options.get(name) for name in ("causal", "start_from", "window")):
        raise InputError("--model is scored as it stands, so it takes no option for learning. Leave one out.")
    fixed = named(all_models(scheduler.root), model) if model else None
    if fixed:
        options["method"] = fixed.description.method
        actor = actor or fixed.actor
    fleet = Fleet.of(scheduler.root, home)
    training = Training.of(fleet.root, fleet.settings, **options)
    split = split or ("subject" if any(map(fleet.counts_frames, fleet.labelled[:1])) else "holdout")
    span = times.span(start, end, fleet.settings.timezone)
    evaluation = evaluate(
        Trial(fleet, training, fixed, split, span, actor or None, decoder, noise), scheduler, progress
    )
    if not noise.ratio:
        save(evaluation, fleet)
    return evaluation
