"""Simulated fleets: ten million observations against one million, and two Dask workers against one."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import polars as pl
from harness import KB, run
from simulated import Size, write_logs

import kb

HOMES, SENSORS, TURNS = 100, 50, 2
STEPS = ["validate"], ["recognise", "-o", "../timeline.csv"]


def layouts(folder, observations):
    """The arguments of kb ingest for each way in which the observations may come."""
    for name, share in (("one", 1), *((f"homes/{number}", HOMES) for number in range(HOMES))):
        (folder / name).mkdir(parents=True)
        write_logs(folder / name, Size(observations // share, SENSORS), seed=len(list(folder.glob("homes/*"))))
    homes = sorted(folder.glob("homes/*"))
    logs = (pl.scan_csv(each / "log.csv").with_columns(home=pl.lit(each.name)) for each in homes)
    pl.concat(logs).sink_csv(folder / "all.csv")
    return {
        "one home": [folder / "one/log.csv"],
        f"{HOMES} homes in one file": [folder / "all.csv"],
        f"{HOMES} homes in their own files": ["--homes", *homes],
    }


def pipeline(root, files, steps=STEPS, *options):
    shutil.rmtree(root, ignore_errors=True)
    kb.Workspace.create(root, zone="UTC")
    return [run([*KB, *step, *options], root) for step in (["ingest", *files], *steps)]


@contextmanager
def cluster(folder, workers):
    """Each worker has one core, as one machine of several would have its own."""
    (file := folder / "scheduler.json").unlink(missing_ok=True)
    cores, options = sorted(os.sched_getaffinity(0)), ["--host", "127.0.0.1", "--scheduler-file", file]
    options += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*arguments, pinned=()):
            command = [*pinned, sys.executable, "-m", "dask", *arguments, *options]
            stack.callback(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)).kill)

        start("scheduler", "--port", "0")
        for core in cores[:workers]:
            start("worker", "--no-nanny", "--nthreads", "1", pinned=["taskset", "-c", str(core)])
        time.sleep(5)
        yield json.loads(file.read_text())["address"]


def sizes(root, small, large):
    for name in small:
        few, many = (pipeline(root, files[name]) for files in (small, large))
        seconds = [sum(each.seconds for each in runs) for runs in (few, many)]
        steps = ", ".join(f"{each.seconds:.1f} s in {each.megabytes:.0f} MB" for each in many)
        print(f"{name}: ingest, validate, recognise {steps}; {seconds[1] / seconds[0]:.1f}× a million's time")


def workers(root, files, steps):
    """One worker and two take turns, since a shared machine's speed drifts. The best of each counts."""
    seconds = {1: [], 2: []}
    for count in [1, 2] * TURNS:
        with cluster(root.parent, count) as address:
            pipeline(root, files[:5], steps, "--scheduler", address)  # So that the workers have imported everything.
            seconds[count].append([each.seconds for each in pipeline(root, files, steps, "--scheduler", address)])
    best = (list(map(min, zip(*runs, strict=True))) for runs in seconds.values())
    names = "ingest", *(step[0] for step in steps), "in all"
    for name, one, two in zip(names, *([*each, sum(each)] for each in best), strict=True):
        print(f"{name}: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f}×")


with tempfile.TemporaryDirectory() as temporary:
    root, parts = Path(temporary, "workspace"), sys.argv[1:] or ["sizes", "workers", "learning"]
    small, large = (layouts(Path(temporary, str(size)), size) for size in (10**6, 10**7))
    if "sizes" in parts:
        sizes(root, small, large)
    for part, files, steps in (("workers", large, STEPS), ("learning", small, [["evaluate"]])):
        if part in parts:
            workers(root, list(files.values())[-1], steps)
