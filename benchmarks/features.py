"""Every feature through every interface, on simulated homes of several sizes, beside its peer. Needs no data set.

`first` is a run without build/, and in Python includes the imports that the feature needs. `again` is the next run,
and `CPU` its processor time. `MB` is the peak of the process, or of the server's largest. A run of over five seconds
is not repeated. `× peer` is the peer's time over ours. It compares Python's later run with the peer's later run, and
a command's later run, start-up included, with the peer's first. For HTTP it compares first runs, since the server
keeps its results. There, recognise is the workbench's timeline, validate its findings, and query /sparql.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import jobs
from harness import KB, command, compare, run
from jobs import HOUR, JOBS, LONG, MOMENT, QUERY
from simulated import Size, prepare

SIZES = [Size(1000), Size(100_000), Size(1_000_000), Size(100_000, sensors=500), Size(100_000, rules=1000)]
ROW = "{:10}{:9}{:>13}{:>8}{:>6}{:>9}{:>9}{:>9}{:>7}{:>9}"


class Feature(NamedTuple):
    command: list[str]
    peer: str | None = None
    peer_most: float = float("inf")  # Observations × sensors, beyond which the peer takes minutes.
    workspace: str = "full"
    changes: bool = False  # Then each run needs a workspace of its own.
    reads_rules: bool = True


FEATURES = {
    "ingest": Feature(["ingest", "../log.csv"], "polars", workspace="new", changes=True, reads_rules=False),
    "validate": Feature(["validate"], "pyshacl", 10**6),
    "compile": Feature(["compile"]),
    "learn": Feature(["learn"], "forest", 10**6, changes=True, reads_rules=False),
    "recognise": Feature(["recognise"], "forest"),
    "explain": Feature(["explain", MOMENT]),
    "evaluate": Feature(["evaluate"], "forest", 10**6, reads_rules=False),
    "impute": Feature(["impute"], changes=True, reads_rules=False),
    "query": Feature(
        ["query", QUERY, "--from", HOUR["start"], "--to", HOUR["end"]], "rdflib", 10**6, reads_rules=False
    ),
    "report": Feature(["report"]),
    "daily": Feature(["export", "--daily"]),
    "export": Feature(["export", "-o", "all.nq"]),
    "watch": Feature(["watch", "../log.csv", "--replay"]),
}


def workspaces(folder, feature):
    """One without build/ for the first run, and that for the next."""
    first, again = folder / "first", folder / "again"
    for each in (first, again):
        shutil.rmtree(each, ignore_errors=True)
        shutil.copytree(folder / feature.workspace, each)
    shutil.rmtree(first / "build")
    return [first, again if feature.changes else first]


def measure(name, interface, folder, limit):
    """The wall and CPU seconds of each run, and the peak memory."""
    roots = workspaces(folder, FEATURES[name])
    if interface != "command":
        whole = run([sys.executable, jobs.__file__, name, interface, folder / "times.json", *roots], limit=limit)
        return json.loads((folder / "times.json").read_text()), whole.megabytes
    runs = []
    for root in roots:
        if not runs or runs[0].seconds <= LONG:
            runs.append(run([*KB, *FEATURES[name].command], root, limit))
    return [each[:2] for each in runs], max(each.megabytes for each in runs)


def rows(name, size, folder, interfaces, limit):
    """The peer comes first, so that each row can give its ratio."""
    feature, theirs = FEATURES[name], None
    for interface in (feature.peer, "command", "Python", "HTTP"):
        if interface not in ("command", *JOBS[name]) or interface not in interfaces:
            continue
        if interface == feature.peer and (size.observations * size.sensors > feature.peer_most or size.rules > 10):
            continue
        cell = name, interface, f"{size.observations:,}", size.sensors, size.rules
        try:
            times, megabytes = measure(name, interface, folder, limit)
        except subprocess.TimeoutExpired:
            yield ROW.format(*cell, f"over {limit:g}", *[""] * 4)
            continue
        except subprocess.CalledProcessError as error:
            yield ROW.format(*cell, "failed", *[""] * 4) + f"\n{error.stderr}"
            continue
        (first, _), (last, cpu) = times[0], times[-1]
        ours = first if interface == "HTTP" else last
        ratio = theirs[-1 if interface == "Python" else 0][0] / ours if theirs else None
        yield ROW.format(
            *cell, f"{first:.3f}", f"{last:.3f}" * (len(times) > 1), f"{cpu:.3f}" * (interface != "HTTP"),
            f"{megabytes:.0f}", "" if ratio is None else f"{ratio:,.{2 if ratio < 10 else 0}f}",
        )  # fmt: skip
        theirs = times if interface == feature.peer else theirs


def start(folder):
    """What does not depend on a home's size."""
    typer = command([sys.executable, "-c", "import typer"], repeats=9)[0]
    compare("kb --help", command([*KB, "--help"], repeats=9)[0], "importing typer", typer)
    for name in ("recognise", "learn"):
        cache = str(folder / f"kernels of {name}")
        first, again = (run([*KB, name], root, NUMBA_CACHE_DIR=cache) for root in workspaces(folder, FEATURES[name]))
        print(f"kb {name}, first after installing: {first.seconds:.2f} s, {first.megabytes:.0f} MB", end="")
        print(f"; then {again.seconds:.2f} s", flush=True)


def main():
    names, peers = ["start", *FEATURES], {each.peer for each in FEATURES.values()} - {None}
    interfaces = ["command", "Python", "HTTP", *sorted(peers)]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--features", nargs="+", choices=names, default=names)
    parser.add_argument("--through", nargs="+", choices=interfaces, default=interfaces)
    parser.add_argument(
        "--sizes", nargs="+", type=lambda text: Size(*map(int, text.split(","))), default=SIZES,
        metavar="OBSERVATIONS[,SENSORS[,RULES]]", help="such as 1000 100000,500 100000,10,1000",
    )  # fmt: skip
    parser.add_argument("--limit", type=float, default=60, help="seconds, after which a process is stopped")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        prepare(small := Path(temporary, "small"), SIZES[0])
        if "start" in asked.features:
            start(small)
        # So that no row pays for compiling kernels.
        run([*KB, "evaluate"], small / "full")
        print(ROW.format("", "", "observations", "sensors", "rules", "first", "again", "CPU", "MB", "× peer"))
        folders = {size: Path(temporary, str(index)) for index, size in enumerate(asked.sizes)}
        for size, folder in folders.items():
            prepare(folder, size)
            jobs.write_query(folder / "full")
        for name in (name for name in FEATURES if name in asked.features):
            for size, folder in folders.items():
                if FEATURES[name].reads_rules or size.rules == SIZES[0].rules:
                    for row in rows(name, size, folder, asked.through, asked.limit):
                        print(row.rstrip(), flush=True)


if __name__ == "__main__":
    main()
