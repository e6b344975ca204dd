import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import kb
from kb.cli import main

pytest_plugins = ["helpers.browsers", "helpers.servers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("KB_DATA"):
        pytest.skip("set KB_DATA to the folder of real data sets to run this")
    return Path(os.environ["KB_DATA"]).resolve()


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    made = kb.Workspace.create(tmp_path / "home", zone="UTC")
    monkeypatch.chdir(made.root)
    return made


@pytest.fixture
def write(tmp_path):
    """Writes a file outside the workspace, and returns its path."""

    def write(text, name="log.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs the command line in this process, through its real entry point."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["kb", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main()
        return Outcome(int(exit.value.code or 0), *capsys.readouterr())

    return run
