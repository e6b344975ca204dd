"""The protocol of Salguero et al.: a statistical window at the end of each label, one activity against the rest.

Every window has one length, the median of the training labels. Folds hold out whole days, or whole participants.
"""

import argparse
import json
import tempfile
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

import numpy as np
from harness import data

import kb
from kb.data.residents import residents
from kb.exports.activity_models import MODELS, ActivityModel
from reasoning import spans
from reasoning.expressions.learner import instances, learn
from reasoning.learning.event_sequences import ending_with, sequences, statistical_length


def interwoven(folder):
    """The JSON as a table of readings and one of labels for each participant."""
    for path in sorted((data() / "casas_adlinterweave_json").glob("*_interweaved.json")):
        person = path.name[:3]
        events = [each["event"]["event_info"] for each in json.loads(path.read_text())]
        tasks = json.loads(path.with_name(f"{person}_activity_intervals.json").read_text())
        readings = [(e["annotations"]["startTime"], e["sensorId"], e.get("status", e.get("value"))) for e in events]
        labels = [
            (
                *(datetime.fromtimestamp(t["interval"][edge] / 1000, UTC) for edge in ("start", "end")),
                t["activity_type"],
                person,
            )
            for fragments in tasks.values()
            for t in fragments
        ]
        for name, header, rows in (
            ("readings", "time,sensor,value", readings),
            ("labels", "start,end,activity,actor", labels),
        ):
            table = folder / f"{person}-{name}.csv"
            table.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
            yield table


SETS = {
    "ordonez": lambda _: [data() / "ordonez" / f"OrdonezB_{part}.txt" for part in ("Sensors", "ADLs")],
    "adlnormal": lambda _: sorted((data() / "casas_adlnormal").glob("p*.t*")),
    "interwoven": interwoven,
}


def examples(name, folds):
    """For all labels, then for each fold: the windows, their activities, and which to learn from and to score."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = kb.Workspace.create(Path(folder) / "home", zone="UTC")
        workspace.ingest(*SETS[name](Path(folder)))
        ((home, _, labels, subjects),) = residents(workspace.homes(), spans.ALWAYS, None)
    days = [[[day * spans.DAY, (day + 1) * spans.DAY]] for day in np.unique(labels.end // spans.DAY)]
    groups = [subjects[each] for each in sorted(subjects)] or days
    for held in [None, *(spans.united(np.concatenate(groups[fold::folds])) for fold in range(folds))]:
        length = statistical_length(labels if held is None else labels.within(spans.complement(held)))
        cuts, truth = ending_with(home.recordings, labels, length)
        ends = np.concatenate([windows.end for _, windows in cuts])
        test = np.ones(len(truth), bool) if held is None else spans.contain(held, ends - 2)
        # A window that shares time with a held-out one is not learned from.
        shared = (abs(ends[:, None] - ends[test]) < length).any(axis=1)
        if held is None:
            print(f"\n{name}: {len(truth)} windows of {length / spans.SECOND:.0f} s, {len(set(truth))} activities")
        yield sequences(home.vocabulary.domain, cuts), truth, test if held is None else ~shared, test


def answers(model, algorithm, seconds, found, truth, train, test):
    """Activities × scored windows: what is true, and what each activity's class says."""
    facts, windows, kinds = model.facts(found), found.windows, np.unique(truth)
    said = np.zeros((len(kinds), test.sum()), bool)
    for row, kind in zip(said, kinds, strict=True):
        if (own := train & (truth == kind)).any():
            best = learn(facts, windows[own], windows[train & ~own], algorithm, seconds).best[0]
            row[:] = instances(facts, best.concept, windows[test])
    return np.array([truth[test] == kinds[:, None], said])


def scored(true, said):
    f1 = 2 * (true & said).sum(axis=1) / (true.sum(axis=1) + said.sum(axis=1))
    return f"{(true == said).mean():8.2%} {f1.mean():5.3f} {(true != said).sum() / true.sum():6.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--algorithms", nargs="+", choices=["celoe", "ocel", "beam"], default=["celoe", "ocel"])
    parser.add_argument("--seconds", type=float, default=2, help="for each activity")
    parser.add_argument("--folds", type=int, default=5, help="0 scores only the training examples")
    options = parser.parse_args()
    for name in options.sets:
        parts = list(examples(name, options.folds))
        print(f"{'':16} accuracy    F1 errors, as a share of those of no; on training examples | cross-validated")
        true = parts[0][1] == np.unique(parts[0][1])[:, None]
        print(f"{'always no':16} {scored(true, np.zeros_like(true))}")
        for model, algorithm in product(map(ActivityModel, options.models), options.algorithms):
            whole, *held = (answers(model, algorithm, options.seconds, *part) for part in parts)
            validated = f" | {scored(*np.concatenate(held, axis=2))}" if held else ""
            print(f"{model.name:9} {algorithm:6} {scored(*whole)}{validated}", flush=True)


if __name__ == "__main__":
    main()
