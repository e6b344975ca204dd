"""Learns a model for each home and resident, and saves it as a new folder of rules/."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Unpack
from uuid import uuid4

import numpy as np
import tomli_w

from kb.data.fleet import Fleet
from kb.data.residents import Resident
from kb.learning.pooling import pooled
from kb.learning.training import LearningOptions, Training
from kb.models.methods import method_named
from kb.models.model import NETWORK, SETTINGS_FILE, SHARED, TEMPLATES, ModelSettings, Provenance, all_models
from kb.recognition.stages import Stages
from kb.support import times
from kb.support.build import Build
from kb.support.files import inside, write_whole
from kb.support.times import Moment, local
from reasoning import spans
from reasoning.language.writer import theory_text
from reasoning.learning.learner import LearnedModel

LEGEND = """\
# Confidence is the softmax of scale × degree. In those units, the decoder pays start_cost to begin an activity and
# gains its bonus in each window. It joins two instances up to gap_seconds apart, across idle time and those inside.
"""


@dataclass(frozen=True)
class NewModel:
    """A model that `kb learn` has just saved.

    Attributes:
        name: The name of its folder under rules/.
        path: Its rule file.
        home: The home that it is for, or "all homes".
        actor: The resident that it is for, where a home has several.
        days: The length of the labelled time with readings. It is 0 where recordings count frames.
        recordings: The number of labelled recordings that count frames.
        activities: The activities that it recognises, spelled as in the labels.
        terms: The number of its terms, or of a network's inputs.
        unlearned: The activities of the labels or of --start-from that got no rule, usually for want of an example.
    """

    name: str
    path: Path
    home: str
    actor: str | None
    days: float
    recordings: int
    activities: list[str]
    terms: int
    unlearned: list[str]


def learn(
    root: Path, *, start: Moment | None, end: Moment | None, home: str | None, actor: str | None,
    **options: Unpack[LearningOptions],
) -> list[NewModel]:  # fmt: skip
    """A new model for each home and resident with labels, or one that they share."""
    fleet = Fleet.of(root, home)
    training = Training.of(root, fleet.settings, **options)
    span = times.span(start, end, fleet.settings.timezone)
    models = [_learn(fleet.build, people, training) for people in _groups(fleet, training, span, actor) if people]
    if not models:
        raise training.no_labels_error(fleet, actor)
    return models


def _groups(fleet: Fleet, training: Training, span: tuple[int, int], actor: str | None) -> Iterator[list[Resident]]:
    """For each model to learn, the residents that it is learned from. Homes are read as they are needed."""
    if training.shared:
        yield training.people(fleet.together(), span, actor)
        return
    for name in fleet.labelled:
        for resident in training.people([fleet.home(name)], span, actor):
            yield [resident]


def _learn(build: Build, people: Sequence[Resident], training: Training) -> NewModel:
    """The saved model of one resident, or the shared model of several."""
    home, labels = people[0].home, people[0].labels
    pooled_recordings = None
    if training.shared:
        pooled_recordings, labels = pooled(people)
    training = training.with_statistical_window(labels)
    stages = training.stages(home, labels.covered)
    home = stages.applied_to(home)
    learned = training.learn(home.vocabulary, pooled_recordings or home.recordings, labels)

    provenance = _provenance(people, training, perceived=stages.perceiver is not None)
    settings = replace(training.description, decoder=learned.decoder, trust=stages.trust)
    path = _save(build, home.name, learned, stages, settings, provenance)

    activities = learned.recogniser.activities
    expected = set(labels.names)
    if training.start:
        expected.update(training.start.recogniser(home.vocabulary).activities)
    return NewModel(
        name=path.parent.name,
        path=path,
        home="all homes" if training.shared else home.name,
        actor=provenance.actor,
        days=sum(home.axis.days(_labelled_duration(resident)) for resident in people),
        recordings=home.axis.count_recordings(labels.start.tolist()),
        activities=[home.spellings.get(name, name) for name in activities[1:]],
        terms=learned.recogniser.term_count(),
        unlearned=sorted(expected - set(activities)),
    )


def _provenance(people: Sequence[Resident], training: Training, perceived: bool) -> Provenance:
    """What the model is learned from, including what its --start-from model was. It gets its number when saved."""
    home = people[0].home
    bounds = [local(moment, home.zone) for resident in people for moment in resident.labels.covered.ravel()[[0, -1]]]
    earlier = training.start.description.learned if training.start else None
    if earlier:
        bounds += [earlier.first, earlier.last]
    return Provenance(
        number=0,
        home=SHARED if training.shared else home.name,
        first=min(bounds),
        last=max(bounds),
        actor=None if training.shared else people[0].actor,
        causal=training.causal,
        perceived=perceived,
    )


def _save(
    build: Build, home: str, learned: LearnedModel, stages: Stages, settings: ModelSettings, provenance: Provenance
) -> Path:
    """The rule file of the model, saved as rules/learned-N. The folder appears whole or not at all."""
    # The draft is as deep as the model's folder, so that the relative paths in its catalog hold there.
    draft = build.path(uuid4().hex)
    # Commands take turns at writing in build/, so no two of them take the same number.
    with build.writing():
        try:
            rule_file = method_named(settings.method).save(learned.text, draft, build.root, home)
            _write_stages(draft, stages)
            if arrays := learned.recogniser.fitted_arrays():
                np.savez_compressed(draft / NETWORK, **arrays)
            number = _next_number(build.root)
            settings = replace(settings, version=str(number), learned=replace(provenance, number=number))
            toml = tomli_w.dumps(asdict(settings, dict_factory=_without_blanks))
            write_whole(draft / SETTINGS_FILE, LEGEND + toml, shared=True)
            folder = inside(build.root, "rules", f"learned-{number}")
            folder.parent.mkdir(exist_ok=True)
            return draft.rename(folder) / rule_file.name
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _write_stages(folder: Path, stages: Stages) -> None:
    """Writes the event rules and the perceiver. The trust goes in model.toml."""
    if stages.rules.statements:
        write_whole(folder / "events.fdl", theory_text(stages.rules), shared=True)
    if stages.perceiver:
        np.savez_compressed(folder / TEMPLATES, allow_pickle=False, **stages.perceiver.arrays())
        (folder / TEMPLATES).chmod(0o600)  # It holds people's movements.


def _next_number(root: Path) -> int:
    """The first number after those of all learned models whose folder is not taken."""
    provenances = [model.description.learned for model in all_models(root)]
    number = 1 + max((provenance.number for provenance in provenances if provenance), default=0)
    while inside(root, "rules", f"learned-{number}").exists():
        number += 1
    return number


def _labelled_duration(resident: Resident) -> float:
    """The length, in microseconds, of the labelled time that has readings."""
    recorded = [(recording.start, recording.end) for recording in resident.home.recordings]
    return float(np.diff(spans.without(resident.labels.covered, spans.complement(recorded))).sum())


def _without_blanks(settings: list[tuple[str, Any]]) -> dict[str, Any]:
    """The settings without None, which TOML lacks, and without empty lists and durations of 0, which say nothing."""
    stated = {}
    for name, value in settings:
        is_zero_duration = name.endswith("_seconds") and not value
        if value not in (None, []) and not is_zero_duration:
            stated[name] = value
    return stated
