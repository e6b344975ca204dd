"""Timing, memory and printing, shared by the benchmarks. Every figure is a ratio to a peer in the same run."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

KB = [sys.executable, "-m", "kb"]
# A child's peak memory includes that of the process it was forked from, so a small process starts it.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status)
"""


class Run(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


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


def run(arguments, folder=None, limit=None, **environment):
    """One process. After `limit` seconds it is stopped with its children, and `TimeoutExpired` is raised."""
    with subprocess.Popen(
        [sys.executable, "-c", LAUNCHER, *map(str, arguments)], cwd=folder, env=os.environ | environment,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, process_group=0,
    ) as process:  # fmt: skip
        try:
            output, errors = process.communicate(timeout=limit)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments, output, errors)
    return Run(*map(float, output.split()))


def command(arguments, folder=None, repeats=3, before=lambda: None):
    """The shortest wall time of a process, and its peak memory in MB."""
    runs = []
    for _ in range(repeats):
        before()
        runs.append(run(arguments, folder))
    return min(runs).seconds, min(runs).megabytes


def compare(what, ours, peer, theirs):
    ratio = f"{theirs / ours:,.1f}× faster than" if ours < theirs else f"{ours / theirs:,.1f}× the time of"
    print(f"{what}: {ours:.3g} s, {ratio} {peer} ({theirs:.3g} s)", flush=True)
