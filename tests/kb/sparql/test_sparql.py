"""SPARQL in the workspace and on real servers."""

from random import Random

import numpy as np
import pyoxigraph as ox
import pytest
from helpers.homes import model
from helpers.manual import blocks, follow

import kb
from kb.sparql.dataset import PARTS, parts_for
from kb.sparql.queries import query_text
from kb.sparql.remote import Server
from kb.sparql.scope import Scope
from kb.sparql.syntax import SparqlQuery
from reasoning.homes.states import States
from reasoning.homes.windows import Windows
from reasoning.imputation.segments import segment

# Minutes after 07:00, around the window from 10 up to 20.
HELD = {"a": [(5, 10), (12, 14), (16, 20)], "b": [(10, 15)], "c": [(0, 30)], "d": [(20, 25)]}
WINDOW = {"start": "2024-03-02T07:10", "end": "2024-03-02T07:20"}
EXPECTED = {
    1: "c0 a16", 2: "b10 a12", 3: "a5 a12", 4: "b10 a12 a16", 5: "a5 b10 a12", 6: "b10c a12c a16c", 7: "a12b",
    8: "a5c b10c a12c", 9: "a5b a12b",
}  # fmt: skip


@pytest.fixture
def home(workspace, write):
    at = "2024-03-02 07:{:02}".format
    rows = [f"{at(t)},{s},{v}" for s in HELD for span in HELD[s] for t, v in zip(span, ("on", "off"), strict=True)]
    workspace.ingest(write("\n".join(["time,sensor,value", *rows])))
    return workspace


def check_cqs(workspace, **options):
    for number, expected in EXPECTED.items():
        rows = workspace.query(f"cq{number}", **WINDOW, **options).table.to_dicts()
        assert (
            " ".join(f"{r['sensor'][-1]}{r['start'].minute}{r.get('otherSensor', '')[-1:]}" for r in rows) == expected
        )


def test_the_nine_queries_at_the_edges_of_a_window(home, run):
    check_cqs(home)
    home.compile()
    assert home.query("build/queries/cq4.rq", **WINDOW).json == home.query("cq4", **WINDOW).json
    assert len(run("query", "cq4", "--json").json["results"]["bindings"]) == 6


@pytest.mark.parametrize("seed", range(3))
def test_the_bulk_route_equals_the_queries(workspace, write, seed):
    draw = Random(seed).choice
    words = ["on", "on", "off", "off", "unavailable"]
    rows = sorted(f"2024-03-02 0{draw('567')}:{draw('012345')}0,{draw('abcd')},{draw(words)}" for _ in range(70))
    workspace.ingest(write("\n".join(["time,sensor,value", *rows])))
    (recording,) = workspace.homes()[0].recordings
    states = States.of(recording.stream, recording.end)
    bounds = np.array([f"2024-03-02T{time}" for time in ("05:10", "05:40", "07:20", "08:00")], "datetime64[us]")
    windows = Windows(bounds[:-1].astype(int), bounds[1:].astype(int))

    def state_number(iri):
        return int(iri.rpartition("-")[2]) if iri else -1

    for number in range(1, 10):
        asked = [
            (w, state_number(row["state"]), state_number(row.get("other", row.get("next"))))
            for w in range(3)
            for row in workspace.query(f"cq{number}", start=str(bounds[w]), end=str(bounds[w + 1])).table.to_dicts()
        ]
        assert sorted(asked) == sorted(zip(*segment(states, windows, number), strict=True)), number


def test_a_query_loads_only_what_it_can_match(home):
    scope = Scope(home.root)

    def parts(given):
        return parts_for(query_text(given, scope).terms, scope.knowledge)

    assert all(parts(f"cq{number}") == ["states"] for number in range(1, 10))
    assert parts("ASK { ?a a everyday:Sleeping }") == ["labels", "activities"]
    for pattern in (
        "?s ?p 1",
        "[] ?p []",
        "?s a ?c",
        "?s a owl:Class, ?c",
        "?s !rdfs:label ?o",
        "?s rdfs:label ?o ; ?p ?v",
    ):
        assert parts(f"ASK {{ {pattern} }}") == list(PARTS)


