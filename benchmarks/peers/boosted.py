"""Boosted trees, the black box to beat in accuracy. accuracy.py runs this file with an interpreter that has LightGBM.

Usage: boosted.py PROBLEM.npz. It prints, as JSON, the activity of each test minute and the CPU seconds of the fit.
"""

import json
import sys
import time

import numpy as np
from lightgbm import LGBMClassifier

CHANGE_COST = 1.0  # In units of log probability.


def fit(features, activities):
    """The fitted trees. A minute weighs the inverse square root of its activity's count, so rare ones are learned."""
    _, activity, counts = np.unique(activities, return_inverse=True, return_counts=True)
    weights = 1 / np.sqrt(counts[activity])
    trees = LGBMClassifier(
        n_estimators=120,
        learning_rate=0.08,
        num_leaves=24,
        min_child_samples=30,
        colsample_bytree=0.4,
        reg_lambda=5,
        max_bin=63,
        n_jobs=1,
        verbose=-1,
        random_state=0,
    )
    return trees.fit(features, activities, sample_weight=weights / weights.mean())


def viterbi(probabilities):
    """The likeliest class of each minute, when every change of class costs `CHANGE_COST`."""
    scores = np.log(probabilities + 1e-6)
    changes = CHANGE_COST * (1 - np.eye(scores.shape[1]))
    for minute in range(1, len(scores)):
        scores[minute] += (scores[minute - 1] - changes).max(axis=1)
    path = scores.argmax(axis=1)
    for minute in reversed(range(len(scores) - 1)):
        path[minute] = (scores[minute] - changes[path[minute + 1]]).argmax()
    return path


def main(file):
    problem = np.load(file)
    start = time.process_time()
    trees = fit(problem["training"], problem["activities"])
    seconds = time.process_time() - start
    probabilities = trees.predict_proba(problem["test"])
    guess = trees.classes_[probabilities.argmax(axis=1)]
    smoothed = trees.classes_[viterbi(probabilities)]
    print(json.dumps({"guess": guess.tolist(), "smoothed": smoothed.tolist(), "seconds": seconds}))


if __name__ == "__main__":
    main(sys.argv[1])
