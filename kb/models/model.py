"""A model: a folder under rules/ with rule files and a model.toml. Also which model a command uses."""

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

from kb.models.methods import DEFAULT_METHOD, method_named
from kb.ontology.rule_files import SUFFIXES, read_rules
from kb.ontology.vocabulary import Vocabulary
from kb.support.files import inside
from kb.support.settings import Settings
from kb.support.toml_files import read_toml
from perception.errors import InputError, Place, suggestion
from reasoning.certainty.trust import Trust
from reasoning.homes.segmentation import Segmentation
from reasoning.language.theory import Definition, Theory
from reasoning.recognition.decoder import Decoder
from reasoning.recognition.recogniser import Recogniser
from reasoning.sequences.filters import Filters
from reasoning.spans import SECOND

if TYPE_CHECKING:
    from perception.motion.perceiver import Perceiver

T = TypeVar("T")
SHARED = "*"  # Stands in place of a home's name, for a model of all homes.
TEMPLATES = "templates.npz"  # The perceiver's arrays.
NETWORK = "network.npz"  # The recogniser's arrays.
SETTINGS_FILE = "model.toml"
MAX_ARRAY_BYTES = 2**30


@dataclass(frozen=True)
class Provenance:
    """What a model was learned from. Of two for one home and actor, the one with the greater `number` is the later."""

    number: int
    home: str
    first: datetime
    last: datetime
    actor: str | None = None
    causal: bool = False
    perceived: bool = False


@dataclass(frozen=True)
class ModelSettings:
    """The content of a model.toml. The fields are its keys."""

    method: str = DEFAULT_METHOD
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
        method_named(self.method)
        if not 1 <= self.window_seconds <= 86400:
            raise InputError("window_seconds must be from 1 to 86400.")
        if not 0 <= self.label_margin_seconds <= self.window_seconds:
            raise InputError("label_margin_seconds must be from 0 to window_seconds.")
        if self.window_events is not None and not 1 <= self.window_events <= 10_000:
            raise InputError("window_events must be from 1 to 10000.")
        Segmentation(self.windows)  # It refuses an unknown kind.

    @property
    def segmentation(self) -> Segmentation:
        """How the model cuts time into windows."""
        return Segmentation(self.windows, self.window_seconds * SECOND, self.window_events or Segmentation.events)


@dataclass(frozen=True)
class Model:
    """A model's folder. Its files are read when they are first needed."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def description(self) -> ModelSettings:
        """The settings in its model.toml, or the defaults if it has none."""
        path = inside(self.folder, SETTINGS_FILE)
        return read_toml(path, ModelSettings) if path.exists() else ModelSettings()

    @cached_property
    def files(self) -> list[Path]:
        """Its rule files, sorted by name."""
        visible = (path for path in self.folder.iterdir() if not path.name.startswith("."))
        paths = sorted(path for path in visible if path.suffix.lower() in SUFFIXES)
        if not paths:
            raise InputError("holds no rule file. Add one that ends in .fdl or .owl.", Place(str(self.folder)))
        return [inside(self.folder, path.name) for path in paths]

    @cached_property
    def rules(self) -> Theory:
        """The statements of all its rule files."""
        rules = sum(map(read_rules, self.files), Theory())
        definitions: dict[str, Definition] = {}
        for definition in rules.of(Definition):
            name = definition.name.name
            first = definitions.setdefault(name, definition)
            # Both definitions would count, so lowering a weight in one would silently change nothing.
            if first is not definition:
                raise InputError(f"{name} is also defined in {first.place}. Keep one of the two.", definition.place)
        return rules

    @cached_property
    def identity(self) -> dict[str, str]:
        """The name, version and hash that a result records of the model that gave it."""
        files = [*self.files, *(inside(self.folder, name) for name in (SETTINGS_FILE, NETWORK, TEMPLATES))]
        content = b"".join(path.read_bytes() for path in files if path.exists())
        return {"name": self.name, "version": self.description.version, "hash": sha256(content).hexdigest()[:12]}

    @property
    def actor(self) -> str | None:
        """The resident whose labels it was learned from, if it is the model of one among several."""
        return self.description.learned.actor if self.description.learned else None

    @property
    def perceives(self) -> bool:
        """Whether it takes sub-activities from tracks, and so has a `perceiver`."""
        return bool(self.description.learned and self.description.learned.perceived)

    @cached_property
    def perceiver(self) -> "Perceiver":
        from perception.motion.perceiver import Perceiver

        return self.fitted(Perceiver.of, TEMPLATES)

    def fitted(self, build: Callable[[dict[str, NDArray[Any]]], T], file: str = NETWORK) -> T:
        """What `build` makes of the arrays in one of its files, by default the recogniser's `fitted_arrays`."""
        path = inside(self.folder, file)
        try:
            with ZipFile(path) as archive:
                unpacked_bytes = sum(member.file_size for member in archive.infolist())
            if unpacked_bytes <= MAX_ARRAY_BYTES:
                with np.load(path, allow_pickle=False) as arrays:
                    return build(dict(arrays))
        except Exception:  # zipfile, its decompressors and numpy each have errors of their own.
            raise InputError("is damaged or missing. Learn the model again.", Place(str(path))) from None
        message = f"unpacks to more than the limit of {MAX_ARRAY_BYTES >> 20} MiB. Learn from fewer recordings."
        raise InputError(message, Place(str(path)))

    def recogniser(self, vocabulary: Vocabulary) -> Recogniser:
        """The recogniser that runs it on the homes of this vocabulary."""
        rules = vocabulary.resolved(self.rules)
        recogniser = method_named(self.description.method).load(self, vocabulary.domain, rules)
        decodings = self.description.decoder.activities
        mentioned = {*decodings, *(name for decoding in decodings.values() for name in decoding.inside)}
        unknown = mentioned - {*vocabulary.classes, *recogniser.rules, *recogniser.activities}
        if unknown:
            name = min(unknown)
            hint = suggestion(name, recogniser.activities) or " Remove its settings."
            raise InputError(f"{name} is no activity.{hint}", Place(str(self.folder / SETTINGS_FILE)))
        return recogniser


