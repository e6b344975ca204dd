import re
import shutil
import tomllib

import numpy as np
import polars as pl
import pytest
from helpers.homes import model
from helpers.manual import blocks, follow
from helpers.scoring import by_the_minute

import kb
from kb.ontology.rule_files import read_rules
from reasoning.homes.segmentation import Segmentation
from reasoning.language import concepts as c
from reasoning.language.parser import parse
from reasoning.language.theory import Definition

CUT = "2024-04-08"


def test_learned_rules_are_short_named_and_read_in_english(labelled):
    (learned,) = labelled.learn(end=CUT)
    sums = [rule.concept for rule in read_rules(learned.path).of(Definition) if isinstance(rule.concept, c.Aggregate)]
    assert len(sums) == 1 + len(learned.activities) == 11
    for *terms, bias in (weighted.operands for weighted in sums):
        assert bias == c.TOP
        assert len(terms) <= 8
        for literals in (term.operands if isinstance(term, c.Connective) else [term] for term in terms):
            assert len(literals) <= 3
            assert all(isinstance(part.operand if isinstance(part, c.Not) else part, c.Name) for part in literals)
    assert len(re.findall(r"(?m)^  % .+\.\n  \(0\.", learned.path.read_text(encoding="utf-8"))) == learned.terms
    assert not labelled.validate().results


def test_learning_is_deterministic_and_never_destroys_an_edit(labelled):
    (first,) = labelled.learn(end=CUT)
    original = first.path.read_text(encoding="utf-8")
    assert "Showering" in labelled.recognise().instances["activity"]
    edited = re.sub(r"(?s)\(define-concept Showering .*?\*top\*\)\)\)", "(define-concept Showering *bottom*)", original)
    first.path.write_text(edited, encoding="utf-8")
    assert "Showering" not in labelled.recognise().instances["activity"]
    (second,) = labelled.learn(end=CUT)
    assert (first.path.read_text(encoding="utf-8"), second.path.read_text(encoding="utf-8")) == (edited, original)
    shutil.copytree(second.path.parent, labelled.root / "rules/old")
    assert labelled.recognise().models[0]["name"] == second.name == "learned-2"
    assert labelled.recognise(model="rules/old/").models[0]["name"] == "old"


def test_learning_beats_the_starter_and_finds_the_toilet_inside_the_night(labelled):
    labels = labelled.homes()[0].labels
    starter = by_the_minute(labels, labelled.recognise().instances, skipped_days=7)
    (learned,) = labelled.learn(end=CUT)
    instances = labelled.recognise().instances
    assert by_the_minute(labels, instances, skipped_days=7)[1] > max(starter[1], 0.85)
    settings = tomllib.loads(learned.path.with_name("model.toml").read_text(encoding="utf-8"))
    assert settings["decoder"]["activities"]["Sleeping"]["inside"] == ["Toileting"]
    assert instances.filter(activity="Sleeping").height == 10
    assert instances.height < 1.15 * labels.height


def test_causal_rules_never_change_their_mind(labelled):
    labelled.learn(end=CUT, causal=True)

    def path():
        return labelled.recognise().recognitions[0].stretches[0].decoded.path

    whole = path()
    for moment in ("2024-04-10T19:10", "2024-04-10T07:25", "2024-04-09T13:05"):
        labelled.forget(start=moment)
        known = path()[:-1]
        np.testing.assert_array_equal(known, whole[: len(known)])


def test_scattered_labels_do_not_make_the_rest_idle(workspace, write, simulated):
    workspace.ingest(write(simulated.readings.write_csv()))
    workspace.ingest(write(simulated.labels.sample(fraction=0.4, seed=0).write_csv(), "some.csv"), partial=True)
    workspace.learn()
    instances = workspace.recognise().instances
    nights = simulated.labels.filter(activity="Sleeping").select(
        pl.col("start", "end").str.to_datetime(time_zone="UTC")
    )
    for start, end in nights.rows():
        early = start + (end - start) / 5
        assert instances.filter(pl.col("start") < early, pl.col("end") > early)["activity"].item() == "Sleeping"


