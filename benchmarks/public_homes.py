"""The public homes that the benchmarks use, and how a timeline is scored on them, minute by minute."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from harness import data
from sklearn.metrics import accuracy_score, f1_score

import kb

REFERENCE = {
    "Ordóñez A": ["ordonez/OrdonezA_Sensors.txt", "ordonez/OrdonezA_ADLs.txt"],
    "Ordóñez B": ["ordonez/OrdonezB_Sensors.txt", "ordonez/OrdonezB_ADLs.txt"],
    "Kasteren A": ["kasteren/houseA"],
    "hh101": ["casas_hh/hh101-with-locations_sliced.txt"],
    "hh112": ["casas_hh/hh112-with-locations_sliced.txt"],
}
FURTHER = {
    "hh103": ["casas_hh/hh103-with-locations-only-activations.txt"],
    "AL": ["casas_hh/AL-Smarthome_data"],
    "ARAS A": ["aras/a"],
    "ARAS B": ["aras/b"],
}
DAY_SECONDS = 86400
DAY_MINUTES = 1440


def files_of(name):
    """The paths of a public home's readings and labels."""
    return [data() / file for file in (REFERENCE | FURTHER)[name]]


@contextmanager
def workspace_of(name):
    """A temporary workspace that holds one public home."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = kb.Workspace.create(folder, zone="UTC")
        workspace.ingest(*files_of(name))
        yield workspace


def repeat_to_a_year(workspace):
    """Ingests 23 more copies of hh101's 15 days of readings, one after another."""
    (home,) = workspace.homes()
    readings = home.readings.select("time", sensor="source", value="word")
    copies = (readings.with_columns(pl.col("time") + pl.duration(days=15 * copy)) for copy in range(1, 24))
    file = Path(workspace.root, "year.csv")
    pl.concat(copies).write_csv(file)
    workspace.ingest(file)


def labelled_minutes(home, actor=None):
    """The middle of every minute of the labelled days, in seconds since 1970, and the true activity at each."""
    rows = home.labels.filter(actor=actor) if actor else home.labels
    labels = [
        (start, end, activity)
        for start, end, activity in rows["time", "end", "activity"].rows()
        if home.vocabulary.activity(activity) != "Idle"
    ]
    first_day = int(min(start for start, _, _ in labels).timestamp()) // DAY_SECONDS
    last_day = int(max(end for _, end, _ in labels).timestamp()) // DAY_SECONDS
    moments = np.arange(first_day * DAY_SECONDS + 30, (last_day + 1) * DAY_SECONDS, 60)
    return moments, values_at(moments, labels, "Idle").astype(str)


def values_at(moments, intervals, default):
    """The value of the (start, end, value) interval that holds each moment. Of two intervals, the shorter counts."""
    values = np.full(len(moments), default, object)
    for start, end, value in sorted(intervals, key=lambda interval: interval[1] - interval[0], reverse=True):
        first, after = moments.searchsorted([start.timestamp(), end.timestamp()])
        values[first:after] = value
    return values


def activities_at(moments, instances):
    """The recognised activity at each moment. A moment without one, even for lack of data, counts as idle."""
    return values_at(moments, instances["start", "end", "activity"].rows(), "Idle").astype(str)


def score(truth, guess):
    """Accuracy, and macro-F1 over the activities that truly occur, both in percent."""
    macro_f1 = f1_score(truth, guess, labels=sorted(set(truth)), average="macro")
    return 100 * accuracy_score(truth, guess), 100 * macro_f1
