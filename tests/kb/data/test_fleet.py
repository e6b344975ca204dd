"""Many homes, one at a time and on a real Dask scheduler. All homes are simulated."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from helpers.homes import NIGHT, PREFIXES, rows, tell

import kb
from kb.data.fleet import Fleet
from kb.ontology.loading import load_workspace
from kb.ontology.terms import of_home
from kb.recognition.run import Recognition
from kb.simulation.home import Simulation
from kb.support import scheduler

HOMES = [f"flat{number}" for number in range(4)]
# Loaded by a worker, which then dies just before it returns its first partition of the command that `doom` names.
MORTAL = """
import os, signal, kb.support.scheduler
from pathlib import Path
def _attempt(partition, job, attempt=kb.support.scheduler._attempt):
    result = attempt(partition, job)
    try:
        Path("doom").rename(f"died-{os.getpid()}")
    except FileNotFoundError:
        return result
    os.kill(os.getpid(), signal.SIGKILL)
kb.support.scheduler._attempt = _attempt
"""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("homes")
    for seed, name in enumerate(HOMES):
        home = Simulation(days=3, seed=seed)
        (root / name).mkdir()
        home.readings.write_csv(root / name / "readings.csv")
        home.labels.write_csv(root / name / "labels.csv")
    with (root / HOMES[2] / "readings.csv").open("a") as log:
        log.write("noon,bed,on\n")
    return [root / name for name in HOMES]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, folders):
    workspace = kb.Workspace.create(tmp_path_factory.mktemp("fleet"), zone="UTC")
    workspace.ingest(*folders, homes=True)
    return workspace


@contextmanager
def dask(folder, *arguments):
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--scheduler-file", "address.json"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def address(tmp_path):
    with dask(tmp_path, "scheduler", "--port", "0") as process:
        while not ((path := tmp_path / "address.json").exists() and path.read_text().endswith("}")):
            assert process.poll() is None
            time.sleep(0.05)
        yield json.loads(path.read_text())["address"]


def test_a_worker_is_killed_in_each_command_and_nothing_differs(tmp_path, folders, fleet, address):
    (tmp_path / "mortal.py").write_text(MORTAL)
    remote = kb.Workspace(kb.Workspace.create(tmp_path / "remote", zone="UTC").root, scheduler=address)
    commands = [
        lambda workspace: [(taken.home, taken.readings, taken.labels, taken.refused) for taken in workspace.ingest(*folders, homes=True).files],
        lambda workspace: [(finding.component, finding.message) for finding in workspace.validate().lints],
        lambda workspace: workspace.recognise().instances.rows(),
        lambda workspace: repr(workspace.evaluate()),
    ]  # fmt: skip
    local = kb.Workspace.create(tmp_path / "local", zone="UTC")
    with ExitStack() as workers, ThreadPoolExecutor() as thread:

        def start():
            workers.enter_context(dask(tmp_path, "worker", "--no-nanny", "--nthreads", "1", "--preload", "mortal.py"))

        start()
        for number, command in enumerate(commands, 1):
            start()
            (tmp_path / "doom").touch()
            expected = thread.submit(command, local)
            assert command(remote) == expected.result() != []
            assert len(list(tmp_path.glob("died-*"))) == number
        (tmp_path / "bad.csv").write_text("time,sensor,value\nnoon,bed,on\n")
        with pytest.raises(kb.InputError, match=r"bad\.csv:2: no date") as raised:
            remote.ingest(os.path.relpath(tmp_path / "bad.csv"), home="flat0")
        assert raised.value.place.line == 2
    for ours, theirs in zip(remote.homes(), local.homes(), strict=True):
        assert ours.readings.equals(theirs.readings)
    parts = [sorted(path.parent.relative_to(workspace.root) for path in workspace.root.rglob("data/**/*.parquet")) for workspace in (remote, local)]  # fmt: skip
    assert parts[0] == parts[1]


def test_a_scheduler_that_cannot_work_says_why(fleet, address, run, monkeypatch):
    monkeypatch.chdir(fleet.root)
    monkeypatch.setattr(scheduler, "WAIT_SECONDS", 1)
    assert f"dask worker {address}" in run("validate", "--scheduler", address).err
    assert "no Dask scheduler answers" in run("recognise", "--scheduler", "tcp://127.0.0.1:0").err
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[dask]"' in run("evaluate", "--scheduler", address).err


def test_a_home_in_a_fleet_is_as_it_is_alone(tmp_path, folders, fleet):
    alone = kb.Workspace.create(tmp_path / "alone", zone="UTC")
    alone.ingest(folders[3])
    assert fleet.recognise().instances.filter(home=HOMES[3]).drop("home").equals(alone.recognise().instances)
    assert fleet.recognise().daily().filter(home=HOMES[3]).drop("home").equals(alone.recognise().daily())
    assert fleet.evaluate(home=HOMES[3]).macro_f1 == alone.evaluate().macro_f1
    for query in ("cq2", "cq4", "home"):
        span = {"start": "2024-04-02T07:00", "end": "2024-04-02T07:20"}
        ours, theirs = fleet.query(query, home=HOMES[3], **span).table, alone.query(query, **span).table
        assert theirs.height
        assert sorted(repr(row).replace(HOMES[3], "home") for row in ours.rows()) == sorted(map(repr, theirs.rows()))


def test_a_homes_own_vocabulary_gives_what_the_whole_does(fleet):
    apart = fleet.recognise().recognitions
    for alone, home in zip(apart, fleet.homes(), strict=True):
        assert len(alone.home.vocabulary.individuals) < len(home.vocabulary.individuals)
        assert alone.instances.equals(Recognition(home, alone.model).instances)


def test_a_column_names_the_homes(workspace, write):
    header, *lines = NIGHT.splitlines()
    mixed = [f"{line},{home}" for number, line in enumerate(lines) for home in (["Flat 3", "FLAT 3"][number % 2], "b")]
    path = write("\n".join([f"{header},House", *mixed]))
    with pytest.raises(kb.InputError, match="holds several homes"):
        workspace.ingest(path, home="a")
    assert [(taken.home, taken.readings) for taken in workspace.ingest(path).files] == [("Flat_3", 11), ("b", 11)]
    assert rows(workspace.recognise(home="b")) == rows(workspace.recognise(home="Flat_3")) != []
    with pytest.raises(kb.InputError, match=r":3: names no home"):
        workspace.ingest(write("\n".join([f"{header},home", mixed[0], lines[0], mixed[1]]), "other.csv"))


def test_two_paths_cannot_name_one_home(workspace, write):
    with pytest.raises(kb.InputError, match="would both be the home A"):
        workspace.ingest(write(NIGHT, "a.csv"), write(NIGHT, "A.txt"), homes=True)
    assert workspace.homes() == []


def test_a_shape_fails_in_the_one_home_that_breaks_it(workspace, write):
    workspace.ingest(write(NIGHT, "a.csv"), write(NIGHT.replace("shower", "kettle"), "b.csv"), homes=True)
    tell(workspace, "<https://w3id.org/activity-kb/homes/b#kettle> a :Banned . :Banned a owl:Class .")
    shape = "[] sh:targetSubjectsOf sensor:producedBySensor ; sh:property [ sh:path sensor:producedBySensor ; sh:not [ sh:class :Banned ] ] ."
    findings = workspace.validate(shapes=[write(PREFIXES + shape, "own.ttl")]).shacl
    assert sorted(finding.source.rpartition("/")[2] for finding in findings) == ["b.csv:10", "b.csv:11"]


def test_a_sensors_line_is_that_of_its_own_home(fleet):
    ontology, lines = load_workspace(fleet.root), (fleet.root / "ontologies/ingested.owl").read_text().split("\n")
    for name in HOMES:
        assert f'/{name}#front_door"' in lines[ontology.place(of_home(name).front_door).line - 1]


def test_a_home_whose_files_were_replaced_meanwhile_is_read_as_it_now_is(workspace, write):
    workspace.ingest(write(NIGHT))
    earlier = Fleet.of(workspace.root)
    workspace.ingest(write(NIGHT + "2024-03-02 09:00:00,kettle,on\n"))
    assert len(earlier.home("home").stream.time) == 12
