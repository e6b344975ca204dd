"""SemImput's protocols, each leaving one day out. Usage: semimput.py [ucami] [ordonez] [deleted] [speed]"""

import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
from accuracy import HOMES
from harness import KB, command, compare, data

import kb
from kb.data.imputed import imputer
from kb.data.residents import residents
from kb.learning.folds import folds
from kb.learning.training import Training
from kb.models import all_models, named
from reasoning import spans
from reasoning.evaluation import run_fold, scores
from reasoning.homes.segmentation import Segmentation
from reasoning.homes.stream import State
from reasoning.homes.windows import Windows
from reasoning.imputation.imputer import Imputer
from reasoning.imputation.segments import States

SLOT = 30 * spans.SECOND


def slots():
    """The start and the true labels of each of the Cup's training slots."""
    for line in (data() / "ucami/time-slots training.csv").read_text(encoding="utf-8-sig").splitlines():
        first, *cells = line.split(";")
        if first.startswith("Time"):
            names = cells
        elif first and not first.endswith(".csv"):
            start = datetime.strptime(first, "%Y/%m/%d %H:%M:%S").replace(tzinfo=UTC).timestamp()
            yield int(start) * spans.SECOND, [n for n, c in zip(names, cells, strict=True) if c == "TRUE"] or ["Idle"]


def slot_accuracy(workspace, method, imputing):
    """A slot is right if the one answer is among its labels. Where there is no data, the answer is Idle."""
    (home,) = workspace.homes()
    (resident,) = residents([home], spans.ALWAYS, None)
    starter, answers = named(all_models(workspace.root), "ucami"), {}
    training = Training(method, starter=starter)
    for fold in folds(resident, "day", None, training):
        recordings = list(map(imputer(home, fold.train).filled, home.recordings)) if imputing else home.recordings
        _, decoder, recogniser = training.learn(home.vocabulary, recordings, resident.labels.within(fold.train))
        for each in recordings:
            windows = Windows.by_clock(each.start, each.end, SLOT)
            if spans.contain(fold.test, windows.middle).any():
                path = decoder.decode(recogniser.evidence(each, windows), windows, recogniser.activities).path
                names = [home.spellings.get(recogniser.activities[k], "Idle") for k in path.clip(0)]
                answers |= zip(windows.start.tolist(), names, strict=True)
    return 100 * np.mean([answers.get(start, "Idle") in truth for start, truth in slots()])


def ucami(folder):
    workspace = kb.Workspace.create(folder, starter="ucami", zone="UTC")
    workspace.ingest(data() / "ucami/Data/Training")
    for method in ("rules", "ann"):
        raw, imputed = (slot_accuracy(workspace, method, imputing) for imputing in (False, True))
        print(f"UCAmI, {method}: {raw:.1f}% of slots, and {imputed:.1f}% with imputation", flush=True)


def shares(evaluation):
    """Accuracy and macro-F1 on all windows, then on those that truly have an activity: Idle is wrong there."""
    confusion = np.array(evaluation.confusion)[1:]
    hits, actual = confusion[:, 1:].diagonal(), confusion.sum(axis=1)
    f1 = (2 * hits / (actual + confusion[:, 1:].sum(axis=0)).clip(1))[actual > 0].mean()
    return 100 * np.array([evaluation.accuracy, evaluation.macro_f1, hits.sum() / actual.sum(), f1])


def ordonez(folder):
    for name in ("Ordóñez A", "Ordóñez B"):
        workspace = kb.Workspace.create(f"{folder}/{name}", zone="UTC")
        workspace.ingest(*(data() / file for file in HOMES[name]))
        workspace.impute()
        figures = shares(workspace.evaluate(split="day", method="ann"))
        print(
            "{}, imputed network: {:.1f} / {:.1f}; without idle time {:.1f} / {:.1f}".format(name, *figures), flush=True
        )


def minutes_on(recording, moments, sensors):
    states = States.of(recording.stream, recording.end)
    return np.array(
        [
            spans.contain(spans.united(np.c_[states.start, states.until][states.sensor == each]), moments)
            | np.isin(
                moments // spans.MINUTE, states.start[(states.sensor == each) & (states.opening >= 0)] // spans.MINUTE
            )
            for each in sensors
        ]
    )


