"""What each export needs of a workspace."""

from pathlib import Path

from kb.data.fleet import Fleet
from kb.exports.activity_models import ActivityModel
from kb.exports.event_lists import event_lists
from kb.exports.example_sets import export_examples
from kb.exports.xes_logs import export_xes
from kb.learning.training import Training
from kb.ontology.graph_files import write_graph
from kb.ontology.loading import load_workspace
from kb.recognition.timeline import Timeline
from kb.support.times import Moment, span
from perception.errors import InputError


def write_owl(root: Path, timeline: Timeline, output: Path) -> Path:
    """The new file, with the timeline's windows and events and the ontologies."""
    return write_graph(event_lists(load_workspace(root), timeline), output)


def write_xes(
    root: Path, output: Path, *, log: str, window: str | int | None, start: Moment | None, end: Moment | None,
    home: str | None, actor: str | None,
) -> Path:  # fmt: skip
    """The new XES log of one home."""
    if window is not None and log != "windows":
        raise InputError("--window cuts a log of windows. Give --log windows.")
    fleet = Fleet.of(root, home)
    training = Training.of(root, fleet.settings, window=window)
    return export_xes(fleet.only(), log, span(start, end, fleet.settings.timezone), training, actor, output)


def write_examples(
    root: Path, folder: Path, vocabulary: str, *, window: str | int | None, start: Moment | None, end: Moment | None,
    home: str | None, actor: str | None,
) -> Path:  # fmt: skip
    """The new folder of examples for DL-Learner."""
    model = ActivityModel(vocabulary.lower())
    fleet = Fleet.of(root, home)
    training = Training.of(root, fleet.settings, window=window)
    return export_examples(fleet, span(start, end, fleet.settings.timezone), actor, training, model, folder)
