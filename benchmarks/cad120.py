"""CAD-120's activities, leaving one subject out, and the time from a new segment to its activity."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import data

import kb
from kb.data.perceived import annotated
from kb.learning.folds import folds
from kb.learning.training import Training
from kb.models.model import all_models, model_named
from perception.motion.formats import read_motion
from perception.motion.perceiver import objects_used
from reasoning import spans
from reasoning.evaluation import run_fold
from reasoning.language.parser import parse
from reasoning.language.theory import Subsequences, Theory
from reasoning.recognition.rules import RuleRecogniser

SUBJECTS = (1, 3, 4, 5)
FOLD_SUBJECT = 4  # TestFold3.csv holds this subject's videos.


def annotations(subject):
    return data() / f"cad120/annotations/Subject{subject}_annotations"


def workspace_with(folder, subjects, home=None):
    """A new workspace with the tracks of all four subjects, and the annotations of those given."""
    workspace = kb.Workspace.create(folder, starter="cad120", zone="UTC")
    workspace.ingest(*map(annotations, subjects), data() / "cad120/tracks2d", home=home)
    return workspace


def all_but(subject):
    return [other for other in SUBJECTS if other != subject]


def accuracy_without_filters(workspace, perceived):
    """The accuracy of the learned weights alone, without their subsequences."""
    training = Training(starter=model_named(all_models(workspace.root), "cad120"), perceived=perceived)
    (resident,) = training.people(workspace.homes(), spans.ALWAYS, None)
    hits = []
    for fold in folds(resident, "subject", None, training):
        home = training.stages(resident.home, fold.train).applied_to(resident.home)

        def fit(labels, home=home):
            text, decoder, _ = training.learn(home.vocabulary, home.recordings, labels)
            sums = tuple(statement for statement in parse(text).statements if not isinstance(statement, Subsequences))
            return RuleRecogniser(home.vocabulary.domain, Theory(sums), alone=True), decoder

        outcome = run_fold(fold, fit, home.recordings, resident.labels, training.description.segmentation)
        hits += [truth == guess for truth, guess in zip(outcome.truth, outcome.guess, strict=True)]
    return np.mean(hits)


def accuracy_with_own_segmenter(folder):
    """The accuracy when the held-out subject's annotations are never ingested, so that kb must cut the steps itself.

    A video that gets no activity counts as wrong.
    """
    hits = []
    for subject in SUBJECTS:
        workspace = workspace_with(folder / f"without {subject}", all_but(subject))
        workspace.learn(perceived=True)
        instances = workspace.recognise().instances
        assert instances["recording"].is_unique().all()
        recognised = dict(instances["recording", "activity"].rows())
        for file in annotations(subject).glob("*/activityLabel.txt"):
            labels = read_motion(file).activities["recording", "activity"].rows()
            hits += [recognised.get(recording) == activity for recording, activity in labels]
    return np.mean(hits)


def latency(workspace):
    """The median CPU milliseconds to perceive a recording's last segment, and to run Algorithm 3 on the recording."""
    workspace.learn(perceived=True)
    (recognition,) = workspace.recognise().recognitions
    home = recognition.home
    perceiver = recognition.model.perceiver
    times = []
    for (name, steps), recording in zip(annotated(workspace.homes()[0]).items(), home.recordings, strict=True):
        segment = steps["first", "last"].to_numpy()[-1:]
        track = home.tracks[name]
        recording = replace(recording, stream=recording.stream[:])  # A copy, so that nothing is cached.
        start = time.process_time()
        perceiver.scores(track, segment)
        objects_used(track, segment)
        middle = time.process_time()
        recognition.recogniser.window_degrees(recording, recognition.windows(recording))
        times.append((middle - start, time.process_time() - middle))
    return 1000 * np.median(times, axis=0)


def show(what, accuracy):
    print(f"{what}: {accuracy:.1%}", flush=True)


def main(folder):
    show("sub-activities cut by kb's own segmenter, and perceived", accuracy_with_own_segmenter(folder))

    workspace = workspace_with(folder / "all", SUBJECTS)
    for perceived, source in ((True, "perceived within true boundaries"), (False, "as annotated")):
        show(f"sub-activities {source}", workspace.evaluate(perceived=perceived).accuracy)
        show("  without filters", accuracy_without_filters(workspace, perceived))
        show("  the starter", workspace.evaluate(model="cad120", perceived=perceived).accuracy)
    perception, rules = latency(workspace)
    print(f"segment to activity: {perception:.2f} ms of perception and {rules:.2f} ms of rules")

    workspace = workspace_with(folder / "fold", all_but(FOLD_SUBJECT), home="others")
    workspace.ingest(data() / "cad120/diaz2014/TestFold3.csv", home="fold")
    (learned,) = workspace.learn(home="others")
    show("TestFold3.csv", workspace.evaluate(model=learned.name, home="fold").accuracy)
    show("  the starter", workspace.evaluate(model="cad120", home="fold").accuracy)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