def test_provenance_hierarchy_and_freshness(home, write):
    traced = 'SELECT ?f ?n { ?e time:occurredAt "2024-03-02T07:05:00"^^xsd:dateTime ; kernel:fromFile ?f ; kernel:fromLine ?n }'
    assert home.query(traced).table.rows() == [("log.csv", 2)]
    home.ingest(write("start,end,sensor\n2024-03-02 07:05,2024-03-02 09:00,bed\n", "bed.csv"))
    assert sorted(home.query(traced).table["f"]) == ["bed.csv", "log.csv"]
    answer = home.query(
        "SELECT ?d ?h { ?a a kernel:Window ; kernel:degree ?d ; kernel:recognisedBy/kernel:modelHash ?h }"
    )
    timeline = home.recognise()
    assert (
        sorted(answer.table.rows())
        == sorted((d, timeline.models[0]["hash"]) for d in timeline.instances["degree"])
        != []
    )
    assert home.query("SELECT (COUNT(*) AS ?n) { ?e a kernel:Event }").table.item() == 14
    assert home.query("ASK FROM facts:asserted { ?a kernel:degree ?d }").boolean is False
    assert "kernel:degree" in home.query("DESCRIBE ?a { ?a kernel:confidence ?c }").turtle


def test_imputed_readings_have_their_own_graph(workspace, write):
    words = ["open", "closed"] * 20
    rows = [f"2024-03-02 07:{n:02},fridge door,{word}" for n, word in enumerate(words) if n != 21]
    workspace.ingest(write("\n".join(["time,sensor,value", *rows])))
    count = sum(workspace.impute()[0].imputed.values())
    query = "SELECT * { GRAPH facts:imputed { ?e a uncertainty:ImputedEvent ; uncertainty:imputedBy ?m } ?e a kernel:Event }"
    assert workspace.query(query).table.height == count > 0
    assert workspace.validate().conforms
    assert "imputedBy" in workspace.export_owl(workspace.recognise(), "day.owl").read_text()
    workspace.impute(remove=True)
    assert not workspace.query(query).table.height


def test_a_models_query_gives_its_degrees(home, write):
    home.ingest(write("start,end,sensor\n2024-03-02 07:05,2024-03-02 07:30,bed\n", "bed.csv"))
    part = home.query("home", **WINDOW).table
    whole = home.query("home").table
    assert part["start"].n_unique() == 10
    assert part.rows() == whole.filter(whole["start"].dt.minute().is_between(10, 19)).rows()
    assert part.filter(activity="Sleeping")["degree"].max() > 0


@pytest.mark.parametrize(("text", "said"), [
    ("DROP ALL", "update"), ("ASK { ?s nope:p ?o }", "prefix"), ("cq0", "cq1, cq2"), ("ASK " + "{" * 999, "nested"),
    ("ASK { FILTER(" + "1+" * 9999 + "1) }", "chains"),
    ("ASK { SERVICE <urn:x> {} }", "SERVICE is"), ("ASK { ?s ?p 1SERVICE?x{} }", "SERVICE is"),
], ids=range(7))  # fmt: skip
def test_refusals(workspace, run, text, said):
    outcome = run("query", text)
    assert (outcome.code, said in outcome.err) == (2, True), outcome.err


def test_words_in_text_are_no_keywords_and_templates_are_confined(workspace, write):
    assert workspace.query("SELECT ?service { BIND('from service' AS ?service) }").table.item() == "from service"
    with pytest.raises(kb.InputError, match="unsafe"):
        workspace.query(write("{{ start.__class__.__mro__ }}", "bad.rq.j2"))


@pytest.mark.parametrize("name", ["all.nq", "all.trig", "all.nt", "all.ttl"])
def test_an_export_holds_what_queries_see(home, run, name):
    assert run("export", "-o", name).code == 0
    assert len(set(ox.parse(path=name))) == home.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }").table.item()


