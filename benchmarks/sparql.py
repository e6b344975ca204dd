"""cq1 … cq9 over one hour of a million simulated readings, against rdflib on 100,000 of them."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import KB, best, command, compare
from rdflib import Graph

import kb
from kb.sparql.dataset import pieces
from kb.sparql.queries import query_text
from kb.sparql.scope import Scope

HOUR = {"start": "2024-01-10T12:00", "end": "2024-01-10T13:00"}
PEER = sys.argv[1:] or ["cq1", "cq2", "cq3", "cq4", "cq5"]  # rdflib's joins for the others take far longer.
random = np.random.default_rng(0)
log = pl.DataFrame({"time": random.integers(1, 60_000, 10**6).cumsum(), "sensor": random.integers(0, 30, 10**6)})
log = log.with_columns(
    (pl.col("time") + 1704067200_000).cast(pl.Datetime("ms")),
    sensor=pl.format("M{}", "sensor"),
    value=pl.when(pl.int_range(pl.len()).over("sensor") % 2 == 0).then(pl.lit("on")).otherwise(pl.lit("off")),
)

with tempfile.TemporaryDirectory() as folder:
    large, small = (kb.Workspace.create(Path(folder, name), zone="UTC") for name in ("large", "small"))
    for workspace, rows in ((large, log), (small, log.head(10**5))):
        rows.write_csv(workspace.root / "log.csv")
        workspace.ingest(workspace.root / "log.csv")
    names, warm = [f"cq{number}" for number in range(1, 10)], {}
    for name in names:
        seconds, megabytes = command(
            [*KB, "query", name, "--from", HOUR["start"], "--to", HOUR["end"]], large.root, 1,
            lambda: shutil.rmtree(large.root / "build/snapshots", ignore_errors=True),
        )  # fmt: skip
        warm[name] = best(lambda name=name: large.query(name, **HOUR).table, 5)
        print(f"{name}: cold command {seconds:.2f} s, {megabytes:.0f} MB; warm {warm[name]:.3f} s", flush=True)
    # rdflib gets only the triples that the queries read.
    graph = Graph().parse(data=b"".join(text for _, text in pieces(Scope(small), ["states"])), format="nt")
    for name in PEER:
        text, theirs = query_text(name, Scope(small, **HOUR)).whole, []
        compare(name, warm[name], "rdflib", best(lambda text=text, rows=theirs: rows.extend(graph.query(text)), 1))
        assert len(theirs) == large.query(name, **HOUR).table.height