def test_starting_from_the_users_rules(labelled):
    users = model(
        labelled,
        """(define-concept InBed (some hasActiveSensor (some attachedTo Bed)))
           (define-concept Sleeping (w-sum (0.1 InBed) (0.9 (some hasEvent *top*))))
           (implies (b-some hasActiveSensor shower_flow) Showering)""",
    )

    def sums(**options):
        rules = read_rules(labelled.learn(end=CUT, start_from=users, **options)[0].path)
        return {rule.name.name: rule.concept for rule in rules.of(Definition)}

    refitted, grown = sums(weights_only=True), sums()
    assert refitted["Sleeping"].operands[0] == c.Name("InBed")
    assert [len(refitted[name].operands) for name in ("Sleeping", "Showering", "Lunch")] == [3, 2, 1]
    assert set(refitted["Sleeping"].operands) < set(grown["Sleeping"].operands)
    assert labelled.learn(end=CUT, start_from="home")[0].terms > 20
    assert labelled.learn(end=CUT, start_from="learned-3", weights_only=True)[0].terms > 20


def test_residents_get_a_model_each(workspace, write, simulated):
    other = simulated.labels.filter(activity="Sleeping").with_columns(actor=pl.lit("guest"))
    both = pl.concat([simulated.labels.with_columns(actor=pl.lit("host")), other])
    workspace.ingest(write(simulated.readings.write_csv()), write(both.write_csv(), "labels.csv"))
    assert {new.actor: len(new.activities) for new in workspace.learn(end="2024-04-04")} == {"host": 10, "guest": 1}
    assert set(workspace.recognise().instances.filter(actor="guest")["activity"]) == {"Sleeping"}


def test_windows_by_events_and_by_activity(labelled):
    (home,) = labelled.homes()
    (recording,), labels = home.recordings, home.bound_labels["start", "end"].to_numpy()
    counted = Segmentation("events", events=7).cut(recording)
    assert counted.start.tolist() == sorted(set(recording.stream.time[::7]))
    assert set(labels[1:-1, 0]) <= set(Segmentation("activity").at(*labels.T).cut(recording).start)
    assert (counted.start[1:] == counted.end[:-1]).all()


def test_options_that_cannot_be_met_say_why(labelled):
    for options, message in [
        ({"method": "svm", "start_from": "home"}, "takes rules, and learns rules"),
        ({"weights_only": True}, "Name it with --start-from"),
        ({"method": "celoe", "shared": True}, "Use rules, evidence, svm or ann."),
        ({"window": "often"}, "often is no window"),
        ({"actor": "guest"}, "no label is of guest"),
        ({"method": "dtw"}, "both tracks and annotated"),
        ({"start": "2030-01-01"}, "no labels and readings share that time"),
        ({"start_from": "home", "causal": True}, "look at later readings"),
    ]:
        with pytest.raises(kb.InputError, match=message):
            labelled.learn(**options)
    assert not list((labelled.root / "rules").glob("learned-*"))


def test_screening_many_candidates_keeps_those_that_tell(labelled, monkeypatch):
    monkeypatch.setattr("reasoning.learning.vectors.MOST_CANDIDATES", 300)
    monkeypatch.setattr("reasoning.learning.vectors.SCREENED", 500)
    monkeypatch.setattr("reasoning.learning.vectors.AT_ONCE", 400)
    assert labelled.evaluate().accuracy > 0.9


def test_a_sensor_that_measures_gets_literals_for_its_levels(workspace, write):
    minutes = [(day, hour, minute) for day in (1, 2, 3) for hour in range(24) for minute in range(60)]
    # The hour of the shower differs by day, so that only the humidity tells it.
    readings = [
        f"2024-03-0{d} {h:02}:{m:02}:10,humidity,{90 if h // 3 == 2 * d else 40 + m % 3}" for d, h, m in minutes
    ]
    readings += [
        f"2024-03-0{d} {h:02}:{m:02}:20,hall_motion,{'off' if m % 2 else 'on'}" for d, h, m in minutes if m < 2
    ]
    labels = [f"2024-03-0{day} {6 * day:02}:00,2024-03-0{day} {6 * day + 3:02}:00,Showering" for day in (1, 2, 3)]
    workspace.ingest(
        write("\n".join(["time,sensor,value", *readings])),
        write("\n".join(["start,end,activity", *labels]), "labels.csv"),
    )
    (learned,) = workspace.learn()
    assert "humidity_reads_over_65" in learned.path.read_text(encoding="utf-8")
    assert workspace.recognise().instances["activity"].to_list() == ["Showering"] * 3


def test_the_manuals_examples(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    for session in blocks("docs/learning.md", "console"):
        follow(session, run, monkeypatch)
    (shown,) = parse(blocks("docs/learning.md", "lisp")[0]).statements
    definitions = read_rules(tmp_path / "flat/rules/learned-1/rules.fdl").of(Definition)
    (learned,) = [definition.concept for definition in definitions if definition.name == shown.name]
    assert learned.operands == shown.concept.operands
    assert learned.weights == pytest.approx(shown.concept.weights, abs=0.02)
