"""The protocol of Salguero et al.: a statistical window at the end of each label, one activity against the rest.

Every window has one length, the median of the training labels. Folds hold out whole days, or whole participants.
"""

import argparse
import json
import tempfile
from datetime import UTC, datetime
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import data

import kb
from kb.data.residents import residents
from kb.exports.activity_models import MODELS, ActivityModel
from reasoning import spans
from reasoning.expressions.learner import instances, learn
from reasoning.learning.event_sequences import Sequences, ending_with, sequences, statistical_length


class Fold(NamedTuple):
    sequences: Sequences
    activities: np.ndarray  # The true one of each window.
    train: np.ndarray  # Whether each window is learned from,
    test: np.ndarray  # and whether it is scored.


def write_table(file, header, rows):
    file.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return file


def interwoven(folder):
    """The data set's JSON as a table of readings and one of labels for each participant."""
    for path in sorted((data() / "casas_adlinterweave_json").glob("*_interweaved.json")):
        person = path.name[:3]
        readings = []
        for entry in json.loads(path.read_text()):
            event = entry["event"]["event_info"]
            value = event.get("status", event.get("value"))
            readings.append((event["annotations"]["startTime"], event["sensorId"], value))
        yield write_table(folder / f"{person}-readings.csv", "time,sensor,value", readings)

        labels = []
        tasks = json.loads(path.with_name(f"{person}_activity_intervals.json").read_text())
        for fragment in chain.from_iterable(tasks.values()):
            start, end = (datetime.fromtimestamp(fragment["interval"][edge] / 1000, UTC) for edge in ("start", "end"))
            labels.append((start, end, fragment["activity_type"], person))
        yield write_table(folder / f"{person}-labels.csv", "start,end,activity,actor", labels)


SETS = {
    "ordonez": lambda _: [data() / "ordonez" / f"OrdonezB_{part}.txt" for part in ("Sensors", "ADLs")],
    "adlnormal": lambda _: sorted((data() / "casas_adlnormal").glob("p*.t*")),
    "interwoven": interwoven,
}


def resident_of(name):
    with tempfile.TemporaryDirectory() as folder:
        workspace = kb.Workspace.create(Path(folder) / "home", zone="UTC")
        workspace.ingest(*SETS[name](Path(folder)))
        (resident,) = residents(workspace.homes(), spans.ALWAYS, None)
    return resident


def whole_set(resident):
    """The fold that learns from every window, and scores every window."""
    cuts, activities = ending_with(resident.home.recordings, resident.labels, statistical_length(resident.labels))
    everything = np.ones(len(activities), bool)
    return Fold(sequences(resident.home.vocabulary.domain, cuts), activities, everything, everything)


def cross_validation(resident, count):
    """Folds that each hold out some participants, or some days where there are no participants."""
    labels = resident.labels
    days = [[[day * spans.DAY, (day + 1) * spans.DAY]] for day in np.unique(labels.end // spans.DAY)]
    groups = [resident.subjects[name] for name in sorted(resident.subjects)] or days
    for number in range(count):
        held_out = spans.united(np.concatenate(groups[number::count]))
        length = statistical_length(labels.within(spans.complement(held_out)))
        cuts, activities = ending_with(resident.home.recordings, labels, length)
        ends = np.concatenate([windows.end for _, windows in cuts])
        test = spans.contain(held_out, ends - 2)
        overlaps_test = (abs(ends[:, None] - ends[test]) < length).any(axis=1)
        yield Fold(sequences(resident.home.vocabulary.domain, cuts), activities, ~overlaps_test, test)


def one_against_the_rest(fold):
    """Activities × scored windows: whether the window is truly of that activity."""
    return fold.activities[fold.test] == np.unique(fold.activities)[:, None]


def answers(model, algorithm, seconds, fold):
    """Activities × scored windows: whether the window is in the class that was learned for that activity."""
    facts = model.facts(fold.sequences)
    windows = fold.sequences.windows
    activities = np.unique(fold.activities)
    guess = np.zeros((len(activities), fold.test.sum()), bool)
    for row, activity in enumerate(activities):
        positive = fold.train & (fold.activities == activity)
        if positive.any():
            learned = learn(facts, windows[positive], windows[fold.train & ~positive], algorithm, seconds)
            guess[row] = instances(facts, learned.best[0].concept, windows[fold.test])
    return guess


def scored(truth, guess):
    """Accuracy, mean F1, and the errors as a share of those of always answering no, as text."""
    f1 = 2 * (truth & guess).sum(axis=1) / (truth.sum(axis=1) + guess.sum(axis=1))
    return f"{(truth == guess).mean():8.2%} {f1.mean():5.3f} {(truth != guess).sum() / truth.sum():6.2f}"


def pooled_score(model, algorithm, seconds, folds):
    truth = np.hstack([one_against_the_rest(fold) for fold in folds])
    guess = np.hstack([answers(model, algorithm, seconds, fold) for fold in folds])
    return scored(truth, guess)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--algorithms", nargs="+", choices=["celoe", "ocel", "beam"], default=["celoe", "ocel"])
    parser.add_argument("--seconds", type=float, default=2, help="for each activity")
    parser.add_argument("--folds", type=int, default=5, help="0 scores only the training examples")
    options = parser.parse_args()
    for name in options.sets:
        resident = resident_of(name)
        whole = whole_set(resident)
        folds = list(cross_validation(resident, options.folds))
        truth = one_against_the_rest(whole)
        length = statistical_length(resident.labels) / spans.SECOND
        print(f"\n{name}: {len(whole.activities)} windows of {length:.0f} s, {len(truth)} activities")
        print(f"{'':16} accuracy    F1 errors, as a share of those of no; on training examples | cross-validated")
        print(f"{'always no':16} {scored(truth, np.zeros_like(truth))}")
        for model, algorithm in product(map(ActivityModel, options.models), options.algorithms):
            cells = [pooled_score(model, algorithm, options.seconds, [whole])]
            if folds:
                cells.append(pooled_score(model, algorithm, options.seconds, folds))
            print(f"{model.name:9} {algorithm:6}", " | ".join(cells), flush=True)


if __name__ == "__main__":
    main()
