"""hh101's 15 days repeated to a year: how long its timeline takes to open in Chromium, against the report's."""

import compileall
import shutil
import subprocess
import time
from pathlib import Path

from harness import KB, best, compare
from playwright.sync_api import sync_playwright
from public_homes import repeat_to_a_year, workspace_of

import kb


def compile_bytecode():
    """Does what installing does. A checkout has no bytecode where PYTHONDONTWRITEBYTECODE is set."""
    for package in ("kb", "perception", "reasoning"):
        compileall.compile_dir(Path(kb.__file__).parents[1] / package, quiet=1)


def seconds_to_open(page, address):
    """The seconds until the lanes are drawn."""
    start = time.perf_counter()
    page.goto(address)
    page.wait_for_function("() => document.getElementById('viewed').textContent")
    seconds = time.perf_counter() - start
    if address.startswith("http"):
        page.wait_for_selector("#findings", state="attached")
    page.goto("about:blank")  # So that the page stops asking for more.
    return seconds


def seconds_after_a_save(page, address, workspace):
    (workspace.root / "kb.toml").touch()
    return seconds_to_open(page, address)


def main(workspace, page):
    workspace.learn(end="2012-08-20")
    repeat_to_a_year(workspace)
    print(f"{workspace.homes()[0].readings.height:,} events")
    report = best(lambda: seconds_to_open(page, workspace.report().as_uri()))

    start = time.perf_counter()
    serve = [*KB, "serve", "--port", "0"]
    with subprocess.Popen(serve, cwd=workspace.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[1]
            starting = time.perf_counter() - start
            times = {
                "From typing kb serve": starting + seconds_to_open(page, address),
                "Opening the page": min(seconds_to_open(page, address) for _ in range(3)),
                "Opening it just after a save": min(seconds_after_a_save(page, address, workspace) for _ in range(3)),
            }
        finally:
            server.terminate()
    for what, seconds in times.items():
        compare(what, seconds, "writing and opening the report", report)


if __name__ == "__main__":
    compile_bytecode()
    with workspace_of("hh101") as hh101, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        main(hh101, browser.new_page())
