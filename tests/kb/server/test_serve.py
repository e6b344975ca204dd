"""The workbench and its endpoint, as a real server on loopback."""

import doctest
import json
import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import numpy as np
import psutil
import pytest
from helpers.browsers import MARKUP
from helpers.corrections import at, truth
from helpers.homes import NIGHT
from helpers.manual import blocks
from playwright.sync_api import expect
from SPARQLWrapper import CSV, GET, JSON, POST, POSTDIRECTLY, URLENCODED, SPARQLWrapper

import kb
from kb.data.storage.journal import Page
from kb.data.storage.store import Store
from kb.ontology.terms import GRAPHS
from kb.support.times import micros
from reasoning import spans

NAMES = "SELECT DISTINCT ?name { ?instance kernel:activityName ?name } ORDER BY ?name"
ENDLESS = " ".join(f"VALUES ?v{n} {{ 0 1 2 3 4 5 6 7 8 9 }}" for n in range(12))
TOKEN = "a-token-for-these-tests"


class Served:
    """A running `kb serve`, and a client for it."""

    def __init__(self, process, workspace):
        self.process = process
        self.workspace = workspace
        self.address = process.stdout.readline().split()[1]
        self.port = urlsplit(self.address).port

    def ask(self, path, body=None, method=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method or ("POST" if body else "GET"), path, body, named)
        response = connection.getresponse()
        return response.status, response.read().decode()

    def query(self, text, **more):
        return self.ask("/sparql", urlencode({"query": text, **more}), Content_Type="application/x-www-form-urlencoded")


@contextmanager
def serving(workspace, *options, token="", program=("-m", "kb")):
    command = [sys.executable, *program, "serve", "--port", "0", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=workspace.root, env=os.environ | {"KB_TOKEN": token}, **pipes) as process:
        try:
            yield Served(process, workspace)
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    workspace = kb.Workspace.create(folder / "home", zone="UTC")
    (folder / "log.csv").write_text(NIGHT.replace("hall motion", MARKUP))
    workspace.ingest(folder / "log.csv")
    with serving(workspace) as served:
        yield served


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: urlsplit(request.url).hostname == "127.0.0.1" or trouble.append(request.url))
    expect.set_options(timeout=30_000)
    yield page
    page.close()
    assert not trouble


def test_sparqlwrapper(server):
    def asked(text, form=None, method=GET, body=URLENCODED):
        client = SPARQLWrapper(f"{server.address}sparql")
        client.setQuery(text)
        client.setMethod(method)
        client.setRequestMethod(body)
        if form:
            client.setReturnFormat(form)
        return client.queryAndConvert()

    assert asked(NAMES, JSON) == server.workspace.query(NAMES).json
    assert asked(NAMES, CSV, POST).split() == [b"name", b"Showering", b"Sleeping", b"Toileting"]
    assert len(asked(NAMES, None, POST, POSTDIRECTLY).getElementsByTagName("result")) == 3
    graph = asked("CONSTRUCT WHERE { ?instance kernel:activityName ?name }")
    assert set(map(str, graph.objects())) == {"Showering", "Sleeping", "Toileting"}
    assert json.loads(server.query(NAMES, **{"default-graph-uri": GRAPHS[0]})[1])["results"]["bindings"] == []