def points(recording):
    """Without any imputation, an on reading says nothing of the time after it."""
    stream = recording.stream
    on = stream[np.flatnonzero(stream.state == State.ON)]
    off = replace(on, time=on.time + 1, state=0 * on.state)
    return replace(recording, stream=stream.merged(off))


def deleted(folder):
    """Each on and each off of Ordóñez B is lost at random, in training and test days alike. Holdout, three seeds."""
    workspace = kb.Workspace.create(folder, zone="UTC")
    workspace.ingest(*(data() / file for file in HOMES["Ordóñez B"]))
    (home,) = workspace.homes()
    (resident,), (whole,), training = residents([home], spans.ALWAYS, None), home.recordings, Training("ann")
    (fold,) = folds(resident, "holdout", None, training)
    moments, sensors = Windows.by_clock(whole.start, whole.end, spans.MINUTE).middle, np.unique(whole.stream.sensor)
    moments = moments[spans.contain(fold.test, moments)]
    sensors = sensors[minutes_on(whole, moments, sensors).any(axis=1)]
    truth = minutes_on(whole, moments, sensors)
    methods = {
        home.vocabulary.sensor(home.name, each).number: set(home.vocabulary.sensor(home.name, each).imputation)
        for each in home.sources
    }

    def measure(recording):
        def fit(labels):
            _, decoder, recogniser = training.learn(home.vocabulary, [recording], labels)
            return recogniser, decoder

        found, outcome = (
            minutes_on(recording, moments, sensors),
            run_fold(fold, fit, [recording], resident.labels, Segmentation()),
        )
        recovered = 2 * (found & truth).sum(axis=1) / (found.sum(axis=1) + truth.sum(axis=1))
        return 100 * recovered.mean(), 100 * scores(Counter(zip(outcome.truth, outcome.guess, strict=True))).macro_f1

    print("| deleted | states recovered / macro-F1: no imputation | LOCF alone | whole method |")
    for share in (0.1, 0.3, 0.5):
        runs = []
        for seed in range(3):
            kept = np.random.default_rng(seed).random(len(whole.stream.time)) >= share
            left = replace(whole, stream=whole.stream[np.flatnonzero(kept)])
            filled = Imputer(home.vocabulary.domain, methods, [left], fold.train).filled(left)
            runs.append([measure(each) for each in (points(left), left, filled)])
        print(f"| {share:.0%} |", *(f"{a:.1f} / {b:.1f} |" for a, b in np.mean(runs, axis=0)), flush=True)


def speed(folder):
    """A million simulated readings of 40 sensors, a fifth of which never arrived."""
    random, size = np.random.default_rng(0), 625_000
    start = np.cumsum(random.exponential(50, size)) + 1.7e9
    sensor = pl.Series([f"{kind} {n}" for kind in ("pressure", "door", "motion", "plug") for n in range(10)])
    rows = pl.DataFrame(
        {"time": np.r_[start, start + random.exponential(15, size)].round(), "value": ["on"] * size + ["off"] * size}
    )
    rows = rows.with_columns(
        pl.from_epoch(pl.col("time").cast(int)), sensor=sensor.gather(np.tile(random.integers(40, size=size), 2))
    )
    rows.sample(1_000_000, seed=0).sort("time").write_csv(log := f"{folder}/log.csv")

    def fresh():
        shutil.rmtree(root, ignore_errors=True)
        kb.Workspace.create(root, zone="UTC")

    root = f"{folder}/home"
    ingest, _ = command([*KB, "ingest", log], root, before=fresh)
    seconds, memory = command([*KB, "impute"], root, before=lambda: kb.Workspace(root).impute(remove=True))
    compare(f"kb impute on a million readings ({memory:.0f} MB)", seconds, "kb ingest", ingest)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("ucami", "ordonez", "deleted", "speed"):
        with tempfile.TemporaryDirectory() as folder:
            globals()[name](folder)
