"""AGACY's protocols on the last 30% of days. All false readings are simulated. Usage: agacy.py [HOME…]"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
from accuracy import FURTHER, HOMES
from harness import best, data

import kb
from kb.learning.folds import folds, refitted
from kb.learning.noise import Noise
from kb.learning.training import Training
from reasoning import spans
from reasoning.evaluation import scores
from reasoning.recognition.decoder import KINDS

THRESHOLDS = (0.4, 0.5, 0.6)
SEEDS = range(5)


def macro_f1(home, method):
    training = Training(method)
    (resident,) = training.people([home], spans.ALWAYS, None)
    outcome = refitted(resident, *folds(resident, "holdout", None, training), training, None, None)
    return 100 * scores(Counter(zip(outcome.truth, outcome.guess, strict=True))).macro_f1


def thresholded(home, least):
    return replace(home, readings=home.readings.filter(pl.col("certainty") >= least).with_columns(certainty=1.0))


def noise(home, method):
    paper = [macro_f1(Noise(ratio).added_to(home), method) for ratio in (0, 0.2, 0.5, 1)]
    print(f"  {method}, the paper's noise at 0, 1/5, 1/2 and 1:", *(f"{each:.1f}" for each in paper), flush=True)
    for ratio in (0.2, 1):
        homes = [Noise(ratio, "overlapping", seed).added_to(home) for seed in SEEDS]
        ours = np.mean([macro_f1(each, method) for each in homes])
        ignored, *cut = (
            np.mean([macro_f1(thresholded(each, least), method) for each in homes]) for least in (0, *THRESHOLDS)
        )
        print(
            f"  {method}, overlapping at {ratio}: {ours:.1f}; ignoring certainty {ignored:.1f};",
            f"thresholds {THRESHOLDS}:",
            *(f"{each:.1f}" for each in cut),
            flush=True,
        )


def decoders(workspace):
    workspace.learn(method="evidence")
    (recognition,) = workspace.recognise(method="evidence").recognitions
    recording, windows, _ = max(recognition.stretches, key=lambda each: len(each.windows))
    arguments = recognition.recogniser.evidence(recording, windows), windows, recognition.recogniser.activities
    for kind in KINDS:
        found, decoder = (
            workspace.evaluate(method="evidence", noise=0.2, decoder=kind),
            recognition.model.description.decoder.of_kind(kind),
        )
        seconds = best(lambda decoder=decoder: decoder.decode(*arguments))
        print(f"  {kind}: instance F1 {100 * found.instance_f1:.1f}, {1e3 * seconds:.1f} ms, {len(windows):,} windows")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("Ordóñez B", "hh101"):
        with tempfile.TemporaryDirectory() as folder:
            workspace = kb.Workspace.create(folder, zone="UTC")
            workspace.ingest(*(data() / file for file in (HOMES | FURTHER)[name]))
            (home,) = workspace.homes()
            print(f"{name}, macro-F1; svm without noise {macro_f1(home, 'svm'):.1f}")
            for method in ("rules", "evidence"):
                noise(home, method)
            decoders(workspace)
