"""kb watch on hh101 with learned rules, against recognising the whole home again for each reading."""

import json
import subprocess
import tempfile
import time
from threading import Thread

import numpy as np
import polars as pl
import psutil
from accuracy import HOMES
from harness import KB, best, compare, data

import kb

PASSES = 64  # Over the home's 15 days, in the long run.

with tempfile.TemporaryDirectory() as folder:
    workspace = kb.Workspace.create(folder, zone="UTC")
    workspace.ingest(*(data() / file for file in HOMES["hh101"]))
    workspace.learn()
    batch = best(lambda: workspace.recognise().instances)
    rows = workspace.homes()[0].readings.sort("time", maintain_order=True).select("time", sensor="source", value="word")
    period = rows["time"].max() - rows["time"].min()

    def again(count):
        return rows.with_columns(pl.col("time") + count * period).write_csv(include_header=False)

    def started():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen([*KB, "watch", "-"], cwd=folder, **pipes)

    def send(watch, text):
        """Until the provisional result for its last reading has come back."""
        watch.stdin.write(text)
        watch.stdin.flush()
        while json.loads(watch.stdout.readline())["status"] != "provisional":
            pass

    watch, lines, delays = started(), again(1).splitlines(keepends=True), []
    for line in lines[:6000]:
        start = time.perf_counter()
        send(watch, line)
        delays.append(time.perf_counter() - start)
        time.sleep(0.005)
    watch.communicate("".join(lines[6000:]))
    print(
        "reading to provisional result, through a pipe: median {:.1f} ms, 99th percentile {:.1f} ms".format(
            *1e3 * np.quantile(delays[10:], [0.5, 0.99])
        )
    )
    compare("the 99th percentile", np.quantile(delays[10:], 0.99), "recognising the home again", batch)

    def sustained(first, count):
        """A watcher's start, and its memory in MB after each pass over the readings."""
        began, memory = time.perf_counter(), []
        watch = started()
        send(watch, again(first).partition("\n")[0] + "\n")
        own, ready = psutil.Process(watch.pid), time.perf_counter()
        stored = first * rows.height
        print(f"start on {stored:,} stored readings: {ready - began:.1f} s, {own.memory_info().rss / 2**20:.0f} MB")
        Thread(target=watch.stdout.read, daemon=True).start()
        for number in range(first, first + count):
            watch.stdin.write(again(number).partition("\n")[2] if number == first else again(number))
            memory.append(own.memory_info().rss / 2**20)
        busy = sum(own.cpu_times()[:2])
        watch.stdin.close()
        watch.wait()
        return time.perf_counter() - ready, busy, memory

    seconds, busy, memory = sustained(2, PASSES)
    readings = PASSES * rows.height
    print(f"{readings:,} readings: {readings / seconds:,.0f} a second, in {busy:.0f} s of processor time")
    for done in (PASSES // 16, PASSES // 3, PASSES):
        print(f"  after {done * rows.height:,}: {memory[done - 1]:.0f} MB; at most {max(memory[:done]):.0f} MB so far")
    sustained(2 + PASSES, 0)
