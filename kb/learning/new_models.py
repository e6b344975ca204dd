"""Learns a model for each home and resident, and saves it as a new folder of rules/."""

import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Unpack
from uuid import uuid4

import numpy as np
import tomli_w

from kb.data.fleet import Fleet
from kb.data.frames import slot_of
from kb.data.residents import Resident
from kb.learning.pooling import pooled
from kb.learning.training import LearningOptions, Training
from kb.models.model import DEFINERS, DESCRIPTION, NETWORK, SHARED, TEMPLATES, ModelSettings, Provenance, all_models
from kb.support import times
from kb.support.build import Build
from kb.support.files import inside, write_whole
from kb.support.times import Moment, local
from reasoning import spans
from reasoning.language import concepts as c
from reasoning.language.parser import parse
from reasoning.language.writer import theory_text
from reasoning.recognition.network import NetworkRecogniser

RULES, CLASSES = "rules.fdl", "classes.owl"
LEGEND = """\
# Confidence is the softmax of scale × degree. In those units, the decoder pays start_cost to begin an activity and
# gains its bonus in each window. It joins two instances up to gap_seconds apart, across idle time and those inside.
"""


@dataclass(frozen=True)
class NewModel:
    """`unlearned` lists the labelled or ruled activities that got no rule, usually for want of an example."""

    name: str
    path: Path
    home: str
    actor: str | None
    days: float
    recordings: int  # Of a home that counts frames.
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
    if training.shared:
        groups: Iterable[list[Resident]] = [training.people(fleet.together(), span, actor)]
    else:
        groups = ([each] for name in fleet.labelled for each in training.people([fleet.home(name)], span, actor))
    if not (models := [_learn(fleet.build, each, training) for each in groups if each]):
        raise training.unlabelled(fleet, actor)
    return models


def _learn(build: Build, people: Sequence[Resident], training: Training) -> NewModel:
    """From one resident, or for a shared model from several."""
    home, actor, labels, _ = people[0]
    owner, actor = (SHARED, None) if training.shared else (home.name, actor)
    pool, labels = pooled(people) if training.shared else (None, labels)
    training = training.with_statistical_window(labels)
    trust, perceiver, events = stages = training.stages(home, labels.covered)
    home = stages.applied_to(home)
    text, decoder, recogniser = training.learn(home.vocabulary, pool or home.recordings, labels)
    earlier = training.start.description.learned if training.start else None
    seen = [local(moment, home.zone) for each in people for moment in each.labels.covered.ravel()[[0, -1]]]
    seen += [earlier.first, earlier.last] if earlier else []
    # As deep as the model's folder, so that the paths in its catalog hold there.
    draft = build.path(uuid4().hex)
    with build.writing(), ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, draft, ignore_errors=True)
        if training.method in DEFINERS:
            from kb.learning.class_files import write_classes

            written = write_classes(parse(text, "the learned classes"), build.root, home.name, draft / CLASSES)
        else:
            written = write_whole(draft / RULES, text, shared=True)
        if events.statements:
            write_whole(draft / "events.fdl", theory_text(events), shared=True)
        if perceiver:
            np.savez_compressed(draft / TEMPLATES, allow_pickle=False, **perceiver.arrays())
            (draft / TEMPLATES).chmod(0o600)  # It holds people's movements.
        if isinstance(recogniser, NetworkRecogniser):
            np.savez_compressed(draft / NETWORK, **recogniser.network._asdict())
        origin = Provenance(1, owner, min(seen), max(seen), actor, training.causal, perceiver is not None)
        folder = _numbered(build.root, draft, replace(training.description, decoder=decoder, trust=trust), origin)
    wanted = {*labels.names, *(training.start.recogniser(home.vocabulary).activities if training.start else ())}
    terms = sum(
        not isinstance(term.concept, c.Constant)
        for name in recogniser.activities
        for term in recogniser.rule(name).terms
    )
    terms = len(recogniser.program.outputs) if isinstance(recogniser, NetworkRecogniser) else terms
    names = [home.spellings.get(name, name) for name in recogniser.activities[1:]]
    days = 0.0 if home.slots else sum(map(_days, people))
    recordings = len(set(map(slot_of, labels.start.tolist()))) * bool(home.slots)
    return NewModel(
        folder.name,
        folder / written.name,
        "all homes" if training.shared else home.name,
        actor,
        days,
        recordings,
        names,
        terms,
        sorted(wanted - set(recogniser.activities)),
    )


def _numbered(root: Path, draft: Path, description: ModelSettings, origin: Provenance) -> Path:
    """The draft's place in rules/, under the next number. Commands take turns in build/, so no two take the same."""
    number = 1 + max((each.number for model in all_models(root) if (each := model.description.learned)), default=0)
    while (folder := inside(root, "rules", f"learned-{number}")).exists():
        number += 1
    description = replace(description, version=str(number), learned=replace(origin, number=number))
    write_whole(draft / DESCRIPTION, LEGEND + tomli_w.dumps(asdict(description, dict_factory=_stated)), shared=True)
    folder.parent.mkdir(exist_ok=True)
    return draft.rename(folder)


def _days(resident: Resident) -> float:
    """The length of the labelled time that has readings."""
    recorded = [(recording.start, recording.end) for recording in resident.home.recordings]
    return float(np.diff(spans.without(resident.labels.covered, spans.complement(recorded))).sum()) / spans.DAY


def _stated(settings: list[tuple[str, Any]]) -> dict[str, Any]:
    """TOML has no null, and a habit that is not there reads better than an empty one."""
    return {
        name: value for name, value in settings if value not in (None, []) and (value or not name.endswith("_seconds"))
    }
