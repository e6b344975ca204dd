"""Learns a model for each home and resident, and saves it as a new folder of rules/."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import tomli_w

from kb.data.residents import Resident
from kb.files import inside, write_whole
from kb.models import DESCRIPTION, NETWORK, Description, Learned, Model, all_models, check_method
from kb.ontology.vocabulary import Vocabulary
from kb.times import local
from perception.errors import InputError
from reasoning.homes.windows import Recording
from reasoning.learning import learner
from reasoning.learning.labels import Labels
from reasoning.learning.network import learn_network
from reasoning.learning.vectors import Vectoriser
from reasoning.recognition.network import NetworkRecogniser
from reasoning.spans import DAY, SECOND

RULES = "rules.fdl"
LEGEND = """\
# Confidence is the softmax of scale × degree. In those units, the decoder pays start_cost to begin an activity and
# gains its bonus in each window. It joins two instances up to gap_seconds apart, across idle time and those inside.
"""


@dataclass(frozen=True)
class Training:
    """How to learn. With `start`, that model's terms are kept; with `weights_only`, no others are added."""

    method: str = "rules"
    causal: bool = False
    start: Model | None = None
    weights_only: bool = False
    starter: Model | None = None  # It gives the length of the windows, unless `start` does.

    def __post_init__(self) -> None:
        check_method(self.method)
        if self.start and (self.method, self.start.description.method) != ("rules", "rules"):
            raise InputError("--start-from takes rules, and learns rules. Leave it out.")
        if self.weights_only and self.start is None:
            raise InputError("--weights-only refits the rules of a model. Name it with --start-from.")

    @property
    def window_seconds(self) -> int:
        model = self.start or self.starter
        return (model.description if model else Description()).window_seconds

    def learn(self, vocabulary: Vocabulary, recordings: Sequence[Recording], labels: Labels) -> "learner.Learned":
        margin = self.starter.description.label_margin_seconds * SECOND if self.starter else 0
        labels = replace(labels, start=labels.start - margin, end=labels.end + margin)
        vectoriser = Vectoriser(vocabulary.domain, vocabulary.titles, self.window_seconds * SECOND, self.causal)
        if self.method == "ann":
            return learn_network(vectoriser, recordings, labels)
        rules = vocabulary.resolved(self.start.rules) if self.start else None
        return learner.RuleLearner(vectoriser, rules, self.weights_only).learn(recordings, labels)


@dataclass(frozen=True)
class NewModel:
    """`unlearned` lists the labelled or ruled activities that had no example, and so have no rule."""

    name: str
    path: Path
    home: str
    actor: str | None
    days: float
    activities: list[str]
    terms: int
    unlearned: list[str]


def learn(root: Path, resident: Resident, training: Training) -> NewModel:
    home, actor, labels, _ = resident
    text, decoder, recogniser = training.learn(home.vocabulary, home.recordings, labels)
    earlier = training.start.description.learned if training.start else None
    seen = [local(labels.covered[0, 0], home.zone), local(labels.covered[-1, 1], home.zone)]
    seen += [earlier.first, earlier.last] if earlier else []
    draft = inside(root, "rules", f".{uuid4().hex}")
    try:
        write_whole(draft / RULES, text)
        if isinstance(recogniser, NetworkRecogniser):
            np.savez_compressed(draft / NETWORK, **recogniser.network._asdict())
        number = 1 + max((each.number for model in all_models(root) if (each := model.description.learned)), default=0)
        while (folder := draft.with_name(f"learned-{number}")).exists():
            number += 1
        origin = Learned(number, home.name, min(seen), max(seen), actor, training.causal)
        described = asdict(
            Description(training.method, str(number), training.window_seconds, decoder, origin), dict_factory=_stated
        )
        write_whole(draft / DESCRIPTION, LEGEND + tomli_w.dumps(described))
        draft.rename(folder)  # Fails, and so overwrites nothing, if another kb learn took the name meanwhile.
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    wanted = {*labels.names, *(training.start.recogniser(home.vocabulary).activities if training.start else ())}
    terms = sum(len(recogniser.rule(name).terms) - 1 for name in recogniser.activities)
    terms = terms if training.method == "rules" else len(recogniser.program.outputs)
    names = [home.spellings.get(name, name) for name in recogniser.activities[1:]]
    days = float(np.diff(labels.covered).sum()) / DAY
    return NewModel(
        folder.name, folder / RULES, home.name, actor, days, names, terms, sorted(wanted - set(recogniser.activities))
    )


def _stated(settings: list[tuple[str, Any]]) -> dict[str, Any]:
    """TOML has no null, and a habit that is not there reads better than an empty one."""
    return {
        name: value for name, value in settings if value not in (None, []) and (value or not name.endswith("_seconds"))
    }
