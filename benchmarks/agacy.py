"""AGACY's protocols on the last 30% of days. All false readings are simulated. Usage: agacy.py [HOME…]"""

import sys
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from harness import best
from public_homes import workspace_of

from kb.learning.folds import folds, run_refitted_fold
from kb.learning.noise import Noise
from kb.learning.training import Training
from reasoning import spans
from reasoning.evaluation import scores
from reasoning.recognition.decoder import KINDS

THRESHOLDS = (0.4, 0.5, 0.6)
SEEDS = range(5)


def macro_f1(homes, method):
    """The mean over homes of the macro-F1 on the held-out days, in percent."""
    training = Training(method)
    figures = []
    for home in homes:
        (resident,) = training.people([home], spans.ALWAYS, None)
        (fold,) = folds(resident, "holdout", None, training)
        outcome = run_refitted_fold(resident, fold, training, None, None)
        figures.append(scores(Counter(zip(outcome.truth, outcome.guess, strict=True))).macro_f1)
    return 100 * np.mean(figures)


def thresholded(homes, least):
    """The homes without their readings below that certainty, and with the others taken as certain."""
    for home in homes:
        kept = home.readings.filter(pl.col("certainty") >= least)
        yield replace(home, readings=kept.with_columns(certainty=1.0))


def listed(figures):
    return " ".join(f"{figure:.1f}" for figure in figures)


def print_noise(home, method):
    paper = [macro_f1([Noise(ratio).added_to(home)], method) for ratio in (0, 0.2, 0.5, 1)]
    print(f"  {method}, the paper's noise at 0, 1/5, 1/2 and 1: {listed(paper)}", flush=True)
    for ratio in (0.2, 1):
        noisy = [Noise(ratio, "overlapping", seed).added_to(home) for seed in SEEDS]
        graded = macro_f1(noisy, method)
        ignoring = macro_f1(thresholded(noisy, 0), method)
        cut = [macro_f1(thresholded(noisy, least), method) for least in THRESHOLDS]
        print(
            f"  {method}, overlapping at {ratio}: {graded:.1f}; ignoring certainty {ignoring:.1f};",
            f"thresholds {THRESHOLDS}: {listed(cut)}",
            flush=True,
        )


def print_decoders(workspace):
    workspace.learn(method="evidence")
    (recognition,) = workspace.recognise(method="evidence").recognitions
    recording, windows, _ = max(recognition.stretches, key=lambda stretch: len(stretch.windows))
    evidence = recognition.recogniser.window_degrees(recording, windows)
    for kind in KINDS:
        f1 = workspace.evaluate(method="evidence", noise=0.2, decoder=kind).instance_f1
        decoder = recognition.model.description.decoder.of_kind(kind)
        seconds = best(partial(decoder.decode, evidence, windows, recognition.recogniser.activities))
        print(f"  {kind}: instance F1 {100 * f1:.1f}, {1e3 * seconds:.1f} ms, {len(windows):,} windows")


def main(names):
    for name in names:
        with workspace_of(name) as workspace:
            (home,) = workspace.homes()
            print(f"{name}, macro-F1; svm without noise {macro_f1([home], 'svm'):.1f}")
            for method in ("rules", "evidence"):
                print_noise(home, method)
            print_decoders(workspace)


if __name__ == "__main__":
    main(sys.argv[1:] or ["Ordóñez B", "hh101"])
