"""A workspace from a stranger runs no code and reaches neither other files nor the network. Names stay text."""

import csv
import io
import json
import os
import pickle
import select
import shutil
import socket
import subprocess
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pyoxigraph
import pytest
from helpers.homes import NIGHT, PREFIXES, model, tell
from rdflib import RDF, Graph, URIRef

import kb

SECRET = "kept-from-strangers"
ALL = "SELECT * { ?s ?p ?o }"


class Outside:
    """A folder beside the workspace, and a port on which nothing should arrive."""

    def __init__(self, folder, listener):
        self.folder, self.url = folder, f"http://127.0.0.1:{listener.getsockname()[1]}/x"
        self.secret = folder / "secret.ttl"
        folder.mkdir()
        self.secret.write_text(f'<a:a> <a:b> "{SECRET}" .')

    def state(self):
        return {
            path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
            for path in (self.folder, *self.folder.rglob("*"))
        }


@pytest.fixture
def outside(workspace, write, tmp_path):
    workspace.ingest(write(NIGHT))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        made = Outside(tmp_path / "outside", listener)
        before = made.state()
        yield made
        assert select.select([listener], [], [], 0)[0] == []
    assert made.state() == before


@pytest.fixture
def said(run):
    """What commands print, which must not be the secret."""

    def said(*commands):
        text = "".join(outcome.out + outcome.err for outcome in (run(*command) for command in commands))
        assert SECRET not in text
        return text

    return said


@pytest.mark.parametrize("address", ["{secret}", "file://{secret}", "../../outside/secret.ttl", "{url}"])
def test_imports_and_catalogs(workspace, outside, said, address):
    address, catalog = address.format(**vars(outside)), workspace.root / "ontologies/catalog-v001.xml"
    catalog.write_text(
        catalog.read_text().replace(
            "</catalog>", f'<nextCatalog catalog="{outside.url}"/><uri name="a:other" uri="{address}"/></catalog>'
        )
    )
    tell(
        workspace,
        f"<https://w3id.org/activity-kb/home> owl:imports <a:other>, <{outside.url}>, <{outside.secret.as_uri()}> .",
    )
    assert ("is not found" if "http" in address else "leads outside") in said(["query", ALL])


def test_external_entities(workspace, outside, said):
    path = workspace.root / "ontologies/home.owl"
    for address in (outside.secret.as_uri(), outside.url):
        doctype = f'<!DOCTYPE rdf:RDF SYSTEM "{outside.url}" [<!ENTITY x SYSTEM "{address}">]>'
        path.write_text(
            f'{doctype}<rdf:RDF xmlns:rdf="{RDF}"><rdf:Description rdf:about="a:a"><rdf:value>before&x;after</rdf:value></rdf:Description></rdf:RDF>'
        )
        assert (
            "beforeafter"
            in said(["convert", path, f"{len(address)}.nt"], ["query", ALL]) + Path(f"{len(address)}.nt").read_text()
        )


def test_json_ld_is_not_read(workspace, outside, said):
    (workspace.root / "ontologies/shapes/own.jsonld").write_text(json.dumps({"@context": outside.url, "@id": "a:a"}))
    assert "own.jsonld:1" in said(["validate"])


@pytest.mark.parametrize(
    "pattern",
    ["{{ SERVICE <{url}> {{ ?s <a:b> ?value }} }}", "FROM <{url}> FROM <file://{secret}> {{ ?s <a:b> ?value }}"],
)
def test_shapes_and_queries_call_nobody(workspace, outside, said, pattern):
    pattern = pattern.format(**vars(outside))
    shape = f'[] sh:targetClass kernel:Sensor ; sh:sparql [ sh:select "SELECT $this ?value {pattern}" ] . <a:s> owl:imports <{outside.url}> .'
    (workspace.root / "ontologies/shapes/own.ttl").write_text(PREFIXES + shape)
    (workspace.root / "queries/own.rq").write_text(f"SELECT * {pattern}")
    assert ("SERVICE is refused" in said(["validate"], ["compile"], ["query", "own"])) == ("SERVICE" in pattern)


@pytest.mark.parametrize(
    "text",
    [
        "{{% include '{secret}' %}}",
        "{{% include '../../outside/secret.ttl' %}}",
        "{{{{ cycler.__init__.__globals__.os.mkdir('{folder}/made') }}}}",
    ],
)
def test_templates(workspace, outside, said, text):
    (workspace.root / "queries/own.rq.j2").write_text(text.format(**vars(outside)))
    for module in ("json", "jinja2", "sitecustomize"):
        (workspace.root / f"{module}.py").write_text(f"open({str(outside.folder / 'made')!r}, 'w')")
    assert "own.rq.j2:1: the template fails" in said(["query", "own"])


def test_pickled_arrays(workspace, outside, said):
    class Runs:
        def __reduce__(self):
            return open, (str(outside.folder / "made"), "w")

    name, path = model(workspace, "", 'method = "ann"'), workspace.root / "rules/own/network.npz"
    np.savez(path, inputs=np.array([Runs()]))
    assert "is damaged" in said(["recognise", "--model", name])
    path.write_bytes(pickle.dumps(Runs()))
    assert "is damaged" in said(["recognise", "--model", name])


