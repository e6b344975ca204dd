"""What commands print for a person, where a pipe gets plain CSV."""

import sys

import pytest
from helpers.homes import NIGHT, model


@pytest.fixture
def on_a_terminal(workspace, write, capsys, monkeypatch):
    workspace.ingest(write(NIGHT))
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda stream: stream is sys.stdout)
    return workspace


def test_recognise_prints_totals_and_writes_the_timeline(on_a_terminal, run):
    assert [line.split() for line in run("recognise").out.splitlines()] == [
        ["activity", "instances", "hours"],
        ["Showering", "1", "0.2"],
        ["Sleeping", "1", "9.0"],
        ["Toileting", "1", "0.1"],
    ]
    assert (on_a_terminal.root / "build/timeline.csv").read_text().count("\n") == 4


def test_a_query_is_aligned_prefixed_and_cut_short(on_a_terminal, run):
    printed = run("query", "SELECT ?class ?n { VALUES (?class ?n) { (everyday:Bed 1) (kernel:Sensor UNDEF) } }").out
    assert printed.splitlines() == ["class          n", "everyday:Bed   1", "kernel:Sensor", "2 rows."]
    assert run("query", "SELECT * { ?s ?p ?o } LIMIT 201").out.endswith("201 rows; -o FILE.csv writes them all.\n")


def test_rdf_is_not_poured_onto_a_terminal(on_a_terminal, run):
    assert "say what to export" in run("export").err


def test_ingest_accounts_for_what_it_cannot_use(workspace, write, run):
    rows = "2024-03-02 10:00,gadget,ajar\n2024-03-02 10:01,bed battery,80\n" + "2024-03-02 10:02,bed,on\n" * 8
    labels = "start,end,activity\n2024-03-02 10:00,2024-03-02 10:01,Sleepng\n2024-03-02 10:01,2024-03-02 10:02,Sleeping"
    printed = run("ingest", write("time,sensor,value\n" + rows + "soon,bed,on\n" * 7), write(labels, "labels.csv")).out
    for words in (
        "log.csv:12: kept aside, no date and time",
        "and 2 more rows kept aside",
        "Sensors with no known object or room: gadget.",
        "as health channels or the like: bed battery.",
        "Values that are neither on nor off: gadget (ajar).",
        "Labels that became new classes: Sleepng.",
        "Sleeping and Sleepng count as two activities.",
    ):
        assert words in printed


def test_diff_counts_the_minutes_that_move(on_a_terminal, run):
    before = (
        on_a_terminal.root
        / "rules"
        / model(on_a_terminal, "(define-concept Showering (b-some hasActiveSensor shower))")
    )
    after = before.with_name("other")
    after.mkdir()
    (after / "rules.fdl").write_text("(define-concept Grooming (b-some hasActiveSensor shower))")
    assert run("diff", before, after).out.splitlines()[-1].split() == ["home:", "Showering", "->", "Grooming", "10"]
