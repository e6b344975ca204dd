"""What changed between two files, models or git revisions: axioms, rules and, in a workspace, the timeline."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from kb.data.home import Home
from kb.models.model import all_models, chosen_models
from kb.ontology.vocabulary import load_vocabulary
from kb.recognition.run import Recognition
from kb.support.settings import read_settings
from kb.tools.comparison import compare_paths, compare_workspaces
from kb.tools.versions import copy_knowledge, exchange, knowledge_among
from kb.workspace import Workspace
from perception.errors import InputError
from reasoning import spans
from reasoning.arrays import Ints


@dataclass(frozen=True)
class Shift:
    """Time that was one activity before the change, and is another after it."""

    home: str
    before: str
    after: str
    minutes: float


@dataclass(frozen=True)
class Difference:
    """`changed` pairs the only statement removed and the only one added about one thing. `timeline` needs data."""

    added: list[str]
    removed: list[str]
    changed: list[tuple[str, str]]
    timeline: list[Shift] | None = None


def diff(before: str | Path, after: str | Path | None = None, *, workspace: Workspace | None = None) -> Difference:
    """The axioms, rules and settings that differ between two versions, whatever their syntax and order.

    Args:
        before: A file or a model's folder. With a workspace, it may also be a model's name or a git revision.
        after: Another of the same kind. After a revision it may be left out, and then means the files as they are.
        workspace: The workspace that has these models or revisions. Its data give the change in the timeline.

    >>> _ = Path("old.ttl").write_text(":Nap rdfs:subClassOf :Rest .")
    >>> _ = Path("new.fdl").write_text("(define-primitive-concept Nap Rest) (instance siesta Nap 0.8)")
    >>> kb.diff("old.ttl", "new.fdl").added
    ['(instance siesta Nap 0.8)']
    """
    models = {model.name: model.folder for model in all_models(workspace.root)} if workspace else {}
    if after and before in models and after in models:
        before, after = models[str(before)], models[str(after)]
    missing = [version for version in (before, after) if version is None or not Path(version).exists()]
    if after is not None and not missing:
        return _between_paths(Path(before), Path(after), workspace)
    if len(missing) == 2 and workspace is not None:
        return _between_revisions(str(before), None if after is None else str(after), workspace)
    absent = missing[0] or "the second file"
    raise InputError(f"{absent} is not there. Give two files or, in a workspace, git revisions.")


def _between_paths(before: Path, after: Path, workspace: Workspace | None) -> Difference:
    changes = compare_paths(before, after)
    replaced = knowledge_among([before, after], workspace.root) if workspace else []
    if workspace is None or not replaced:
        return Difference(*changes)
    folder, name, *_ = replaced[0].parts
    with _two_roots() as roots:
        # Each version takes the place of the one that is in the workspace.
        for root, version in zip(roots, (before, after), strict=True):
            copy_knowledge(workspace.root, root)
            exchange(root, replaced, version)
        return Difference(*changes, _shifts(workspace, roots, name if folder == "rules" else None))


def _between_revisions(before: str, after: str | None, workspace: Workspace) -> Difference:
    with _two_roots() as roots:
        for root, revision in zip(roots, (before, after), strict=True):
            copy_knowledge(workspace.root, root, revision)
        return Difference(*compare_workspaces(*roots), _shifts(workspace, roots, None))


@contextmanager
def _two_roots() -> Iterator[tuple[Path, Path]]:
    """Temporary roots for the two versions. An error names a file in them as before/… or after/…."""
    with TemporaryDirectory() as folder:
        try:
            yield Path(folder, "before"), Path(folder, "after")
        except InputError as error:
            prefix = folder + os.sep
            place = error.place and error.place._replace(file=error.place.file.removeprefix(prefix))
            raise InputError(error.message.replace(prefix, ""), place) from None


def _shifts(workspace: Workspace, roots: tuple[Path, Path], model: str | None) -> list[Shift] | None:
    """The minutes that pass from one activity to another, on the data as they are now. None without readings."""
    homes = [home for home in workspace.homes() if home.readings.height]
    if not homes:
        return None
    lengths: Counter[tuple[str, str, str]] = Counter()
    for home in homes:
        old_runs, new_runs = (_recognitions(home, root, model) for root in roots)
        for new, old in product(new_runs, old_runs):
            if old.model.actor not in (None, new.model.actor):
                continue
            for (was, old_time), (now, new_time) in product(_times(old).items(), _times(new).items()):
                if was != now:
                    shared = spans.without(old_time, spans.complement(new_time))
                    lengths[home.name, was, now] += int(np.diff(shared).sum())
    return [Shift(*key, length / spans.MINUTE) for key, length in lengths.most_common() if length]


def _recognitions(home: Home, root: Path, model: str | None) -> list[Recognition]:
    """The home's data as recognised with the knowledge under this root, once for each resident with a model."""
    settings = read_settings(root)
    vocabulary = load_vocabulary(root).knowing([(home.name, source) for source in home.sources])
    home = replace(home, vocabulary=vocabulary, settings=settings)
    return [Recognition(home, used) for used in chosen_models(all_models(root), settings, home.name, "rules", model)]


def _times(recognition: Recognition) -> dict[str, Ints]:
    """The spans of each activity, of idle time, and of time without data."""
    times = {name: recognition.time_of(index) for index, name in enumerate(recognition.names)}
    return times | {"(no data)": recognition.gaps}
