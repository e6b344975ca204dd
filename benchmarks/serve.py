"""hh101's 15 days repeated to a year: how long its timeline takes to open in Chromium, against the report's."""

import compileall
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import polars as pl
from accuracy import HOMES
from harness import KB, best, compare, data
from playwright.sync_api import sync_playwright

import kb

# As installing does. A checkout has no bytecode where PYTHONDONTWRITEBYTECODE is set.
for package in ("kb", "perception", "reasoning"):
    compileall.compile_dir(Path(kb.__file__).parents[1] / package, quiet=1)

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    workspace = kb.Workspace.create(folder, zone="UTC")
    workspace.ingest(data() / HOMES["hh101"][0])
    workspace.learn(end="2012-08-20")
    days = workspace.homes()[0].readings.select("time", sensor="source", value="word")
    year = pl.concat(days.with_columns(pl.col("time") + pl.duration(days=15 * n)) for n in range(1, 24))
    year.write_csv(Path(folder, "year.csv"))
    workspace.ingest(Path(folder, "year.csv"))
    print(f"{year.height + days.height:,} events")
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

    def opened(address):
        """The seconds until the lanes are drawn. Leaving the page stops it from asking for more."""
        began = time.perf_counter()
        page.goto(address)
        page.wait_for_function("() => document.getElementById('viewed').textContent")
        seconds = time.perf_counter() - began
        if address.startswith("http"):
            page.wait_for_selector("#findings", state="attached")
        page.goto("about:blank")
        return seconds

    def after_a_save(address):
        Path(folder, "kb.toml").touch()
        return opened(address)

    theirs = best(lambda: opened(workspace.report().as_uri())), "writing and opening the report"
    began = time.perf_counter()
    with subprocess.Popen([*KB, "serve", "--port", "0"], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[1]
            compare("From typing kb serve", time.perf_counter() - began + opened(address), *reversed(theirs))
            compare("Opening the page", min(opened(address) for _ in range(3)), *reversed(theirs))
            compare("Opening it just after a save", min(after_a_save(address) for _ in range(3)), *reversed(theirs))
        finally:
            server.terminate()
