"""A model: a folder under rules/ with rule files and a model.toml."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from kb.ontology.rule_files import SUFFIXES, read_rules
from kb.ontology.vocabulary import Vocabulary
from kb.support.files import inside
from kb.support.settings import Settings
from kb.support.toml_files import read_toml
from perception.errors import InputError, Place, suggestion
from reasoning.certainty.trust import Trust
from reasoning.evidence.recogniser import EvidenceRecogniser
from reasoning.homes.segmentation import Segmentation
from reasoning.language.theory import Definition, Subsequences, Support, Theory
from reasoning.recognition.decoder import Decoder
from reasoning.recognition.network import Network, NetworkRecogniser
from reasoning.recognition.rules import Recogniser, RuleRecogniser
from reasoning.sequences.filters import Filters
from reasoning.spans import SECOND

if TYPE_CHECKING:
    from perception.motion.perceiver import Perceiver

T = TypeVar("T")
PERCEIVERS = {"dtw": "best", "dtw-published": "paper"}
DEFINERS = ("celoe", "ocel")
METHODS = ("rules", "evidence", "svm", "ann", *DEFINERS, *PERCEIVERS)
SHARED = "*"  # In place of a home, for a model of all.
TEMPLATES = "templates.npz"
NETWORK = "network.npz"
DESCRIPTION = "model.toml"
MAX_ARRAY_BYTES = 2**30


@dataclass(frozen=True)
class Provenance:
    """What a model was learned from. Of two for one home and actor, the greater `number` is the later."""

    number: int
    home: str
    first: datetime
    last: datetime
    actor: str | None = None
    causal: bool = False
    perceived: bool = False


@dataclass(frozen=True)
class ModelSettings:
    method: str = "rules"
    version: str = "0"
    window_seconds: int = 60
    decoder: Decoder = field(default_factory=Decoder)
    learned: Provenance | None = None
    windows: str = "time"
    window_events: int | None = None
    filters: Filters | None = None
    trust: Trust | None = None
    label_margin_seconds: int = 0  # In a starter: learning widens each label by this much on either side.

    def __post_init__(self) -> None:
        check_method(self.method)
        if not 1 <= self.window_seconds <= 86400:
            raise InputError("window_seconds must be from 1 to 86400.")
        if not 0 <= self.label_margin_seconds <= self.window_seconds:
            raise InputError("label_margin_seconds must be from 0 to window_seconds.")
        if self.window_events is not None and not 1 <= self.window_events <= 10_000:
            raise InputError("window_events must be from 1 to 10000.")
        Segmentation(self.windows)

    @property
    def segmentation(self) -> Segmentation:
        return Segmentation(self.windows, self.window_seconds * SECOND, self.window_events or Segmentation.events)


@dataclass(frozen=True)
class Model:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def description(self) -> ModelSettings:
        path = inside(self.folder, DESCRIPTION)
        return read_toml(path, ModelSettings) if path.exists() else ModelSettings()

    @cached_property
    def files(self) -> list[Path]:
        found = sorted(
            path for path in self.folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != "."
        )
        if not found:
            raise InputError("holds no rule file. Add one that ends in .fdl or .owl.", Place(str(self.folder)))
        return [inside(self.folder, path.name) for path in found]

    @cached_property
    def rules(self) -> Theory:
        rules, seen = sum(map(read_rules, self.files), Theory()), dict[str, Definition]()
        for each in rules.of(Definition):
            # Both definitions would count, so lowering a weight in one would silently change nothing.
            if (first := seen.setdefault(each.name.name, each)) is not each:
                raise InputError(f"{each.name.name} is also defined in {first.place}. Keep one of the two.", each.place)
        return rules

    @cached_property
    def identity(self) -> dict[str, str]:
        """What a result records of the model that gave it."""
        files = [*self.files, *(inside(self.folder, name) for name in (DESCRIPTION, NETWORK, TEMPLATES))]
        content = b"".join(path.read_bytes() for path in files if path.exists())
        return {"name": self.name, "version": self.description.version, "hash": sha256(content).hexdigest()[:12]}

    @property
    def actor(self) -> str | None:
        return self.description.learned.actor if self.description.learned else None

    @property
    def perceives(self) -> bool:
        return bool(self.description.learned and self.description.learned.perceived)

    @cached_property
    def perceiver(self) -> "Perceiver":
        from perception.motion.perceiver import Perceiver

        return self._fitted(TEMPLATES, Perceiver.of)

    def _fitted(self, name: str, read: Callable[[dict[str, NDArray[Any]]], T]) -> T:
        path = inside(self.folder, name)
        try:
            with ZipFile(path) as archive:
                unpacked = sum(each.file_size for each in archive.infolist())
            if unpacked <= MAX_ARRAY_BYTES:
                with np.load(path, allow_pickle=False) as stored:
                    return read(dict(stored))
        except Exception:  # zipfile, its decompressors and numpy each have errors of their own.
            raise InputError("is damaged or missing. Learn the model again.", Place(str(path))) from None
        message = f"unpacks to more than the limit of {MAX_ARRAY_BYTES >> 20} MiB. Learn from fewer recordings."
        raise InputError(message, Place(str(path)))

    def recogniser(self, vocabulary: Vocabulary) -> Recogniser:
        recogniser: Recogniser
        domain, rules = vocabulary.domain, vocabulary.resolved(self.rules)
        # Learned weights share one scale, which a class defined elsewhere does not.
        alone = self.description.learned is not None
        if self.description.method in ("ann", "svm"):
            recogniser = NetworkRecogniser(domain, rules, self._fitted(NETWORK, Network.of))
        elif self.description.method == "evidence" or rules.of(Support):
            recogniser = EvidenceRecogniser(domain, rules, self.description.decoder.scale)
        elif rules.of(Subsequences):
            from reasoning.sequences.recogniser import SequenceRecogniser

            recogniser = SequenceRecogniser(domain, rules, alone, self.description.filters or Filters())
        else:
            recogniser = RuleRecogniser(domain, rules, alone)
        habits, known = (
            self.description.decoder.activities,
            {*vocabulary.classes, *recogniser.rules, *recogniser.activities},
        )
        for name in {*habits, *(guest for habit in habits.values() for guest in habit.inside)} - known:
            hint = suggestion(name, recogniser.activities) or " Remove its settings."
            raise InputError(f"{name} is no activity.{hint}", Place(str(self.folder / DESCRIPTION)))
        return recogniser


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"method {method} is unknown. Choose from {', '.join(METHODS)}.")


def all_models(root: Path) -> list[Model]:
    folders = sorted(path for path in inside(root, "rules").glob("[!.]*") if path.is_dir())
    return [Model(inside(root, "rules", folder.name)) for folder in folders]


def named(models: Sequence[Model], name: str) -> Model:
    for model in models:
        if name.rstrip("/") in (model.name, f"rules/{model.name}"):
            return model
    names = [model.name for model in models]
    raise InputError(f"rules/ has no model {name}.{suggestion(name, names) or ' It has: ' + ', '.join(names) + '.'}")


def chosen(models: Sequence[Model], settings: Settings, home: str, method: str, name: str | None) -> list[Model]:
    """The first of: the model asked for, the pinned one, each actor's latest here, a shared one, the starter."""
    check_method(method)
    if name:
        if method not in ("rules", (own := named(models, name)).description.method):
            raise InputError(f"{name} is a model of {own.description.method}, not {method}. Leave out --method.")
        return [own]
    if settings.model and method in ("rules", named(models, settings.model).description.method):
        return [named(models, settings.model)]
    written = [each for each in models if each.description.method == method != "rules" and not each.description.learned]
    latest = latest_learned(models, home, method) or latest_learned(models, SHARED, method) or written[:1]
    if not latest and method != "rules":
        raise InputError(f"{home} has no model of that method yet. Make one with kb learn --method {method}.")
    return latest or [named(models, settings.starter)]


def latest_learned(models: Sequence[Model], home: str, *methods: str) -> list[Model]:
    models = [model for model in models if model.description.method in methods]
    learned = [(each, model) for model in models if (each := model.description.learned) and each.home == home]
    # A copy has its original's number, and must not take its place.
    learned.sort(key=lambda pair: (pair[0].number, pair[1].name == f"learned-{pair[0].number}", -len(pair[1].name)))
    return list({each.actor: model for each, model in learned}.values())
