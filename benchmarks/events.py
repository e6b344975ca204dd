"""Twenty-five event rules over a million simulated readings, against ingesting those readings."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import best, compare

import kb
from kb.data.deduced import deduced
from reasoning.language.parser import parse

READINGS = 1_000_000
SENSORS = 40
EVENT = "(define-event E{n} (and {{s{n}}} (after {seconds} {{s{next}}}) (not (before {seconds} {{s{other}}}))))"
ACTION = "(define-action A{n} (and E{n} (or (after {seconds} E{next}) (before {seconds} (stops {{s{other}}})))))"


def rules(seconds):
    """Fifteen event rules and ten action rules, which all look that many seconds back and ahead."""
    lines = [
        template.format(n=n, next=n + 1, other=n + 20, seconds=seconds)
        for template, count in ((EVENT, 15), (ACTION, 10))
        for n in range(count)
    ]
    return parse("\n".join(lines))


def simulated_log():
    random = np.random.default_rng(0)
    columns = {
        "time": 1_700_000_000 + random.integers(1, 4, READINGS).cumsum(),
        "sensor": np.char.add("s", random.integers(SENSORS, size=READINGS).astype(str)),
        "value": random.choice(["on", "off"], READINGS),
        "certainty": random.uniform(0.4, 1, READINGS).round(3),
    }
    return pl.DataFrame(columns)


def recordings_from_rows(home, theory):
    """The recordings with their derived events, from a copy of the home that has nothing cached."""
    return deduced(replace(home), theory).recordings


def main(folder):
    log = folder / "log.csv"
    simulated_log().write_csv(log)
    workspaces = [kb.Workspace.create(folder / str(number), zone="UTC") for number in range(3)]
    ingest = min(best(partial(workspace.ingest, log), 1) for workspace in workspaces)
    (home,) = workspaces[-1].homes()
    for seconds in (60, 3600):
        theory = rules(seconds)
        print(f"Distances of {seconds} s: {len(deduced(home, theory).deduced.time):,} derived events")
        compare("Rules, on a loaded stream", best(partial(deduced, home, theory)), "ingest", ingest)
        whole = best(partial(recordings_from_rows, home, theory))
        compare("Stored rows to recordings with the derived events", whole, "ingest", ingest)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
