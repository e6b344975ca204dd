import subprocess
import sys
from datetime import date

import pytest
from helpers.homes import NIGHT, model, rows, tell
from helpers.scoring import by_the_minute

from kb import InputError

TIMELINE = [
    ("01 22:00", "02 07:00", "Sleeping"),
    ("02 03:00", "02 03:03", "Toileting"),
    ("02 07:30", "02 07:40", "Showering"),
]


@pytest.fixture
def night(workspace, write):
    workspace.ingest(write(NIGHT))
    return workspace


def test_the_starter_needs_no_labels_and_nests_the_toilet_in_the_night(night, run):
    assert rows(night.recognise()) == TIMELINE
    outcome = run("recognize")
    assert outcome.out.splitlines()[0] == "start,end,activity,degree,confidence"
    assert outcome.out.splitlines()[3].startswith("2024-03-02T07:30:00+00:00,2024-03-02T07:40:00+00:00,Showering,1.0,")
    assert "Used the model home (version 1.0.0, hash " in outcome.err


def test_a_span_only_cuts_the_timeline(night):
    whole, cut = (
        night.recognise().instances,
        night.recognise(start="2024-03-02T03:02", end="2024-03-02T04:00").instances,
    )
    assert cut["degree", "confidence"].equals(whole["degree", "confidence"][:2])
    assert [f"{time:%H:%M}" for time in (*cut["start"], *cut["end"])] == ["03:02", "03:02", "04:00", "03:03"]


def test_certainty_is_the_degree_of_the_edge(workspace, write):
    workspace.ingest(write("start,end,sensor,certainty\n2024-03-02 07:30,2024-03-02 07:40,shower,0.6\n"))
    assert workspace.recognise().instances["activity", "degree"].rows() == [("Showering", 0.6)]


def test_overlapping_intervals_are_united(workspace, write):
    workspace.ingest(
        write("start,end,sensor\n2024-03-02 01:00,2024-03-02 05:00,bed\n2024-03-02 02:00,2024-03-02 03:00,bed\n")
    )
    assert [row[:2] for row in rows(workspace.recognise())] == [("02 01:00", "02 05:00")]


def test_long_silences_and_excluded_time_are_gaps(night, write, run):
    night.ingest(write("time,sensor,value\n2024-03-02 09:00,bed,on\n2024-03-20 09:00,bed,off\n", "later.csv"))
    with (night.root / "kb.toml").open("a") as settings:
        settings.write("[[exclude]]\nstart = 2024-03-02T01:00:00\nend = 2024-03-02T02:00:00\n")
    timeline = night.recognise()
    assert rows(timeline)[:2] == [("01 22:00", "02 01:00", "Sleeping"), ("02 02:00", "02 07:00", "Sleeping")]
    assert timeline.instances["end"].max().day == 2
    assert [f"{time:%d %H:%M}" for gap in timeline.gaps.rows() for time in gap] == [
        "02 01:00",
        "02 02:00",
        "02 09:01",
        "20 09:00",
    ]
    assert run("recognise", "--gaps").out.count("(no data)") == 2
    assert night.explain("2024-03-10")[0].activity is None


def test_an_unavailable_sensor_is_no_evidence_of_absence(workspace, write):
    states = [("10:00", "on"), ("10:10", "off"), ("10:20", "unavailable"), ("10:30", "off"), ("10:39", "off")]
    workspace.ingest(write("time,sensor,value\n" + "".join(f"2024-03-02 {at},bed,{state}\n" for at, state in states)))
    in_bed = "(some hasActiveSensor (some attachedTo Bed))"
    away = model(workspace, f"(define-concept Leaving (not {in_bed}))")
    assert [row[:2] for row in rows(workspace.recognise(model=away))] == [
        ("02 10:10", "02 10:20"),
        ("02 10:30", "02 10:40"),
    ]
    asleep = workspace.recognise(model=model(workspace, f"(define-concept Sleeping {in_bed})"))
    assert [f"{time:%H:%M}" for time in asleep.gaps.row(0)] == ["10:20", "10:30"]


def test_names_resolve_by_label_and_prefix(night):
    rule = (
        '(define-concept everyday:Working (some "in the last minute" (b-some sensor:producedBySensor "hall motion")))'
    )
    assert rows(night.recognise(model=model(night, rule)))[0] == ("02 07:00", "02 07:01", "Working")


def test_a_defined_class_in_the_ontology_is_a_rule(night):
    tell(night, """:Wandering a owl:Class ; rdfs:subClassOf kernel:Activity ; owl:equivalentClass
        [ a owl:Restriction ; owl:onProperty values:hasActiveSensor ; owl:hasValue h:hall_motion ] .""")  # fmt: skip
    assert rows(night.recognise())[-1] == ("02 08:00", "02 08:01", "Wandering")


def test_a_sensor_that_the_ontology_does_not_know_is_a_plain_sensor(night):
    from kb.support.starters import artefacts

    (night.root / "ontologies/ingested.owl").write_bytes((artefacts() / "ontologies/ingested.owl").read_bytes())
    name = model(night, "(define-concept Showering (b-some hasActiveSensor shower))")
    assert rows(night.recognise(model=name)) == TIMELINE[2:]
    assert night.validate().conforms


