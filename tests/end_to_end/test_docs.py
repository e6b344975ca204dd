"""The manual's examples run as printed."""

import pkgutil
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import typer
from helpers.homes import NIGHT, tell
from helpers.manual import ROOT, blocks, follow

import kb
import perception
import reasoning
from kb.cli import app
from kb.simulation.home import Simulation


def test_the_readmes_commands(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    home = Simulation(days=3, seed=0)
    for line in blocks("README.md", "sh")[2].replace("&&", "\n").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*arguments)
            home.readings.write_csv("readings.csv")
            home.labels.write_csv("labels.csv")
        else:
            assert run(*arguments).code == 0, line


def commands(page):
    """The arguments of each kb command on a page."""
    typed = [line[2:] for block in blocks(page, "console") for line in block.splitlines() if line.startswith("$ ")]
    script = "\n".join(blocks(page, "sh") + typed)
    return [
        shlex.split(line, comments=True) for line in re.findall(r"(?m)(?:^|[|&] )kb ((?:'[^']*'|[^&|\n])*)", script)
    ]


def test_every_command_in_the_manual_parses():
    every = [command for page in ("README.md", *(ROOT / "docs").glob("*.md")) for command in commands(page)]
    for name, *arguments in every:
        typer.main.get_command(app).commands[name].make_context(name, arguments)
    assert len(every) > 50


@pytest.mark.parametrize(("page", "first"), [("protege", 1), ("evidence", 1)])
def test_commands_that_need_only_a_home(workspace, write, run, page, first):
    home = Simulation(days=4, seed=0)
    workspace.ingest(
        write(NIGHT, "night.csv"), write(home.readings.write_csv()), write(home.labels.write_csv(), "labels.csv")
    )
    assert [run(*command).code for command in commands(f"docs/{page}.md")[:first]] == [0] * first


@pytest.mark.parametrize("page", ["commands", "adl-mining"])
def test_the_opening_example(tmp_path, monkeypatch, run, page):
    monkeypatch.chdir(tmp_path)
    follow(blocks(f"docs/{page}.md", "console")[0], run, monkeypatch)


def test_the_example_without_rdf():
    *lines, last = blocks("docs/describe.md", "python")[0].splitlines()
    exec("\n".join(lines), scope := {})
    assert list(eval(last, scope)) == [True, True, False]


def test_the_public_names_load():
    for package in (kb, reasoning, perception):
        assert [getattr(package, name).__name__ for name in package.__all__] == package.__all__


def test_the_example_of_an_edit(workspace, write):
    workspace.ingest(
        write("time,sensor,value\n2024-03-02 10:00,plug,6\n2024-03-02 10:05,plug,4\n2024-03-02 10:06,oven,on")
    )
    workspace.ingest(write("start,end,activity\n2024-03-02 10:00,2024-03-02 10:05,Brunch", "labels.csv"))
    tell(workspace, *blocks("docs/protege.md", "turtle"))
    (home,) = workspace.homes()
    assert (home.bound_labels["activity"].item(), home.vocabulary.sensor("home", "plug").above) == ("Lunch", 5)
    assert workspace.validate().conforms


def test_the_commands_for_many_homes(workspace, write, run):
    Path("logs").mkdir()
    for name in ("north.csv", "logs/a.csv", "logs/b.csv"):
        Path(name).write_text(NIGHT)
    Path("all.csv").write_text("time,sensor,house\n2024-03-02 10:00,bed,c\n2024-03-02 10:00,bed,d")
    for line in blocks("docs/fleets.md", "sh")[0].replace("logs/*", "logs/a.csv logs/b.csv").splitlines():
        assert run(*shlex.split(line, comments=True)[1:]).code == 0
    assert [home.name for home in workspace.homes()] == ["a", "b", "c", "d", "north"]


def test_the_first_workspace_format_still_opens(tmp_path):
    """The fixture is simulated, and was written by release 0.1.0."""
    subprocess.run(["tar", "-xf", ROOT / "tests/end_to_end/workspace-format-1.tar.xz", "-C", tmp_path], check=True)
    workspace = kb.Workspace(tmp_path)
    assert workspace.validate().conforms
    assert [(home.readings.height, home.labels.height) for home in workspace.homes()] == [(11, 2)]
    assert set(workspace.recognise().instances["activity"]) == {"Sleep", "Shower"}


def test_the_tutorial(tmp_path, monkeypatch, run, write):
    monkeypatch.chdir(tmp_path)
    follow("".join(blocks("docs/tutorial.md", "console")), run, monkeypatch)
    assert run("ingest", write(*blocks("docs/tutorial.md", "csv"))).code == 0
    rules = shutil.copytree("rules/learned-1", Path("rules/edited")) / "rules.fdl"
    term = blocks("docs/tutorial.md", "lisp")[0].splitlines()[1]
    rules.write_text(rules.read_text(encoding="utf-8").replace(term, ""), encoding="utf-8")
    validated, compared, scored = (
        run(*shlex.split(line)[1:]) for line in blocks("docs/tutorial.md", "sh")[0].splitlines()
    )
    assert (validated.code, scored.code) == (0, 0)
    assert "shower_flow_stops_in_the_next_30_minutes" in compared.out


def test_links_and_modules_in_the_manual_exist():
    for page in (*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")):
        text = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text):
            target = page.parent / file if file else page
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor else []
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ], (page.name, anchor)
        for module in re.findall(r"`((?:reasoning|perception)\.[a-z_.]+|kb(?:\.[a-z_]+){2})`", text):
            assert pkgutil.resolve_name(module), (page.name, module)


def test_the_examples_for_mining(tmp_path, monkeypatch, run):
    kb.demo(tmp_path, days=4)
    monkeypatch.chdir(tmp_path)
    for line in blocks("docs/adl-mining.md", "sh")[0].splitlines():
        assert run(*shlex.split(line)[1:]).code == 0, line


def test_the_index_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text(encoding="utf-8")))
    assert listed == {page.name for page in (ROOT / "docs").glob("*.md")}
