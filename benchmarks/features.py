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
    """A workspace without build/ for the first run, and the workspace for the next."""
    first = folder / "first"
    again = folder / "again"
    for copy in (first, again):
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(folder / feature.workspace, copy)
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
    return [(result.seconds, result.cpu) for result in runs], max(result.megabytes for result in runs)


def peer_ratio(interface, times, peer_times):
    """The peer's wall time over ours, as text. The module's docstring says which runs are compared."""
    if not peer_times:
        return ""
    ours, _ = times[0] if interface == "HTTP" else times[-1]
    theirs, _ = peer_times[-1] if interface == "Python" else peer_times[0]
    ratio = theirs / ours
    return f"{ratio:,.2f}" if ratio < 10 else f"{ratio:,.0f}"


def time_cells(interface, times):
    """The cells `first`, `again` and `CPU`. The server's processor time is not known."""
    first, _ = times[0]
    last, cpu = times[-1]
    return f"{first:.3f}", f"{last:.3f}" if len(times) > 1 else "", "" if interface == "HTTP" else f"{cpu:.3f}"


def rows(name, size, folder, interfaces, limit):
    """The table's rows for one feature and size. The peer comes first, so that each row can give its ratio."""
    feature = FEATURES[name]
    peer_is_slow = size.observations * size.sensors > feature.peer_most or size.rules > 10
    peer_times = None
    for interface in (feature.peer, "command", "Python", "HTTP"):
        if interface not in ("command", *JOBS[name]) or interface not in interfaces:
            continue
        if interface == feature.peer and peer_is_slow:
            continue
        head = name, interface, f"{size.observations:,}", size.sensors, size.rules
        try:
            times, megabytes = measure(name, interface, folder, limit)
        except subprocess.TimeoutExpired:
            yield ROW.format(*head, f"over {limit:g}", "", "", "", "")
            continue
        except subprocess.CalledProcessError as error:
            yield ROW.format(*head, "failed", "", "", "", "") + f"\n{error.stderr}"
            continue
        ratio = peer_ratio(interface, times, peer_times)
        yield ROW.format(*head, *time_cells(interface, times), f"{megabytes:.0f}", ratio)
        if interface == feature.peer:
            peer_times = times


def start_up(folder):
    """Prints the times that do not depend on a home's size."""
    typer, _ = command([sys.executable, "-c", "import typer"], repeats=9)
    ours, _ = command([*KB, "--help"], repeats=9)
    compare("kb --help", ours, "importing typer", typer)
    for name in ("recognise", "learn"):
        cache = str(folder / f"kernels of {name}")
        first, again = (run([*KB, name], root, NUMBA_CACHE_DIR=cache) for root in workspaces(folder, FEATURES[name]))
        print(f"kb {name}, first after installing: {first.seconds:.2f} s, {first.megabytes:.0f} MB", end="")
        print(f"; then {again.seconds:.2f} s", flush=True)


def parse_size(text):
    return Size(*map(int, text.split(",")))


def options():
    names = ["start", *FEATURES]
    peers = {feature.peer for feature in FEATURES.values() if feature.peer}
    interfaces = ["command", "Python", "HTTP", *sorted(peers)]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--features", nargs="+", choices=names, default=names)
    parser.add_argument("--through", nargs="+", choices=interfaces, default=interfaces)
    parser.add_argument(
        "--sizes",
        nargs="+",
        type=parse_size,
        default=SIZES,
        metavar="OBSERVATIONS[,SENSORS[,RULES]]",
        help="such as 1000 100000,500 100000,10,1000",
    )
    parser.add_argument("--limit", type=float, default=60, help="seconds, after which a process is stopped")
    return parser.parse_args()


def main():
    asked = options()
    with tempfile.TemporaryDirectory() as temporary:
        small = Path(temporary, "small")
        prepare(small, SIZES[0])
        if "start" in asked.features:
            start_up(small)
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
