"""Learned rules against a forest and boosted trees. The first 70% of days train, and every later minute is scored.

Usage: accuracy.py PYTHON, where PYTHON is an interpreter with lightgbm and scikit-learn.
"""

import sys
from datetime import UTC, datetime

import forest
import numpy as np
from harness import cpu_timed, peer_answer
from public_homes import (
    DAY_MINUTES,
    FURTHER,
    REFERENCE,
    activities_at,
    labelled_minutes,
    score,
    values_at,
    workspace_of,
)

TRAINING_SHARE = 0.7


def measure(workspace, actor, python):
    """The two figures of each column of the table, for one home."""
    (home,) = workspace.homes()
    moments, activities = labelled_minutes(home, actor)
    cut = DAY_MINUTES * round(TRAINING_SHARE * len(moments) / DAY_MINUTES)
    training_end = datetime.fromtimestamp(moments[cut] - 30, UTC)
    test_moments = moments[cut:]
    truth = activities[cut:]

    features, feature_seconds = cpu_timed(lambda: forest.features(home.stream, moments))
    trees, forest_seconds = cpu_timed(lambda: forest.fit(features[:cut], activities[:cut]))
    problem = workspace.root / "problem.npz"
    np.savez(problem, training=features[:cut], activities=activities[:cut], test=features[cut:])
    boosted = peer_answer(python, "boosted.py", problem)

    starter = workspace.recognise().instances
    workspace.learn(end=training_end, actor=actor, causal=True)  # First, so that the timed run loads no kernel.
    causal = workspace.recognise().instances
    _, rule_seconds = cpu_timed(lambda: workspace.learn(end=training_end, actor=actor))
    learned = workspace.recognise().instances

    guess = activities_at(test_moments, learned)
    confidence = values_at(test_moments, learned["start", "end", "confidence"].rows(), 0)
    claimed = guess != "Idle"
    return {
        "rules": score(truth, guess),
        "forest": score(truth, trees.predict(features[cut:])),
        "boosted trees": score(truth, boosted["guess"]),
        "boosted and smoothed": score(truth, boosted["smoothed"]),
        "causal rules": score(truth, activities_at(test_moments, causal)),
        "starter": score(truth, activities_at(test_moments, starter)),
        "confidence / right": (100 * confidence[claimed].mean(), 100 * (guess == truth)[claimed].mean()),
        "CPU time to learn, in forests / boosted trees": (
            rule_seconds / (feature_seconds + forest_seconds),
            rule_seconds / (feature_seconds + boosted["seconds"]),
        ),
    }


def print_row(name, pairs):
    print(f"| {name} |", *(f"{first:.1f} / {second:.1f} |" for first, second in pairs), flush=True)


def main(python):
    for group in (REFERENCE, FURTHER):
        rows = []
        for name in group:
            actor = "1" if name.startswith("ARAS") else None
            with workspace_of(name) as workspace:
                columns = measure(workspace, actor, python)
            if not rows:
                print("| accuracy / macro-F1 |", " | ".join(columns), "|")
            rows.append(list(columns.values()))
            print_row(name, rows[-1])
        print_row("**mean**", np.mean(rows, axis=0))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
