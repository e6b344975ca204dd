"""Labelled windows as learning problems for DL-Learner and kb describe: an ontology, lists and configurations."""

from pathlib import Path

import numpy as np

from kb.data.fleet import Fleet
from kb.data.residents import Resident
from kb.exports.activity_models import ActivityModel, individual
from kb.learning.training import Training
from kb.ontology.graph_files import write_graph
from kb.ontology.terms import slug
from kb.support.files import write_whole
from perception.errors import InputError, Place
from reasoning.arrays import Ints
from reasoning.homes.windows import Windows
from reasoning.learning.event_sequences import Cut, ending_with, sequences, statistical_length
from reasoning.learning.labels import UNCOVERED

MOST_WINDOWS = 50_000
CONFIGURATION = """\
ks.type = "OWL File"
ks.fileName = "../ontology.owl"

reasoner.type = "closed world reasoner"
reasoner.sources = {{ ks }}

lp.type = "posNegStandard"
lp.positiveExamples = {{ {} }}
lp.negativeExamples = {{ {} }}

alg.type = "celoe"
alg.noisePercentage = 0
alg.maxExecutionTimeInSeconds = 300
"""


def labelled_windows(resident: Resident, training: Training) -> tuple[list[Cut], Ints]:
    """Windows and their labels: those that `training` asks for, or else a statistical one at the end of each label."""
    recordings = resident.home.recordings
    labels = resident.labels
    if training.window is None:
        return ending_with(recordings, labels, statistical_length(labels))
    segmentation = training.with_statistical_window(labels).description.segmentation.at(labels.start, labels.end)
    cuts: list[Cut] = []
    truth = [np.zeros(0, np.int64)]
    for recording in recordings:
        windows = segmentation.cut(recording)
        activities = labels.at(windows.middle)
        covered = activities != UNCOVERED
        if covered.any():
            cuts.append((recording, Windows(windows.start[covered], windows.end[covered])))
            truth.append(activities[covered])
    return cuts, np.concatenate(truth)


def export_examples(
    fleet: Fleet, span: tuple[int, int], actor: str | None, training: Training, model: ActivityModel, folder: Path
) -> Path:
    """A new folder, which only its owner can enter, with the ontology and a folder for each activity."""
    if folder.exists():
        raise InputError("already exists, and is left as it is. Choose a new folder.", Place(str(folder)))
    people = training.people([fleet.only()], span, actor)
    if not people:
        raise training.no_labels_error(fleet, actor)
    resident, *others = people
    if others:
        raise InputError(f"{resident.home.name} has several residents. Choose one with --actor.")
    cuts, truth = labelled_windows(resident, training)
    if len(np.unique(truth)) < 2:
        raise InputError("no two kinds of labelled time have windows with data. Widen --from and --to.")
    if len(truth) > MOST_WINDOWS:
        raise InputError(f"that time has over {MOST_WINDOWS:,} windows. Lengthen --window, or give --from and --to.")
    examples = sequences(resident.home.vocabulary.domain, cuts)
    graph = model.graph(examples)
    windows = np.array([str(individual(examples, window)) for window in examples.windows.tolist()])
    folder.mkdir(mode=0o700, parents=True)
    write_graph(graph, folder / "ontology.owl")
    for activity in np.setdiff1d(truth, [0]):  # Idle is only ever a negative example.
        problem = folder / slug(resident.labels.names[activity])
        _write_problem(problem, windows[truth == activity].tolist(), windows[truth != activity].tolist())
    return folder


def _write_problem(folder: Path, positives: list[str], negatives: list[str]) -> None:
    write_whole(folder / "pos.txt", "".join(f"{iri}\n" for iri in positives))
    write_whole(folder / "neg.txt", "".join(f"{iri}\n" for iri in negatives))
    quoted = (",\n  ".join(f'"{iri}"' for iri in examples) for examples in (positives, negatives))
    write_whole(folder / "dl-learner.conf", CONFIGURATION.format(*quoted))
