"""SemImput's protocols, each leaving one day out. Usage: semimput.py [ucami] [ordonez] [deleted] [speed]"""

import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
from harness import KB, command, compare, data
from public_homes import files_of

import kb
from kb.data.imputed import imputer
from kb.data.residents import residents
from kb.learning.folds import folds
from kb.learning.training import Training
from kb.models.model import all_models, model_named
from reasoning import spans
from reasoning.evaluation import run_fold, scores
from reasoning.homes.event_state import State
from reasoning.homes.segmentation import Segmentation
from reasoning.homes.states import States
from reasoning.homes.windows import Windows
from reasoning.imputation.imputer import Imputer

SLOT = 30 * spans.SECOND


def slots():
    """The start and the true labels of each of the Cup's training slots."""
    for line in (data() / "ucami/time-slots training.csv").read_text(encoding="utf-8-sig").splitlines():
        first, *cells = line.split(";")
        if first.startswith("Time"):
            names = cells
        elif first and not first.endswith(".csv"):
            start = datetime.strptime(first, "%Y/%m/%d %H:%M:%S").replace(tzinfo=UTC).timestamp()
            labels = [name for name, cell in zip(names, cells, strict=True) if cell == "TRUE"]
            yield int(start) * spans.SECOND, labels or ["Idle"]


def slot_accuracy(workspace, method, imputing):
    """The percentage of slots whose one answer is among their labels. Where there is no data, the answer is Idle."""
    (home,) = workspace.homes()
    (resident,) = residents([home], spans.ALWAYS, None)
    training = Training(method, starter=model_named(all_models(workspace.root), "ucami"))
    answers = {}
    for fold in folds(resident, "day", None, training):
        recordings = list(map(imputer(home, fold.train).filled, home.recordings)) if imputing else home.recordings
        _, decoder, recogniser = training.learn(home.vocabulary, recordings, resident.labels.within(fold.train))
        for recording in recordings:
            windows = Windows.by_clock(recording.start, recording.end, SLOT)
            if spans.contain(fold.test, windows.middle).any():
                path = decoder.decode(
                    recogniser.window_degrees(recording, windows), windows, recogniser.activities
                ).path
                names = [home.spellings.get(recogniser.activities[index], "Idle") for index in path.clip(0)]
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
    hits = confusion[:, 1:].diagonal()
    actual = confusion.sum(axis=1)
    claimed = confusion[:, 1:].sum(axis=0)
    f1 = 2 * hits / (actual + claimed).clip(1)
    return 100 * np.array([evaluation.accuracy, evaluation.macro_f1, hits.sum() / actual.sum(), f1[actual > 0].mean()])


def ordonez(folder):
    for name in ("Ordóñez A", "Ordóñez B"):
        workspace = kb.Workspace.create(f"{folder}/{name}", zone="UTC")
        workspace.ingest(*files_of(name))
        workspace.impute()
        figures = shares(workspace.evaluate(split="day", method="ann"))
        print(
            "{}, imputed network: {:.1f} / {:.1f}; without idle time {:.1f} / {:.1f}".format(name, *figures), flush=True
        )


