"""The Python page is what the docstrings say, and each of its examples runs."""

import doctest
import inspect
import runpy
import shutil
from pathlib import Path

import pytest
from helpers.manual import ROOT, blocks

import kb

API = runpy.run_path(str(ROOT / "docs/api.py"))
NAMES = API["public_names"]()
DOCUMENTED = NAMES | {
    f"{name}.{member}": value for name, owner in NAMES.items() for member, value in API["members"](owner).items()
}


def assert_runs(example, names):
    test = doctest.DocTestParser().get_doctest(example, names, "example", None, 0)
    failures = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    outcome = runner.run(test, out=failures.append)
    assert not outcome.failed, "".join(failures)
    assert outcome.attempted, "it has no example"


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api") / "simulated"
    kb.demo(folder, days=4)
    return folder


def test_the_page_is_up_to_date():
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == API["page"](), "run python docs/api.py"


def test_the_opening_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_runs(blocks("docs/api.md", "python")[0], {})


def test_every_method_of_a_workspace_is_on_the_page():
    assert {name for name in vars(kb.Workspace) if name[0] != "_"} == set(API["members"](kb.Workspace))


@pytest.mark.parametrize("name", DOCUMENTED)
def test_example(simulated, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(simulated, "simulated")
    names = {"kb": kb, "Path": Path, "workspace": kb.Workspace("simulated")}
    if name in NAMES:
        names[name.rpartition(".")[2]] = NAMES[name]
    assert_runs(inspect.getdoc(DOCUMENTED[name]), names)
