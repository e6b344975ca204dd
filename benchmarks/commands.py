"""Whole commands on a simulated million-row log, against polars and typer alone. Needs no data set."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import KB, best, command, compare

import kb

PLACES = ["fridge door", "bed pressure", "sofa pressure", "toilet flush", "front door", "kitchen motion"]


def write_log(path, rows, sensors=30, days=365):
    random = np.random.default_rng(0)
    names = pl.Series([f"{PLACES[i % len(PLACES)]} {i}" for i in range(sensors)])
    start = random.integers(0, days * 86400, rows // 2)
    times = np.r_[start, start + random.integers(1, 120, len(start))]
    table = pl.DataFrame({
        "time": pl.from_epoch(pl.Series(1_700_000_000 + times)).dt.to_string("%F %T"),
        "sensor": names.gather(np.tile(random.integers(0, sensors, len(start)), 2)),
        "value": np.repeat(["on", "off"], len(start)),
    })  # fmt: skip
    table.sort("time").write_csv(path)


if __name__ == "__main__":
    compare(
        "kb --help",
        command([*KB, "--help"], repeats=9)[0],
        "importing typer",
        command([sys.executable, "-c", "import typer"], repeats=9)[0],
    )
    with tempfile.TemporaryDirectory() as temporary:
        log, home = Path(temporary, "log.csv"), Path(temporary, "home")
        write_log(log, 1_000_000)
        workspace = kb.Workspace.create(home, zone="UTC")
        print("kb validate, new workspace: {:.2f} s, {:.0f} MB".format(*command([*KB, "validate"], home)))
        polars = "import polars as pl; pl.read_csv('log.csv', try_parse_dates=True).write_parquet('log.parquet')"
        ours = command([*KB, "ingest", log], home, before=lambda: shutil.rmtree(home / "data"))
        compare(
            f"kb ingest, a million rows ({ours[1]:.0f} MB)",
            ours[0],
            "polars",
            command([sys.executable, "-c", polars], temporary)[0],
        )
        for arguments in (
            ["recognise"],
            ["explain", "2024-03-01T12:00"],
            ["export", "--daily"],
            ["report"],
            ["validate"],
        ):
            print("kb {}, a year: {:.2f} s, {:.0f} MB".format(arguments[0], *command([*KB, *arguments], home)))
        print(f"The report: {(home / 'build/report.html').stat().st_size / 1e6:.1f} MB")
        print(f"Compiling the starter: {best(workspace.compile):.3f} s")
        print("kb compile: {:.2f} s, {:.0f} MB".format(*command([*KB, "compile"], home)))
