"""Cross-validation on a workspace's labels."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kb.data.days import days_between
from kb.data.home import Home
from kb.data.imputed import fitted_on
from kb.data.residents import Resident
from kb.files import inside, private_folder, write_whole
from kb.models import SHARED, Model
from kb.pooling import pooled
from kb.stages import Stages
from kb.times import span
from kb.training import Training
from perception.errors import InputError
from reasoning import spans
from reasoning.evaluation import Fit, Fold, Outcome, Scores, matches, run_fold, scores
from reasoning.homes.domain import IDLE
from reasoning.homes.windows import Recording, Windows
from reasoning.learning.labels import Labels
from reasoning.recognition.decoder import Decoder
from reasoning.recognition.rules import Recogniser

SPLITS = ("holdout", "day", "subject", "home")
TRAINING_SHARE = 0.7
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


def evaluate(
    people: Sequence[Resident],
    split: str | None,
    training: Training,
    fixed: Model | None,
    progress: Callable[[int, int], object],
    decoder: str | None = None,
) -> Evaluation:
    """Every stage is fitted again in each fold, unless a `fixed` model is scored as it stands."""
    split = split or ("subject" if people[0].home.slots else "holdout")
    if training.shared and split != "home":
        raise InputError("a shared model is evaluated on homes that it has not seen. Give --split home.")
    plan = [(resident, fold) for resident in people for fold in folds(resident, split, fixed, training)]
    outcomes, truth, guess, majority = list[Outcome](), list[str](), list[str](), list[str]()
    spelled = {kind: name for each in reversed(people) for kind, name in each.home.spellings.items()} | {IDLE: IDLE}
    for done, (resident, fold) in enumerate(plan):
        progress(done, len(plan))
        if split == "home" and not fixed:
            outcome = _transferred(resident, fold, people, replace(training, shared=True), decoder)
        else:
            outcome = _refitted(resident, fold, training, fixed, decoder)
        outcomes.append(outcome)
        for pool, names in (
            (truth, outcome.truth),
            (guess, outcome.guess),
            (majority, [outcome.majority] * len(outcome.truth)),
        ):
            pool += (spelled.get(name, name) for name in names)
    if not truth:
        raise InputError("no labelled time with data is left to score. Label more days.")
    matched = sum(matches(each.labelled, each.recognised) for each in outcomes)
    labelled, recognised = sum(len(each.labelled) for each in outcomes), sum(len(each.recognised) for each in outcomes)
    baseline = scores(truth, majority)
    subject = f"{'causal ' * training.causal}{training.method} learned in each fold" + (
        f" from {training.start.name}" if training.start else ""
    )
    return Evaluation(
        **vars(scores(truth, guess)),
        instance_precision=matched / max(recognised, 1),
        instance_recall=matched / max(labelled, 1),
        instance_f1=2 * matched / max(labelled + recognised, 1),
        majority={"accuracy": baseline.accuracy, "macro_f1": baseline.macro_f1},
        split=split,
        folds=len(plan),
        window=str(training.window or (fixed or training).description.window_seconds),
        subject=("the model {name} (hash {hash}), as it stands".format(**fixed.identity) if fixed else subject)
        + ", from perceived sub-activities" * training.perceived
        + ", with imputation" * any(each.home.imputed is not None for each in people),
    )


def _refitted(resident: Resident, fold: Fold, training: Training, fixed: Model | None, decoder: str | None) -> Outcome:
    home, own = resident.home, training.knowing(resident.labels.within(fold.train))
    if home.imputed is not None:
        home = fitted_on(home, fold.train)
    home = (Stages.of(fixed) if fixed else training.stages(home, fold.train)).applied_to(home)
    recordings = home.recordings
    segmentation = (fixed or own).description.segmentation
    return run_fold(fold, _fit(home, recordings, own, fixed, decoder), recordings, resident.labels, segmentation)


def _transferred(
    resident: Resident, fold: Fold, people: Sequence[Resident], training: Training, decoder: str | None
) -> Outcome:
    """Learns from the other homes. Imputation would have to be fitted on this one, and so is left out."""
    home = resident.home
    if not (others := [each for each in people if each.home.name != home.name]):
        raise InputError("--split home needs labels from two homes or more. Ingest another with --home NAME.")
    recordings, labels = pooled(others)
    training = training.knowing(labels)
    fitted = _fit(home, recordings, training, None, decoder)(labels)
    outcome = run_fold(fold, lambda _: fitted, home.real.recordings, resident.labels, training.description.segmentation)
    seen = np.concatenate(
        [labels.at(Windows.by_clock(each.start, each.end, spans.MINUTE).middle) for each in recordings]
    )
    return outcome._replace(majority=labels.names[np.bincount(seen[seen >= 0], minlength=1).argmax()])


def _fit(
    home: Home, recordings: Sequence[Recording], training: Training, fixed: Model | None, decoder: str | None
) -> Fit:
    def fit(labels: Labels) -> tuple[Recogniser, Decoder]:
        if fixed:
            return fixed.recogniser(home.vocabulary), fixed.description.decoder.of_kind(decoder)
        learned = training.learn(home.vocabulary, recordings, labels)
        return learned.recogniser, learned.decoder.of_kind(decoder)

    return fit


def folds(resident: Resident, split: str, fixed: Model | None, training: Training) -> list[Fold]:
    home, covered = resident.home, resident.labels.covered
    bounds = days_between(covered[0, 0], covered[-1, 1] - 1, home.zone)[1]
    days = [
        day for day in np.column_stack([bounds[:-1], bounds[1:]]) if len(spans.without(covered, spans.complement(day)))
    ]
    if split not in SPLITS:
        raise InputError(f"{split} is no split. Choose from {', '.join(SPLITS)}.")
    if split == "subject" and home.slots and len(resident.subjects) < 2 and not fixed:
        raise InputError("the labels name fewer than two actors, so none can be held out. Use --split holdout.")
    if split == "subject" and len(resident.subjects) < 2 and not fixed:
        raise InputError(
            "--split subject needs people who take turns, not one person or residents together. Use --split day."
        )
    if split in ("holdout", "day") and len(days) < 2 and not fixed:
        raise InputError("the labels cover one day only, so none can be held out. Label another day.")
    first_held = min(round(TRAINING_SHARE * len(days)), len(days) - 1)
    splits: dict[str, list[Any]] = {
        "holdout": [days[first_held:]],
        "day": [[day] for day in days],
        "home": [covered],
        "subject": list(resident.subjects.values()) or [covered],
    }
    # A learned model has seen labels already, so it is only scored away from them.
    model = fixed or training.start
    learned = model.description.learned if model else None
    seen = [span(learned.first, learned.last, home.zone)] if learned and learned.home in (home.name, SHARED) else []
    folds = [
        Fold(spans.complement(test), spans.without(test, [*seen, *spans.complement(covered)])) for test in splits[split]
    ]
    if model and learned and not any(len(fold.test) for fold in folds):
        message = f"{model.name} was learned from this same time, so a score on it would flatter. Learn with --to DATE"
        raise InputError(f"{message} and evaluate the later days, or leave out --model to learn again in each fold.")
    return [fold for fold in folds if len(fold.test)]


def save(root: Path, evaluation: Evaluation, homes: Sequence[Home]) -> None:
    content = {"data": _fingerprint(homes), "evaluation": asdict(evaluation)}
    write_whole(inside(private_folder(root, "build"), SAVED), json.dumps(content))


def saved(root: Path, homes: Sequence[Home]) -> dict[str, Any] | None:
    """The latest evaluation, if it was of these homes, and neither their data nor the ontologies have changed since."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        content = json.loads(inside(root, "build", SAVED).read_bytes())
        if set(content["data"]) <= set(_fingerprint(homes)):
            return dict(content["evaluation"])
    return None


def _fingerprint(homes: Sequence[Home]) -> list[str]:
    return [
        " ".join([*(entry.id for entry in home.entries), *home.vocabulary.files.values(), str(home.imputed is None)])
        for home in homes
    ]
