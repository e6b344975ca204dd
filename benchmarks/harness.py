"""Timing, memory and printing, shared by the benchmarks."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

KB = [sys.executable, "-m", "kb"]
PEERS = Path(__file__).resolve().with_name("peers")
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


def data():
    """The folder of data sets."""
    if "KB_DATA" not in os.environ:
        sys.exit("Set KB_DATA to the folder of data sets.")
    return Path(os.environ["KB_DATA"]).resolve()


def best(work, repeats=3, clock=time.perf_counter):
    """The seconds of the shortest of several runs."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def best_cpu(work, repeats=3):
    """The CPU seconds of the shortest of several runs, summed over this process's threads."""
    return best(work, repeats, time.process_time)


def cpu_timed(work):
    """The result of one run, and its CPU seconds."""
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def run(arguments, folder=None, limit=None, **environment):
    """The times and memory of a process. After `limit` seconds it is stopped, and `TimeoutExpired` is raised."""
    with subprocess.Popen(
        [sys.executable, "-c", LAUNCHER, *map(str, arguments)],
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as process:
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
    fastest = min(runs)
    return fastest.seconds, fastest.megabytes


def peer_answer(python, script, *arguments, folder=None):
    """The JSON on the last line that a script in peers/ prints, when the peer's own interpreter runs it."""
    output = subprocess.check_output([Path(python).absolute(), PEERS / script, *arguments], cwd=folder)
    return json.loads(output.splitlines()[-1])


def compare(what, ours, peer, theirs):
    """Prints our seconds beside a peer's, with their ratio."""
    ratio = f"{theirs / ours:,.1f}× faster than" if ours < theirs else f"{ours / theirs:,.1f}× the time of"
    print(f"{what}: {ours:.3g} s, {ratio} {peer} ({theirs:.3g} s)", flush=True)
