"""Twenty-five event rules over a million simulated readings, against ingesting those readings."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from harness import best, compare

import kb
from kb.data.deduced import deduced
from reasoning.language.parser import parse

READINGS, SENSORS = 1_000_000, 40


def rules(seconds):
    events = "(define-event E{0} (and {{s{0}}} (after {3} {{s{1}}}) (not (before {3} {{s{2}}}))))"
    actions = "(define-action A{0} (and E{0} (or (after {3} E{1}) (before {3} (stops {{s{2}}})))))"
    kinds = [(events, n) for n in range(15)] + [(actions, n) for n in range(10)]
    return parse("\n".join(kind.format(n, n + 1, n + 20, seconds) for kind, n in kinds))


random = np.random.default_rng(0)
log = pl.DataFrame({
    "time": 1_700_000_000 + random.integers(1, 4, READINGS).cumsum(),
    "sensor": np.char.add("s", random.integers(SENSORS, size=READINGS).astype(str)),
    "value": random.choice(["on", "off"], READINGS),
    "certainty": random.uniform(0.4, 1, READINGS).round(3),
})  # fmt: skip

with tempfile.TemporaryDirectory() as folder:
    log.write_csv(file := Path(folder, "log.csv"))
    times = []
    for _ in range(3):
        shutil.rmtree(Path(folder, "workspace"), ignore_errors=True)
        workspace = kb.Workspace.create(Path(folder, "workspace"), zone="UTC")
        times.append(best(lambda workspace=workspace: workspace.ingest(file), 1))
    (home,) = workspace.homes()
    for seconds in (60, 3600):
        theory = rules(seconds)
        print(f"Distances of {seconds} s: {len(deduced(home, theory).deduced.time):,} derived events")
        compare("Rules, on a loaded stream", best(lambda theory=theory: deduced(home, theory)), "ingest", min(times))
        whole = best(lambda theory=theory: deduced(replace(home), theory).recordings)
        compare("Stored rows to recordings with the derived events", whole, "ingest", min(times))
