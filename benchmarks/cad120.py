"""CAD-120's activities, leaving one subject out, and the time from a new segment to its activity."""

import tempfile
import time
from dataclasses import replace

import numpy as np
from harness import data

import kb
from kb.data.perceived import annotated
from kb.learning.folds import folds
from kb.learning.training import Training
from kb.models import all_models, named
from perception.motion.perceiver import objects_used
from reasoning import spans
from reasoning.evaluation import run_fold
from reasoning.language import theory as t
from reasoning.language.parser import parse
from reasoning.recognition.rules import RuleRecogniser


def unfiltered(workspace, perceiving):
    """The learned weights alone."""
    training = Training(starter=named(all_models(workspace.root), "cad120"), perceived=perceiving)
    (resident,), right = training.people(workspace.homes(), spans.ALWAYS, None), []
    for fold in folds(resident, "subject", None, training):
        home = training.stages(resident.home, fold.train).applied_to(resident.home)

        def fit(labels, home=home):
            text, decoder, _ = training.learn(home.vocabulary, home.recordings, labels)
            rules = t.Theory(tuple(each for each in parse(text).statements if not isinstance(each, t.Subsequences)))
            return RuleRecogniser(home.vocabulary.domain, rules, alone=True), decoder

        outcome = run_fold(fold, fit, home.recordings, resident.labels, training.description.segmentation)
        right += map(str.__eq__, outcome.truth, outcome.guess)
    return np.mean(right)


def latency(workspace):
    """Scoring a recording's last segment and finding its objects, then Algorithm 3 on the whole recording."""
    workspace.learn(perceived=True)
    (recognition,) = workspace.recognise().recognitions
    home, perceiver, times = recognition.home, recognition.model.perceiver, []
    for (name, steps), recording in zip(annotated(workspace.homes()[0]).items(), home.recordings, strict=True):
        segment, track = steps["first", "last"].to_numpy()[-1:], home.tracks[name]
        recording = replace(recording, stream=recording.stream[:])
        start = time.process_time()
        perceiver.scores(track, segment), objects_used(track, segment)
        middle = time.process_time()
        recognition.recogniser.evidence(recording, recognition.windows(recording))
        times.append((middle - start, time.process_time() - middle))
    return 1000 * np.median(times, axis=0)


def show(what, accuracy):
    print(f"{what}: {100 * accuracy:.1f}%", flush=True)


with tempfile.TemporaryDirectory() as folder:
    workspace = kb.Workspace.create(f"{folder}/all", starter="cad120", zone="UTC")
    workspace.ingest(data() / "cad120/annotations", data() / "cad120/tracks2d")
    for perceiving, source in ((False, "true"), (True, "perceived")):
        show(f"learned in each fold, {source} sub-activities", workspace.evaluate(perceived=perceiving).accuracy)
        show("  without filters", unfiltered(workspace, perceiving))
        show(
            "  the starter, written with all subjects in view",
            workspace.evaluate(model="cad120", perceived=perceiving).accuracy,
        )
    print("segment to activity: {:.2f} ms of perception and {:.2f} ms of rules".format(*latency(workspace)))

    fold = kb.Workspace.create(f"{folder}/fold", starter="cad120", zone="UTC")
    fold.ingest(
        *(data() / f"cad120/annotations/Subject{n}_annotations" for n in (1, 3, 5)),
        data() / "cad120/tracks2d",
        home="others",
    )
    fold.ingest(data() / "cad120/diaz2014/TestFold3.csv", home="fold")
    for model in (fold.learn(home="others")[0].name, "cad120"):
        show(f"TestFold3.csv, {model}", fold.evaluate(model=model, home="fold").accuracy)