def test_only_queries_are_run(server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        there = f"<http://127.0.0.1:{listener.getsockname()[1]}/>"
        for text, why in [
            (f"ASK {{ SERVICE {there} {{}} }}", "SERVICE is refused"),
            (f"LOAD {there}", "update is refused"),
            ("queries/cq1.rq.j2", "not SPARQL"),
        ]:
            status, message = server.query(text)
            assert (status, why in message) == (400, True), message
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert server.ask("/sparql", "CLEAR ALL", Content_Type="application/sparql-update")[0] == 400
    assert server.ask("/sparql", "ASK {}", Content_Type="text/plain")[0] == 415
    assert server.ask("/sparql")[0] == 400
    assert server.query("#" * 2**20)[0] == 413


@pytest.mark.parametrize(
    ("limit", "form", "said"),
    [("--timeout=2", "SELECT (COUNT(*) AS ?n) {{ {} }}", "after 2 s"), ("--memory=300", "SELECT * {{ {} }} ORDER BY ?v0", "at 300 MB")],
    ids=["time", "memory"],
)  # fmt: skip
def test_a_runaway_query_is_stopped(server, limit, form, said):
    with serving(server.workspace, limit) as served:
        status, message = served.query(form.format(ENDLESS))
        assert (status, said in message) == (503, True), message
        assert not psutil.Process(served.process.pid).children()
        assert served.ask("/stamp")[0] == 200


def test_a_crash_of_the_engine_spares_the_server(server):
    assert server.query("ASK {}")[0] == 200
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(server.query, f"SELECT (COUNT(*) AS ?n) {{ {ENDLESS} }}")
        wait([asked], timeout=0.5)
        for worker in psutil.Process(server.process.pid).children():
            worker.kill()
    assert asked.result() == (500, "the query crashed the engine. Simplify it.")
    assert server.query("ASK {}")[0] == 200


def test_other_sites_are_refused(server):
    mark = json.dumps({"start": at(0), "end": at(9), "activity": "Idle"})
    for foreign in [{"Host": "other.example"}, {"Origin": "http://other.example"}, {"Origin": "null"},
                    {"Origin": "http://127.0.0.1:1"}, {"Sec_Fetch_Site": "same-site"}]:  # fmt: skip
        assert server.ask("/timeline", **foreign)[0] == 403
        assert server.ask("/corrections", mark, Content_Type="application/json", **foreign)[0] == 403
    assert server.ask("/corrections", mark, Content_Type="text/plain")[0] == 415
    for bad in ("[]", "{", mark.replace('"Idle"', "1"), mark.replace("Idle", " "), mark.replace("2024", "1999")):
        assert server.ask("/corrections", bad, Content_Type="application/json")[0] == 400
    assert not server.workspace.homes()[0].labels.height


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="only root can act as another user")
def test_other_users_are_refused(server):
    client = f"import http.client as h, os, encodings.idna; os.setuid(65534); c = h.HTTPConnection('127.0.0.1', {server.port}); c.request('GET', '/timeline'); print(c.getresponse().status)"
    assert subprocess.check_output([sys.executable, "-c", client], text=True) == "403\n"


@pytest.mark.parametrize(("host", "knows_users"), [("0.0.0.0", True), ("127.0.0.1", False)])
def test_any_other_address_or_system_needs_a_token(workspace, page, host, knows_users):
    program = f"import kb.cli, kb.server.guard; kb.server.guard.KNOWS_USERS = {knows_users}; kb.cli.main()"
    with serving(workspace, "--host", host, program=("-c", program)) as served:
        token = served.address.partition("#token=")[2]
        statuses = [served.ask("/stamp", Authorization=f"Bearer {sent}")[0] for sent in ("", TOKEN, token)]
        assert statuses == [401, 401, 200]
        assert served.query("ASK {}")[0] == 401
        page.goto(f"http://127.0.0.1:{served.port}/#token={token}")
        expect(page.locator("#fault")).to_contain_text("no readings yet")
        assert token not in page.url


def test_a_given_token_is_never_printed_and_a_correction_survives_a_kill(workspace, write):
    workspace.ingest(write(NIGHT))
    with serving(workspace, token=TOKEN) as served:
        mark = json.dumps({"start": at(0), "end": at(9), "activity": "Sleeping"})
        assert served.ask("/corrections", mark, Content_Type="application/json")[0] == 401
        assert (
            served.ask("/corrections", mark, Content_Type="application/json", Authorization=f"Bearer {TOKEN}")[0] == 201
        )
        served.process.kill()
        assert TOKEN not in served.address + served.process.stdout.read() + served.process.stderr.read()
    assert truth(workspace, [5]) == ["Sleeping"]


def test_a_taken_port_is_named(server, workspace, run):
    code, _, message = run("serve", "--port", server.port)
    assert (code, "Choose another --host or --port" in message) == (2, True)


def test_explaining_marking_and_querying(server, page):
    assert "frame-ancestors 'none'" in page.goto(server.address).headers["content-security-policy"]
    expect(page.locator("#viewed")).to_contain_text("2 Mar 2024, 00:00 to")
    page.click("#lanes", position={"x": 230, "y": 40})
    expect(page.locator("#explanation")).to_contain_text("bed on")
    page.fill("#start", at(30))
    page.fill("#activity", MARKUP)
    page.click("text=Save label")
    expect(page.locator(".corrections")).to_contain_text(MARKUP)
    assert server.workspace.homes()[0].labels["activity"].to_list() == [MARKUP]
    assert [label is None for label in truth(server.workspace, [29, 30])] == [True, False]
    assert page.locator("img").count() == 0
    page.click("[data-undo]")
    expect(page.locator("[data-undo]")).to_have_count(0)
    page.keyboard.down("Shift")
    page.drag_and_drop("#lanes", "#lanes", source_position={"x": 300, "y": 90}, target_position={"x": 350, "y": 90})
    page.keyboard.up("Shift")
    page.click("#idle")
    expect(page.locator("#legend")).to_contain_text("Idle")
    assert 60 < np.diff(server.workspace.homes()[0].covered).item() / spans.MINUTE < 120  # 50 of about 800 pixels.
    page.click("[data-undo]")
    expect(page.locator("[data-undo]")).to_have_count(0)
    page.click("nav >> text=SPARQL")
    expect(page.locator("#examples button")).to_have_text([f"cq{n}" for n in range(1, 10)])
    page.click("text=cq4")
    expect(page.locator("#query")).to_have_value(re.compile("open in the window"))
    page.press("#query", "Control+Enter")
    expect(page.locator("#answer")).to_contain_text("2024-03-02T07:30:00Z")