def minutes_on(recording, moments, sensors):
    """Sensors × minutes: whether the sensor is on in the middle of the minute, or goes on during it."""
    states = States.of(recording.stream, recording.end)
    intervals = np.column_stack([states.start, states.until])
    rows = []
    for sensor in sensors:
        of_sensor = states.sensor == sensor
        is_on = spans.contain(spans.united(intervals[of_sensor]), moments)
        openings = states.start[of_sensor & (states.opening >= 0)]
        rows.append(is_on | np.isin(moments // spans.MINUTE, openings // spans.MINUTE))
    return np.array(rows)


def without_durations(recording):
    """The recording as it is without any imputation: an on reading says nothing of the time after it."""
    stream = recording.stream
    on = stream[np.flatnonzero(stream.state == State.ON)]
    off = replace(on, time=on.time + 1, state=np.zeros_like(on.state))
    return replace(recording, stream=stream.merged(off))


def deleted(folder):
    """Prints what imputation recovers when each on and off of Ordóñez B is lost at random. Holdout, three seeds."""
    workspace = kb.Workspace.create(folder, zone="UTC")
    workspace.ingest(*files_of("Ordóñez B"))
    (home,) = workspace.homes()
    (resident,) = residents([home], spans.ALWAYS, None)
    (whole,) = home.recordings
    training = Training("ann")
    (fold,) = folds(resident, "holdout", None, training)
    moments = Windows.by_clock(whole.start, whole.end, spans.MINUTE).middle
    moments = moments[spans.contain(fold.test, moments)]
    sensors = np.unique(whole.stream.sensor)
    sensors = sensors[minutes_on(whole, moments, sensors).any(axis=1)]
    truth = minutes_on(whole, moments, sensors)
    described = (home.vocabulary.sensor(home.name, source) for source in home.sources)
    methods = {sensor.number: set(sensor.imputation) for sensor in described}

    def measure(recording):
        """The mean F1 of the sensors' states, and the macro-F1 of the activities."""

        def fit(labels):
            _, decoder, recogniser = training.learn(home.vocabulary, [recording], labels)
            return recogniser, decoder

        states = minutes_on(recording, moments, sensors)
        recovered = 2 * (states & truth).sum(axis=1) / (states.sum(axis=1) + truth.sum(axis=1))
        outcome = run_fold(fold, fit, [recording], resident.labels, Segmentation())
        return 100 * recovered.mean(), 100 * scores(Counter(zip(outcome.truth, outcome.guess, strict=True))).macro_f1

    print("| deleted | states recovered / macro-F1: no imputation | LOCF alone | whole method |")
    for share in (0.1, 0.3, 0.5):
        runs = []
        for seed in range(3):
            kept = np.random.default_rng(seed).random(len(whole.stream.time)) >= share
            left = replace(whole, stream=whole.stream[np.flatnonzero(kept)])
            filled = Imputer(home.vocabulary.domain, methods, [left], fold.train).filled(left)
            runs.append([measure(without_durations(left)), measure(left), measure(filled)])
        cells = (f"{recovered:.1f} / {f1:.1f} |" for recovered, f1 in np.mean(runs, axis=0))
        print(f"| {share:.0%} |", *cells, flush=True)


def log_with_losses():
    """A million simulated readings of 40 sensors. A fifth of those that were sent never arrived."""
    random = np.random.default_rng(0)
    count = 625_000
    start = np.cumsum(random.exponential(50, count)) + 1.7e9
    end = start + random.exponential(15, count)
    names = pl.Series([f"{kind} {number}" for kind in ("pressure", "door", "motion", "plug") for number in range(10)])
    columns = {
        "time": pl.from_epoch(pl.Series(np.concatenate([start, end]).round().astype(int))),
        "value": np.repeat(["on", "off"], count),
        "sensor": names.gather(np.tile(random.integers(len(names), size=count), 2)),
    }
    return pl.DataFrame(columns).sample(1_000_000, seed=0).sort("time")


def speed(folder):
    log = f"{folder}/log.csv"
    log_with_losses().write_csv(log)
    root = f"{folder}/home"

    def start_afresh():
        shutil.rmtree(root, ignore_errors=True)
        kb.Workspace.create(root, zone="UTC")

    ingest, _ = command([*KB, "ingest", log], root, before=start_afresh)
    seconds, memory = command([*KB, "impute"], root, before=lambda: kb.Workspace(root).impute(remove=True))
    compare(f"kb impute on a million readings ({memory:.0f} MB)", seconds, "kb ingest", ingest)


PARTS = {"ucami": ucami, "ordonez": ordonez, "deleted": deleted, "speed": speed}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as temporary:
            PARTS[part](temporary)
