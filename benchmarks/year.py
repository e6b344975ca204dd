"""hh101's 15 days repeated to a year: learned rules against the forest's features and prediction."""

import tempfile
from pathlib import Path

import forest
import numpy as np
import polars as pl
from accuracy import HOMES, at, labelled
from harness import KB, best, command, compare, data

import kb
from kb.recognition import Recognition

with tempfile.TemporaryDirectory() as folder:
    workspace = kb.Workspace.create(folder, zone="UTC")
    workspace.ingest(data() / HOMES["hh101"][0])
    home, labels, moments = labelled(workspace)
    held = 10 * 1440
    trees = forest.fit(forest.features(home.stream, moments[:held]), at(moments[:held], labels, "Idle").astype(str))
    workspace.learn(end="2012-08-20")
    days = home.readings.select("time", sensor="source", value="word")
    pl.concat(days.with_columns(pl.col("time") + pl.duration(days=15 * n)) for n in range(1, 24)).write_csv(
        Path(folder, "year.csv")
    )
    workspace.ingest(Path(folder, "year.csv"))

    (loaded,) = workspace.recognise().recognitions
    stream, minutes = loaded.home.stream, moments[0] + 60 * np.arange(360 * 1440)
    print(f"{len(stream.time):,} events, {len(minutes):,} minutes")
    theirs = best(lambda: trees.predict(forest.features(stream, minutes)), 2)

    def from_memory():
        del loaded.home.__dict__["recordings"]  # Or the sensors' states would be folded only once.
        return Recognition(loaded.home, loaded.model).instances

    assert loaded.instances.height
    compare("Events in memory to instances", best(from_memory, 5), "the forest", theirs)
    compare("Workspace.recognise, from disk", best(lambda: workspace.recognise().instances, 5), "the forest", theirs)
    seconds, megabytes = command([*KB, "recognise", "-o", "timeline.csv"], folder)
    compare(f"kb recognise ({megabytes:.0f} MB)", seconds, "the forest in process", theirs)
