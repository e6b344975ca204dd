"""Workspaces whose ontologies are of version 1.0.0, and the cache of the vocabulary across releases."""

from inspect import getfile
from pathlib import Path
from typing import get_args, get_type_hints

import pytest
from helpers.homes import tell
from rdflib import Graph

from kb.ontology import draft, vocabulary
from kb.ontology.older_versions import ADDED_ANNOTATIONS
from kb.ontology.terms import SENSOR

LOG = """time,sensor,value
2024-05-14 07:00,bed_sensor_connectivity,on
2024-05-14 08:00,fridge,on
2024-05-14 08:01,fridge,off
"""
LATER_LOG = "time,sensor,value\n2024-05-14 09:00,fridge,on\n"


@pytest.fixture
def older(workspace):
    """A workspace without the terms that version 1.1.0 added."""
    for path in (workspace.root / "ontologies").glob("*.owl"):
        graph = Graph().parse(path, format="xml")
        for term in (*ADDED_ANNOTATIONS, SENSOR.HealthChannel):
            graph.remove((term, None, None))
            graph.remove((None, term, None))
        graph.serialize(path, format="xml")
    return workspace


@pytest.fixture
def misdrafted(older, write, monkeypatch):
    """One in which the health channel was drafted as a sensor on the bed."""
    with monkeypatch.context() as patch:
        patch.setattr(draft, "with_additions", lambda ontology: ontology)
        older.ingest(write(LOG))
    assert sensors_in_use(older) == {"bed_sensor_connectivity", "fridge"}
    return older


def sensors_in_use(workspace):
    (home,) = workspace.homes()
    return {home.source_of(sensor) for sensor in home.stream.sensor}


def lints_on_the_channel(workspace):
    validation = workspace.validate()
    assert validation.conforms
    return [finding.component for finding in validation.lints if "connectivity" in finding.focus]


def test_a_new_health_channel_is_ignored_by_a_class_that_the_workspace_has(older, write):
    assert older.ingest(write(LOG)).unclassified.ignored == ["bed_sensor_connectivity"]
    assert sensors_in_use(older) == {"fridge"}
    assert lints_on_the_channel(older) == []


def test_a_misdrafted_health_channel_is_named_and_then_corrected_by_any_ingest(misdrafted, write):
    assert lints_on_the_channel(misdrafted) == ["HealthChannelInUse"]
    assert misdrafted.ingest(write(LATER_LOG, "later.csv")).unclassified.ignored == ["bed_sensor_connectivity"]
    assert sensors_in_use(misdrafted) == {"fridge"}
    assert lints_on_the_channel(misdrafted) == []


@pytest.mark.parametrize("file", ["home.owl", "ingested.owl"])
def test_a_sensor_that_the_user_has_edited_keeps_its_type(misdrafted, write, file):
    tell(misdrafted, 'h:bed_sensor_connectivity rdfs:comment "the mat itself" .', file)
    assert lints_on_the_channel(misdrafted) == []
    misdrafted.ingest(write(LATER_LOG, "later.csv"))
    assert sensors_in_use(misdrafted) == {"bed_sensor_connectivity", "fridge"}


def test_the_cache_depends_on_the_code_of_every_class_that_it_stores():
    waiting = [vocabulary.Vocabulary]
    files = set()
    for annotation in waiting:
        waiting += get_args(annotation)
        if getattr(annotation, "__module__", "").startswith(("kb.", "reasoning.", "perception.")):
            files.add(Path(getfile(annotation)))
            waiting += get_type_hints(annotation).values()
    assert {"vocabulary.py", "expectations.py"} <= {file.name for file in files}
    assert files <= set(vocabulary.release_files())


def test_a_new_release_rebuilds_the_cache(workspace, tmp_path, monkeypatch):
    code = tmp_path / "code.py"
    monkeypatch.setattr(vocabulary, "release_files", lambda: [code])
    code.write_bytes(b"old")
    cached = vocabulary.load_vocabulary(workspace.root)
    assert vocabulary.load_vocabulary(workspace.root, ontology=pytest.fail).files == cached.files
    code.write_bytes(b"new")
    assert vocabulary.load_vocabulary(workspace.root).files[""] != cached.files[""]
