"""The manual's examples run as printed."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from homes import model

import kb
from kb.simulation import Simulation

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"))


def test_the_readmes_commands(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    home = Simulation(days=3, seed=0)
    for line in blocks("README.md", "sh")[1].replace("&&", "\n").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*arguments)
            home.readings.write_csv("readings.csv")
            home.labels.write_csv("labels.csv")
        else:
            assert run(*arguments).code == 0, line


@pytest.mark.parametrize("code", blocks("docs/commands.md", "python"), ids=range(2))
def test_python_examples(tmp_path, monkeypatch, code):
    monkeypatch.chdir(tmp_path)
    exec(code, scope := {})
    assert "rules" in scope or scope["timeline"].instances.height


def test_rule_examples(workspace, write):
    rules, question = blocks("docs/rules.md", "lisp")
    workspace.ingest(write("time,sensor\n2024-03-02 02:00:10,fridge\n2024-03-02 14:00:10,fridge\n"))
    assert workspace.recognise(model=model(workspace, rules)).instances["activity"].to_list() == ["MidnightSnack"]
    assert kb.ask(write(question, "question.fdl"))[0].answer == 0.8


def test_the_first_workspace_format_still_opens(tmp_path):
    """The fixture is simulated, and was written by release 0.1.0."""
    shutil.unpack_archive(ROOT / "tests/workspace-format-1.tar.xz", tmp_path, filter="data")
    workspace = kb.Workspace(tmp_path)
    assert workspace.validate().conforms
    assert [(home.readings.height, home.labels.height) for home in workspace.homes()] == [(11, 2)]
    assert set(workspace.recognise().instances["activity"]) == {"Sleep", "Shower"}
