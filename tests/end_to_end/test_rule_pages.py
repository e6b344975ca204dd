"""The examples on the manual's pages about rules, the decoder, `kb ask` and `kb describe`."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers.manual import ROOT, blocks, follow

import kb
from reasoning.recognition.kernels import best_path


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def table_rows(page, pattern):
    return re.findall(rf"(?m)^\| {pattern} \|", (ROOT / page).read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def first_rule(run, monkeypatch):
    making, running = blocks("docs/rules.md", "console")
    follow(making, run, monkeypatch)
    save("night.csv", blocks("docs/rules.md", "csv")[0])
    save("rules/snacks/snacks.fdl", *blocks("docs/rules.md", "lisp"))
    follow(running, run, monkeypatch)
    return kb.Workspace()


def test_the_first_rule_alone_and_beside_the_starter(first_rule):
    assert first_rule.recognise(model="snacks").instances["activity"].to_list() == ["MidnightSnack"] * 2
    Path("rules/snacks/snacks.fdl").rename("rules/home/snacks.fdl")
    assert "MidnightSnack" in first_rule.recognise().instances["activity"]


def test_joining_fragments(first_rule, run, monkeypatch):
    save("rules/snacks/model.toml", *blocks("docs/decoder.md", "toml"))
    follow(*blocks("docs/decoder.md", "console"), run, monkeypatch)


@pytest.mark.parametrize(("windows", "won"), [(1, 0), (2, 2)])
def test_an_interruption_must_pay_for_two_changes(windows, won):
    degrees = np.array([[1, 0]] * 3 + [[0.5, 0.65]] * windows + [[1, 0]] * 3, np.float32)
    assert best_path(degrees, 10.0, np.zeros(2), np.ones(2), 30, np.zeros(3)).sum() == won


def test_the_degrees_of_uncertain_readings(workspace, write):
    workspace.ingest(write(blocks("docs/rules.md", "csv")[1]))
    rows = table_rows("docs/rules.md", r"`(\(.*\))` \| ([\d.]+)")
    assert len(rows) == 5
    for concept, degree in rows:
        rules = "(define-fuzzy-logic zadeh) (define-primitive-concept Tried Activity) (define-concept Idle *bottom*)"
        save("rules/tried/tried.fdl", f"{rules} (define-concept Tried {concept})")
        instances = workspace.recognise(model="tried").instances
        assert instances["degree"].sum() == pytest.approx(float(degree)), concept


def test_asking(run, monkeypatch):
    (text,) = blocks("docs/ask.md", "lisp")
    save("cup.fdl", text)
    follow(*blocks("docs/ask.md", "console"), run, monkeypatch)
    save("cup.fdl", text.replace("min-instance? cup Kitchenware", "min-instance? cup Kitchenwear"))
    assert run("ask", "cup.fdl").err.startswith(*blocks("docs/ask.md", "text"))


def test_what_ask_refuses(run):
    statements = table_rows("docs/ask.md", r"[^|`]+ \| `(\(.*\))`")
    assert len(statements) == 4
    for statement in statements:
        save("refused.fdl", f"{statement} (sat?)")
        outcome = run("ask", "refused.fdl")
        assert outcome.code == 2
        assert re.search("refused.fdl:1.* (reasoner|solver)", outcome.err)


def test_describing_mothers(run, monkeypatch):
    save("family.ttl", *blocks("docs/describe.md", "turtle"))
    save("mothers.txt", "ann\nbea\n")
    save("others.txt", "carl\ndora\nemil\n")
    follow(*blocks("docs/describe.md", "console"), run, monkeypatch)
