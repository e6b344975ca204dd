"""The settings, ontologies and models that a watch runs with."""

from pathlib import Path
from typing import NamedTuple

from kb.models.model import Model, all_models, chosen_models
from kb.ontology.vocabulary import Vocabulary, load_vocabulary
from kb.support.settings import Settings, read_settings
from perception.errors import InputError


class LoadedKnowledge(NamedTuple):
    """The workspace's files as they were when they last compiled."""

    settings: Settings
    vocabulary: Vocabulary
    models: list[Model]

    @classmethod
    def read(cls, root: Path, home: str, method: str, name: str | None) -> "LoadedKnowledge":
        """The files as they are now. Raises `InputError` if they do not compile, or a model cannot run live."""
        settings = read_settings(root)
        vocabulary = load_vocabulary(root)
        models = chosen_models(all_models(root), settings, home, method, name)
        for model in models:
            # Both are cached on the model, which a later edit of its files then cannot change or break.
            model.recogniser(vocabulary)
            _ = model.identity
            if model.description.windows != "time" or model.description.decoder.kind not in ("viterbi", "plain"):
                raise InputError(f"{model.name} cannot run live, which needs windows by time and viterbi or plain.")
        return cls(settings, vocabulary, models)
