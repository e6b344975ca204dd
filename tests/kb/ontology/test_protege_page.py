"""The examples in docs/protege.md print what the page shows."""

import pytest
from helpers.homes import NIGHT, PREFIXES, tell
from helpers.manual import blocks, follow
from helpers.owl_api import needs_java

import kb

VALIDATING, REASONING, COMPARING = blocks("docs/protege.md", "console")
NAPS = PREFIXES + ":Nap a owl:Class ; rdfs:subClassOf :Rest, :Work . :Rest owl:disjointWith :Work ."


@pytest.fixture
def naps(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kb.convert(write(NAPS, "naps.ttl"), "naps.owl")
    write(NAPS.replace(", :Work", ""), "mended.ttl")


def test_a_mistyped_class(workspace, write, run, monkeypatch):
    workspace.ingest(write(NIGHT + "2024-03-02 10:00:00,plug,6\n"))
    tell(workspace, "h:plug a sensor:PowerSensr .")
    follow(VALIDATING, run, monkeypatch)


@needs_java
def test_a_contradiction(naps, run, monkeypatch):
    follow(REASONING, run, monkeypatch)


def test_a_difference(naps, run):
    command, *shown = COMPARING.splitlines()
    assert run(*command.split()[2:]).out.splitlines() == shown
