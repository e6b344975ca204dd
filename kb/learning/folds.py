"""How labelled time is split, and the whole chain fitted on one part and run on the other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kb.data.days import days_between
from kb.data.home import Home
from kb.data.imputed import fitted_on
from kb.data.residents import Resident
from kb.learning.pooling import pooled
from kb.learning.training import Training
from kb.models.model import SHARED, Model
from kb.recognition.stages import Stages
from kb.support.times import span
from perception.errors import InputError
from reasoning import spans
from reasoning.evaluation import Fit, Fold, FoldOutcome, run_fold
from reasoning.homes.windows import Recording, Windows
from reasoning.learning.labels import Labels
from reasoning.recognition.decoder import Decoder
from reasoning.recognition.rules import Recogniser

SPLITS = ("holdout", "day", "subject", "home")
TRAINING_SHARE = 0.7


def refitted(
    resident: Resident, fold: Fold, training: Training, fixed: Model | None, decoder: str | None
) -> FoldOutcome:
    home, own = resident.home, training.with_statistical_window(resident.labels.within(fold.train))
    if home.imputed is not None:
        home = fitted_on(home, fold.train)
    stages = Stages.of(fixed) if fixed else training.stages(home, fold.train)
    if training.perceived and not stages.perceiver:  # A model that was written by hand has none of its own.
        from kb.data.perceived import fit_perceiver

        stages = stages._replace(perceiver=fit_perceiver(home, fold.train))
    home = stages.applied_to(home)
    recordings = home.recordings
    segmentation = (fixed or own).description.segmentation
    return run_fold(fold, _fit(home, recordings, own, fixed, decoder), recordings, resident.labels, segmentation)


def transferred(
    resident: Resident, fold: Fold, people: Sequence[Resident], training: Training, decoder: str | None
) -> FoldOutcome:
    """Learns from the other homes. Imputation would have to be fitted on this one, and so is left out."""
    home = resident.home
    if not (others := [each for each in people if each.home.name != home.name]):
        raise InputError("--split home needs labels from two homes or more. Ingest another with --home NAME.")
    recordings, labels = pooled(others)
    training = training.with_statistical_window(labels)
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
        raise InputError(f"the labels of {home.name} cover one day only, so none can be held out. Label another day.")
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
