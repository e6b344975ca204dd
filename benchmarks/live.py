"""kb watch on hh101 with learned rules, against recognising the whole home again for each reading."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from accuracy import HOMES
from harness import KB, best, command, compare, data

import kb

with tempfile.TemporaryDirectory() as folder:
    workspace = kb.Workspace.create(folder, zone="UTC")
    workspace.ingest(*(data() / file for file in HOMES["hh101"]))
    workspace.learn()
    batch = best(lambda: workspace.recognise().instances)
    rows = workspace.homes()[0].readings.sort("time", maintain_order=True).select("time", sensor="source", value="word")
    period = rows["time"].max() - rows["time"].min()

    def again(count):
        return rows.with_columns(pl.col("time") + count * period).write_csv(include_header=False)

    watch = subprocess.Popen([*KB, "watch", "-"], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def send(text):
        """Until the provisional result for its last reading has come back."""
        watch.stdin.write(text)
        watch.stdin.flush()
        while json.loads(watch.stdout.readline())["status"] != "provisional":
            pass

    lines, delays = again(1).splitlines(keepends=True), []
    for line in lines[:6000]:
        start = time.perf_counter()
        send(line)
        delays.append(time.perf_counter() - start)
        time.sleep(0.005)
    watch.communicate("".join(lines[6000:]))
    print(
        "reading to provisional result, through a pipe: median {:.1f} ms, 99th percentile {:.1f} ms".format(
            *1e3 * np.quantile(delays[10:], [0.5, 0.99])
        )
    )
    compare("the 99th percentile", np.quantile(delays[10:], 0.99), "recognising the home again", batch)

    for first, count in ((2, 5), (7, 25)):
        Path(folder, "input.csv").write_text("".join(map(again, range(first, first + count))))
        seconds, memory = command(["sh", "-c", 'exec "$@" < input.csv', "sh", *KB, "watch", "-"], folder, repeats=1)
        readings = count * rows.height
        print(f"{readings:,} readings: {readings / seconds:,.0f} a second, start-up included, in {memory:.0f} MB")
