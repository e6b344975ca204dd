"""cq1 to cq9 over one hour of a million simulated readings, against rdflib on 100,000 of them.

Usage: sparql.py [QUERY…], which names the queries that rdflib runs.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import KB, best, compare, run
from rdflib import Graph

import kb
from kb.sparql.dataset import pieces
from kb.sparql.queries import query_text
from kb.sparql.scope import Scope

READINGS = 1_000_000
HOUR = {"start": "2024-01-10T12:00", "end": "2024-01-10T13:00"}
QUERIES = [f"cq{number}" for number in range(1, 10)]
PEER_QUERIES = QUERIES[:5]  # rdflib's joins for the others take far longer.


def simulated_log():
    """Thirty sensors that go on and off in turn, from 2024."""
    random = np.random.default_rng(0)
    milliseconds = 1_704_067_200_000 + random.integers(1, 60_000, READINGS).cumsum()
    log = pl.DataFrame({"time": milliseconds, "sensor": random.integers(0, 30, READINGS)})
    is_on = pl.int_range(pl.len()).over("sensor") % 2 == 0
    return log.with_columns(
        pl.col("time").cast(pl.Datetime("ms")),
        sensor=pl.format("M{}", "sensor"),
        value=pl.when(is_on).then(pl.lit("on")).otherwise(pl.lit("off")),
    )


def workspace_with(folder, log):
    workspace = kb.Workspace.create(folder, zone="UTC")
    log.write_csv(folder / "log.csv")
    workspace.ingest(folder / "log.csv")
    return workspace


def warm_seconds(workspace, name):
    """The seconds of a query whose snapshot exists. Prints them beside those of a command that must build it."""
    shutil.rmtree(workspace.root / "build/snapshots", ignore_errors=True)
    cold = run([*KB, "query", name, "--from", HOUR["start"], "--to", HOUR["end"]], workspace.root)
    warm = best(lambda: workspace.query(name, **HOUR).table, 5)
    print(f"{name}: cold command {cold.seconds:.2f} s, {cold.megabytes:.0f} MB; warm {warm:.3f} s", flush=True)
    return warm


def main(folder, peer_queries):
    log = simulated_log()
    large = workspace_with(folder / "large", log)
    small = workspace_with(folder / "small", log.head(100_000))
    ours = {name: warm_seconds(large, name) for name in QUERIES}

    # rdflib gets only the triples that the queries read.
    triples = b"".join(text for _, text in pieces(Scope(small.root), ["states"]))
    graph = Graph().parse(data=triples, format="nt")
    for name in peer_queries:
        text = query_text(name, Scope(small.root, **HOUR)).whole
        start = time.perf_counter()
        rows = list(graph.query(text))
        compare(name, ours[name], "rdflib", time.perf_counter() - start)
        assert len(rows) == large.query(name, **HOUR).table.height


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), sys.argv[1:] or PEER_QUERIES)