def test_an_explanation_leads_to_the_line_of_the_log(night, run):
    (explanation,) = night.explain("2024-03-02T07:35")
    (seen,) = explanation.result.terms[0].conditions[0].observations
    assert (explanation.activity, explanation.runner_up.activity, seen.sensor, seen.source) == (
        "Showering",
        "Idle",
        "shower",
        "log.csv:10",
    )
    assert explanation.result.missing == ["shower used just before", "shower used just after"]
    assert "07:30:00 shower on  [log.csv:10]" in run("explain", "2024-03-02T07:35").out


def test_daily_measures_and_the_day_boundary(night):
    def sleep(day_start):
        table = night.recognise().daily(day_start).filter(activity="Sleeping")
        return table["day", "minutes", "episodes", "coverage"].rows()

    assert sleep("00:00") == [
        (date(2024, 3, 1), 120, 1, round(120 / 1440, 4)),
        (date(2024, 3, 2), 417, 0, round(481 / 1440, 4)),
    ]
    assert sleep("12:00") == [(date(2024, 3, 1), 537, 1, round(601 / 1440, 4))]


def test_a_formula_in_a_label_stays_text(night, write, run):
    night.ingest(write("start,end,activity\n2024-03-02 07:30,2024-03-02 07:40,=shower\n", "labels.csv"))
    assert ",'=shower," in run("recognise").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["recognise", "--model", "hom"], "Did you mean home?"),
        (["recognise", "--from", "yesterday"], "yesterday is no time"),
        (["recognise", "--method", "magic"], "magic is unknown"),
        (["explain", "2020-01-01"], "the data run from 2024-03-01T22:00"),
        (["ingest", "missing.csv"], "no such file"),
        (["init", "."], "already exists"),
        (["init", "new", "--tz", "Europe/Madird"], "Did you mean Europe/Madrid?"),
        (["recognise", "-o", "data/manifest.json"], "is left as it is"),
        (["report", "-o", "../log.csv"], "is left as it is"),
        (["recognise", "--from", "2030-01-01"], "no data in that time"),
        (["report", "-o", "report.pdf"], "End it in .html"),
        (["export", "--daily", "-o", "daily.xlsx"], "End it in .csv"),
        (["explain", "2020-01-01", "10:00"], "the data run from"),
        (["learn"], "no home has both readings and labels"),
        (["query", "ASK { ?s a sensor:Sensor }"], "Did you mean kernel:Sensor?"),
        (["query", "SELCT * {}"], "Did you mean SELECT?"),
        (["query", "SELECT ?s (COUNT(*) AS ?n) { ?s ?p ?o }"], "GROUP BY"),
        (["forget"], "say what to forget"),
    ],
)
def test_bad_usage_exits_with_2_and_a_remedy(night, run, arguments, words):
    outcome = run(*arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert words in outcome.err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("modle = 'x'", "modle is no setting. Did you mean model?"),
        ("model = 3", "model must be text"),
        ("model", "Expected '='"),
    ],
)
def test_mistakes_in_settings_have_a_line(night, line, words):
    (night.root / "kb.toml").write_text(f"format = 1\ntimezone = 'UTC'\n{line}\n")
    with pytest.raises(InputError, match=f"kb.toml:3(:6)?: {words}"):
        night.recognise()


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("recognise", {"rdflib", "sklearn"}),
        ("validate", {"numba", "jinja2"}),
        ("query ASK{}", {"numba"}),
        ("ingest ../log.csv", {"numba"}),
        ("--help", {"numpy", "polars", "rich"}),
    ],
)
def test_commands_load_only_what_they_need(night, command, unwanted):
    night.compile()
    log = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "kb", *command.split()], capture_output=True, text=True, check=True
    )
    assert unwanted.isdisjoint(line.rpartition("|")[2].strip() for line in log.stderr.splitlines())


@pytest.mark.parametrize(("house", "least"), [("A", 0.70), ("B", 0.55)])
def test_the_starter_on_real_homes(workspace, data, house, least):
    workspace.ingest(data / f"ordonez/Ordonez{house}_Sensors.txt", data / f"ordonez/Ordonez{house}_ADLs.txt")
    assert by_the_minute(workspace.homes()[0].labels, workspace.recognise().instances)[1] >= least


def test_the_main_job(workspace, data, run):
    assert run("ingest", data / "ordonez/OrdonezB_Sensors.txt", data / "ordonez/OrdonezB_ADLs.txt").code == 0
    assert run("validate", "--json").json["conforms"]
    assert ",Spare_Time/TV," in run("recognise").out
    assert run("explain", "2012-11-12T10:25", "--json").json["activity"] == "Showering"
    assert run("report").out.endswith("report.html\n")


def test_a_timeline_keeps_the_rules_that_it_was_made_with(night):
    timeline = night.recognise()
    (night.root / "rules/home/everyday.fdl").write_text("(define-concept Lunch *top*)")
    assert rows(timeline) == TIMELINE
    assert timeline.models != night.recognise().models


def test_each_term_shows_its_own_evidence_even_if_another_shares_it(night, run):
    on = "(b-some hasActiveSensor shower)"
    name = model(night, f"(define-concept Showering (w-sum (0.5 {on}) (0.4 (and {on} (>= hourOfDay 7)))))")
    result = run("explain", "2024-03-02T07:35", "--model", name).out.partition("Runner-up")[0]
    assert result.count("07:30:00 shower on") == 2
