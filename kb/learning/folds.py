"""Splits labelled time into folds, and scores one fold: everything is fitted on one part and run on the other."""

from collections.abc import Sequence

import numpy as np

from kb.data.imputed import fitted_on
from kb.data.residents import Resident
from kb.learning.pooling import pooled
from kb.learning.training import Training
from kb.models.model import SHARED, Model
from kb.recognition.stages import Stages
from kb.support.days import days_between
from kb.support.times import span
from perception.errors import InputError
from reasoning import spans
from reasoning.arrays import Ints
from reasoning.evaluation import Fold, FoldOutcome, run_fold
from reasoning.homes.windows import Recording, Windows
from reasoning.learning.labels import UNCOVERED, Labels
from reasoning.recognition.decoder import Decoder
from reasoning.recognition.recogniser import Recogniser

SPLITS = ("holdout", "day", "subject", "home")
TRAINING_SHARE = 0.7


def folds(resident: Resident, split: str, fixed: Model | None, training: Training) -> list[Fold]:
    """The training and test time of each fold. `fixed` is a model that is scored as it stands, and not learned."""
    home = resident.home
    unscored = list(spans.complement(resident.labels.covered))
    # A learned model has seen labels already, so it is only scored away from them.
    model = fixed or training.start
    provenance = model.description.learned if model else None
    if provenance and provenance.home in (home.name, SHARED):
        unscored.append(np.array(span(provenance.first, provenance.last, home.zone)))
    held_out = _held_out(resident, split, needs_training=fixed is None)
    candidates = [Fold(train=spans.complement(time), test=spans.without(time, unscored)) for time in held_out]
    scorable = [fold for fold in candidates if len(fold.test)]
    if model and provenance and not scorable:
        message = f"{model.name} was learned from this same time, so a score on it would flatter. Learn with --to DATE"
        raise InputError(f"{message} and evaluate the later days, or leave out --model to learn again in each fold.")
    return scorable


def _held_out(resident: Resident, split: str, needs_training: bool) -> list[Ints]:
    """For each fold, the spans that it holds out. With `needs_training`, some labels must be left to learn from."""
    home = resident.home
    if split not in SPLITS:
        raise InputError(f"{split} is no split. Choose from {', '.join(SPLITS)}.")
    if split == "home":
        return [resident.labels.covered]
    if split == "subject":
        if needs_training and len(resident.subjects) < 2:
            message = "the labels name fewer than two actors, so none can be held out. Use --split holdout."
            home.axis.require_clock(message)
            raise InputError(
                "--split subject needs people who take turns, not one person or residents together. Use --split day."
            )
        return list(resident.subjects.values()) or [resident.labels.covered]
    days = _labelled_days(resident)
    if needs_training and len(days) < 2:
        raise InputError(f"the labels of {home.name} cover one day only, so none can be held out. Label another day.")
    if split == "day":
        return [np.array([day]) for day in days]
    training_days = min(round(TRAINING_SHARE * len(days)), len(days) - 1)
    # The end of the last night is no test: one activity fills it.
    if training_days > 1 and not (resident.labels.start >= days[training_days][0]).any():
        training_days -= 1
    return [np.array(days[training_days:])]


def _labelled_days(resident: Resident) -> list[Ints]:
    """The start and end of each local day that has any covered time."""
    covered = resident.labels.covered
    _, midnights = days_between(covered[0, 0], covered[-1, 1] - 1, resident.home.zone)
    days = np.column_stack([midnights[:-1], midnights[1:]])
    return [day for day in days if len(spans.without(covered, spans.complement(day)))]


def run_refitted_fold(
    resident: Resident, fold: Fold, training: Training, fixed: Model | None, decoder: str | None
) -> FoldOutcome:
    """The outcome of a fold in which imputation, the stages and the model are fitted on the training time alone.

    A `fixed` model keeps its own stages and rules. `decoder` is a kind of decoder to use in place of the model's.
    """
    training = training.with_statistical_window(resident.labels.within(fold.train))
    home = resident.home
    if home.imputed is not None:
        home = fitted_on(home, fold.train)
    stages = Stages.of(fixed) if fixed else training.stages(home, fold.train)
    if training.perceived and not stages.perceiver:  # A model that was written by hand has none of its own.
        from kb.data.perceived import fit_perceiver

        stages = stages._replace(perceiver=fit_perceiver(home, fold.train))
    home = stages.applied_to(home)

    def fit(labels: Labels) -> tuple[Recogniser, Decoder]:
        if fixed:
            return fixed.recogniser(home.vocabulary), fixed.description.decoder.of_kind(decoder)
        learned = training.learn(home.vocabulary, home.recordings, labels)
        return learned.recogniser, learned.decoder.of_kind(decoder)

    segmentation = (fixed or training).description.segmentation
    return run_fold(fold, fit, home.recordings, resident.labels, segmentation)


def transferred(
    resident: Resident, fold: Fold, people: Sequence[Resident], training: Training, decoder: str | None
) -> FoldOutcome:
    """The outcome, in the resident's home, of a model learned from the `people` of the other homes.

    Imputation is left out, since it would have to be fitted on this home.
    """
    home = resident.home
    others = [other for other in people if other.home.name != home.name]
    if not others:
        raise InputError("--split home needs labels from two homes or more. Ingest another with --home NAME.")
    recordings, labels = pooled(others)
    training = training.with_statistical_window(labels)
    learned = training.learn(home.vocabulary, recordings, labels)
    fitted = learned.recogniser, learned.decoder.of_kind(decoder)
    outcome = run_fold(fold, lambda _: fitted, home.real.recordings, resident.labels, training.description.segmentation)
    return outcome._replace(majority=_commonest_activity(recordings, labels))


def _commonest_activity(recordings: Sequence[Recording], labels: Labels) -> str:
    """The activity, or Idle, that fills the most covered minutes."""
    minutes = (Windows.by_clock(recording.start, recording.end, spans.MINUTE).middle for recording in recordings)
    activities = np.concatenate([labels.at(moments) for moments in minutes])
    counts = np.bincount(activities[activities != UNCOVERED], minlength=1)
    return labels.names[counts.argmax()]