def all_models(root: Path) -> list[Model]:
    """The models of the workspace at `root`, sorted by name."""
    folders = sorted(path for path in inside(root, "rules").glob("[!.]*") if path.is_dir())
    return [Model(inside(root, "rules", folder.name)) for folder in folders]


def model_named(models: Sequence[Model], name: str) -> Model:
    """The model that a user means by `name`, which may be written as a shell completes it: `rules/NAME/`."""
    for model in models:
        if name.rstrip("/") in (model.name, f"rules/{model.name}"):
            return model
    names = [model.name for model in models]
    hint = suggestion(name, names) or f" It has: {', '.join(names)}."
    raise InputError(f"rules/ has no model {name}.{hint}")


def chosen_models(models: Sequence[Model], settings: Settings, home: str, method: str, name: str | None) -> list[Model]:
    """The models that a command uses for a home: one, or one for each resident.

    The first of these wins: the model asked for by `name`, the pinned one, each resident's latest learned one, the
    latest shared one, and the starter. For another method than the default, a hand-written model replaces the starter.
    """
    method_named(method)
    # The default is also what a user gets who names no method, so it contradicts no model.
    is_default = method == DEFAULT_METHOD
    if name:
        model = model_named(models, name)
        if not is_default and model.description.method != method:
            raise InputError(f"{name} is a model of {model.description.method}, not {method}. Leave out --method.")
        return [model]
    if settings.model:
        pinned = model_named(models, settings.model)
        if pinned.description.method == method or is_default:
            return [pinned]
    learned = latest_learned(models, home, method) or latest_learned(models, SHARED, method)
    if learned:
        return learned
    if is_default:
        return [model_named(models, settings.starter)]
    for model in models:
        if model.description.method == method and not model.description.learned:
            return [model]
    raise InputError(f"{home} has no model of that method yet. Make one with kb learn --method {method}.")


def latest_learned(models: Sequence[Model], home: str, *methods: str) -> list[Model]:
    """For each resident of the home, the model that was last learned by one of the methods."""
    ranked = []
    for model in models:
        provenance = model.description.learned
        if provenance and provenance.home == home and model.description.method in methods:
            # A copied folder has its original's number, and must not take its place.
            is_original = model.name == f"learned-{provenance.number}"
            ranked.append(((provenance.number, is_original, -len(model.name)), model))
    ranked.sort(key=lambda pair: pair[0])
    latest_by_actor = {model.actor: model for _, model in ranked}
    return list(latest_by_actor.values())