def test_settings_name_no_path(workspace, outside, said):
    for setting in (f'model = "{outside.folder}"', 'starter = "../../outside"'):
        (workspace.root / "kb.toml").write_text(f'format = 1\ntimezone = "UTC"\n{setting}')
        assert "has no model" in said(["recognise"])
    (workspace.root / "kb.toml").write_text(f'format = 1\ntimezone = "{outside.secret}"')
    assert "kb.toml:2" in said(["recognise"])


@pytest.mark.parametrize("key", ["path", "home", "parts"])
def test_an_edited_manifest(workspace, outside, said, key):
    manifest = json.loads((path := workspace.root / "data/manifest.json").read_text())
    edits = {
        "path": str(outside.secret),
        "home": "../../../outside",
        "parts": {"readings": [str(outside.secret), outside.url]},
    }
    manifest["files"][0][key] = edits[key]
    path.write_text(json.dumps(manifest))
    text = said(["impute"], ["explain", "2024-03-02T03:02"], ["report"], ["forget", "--from", "2024-03-02T07:00"])
    assert ("error" in text) == (key != "path")


@pytest.mark.parametrize(
    "link",
    ["kb.toml", "queries/own.rq", "ontologies/shapes/own.ttl", "ontologies/catalog-v001.xml", "ontologies/ingested.owl", "rules/home/model.toml",
     "data/.lock", "data/manifest.json", "data/1.journal", "build/vocabulary.json", "build/knowledge.json", "build/report.html",
     "build/queries/", "build/snapshots/", "rules/other/", "data/home/"],
)  # fmt: skip
def test_links(workspace, outside, said, link):
    if (path := workspace.root / link).exists():
        path.rename(outside.folder.with_name("moved"))
    path.parent.mkdir(exist_ok=True)
    path.symlink_to(outside.folder if link.endswith("/") else outside.secret)
    commands = (["query", "ASK {}"], ["validate"], ["compile"], ["report"])
    assert any("leads outside" in said(command) for command in commands)
    said(["forget", "--home", "home"])


def test_nothing_is_swept_behind_a_link(workspace, write, tmp_path):
    (theirs := tmp_path / "theirs" / "empty").mkdir(parents=True)
    (theirs.parent / f"{'0' * 32}.readings.parquet").touch()
    workspace.ingest(write(NIGHT))
    for link in ("data/other", "data/home/other"):
        (workspace.root / link).symlink_to(theirs.parent)
    workspace.forget(home="home")
    assert len(list(theirs.parent.iterdir())) == 2


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("manifest.json", lambda text: "[" * 100_000),
        ("manifest.json", lambda text: text.replace('"covers": []', '"covers": "x"')),
        ("manifest.json", lambda text: text.replace('"home": "home"', '"home": "a b>"')),
        ("1.journal", lambda text: '["home", "x", [1, 2], [["x"]]]\n'),
    ],
)
def test_a_damaged_store_is_named(workspace, outside, said, name, edit):
    (workspace.root / "data" / name).write_text(edit((workspace.root / "data/manifest.json").read_text()))
    assert f"{name}: is damaged" in said(["recognise"])


def test_a_shape_with_too_deep_a_query(workspace, outside, said):
    shape = f'[] sh:targetClass kernel:Sensor ; sh:sparql [ sh:select "SELECT $this {"{" * 50_000}" ] .'
    (workspace.root / "ontologies/shapes/own.ttl").write_text(PREFIXES + shape)
    assert "nested over 100" in said(["validate"])


def test_a_loop_of_links(workspace, outside, said):
    (workspace.root / "rules/home/own.fdl").symlink_to("own.fdl")
    assert "own.fdl: cannot be read" in said(["recognise"])


def test_edited_caches(workspace, outside, said):
    said(["query", "ASK {}"])
    vocabulary = json.loads((path := workspace.root / "build/vocabulary.json").read_text())
    path.write_text(json.dumps(vocabulary | {"files": {str(outside.secret): ""}}))
    (workspace.root / "build/knowledge.json").write_text("[" * 100_000)
    for file in workspace.root.glob("build/snapshots/*/*"):
        file.write_text("damaged")
    assert said(["query", "ASK { ?s ?p ?o }"]) == "true\n"


def unpacked(folder, target):
    subprocess.run(["tar", "-cf", f"{target}.tar", "-C", folder, "."], check=True)
    target.mkdir()
    subprocess.run(["tar", "-xf", f"{target}.tar", "-C", target], check=True)
    return target


def test_a_copied_snapshot_is_not_opened(workspace, outside, tmp_path):
    workspace.query("ASK {}")
    (theirs,) = workspace.root.glob("build/snapshots/[!.]*")
    store = pyoxigraph.Store(theirs)
    store.load(path=outside.secret, to_graph=pyoxigraph.NamedNode("a:g"))
    store.flush()
    del store
    copy = kb.Workspace(shutil.copytree(workspace.root, tmp_path / "copy"))
    assert not copy.query("ASK { <a:a> ?p ?o }").boolean