def test_a_server_gives_the_same_answers_and_keeps_its_other_graphs(home, server, run):
    update, query = server
    Server(update).update("INSERT DATA { GRAPH <urn:other> { <urn:a> <urn:b> <urn:c> } }")
    home.publish(update)
    check_cqs(home, endpoint=query)
    built = "CONSTRUCT { ?e kernel:fromFile ?f } { ?e kernel:fromFile ?f }"
    assert home.query(built, endpoint=query).json == home.query(built).json
    home.forget(start="2024-03-02T07:11")
    assert run("publish", update).code == 0
    assert home.query("SELECT (COUNT(*) AS ?n) { ?e a kernel:Event }", endpoint=query).table.item() == 4
    assert home.query("ASK FROM <urn:other> { ?s ?p ?o }", endpoint=query).boolean
    assert home.query("ASK { <urn:a> ?p ?o }", endpoint=query).boolean is False
    failed = run("publish", query.replace("//", "//me:s3cret@"))
    assert (failed.code, "s3cret" in failed.err) == (2, False)


def test_hours_are_local_a_state_left_on_is_open_and_a_misspelt_term_is_named(tmp_path, write):
    workspace = kb.Workspace.create(tmp_path / "madrid", zone="Europe/Madrid")
    workspace.ingest(write("time,sensor,value\n2024-03-02 07:00:00,bed,on\n"))
    assert workspace.query("SELECT (HOURS(?t) AS ?h) { ?e time:occurredAt ?t }").table["h"].to_list() == [7]
    assert workspace.query("cq1").table.height == 1
    with pytest.raises(kb.InputError, match="Did you mean kernel:activityName"):
        workspace.query("SELECT * { ?a kernel:activityname ?n }")


def test_a_wrong_ending_is_refused_before_the_query_runs(workspace, run):
    assert ".csv" in run("query", "SELECT ?broken {", "-o", "result.pdf").err


def test_the_manuals_examples(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    *opening, with_template = blocks("docs/sparql.md", "console")
    for session in opening:
        follow(session, run, monkeypatch)
    (tmp_path / "demo/queries/busiest.rq.j2").write_text(*blocks("docs/sparql.md", "jinja"), encoding="utf-8")
    follow(with_template, run, monkeypatch)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("SELCT * {}", "query:1: SELCT starts no query. Did you mean SELECT"),
        ("SELECT ?a (COUNT(*) AS ?n) { ?a ?b ?c }", "neither aggregated nor in GROUP BY"),
        ("SELECT * {\n?a kernel:degree ?d .\n?a time:endedAt }", r"query:3\b.*not SPARQL"),
    ],
)
def test_a_mistake_is_named_at_its_line_in_the_users_text(text, said):
    with pytest.raises(kb.InputError, match=said):
        SparqlQuery(text, {"kernel": "urn:kernel:", "time": "urn:time:"}).check_syntax()


@pytest.mark.parametrize(
    ("options", "said"),
    [({"start": "2024-03-02"}, r"Add VALUES \?windowStart"), ({"home": "home"}, "to kb publish"), ({"model": "home"}, "to kb publish")],
)  # fmt: skip
def test_an_option_that_a_server_would_ignore_is_refused(home, options, said):
    with pytest.raises(kb.InputError, match=said):
        home.query("ASK {}", endpoint="never used", **options)


def test_compile_says_why_a_model_has_no_query_and_removes_the_old_one(home):
    def note():
        return next(summary.get("note") for summary in home.compile() if summary["name"] == "own")

    compiled = home.root / "build/queries/own.rq"
    model(home, "(define-concept Sleeping (some hasEvent Activated))")
    assert note() is None
    assert compiled.exists()
    model(home, "(define-concept Sleeping (>= duration 30))")
    assert "duration has no form in SPARQL" in note()
    assert not compiled.exists()
    (home.root / "queries/own.rq").write_text("ASK {}")
    assert "has the same name" in note()
    assert compiled.read_text() == "ASK {}"


def test_a_damaged_snapshot_is_made_again_and_old_ones_are_removed(home, monkeypatch):
    monkeypatch.setattr("kb.sparql.snapshots.KEPT", 2)
    folder = home.root / "build/snapshots"
    first = home.query("cq4", **WINDOW)
    (snapshot,) = folder.iterdir()
    (snapshot / "CURRENT").write_text("damaged")
    assert home.query("cq4", **WINDOW) == first
    for minute in (1, 2):
        home.query("cq4", start=f"2024-03-02T07:0{minute}")
    assert len(list(folder.iterdir())) == 2
    assert not snapshot.exists()
