"""Simulated fleets: ten million observations against one million, and two Dask workers against one.

Usage: fleet.py [sizes] [workers] [learning]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from harness import KB, run
from simulated import Size, write_logs

import kb

HOMES = 100
SENSORS = 50
TURNS = 2
OWN_FILES = f"{HOMES} homes in their own files"
STEPS = [["validate"], ["recognise", "-o", "../timeline.csv"]]


def layouts(folder, observations):
    """The arguments of kb ingest for each way in which the observations may come."""
    (folder / "one").mkdir(parents=True)
    write_logs(folder / "one", Size(observations, SENSORS))
    for number in range(HOMES):
        home = folder / "homes" / str(number)
        home.mkdir(parents=True)
        write_logs(home, Size(observations // HOMES, SENSORS), seed=number + 1)
    homes = sorted(folder.glob("homes/*"))
    logs = (pl.scan_csv(home / "log.csv").with_columns(home=pl.lit(home.name)) for home in homes)
    pl.concat(logs).sink_csv(folder / "all.csv")
    return {
        "one home": [folder / "one/log.csv"],
        f"{HOMES} homes in one file": [folder / "all.csv"],
        OWN_FILES: ["--homes", *homes],
    }


def pipeline(root, files, steps, *options):
    """The runs of kb ingest and of each further step, in a new workspace."""
    shutil.rmtree(root, ignore_errors=True)
    kb.Workspace.create(root, zone="UTC")
    return [run([*KB, *step, *options], root) for step in (["ingest", *files], *steps)]


@contextmanager
def cluster(folder, workers):
    """The address of a Dask scheduler. Each worker has one core, as one machine of several would have its own."""
    file = folder / "scheduler.json"
    file.unlink(missing_ok=True)
    options = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    dask = [sys.executable, "-m", "dask"]
    commands = [[*dask, "scheduler", "--port", "0"]]
    for core in sorted(os.sched_getaffinity(0))[:workers]:
        commands.append(["taskset", "-c", str(core), *dask, "worker", "--no-nanny", "--nthreads", "1"])
    with ExitStack() as stack:
        for command in commands:
            process = stack.enter_context(subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        time.sleep(5)
        yield json.loads(file.read_text())["address"]


def compare_sizes(root, small, large):
    for layout in small:
        few = pipeline(root, small[layout], STEPS)
        many = pipeline(root, large[layout], STEPS)
        ratio = sum(step.seconds for step in many) / sum(step.seconds for step in few)
        steps = ", ".join(f"{step.seconds:.1f} s in {step.megabytes:.0f} MB" for step in many)
        print(f"{layout}: ingest, validate, recognise {steps}; {ratio:.1f}× a million's time")


def compare_workers(root, files, steps):
    """Prints each step's best time with one worker and with two. They take turns, since a machine's speed drifts."""
    seconds = {1: [], 2: []}
    for count in [1, 2] * TURNS:
        with cluster(root.parent, count) as address:
            pipeline(root, files[:5], steps, "--scheduler", address)  # So that the workers have imported everything.
            runs = pipeline(root, files, steps, "--scheduler", address)
        seconds[count].append([step.seconds for step in runs])
    with_one = np.min(seconds[1], axis=0)
    with_two = np.min(seconds[2], axis=0)
    names = ["ingest", *(step[0] for step in steps)]
    rows = [*zip(names, with_one, with_two, strict=True), ("in all", with_one.sum(), with_two.sum())]
    for name, one, two in rows:
        print(f"{name}: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f}×")


def main(folder, parts):
    root = folder / "workspace"
    small = layouts(folder / "small", 10**6)
    large = layouts(folder / "large", 10**7)
    if "sizes" in parts:
        compare_sizes(root, small, large)
    if "workers" in parts:
        compare_workers(root, large[OWN_FILES], STEPS)
    if "learning" in parts:
        compare_workers(root, small[OWN_FILES], [["evaluate"]])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), sys.argv[1:] or ["sizes", "workers", "learning"])
