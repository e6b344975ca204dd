"""Timing, memory and printing, shared by the benchmarks. Every figure is a ratio to a peer in the same run."""

import os
import subprocess
import sys
import time
from pathlib import Path

KB = [sys.executable, "-m", "kb"]
# A child's peak memory includes that of the process it was forked from, so a small process starts it.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def data() -> Path:
    if "KB_DATA" not in os.environ:
        sys.exit("Set KB_DATA to the folder of data sets.")
    return Path(os.environ["KB_DATA"]).resolve()


def best(work, repeats=3):
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(arguments, folder=None, repeats=3, before=lambda: None):
    """The shortest wall time of a process, and its peak memory in MB."""
    runs = []
    for _ in range(repeats):
        before()
        output = subprocess.check_output([sys.executable, "-c", LAUNCHER, *map(str, arguments)], cwd=folder)
        runs.append(tuple(map(float, output.split())))
    return min(runs)


def compare(what, ours, peer, theirs):
    ratio = f"{theirs / ours:,.1f}× faster than" if ours < theirs else f"{ours / theirs:,.1f}× the time of"
    print(f"{what}: {ours:.3g} s, {ratio} {peer} ({theirs:.3g} s)", flush=True)
