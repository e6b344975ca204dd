"""Learns a model for each home and resident, and saves it as a new folder of rules/."""

import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import tomli_w

from kb.data.residents import Resident
from kb.files import inside, write_whole
from kb.models import DESCRIPTION, Description, Learned, Model, all_models
from kb.times import local
from perception.errors import InputError
from reasoning.learning.learner import RuleLearner
from reasoning.spans import DAY, SECOND

RULES = "rules.fdl"
LEGEND = """\
# Confidence is the softmax of scale × degree. In those units, the decoder pays start_cost to begin an activity and
# gains its bonus in each window. It joins two instances up to gap_seconds apart, across idle time and those inside.
"""


@dataclass(frozen=True)
class Training:
    """How to learn. With `start`, that model's terms are kept; with `weights_only`, no others are added."""

    causal: bool = False
    start: Model | None = None
    weights_only: bool = False

    def __post_init__(self) -> None:
        if self.weights_only and self.start is None:
            raise InputError("--weights-only refits the rules of a model. Name it with --start-from.")

    @property
    def window_seconds(self) -> int:
        return (self.start.description if self.start else Description()).window_seconds

    def learner(self, resident: Resident) -> RuleLearner:
        vocabulary = resident.home.vocabulary
        rules = vocabulary.resolved(self.start.rules) if self.start else None
        return RuleLearner(
            vocabulary.domain, vocabulary.titles, self.window_seconds * SECOND, self.causal, rules, self.weights_only
        )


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
    text, decoder, recogniser = training.learner(resident).learn(home.recordings, labels)
    earlier = training.start.description.learned if training.start else None
    seen = [local(labels.covered[0, 0], home.zone), local(labels.covered[-1, 1], home.zone)]
    seen += [earlier.first, earlier.last] if earlier else []
    draft = inside(root, "rules", f".{uuid4().hex}")
    try:
        write_whole(draft / RULES, text)
        number = 1 + max((each.number for model in all_models(root) if (each := model.description.learned)), default=0)
        while (folder := draft.with_name(f"learned-{number}")).exists():
            number += 1
        origin = Learned(number, home.name, min(seen), max(seen), actor, training.causal)
        described = asdict(
            Description("rules", str(number), training.window_seconds, decoder, origin), dict_factory=_stated
        )
        write_whole(draft / DESCRIPTION, LEGEND + tomli_w.dumps(described))
        draft.rename(folder)  # Fails, and so overwrites nothing, if another kb learn took the name meanwhile.
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    wanted = {*labels.names, *(training.start.recogniser(home.vocabulary).activities if training.start else ())}
    terms = sum(len(getattr(recogniser.rules[name][0], "operands", ())) - 1 for name in recogniser.activities)
    names = [home.spellings.get(name, name) for name in recogniser.activities[1:]]
    days = float(np.diff(labels.covered).sum()) / DAY
    return NewModel(
        folder.name, folder / RULES, home.name, actor, days, names, terms, sorted(wanted - set(recogniser.activities))
    )


def _stated(settings: list[tuple[str, Any]]) -> dict[str, Any]:
    """TOML has no null, and a habit that is not there reads better than an empty one."""
    return {name: value for name, value in settings if value not in (None, []) and (value or name != "gap_seconds")}