def test_saves_and_live_readings_keep_the_view(workspace, write, page):
    workspace.ingest(write(NIGHT))
    with serving(workspace) as served:
        page.goto(served.address)
        expect(page.locator("#viewed")).not_to_be_empty()
        page.click("text=3 hours")
        expect(page.locator("#viewed")).to_contain_text("10:30 to")
        rules = next(workspace.root.glob("rules/home/*.fdl"))
        original = rules.read_bytes()
        rules.write_bytes(original + b"\n(define-concept")
        expect(page.locator("#findings")).to_contain_text(rules.name)
        expect(page.locator("#fault")).to_contain_text(rules.name)
        rules.write_bytes(original)
        expect(page.locator("#fault")).to_be_hidden()
        moment = micros(at(600), "UTC")
        Store(workspace.root).journal(Page("home", "-", [moment, moment + 1], [(1, moment, "kettle", "on", None, 1.0)]))
        expect(page.locator("#quality")).to_contain_text("kettle")
        expect(page.locator("#viewed")).to_contain_text("10:30 to")
        workspace.forget(home="home")
        expect(page.locator("#lanes")).to_be_hidden()


def test_each_home_is_shown_labelled_and_queried_alone(workspace, write, page):
    workspace.ingest(write(NIGHT), home="first")
    workspace.ingest(write(NIGHT.replace("03-0", "04-0").replace("hall motion", "kettle"), "b.csv"), home="second")
    with serving(workspace) as served:
        page.goto(served.address)
        expect(page.locator("#viewed")).to_contain_text("Mar 2024")
        page.select_option("#household", "second")
        expect(page.locator("#viewed")).to_contain_text("Apr 2024")
        page.click("#lanes", position={"x": 230, "y": 40})
        expect(page.locator("#explanation")).to_contain_text("Apr 2024")
        page.click("text=Save label")
        expect(page.locator("[data-undo]")).to_have_count(1)
        assert [home.labels.height for home in workspace.homes()] == [0, 1]
        page.click("nav >> text=SPARQL")
        page.click("text=cq4")
        expect(page.locator("#query")).to_have_value(re.compile("kettle"))
        assert "first" not in page.input_value("#query")
        workspace.forget(home="second")
        expect(page.locator("#viewed")).to_contain_text("Mar 2024")
        expect(page.locator("#household")).to_be_hidden()


def test_the_manuals_examples(tmp_path):
    kb.demo(tmp_path / "demo", days=4)
    workspace = kb.Workspace(tmp_path / "demo")
    with serving(workspace) as served:
        examples = "\n".join(blocks("docs/serve.md", "python")).replace("8765", str(served.port))
        test = doctest.DocTestParser().get_doctest(examples, {"workspace": workspace}, "serve.md", None, 0)
        assert tuple(doctest.DocTestRunner(verbose=False).run(test)) == (0, 7)
        printed = [f"Workbench: {served.address}\n", served.process.stdout.readline(), served.process.stdout.readline()]
    (session,) = blocks("docs/serve.md", "console")
    assert session.replace("8765", str(served.port)) == "$ kb serve\n" + "".join(printed)


def test_recordings_that_count_frames_are_shown_and_explained(tmp_path, page):
    kb.demo(tmp_path / "tracks", tracks=True)
    with serving(kb.Workspace(tmp_path / "tracks")) as served:
        page.goto(served.address)
        row = page.locator("[data-recording]").first
        row.click()
        expect(page.locator("#explanation")).to_contain_text(row.get_attribute("data-recording"))
        expect(page.locator("#explanation")).to_contain_text("frame")
        expect(page.locator("#marking")).to_be_hidden()
