"""kb watch on hh101 with learned rules, against recognising the whole home again for each reading."""

import json
import subprocess
import time
from threading import Thread

import numpy as np
import polars as pl
import psutil
from harness import KB, best, compare
from public_homes import workspace_of

PASSES = 64  # Over the home's 15 days, in the long run.
TIMED_READINGS = 6000
WARM_UP_READINGS = 10


def lines_of_pass(readings, number):
    """The readings as lines of CSV, moved later by `number` times their span."""
    span = readings["time"].max() - readings["time"].min()
    moved = readings.with_columns(pl.col("time") + number * span)
    return moved.write_csv(include_header=False)


def start_watch(workspace):
    pipe = subprocess.PIPE
    return subprocess.Popen([*KB, "watch", "-"], cwd=workspace.root, stdin=pipe, stdout=pipe, text=True)


def send(watch, line):
    """Writes a reading, and waits until its provisional result has come back."""
    watch.stdin.write(line)
    watch.stdin.flush()
    while json.loads(watch.stdout.readline())["status"] != "provisional":
        pass


def megabytes(process):
    return process.memory_info().rss / 2**20


def latency(workspace, readings):
    """Prints the time from a reading to its result. This is pass 1; pass 0 was ingested."""
    batch = best(lambda: workspace.recognise().instances)
    watch = start_watch(workspace)
    lines = lines_of_pass(readings, 1).splitlines(keepends=True)
    delays = []
    for line in lines[:TIMED_READINGS]:
        start = time.perf_counter()
        send(watch, line)
        delays.append(time.perf_counter() - start)
        time.sleep(0.005)
    watch.communicate("".join(lines[TIMED_READINGS:]))
    median, slow = np.quantile(delays[WARM_UP_READINGS:], [0.5, 0.99])
    print(f"reading to provisional result: median {1e3 * median:.1f} ms, 99th percentile {1e3 * slow:.1f} ms")
    compare("the 99th percentile", slow, "recognising the home again", batch)


def sustained(workspace, readings, first_pass, passes):
    """The wall and CPU seconds of a watch over some passes, and its MB after each. Prints how long it took to start."""
    first_line, _, rest = lines_of_pass(readings, first_pass).partition("\n")
    start = time.perf_counter()
    watch = start_watch(workspace)
    send(watch, first_line + "\n")
    ready = time.perf_counter()
    process = psutil.Process(watch.pid)
    stored = first_pass * readings.height
    print(f"start on {stored:,} stored readings: {ready - start:.1f} s, {megabytes(process):.0f} MB")

    Thread(target=watch.stdout.read, daemon=True).start()
    memory = []
    for number in range(first_pass, first_pass + passes):
        watch.stdin.write(rest if number == first_pass else lines_of_pass(readings, number))
        memory.append(megabytes(process))
    cpu = process.cpu_times()
    watch.stdin.close()
    watch.wait()
    return time.perf_counter() - ready, cpu.user + cpu.system, memory


def main(workspace):
    workspace.learn()
    (home,) = workspace.homes()
    readings = home.readings.sort("time", maintain_order=True).select("time", sensor="source", value="word")
    latency(workspace, readings)

    seconds, cpu, memory = sustained(workspace, readings, first_pass=2, passes=PASSES)
    count = PASSES * readings.height
    print(f"{count:,} readings: {count / seconds:,.0f} a second, in {cpu:.0f} s of processor time")
    for done in (PASSES // 16, PASSES // 3, PASSES):
        print(f"  after {done * readings.height:,}: {memory[done - 1]:.0f} MB; at most {max(memory[:done]):.0f} MB")
    sustained(workspace, readings, first_pass=2 + PASSES, passes=0)


if __name__ == "__main__":
    with workspace_of("hh101") as hh101:
        main(hh101)