@pytest.mark.parametrize("carry", [shutil.copytree, unpacked])
def test_a_build_folder_that_was_not_made_here_is_not_trusted(workspace, write, tmp_path, carry):
    workspace.ingest(write(NIGHT))
    workspace.impute()
    workspace.query("ASK {}")
    right = workspace.recognise().instances
    cache = workspace.root / "build/vocabulary.json"
    cache.write_text(cache.read_text().replace('"ignored": false', '"ignored": true', 1))
    assert not workspace.recognise().instances.equals(right)
    theirs = [path for path in (workspace.root / "build").rglob("[!.]*") if path.is_file()]
    for path in theirs:
        os.utime(path, (0, 0))
    copy = kb.Workspace(carry(workspace.root, tmp_path / "copy"))
    assert copy.recognise().instances.equals(right)
    assert all(path.stat().st_mtime for path in (copy.root / "build").rglob("*"))


NAMES = {
    "sensor": '=1+1 "s" <img src=x> \\ ) } & %',
    "room": "+r'\"> </script><img src=x> #",
    "activity": '=HYPERLINK("a") ]]> <img src=x> {{ 7*7 }} (',
    "actor": '@a" . } <img src=x> \\u0022',
}


def test_odd_names_stay_text_from_the_log_to_each_output(workspace, write, run, tmp_path):
    def table(name, *rows):
        csv.writer(text := io.StringIO()).writerows(rows)
        return write(text.getvalue(), name)

    def cells(*command):
        outcome = run(*command)
        assert outcome.code == 0, outcome.err
        cells_shown = {cell for row in csv.reader(io.StringIO(outcome.out)) for cell in row}
        assert not [cell for cell in cells_shown if cell.startswith(tuple("=+@"))]
        return cells_shown

    (sensor, room, activity, actor), days = NAMES.values(), [f"2024-03-0{n}" for n in range(1, 5)]
    spells = [
        (f"{day} {hour}:00", f"{day} {hour}:40", name) for day in days for hour, name in ((10, sensor), (15, "bed"))
    ]
    workspace.ingest(
        table("log.csv", ("start", "end", "sensor"), *spells),
        table("sensors.csv", ("sensor", "type", "object", "room"), (sensor, "motion", "", room)),
        table(
            "labels.csv",
            ("start", "end", "activity", "actor"),
            *((*spell[:2], activity, actor) for spell in spells[::2]),
        ),
    )
    (learned,) = workspace.learn()
    assert kb.read_rules(kb.convert(learned.path, tmp_path / "rules.owl")).statements
    assert workspace.validate().conforms
    assert set(workspace.recognise().instances["activity"]) == {activity}
    assert f"'{activity}" in cells("recognise") & cells("export", "--daily")
    assert {f"'{name}" for name in (sensor, room, activity)} <= cells(
        "query", "SELECT DISTINCT ?o { ?s ?p ?o FILTER isLiteral(?o) }"
    )
    assert workspace.query("cq2").table.height == len(spells)
    assert workspace.query(learned.name, start="2024-03-02T10:10", end="2024-03-02T10:11").table["degree"].max() > 0
    assert "<img" not in workspace.report().read_text(encoding="utf-8")

    workspace.export_rdf(tmp_path / "all.trig", start="2024-03-02T10:00", end="2024-03-02T11:00", windows=True)
    quads = list(pyoxigraph.parse(path=tmp_path / "all.trig"))  # Which is strict about IRIs.
    assert set(NAMES.values()) <= {unquote(quad.object.value.rpartition("/actor/")[2]) for quad in quads}
    used = {quad.predicate for quad in quads} | {quad.object for quad in quads if quad.predicate.value == str(RDF.type)}
    assert {term for term in used if "activity-kb" in term.value} <= {quad.subject for quad in quads}
    day = Graph().parse(workspace.export_owl(workspace.recognise(start=days[1], end=days[2]), tmp_path / "day.owl"))
    assert all(pyoxigraph.NamedNode(term) for term in day.all_nodes() if isinstance(term, URIRef))
    logs = [workspace.export_xes(tmp_path / f"{log}.xes", log=log) for log in ("sensors", "activities")]
    assert {sensor, activity, actor} <= {
        element.get("value") for log in logs for element in ElementTree.parse(log).iter()
    }


def test_the_files_of_queries_are_checked(workspace):
    assert workspace.validate().conforms
    files = {
        "sound.rq": "ASK {}", "sound.sparql": "ASK {}", "cut.rq": "ASK {\n?s ?p", "case.rq": "ASK { ?s a kernel:sensor }",
        "far.rq": "ASK { SERVICE <urn:x> {} }", "filter.rq.j2": "\n{{ start | nothing }}",
    }  # fmt: skip
    for name, text in files.items():
        (workspace.root / "queries" / name).write_text(text)
    assert {(finding.component, Path(finding.source).name) for finding in workspace.validate().lints if 'Query' in finding.component} == {
        ("HiddenQuery", "sound.rq"), ("BrokenQuery", "cut.rq:2"), ("BrokenQuery", "case.rq"),
        ("FederatedQuery", "far.rq"), ("BrokenQuery", "filter.rq.j2:2"),
    }  # fmt: skip
