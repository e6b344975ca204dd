import re
import shutil
import tomllib
from collections import Counter

import numpy as np
import polars as pl
import pytest
from helpers.homes import model
from helpers.scoring import by_the_minute
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

import kb
from kb.data.residents import residents
from kb.learning.training import Training
from kb.ontology.rule_files import read_rules
from kb.simulation.home import Simulation
from reasoning import spans
from reasoning.evaluation import Fold, matches, run_fold, scores
from reasoning.homes.segmentation import Segmentation
from reasoning.language import concepts as c
from reasoning.language.theory import Definition
from reasoning.learning.labels import Labels

CUT = "2024-04-08"


@pytest.fixture(scope="module")
def simulated():
    return Simulation(days=10, seed=3)


@pytest.fixture
def labelled(workspace, write, simulated):
    workspace.ingest(write(simulated.readings.write_csv()), write(simulated.labels.write_csv(), "labels.csv"))
    return workspace


def test_learned_rules_are_short_named_and_read_in_english(labelled):
    (learned,) = labelled.learn(end=CUT)
    sums = [each.concept for each in read_rules(learned.path).of(Definition) if isinstance(each.concept, c.Aggregate)]
    assert len(sums) == 1 + len(learned.activities) == 11
    for *terms, bias in (each.operands for each in sums):
        assert bias == c.TOP
        assert len(terms) <= 8
        for literals in (term.operands if isinstance(term, c.Connective) else [term] for term in terms):
            assert len(literals) <= 3
            assert all(isinstance(each.operand if isinstance(each, c.Not) else each, c.Name) for each in literals)
    assert len(re.findall(r"(?m)^  % .+\.\n  \(0\.", learned.path.read_text())) == learned.terms
    assert not labelled.validate().results


def test_learning_is_deterministic_and_never_destroys_an_edit(labelled):
    (first,) = labelled.learn(end=CUT)
    original = first.path.read_text()
    assert "Showering" in labelled.recognise().instances["activity"]
    edited = re.sub(r"(?s)\(define-concept Showering .*?\*top\*\)\)\)", "(define-concept Showering *bottom*)", original)
    first.path.write_text(edited)
    assert "Showering" not in labelled.recognise().instances["activity"]
    (second,) = labelled.learn(end=CUT)
    assert (first.path.read_text(), second.path.read_text()) == (edited, original)
    shutil.copytree(second.path.parent, labelled.root / "rules/old")
    assert labelled.recognise().models[0]["name"] == second.name == "learned-2"
    assert labelled.recognise(model="rules/old/").models[0]["name"] == "old"


def test_learning_beats_the_starter_and_finds_the_toilet_inside_the_night(labelled):
    labels = labelled.homes()[0].labels
    starter = by_the_minute(labels, labelled.recognise().instances, skipped_days=7)
    (learned,) = labelled.learn(end=CUT)
    instances = labelled.recognise().instances
    assert by_the_minute(labels, instances, skipped_days=7)[1] > max(starter[1], 0.85)
    assert tomllib.loads(learned.path.with_name("model.toml").read_text())["decoder"]["activities"]["Sleeping"][
        "inside"
    ] == ["Toileting"]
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
        assert (
            instances.filter(pl.col("start") < start + (end - start) / 5, pl.col("end") > start + (end - start) / 5)[
                "activity"
            ].item()
            == "Sleeping"
        )


def test_starting_from_the_users_rules(labelled):
    own = model(
        labelled,
        """(define-concept InBed (some hasActiveSensor (some attachedTo Bed)))
           (define-concept Sleeping (w-sum (0.1 InBed) (0.9 (some hasEvent *top*))))
           (implies (b-some hasActiveSensor shower_flow) Showering)""",
    )

    def sums(**options):
        rules = read_rules(labelled.learn(end=CUT, start_from=own, **options)[0].path)
        return {each.name.name: each.concept for each in rules.of(Definition)}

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
    assert {each.actor: len(each.activities) for each in workspace.learn(end="2024-04-04")} == {"host": 10, "guest": 1}
    assert set(workspace.recognise().instances.filter(actor="guest")["activity"]) == {"Sleeping"}


def test_scrambling_the_test_labels_changes_no_prediction(labelled):
    (resident,) = residents(labelled.homes(), spans.ALWAYS, None)
    labels, cut = resident.labels, kb.times.micros(CUT, "UTC")
    later, random = labels.start >= cut, np.random.default_rng(0)
    end = np.where(labels.end > cut, labels.end + random.integers(0, spans.HOUR, len(later)), labels.end)
    activity = np.where(later, random.integers(1, len(labels.names) + 1, len(later)), labels.activity)
    scrambled = Labels([*labels.names, "Unheard_of"], labels.start, end, activity, labels.covered)

    def outcome(labels):
        def fit(known):
            learned = Training().learn(resident.home.vocabulary, resident.home.recordings, known)
            return learned.recogniser, learned.decoder

        fold = Fold(spans.united([0, cut]), spans.complement([0, cut]))
        return run_fold(fold, fit, resident.home.recordings, labels, Segmentation())

    honest, wrong = outcome(labels), outcome(scrambled)
    assert honest.truth != wrong.truth
    assert (honest.guess, honest.recognised) == (wrong.guess, wrong.recognised)


def test_scores_equal_scikit_learns():
    random = np.random.default_rng(0)
    truth, guess = random.choice(["Idle", "a", "b"], 200).tolist(), random.choice(["Idle", "a", "c"], 200).tolist()
    found = scores(Counter(zip(truth, guess, strict=True)))
    expected = precision_recall_fscore_support(
        truth, guess, labels=["Idle", "a", "b"], average="macro", zero_division=0
    )
    assert (found.macro_precision, found.macro_recall, found.macro_f1) == pytest.approx(expected[:3])
    assert found.confusion == confusion_matrix(truth, guess).tolist()


def test_fragments_match_one_instance_once():
    assert (
        matches([(0, 10, "a"), (20, 30, "a"), (40, 50, "b")], [(1, 3, "a"), (4, 9, "a"), (30, 35, "a"), (40, 50, "a")])
        == 1
    )


def test_evaluate_scores_what_recognise_gives(labelled, run):
    found = run("evaluate", "--json", "--to", "2024-04-11").json
    labelled.learn(end=CUT)
    labels = labelled.homes()[0].labels.with_columns(
        pl.col("end").clip(upper_bound=pl.datetime(2024, 4, 10, 23, 59, 59, time_zone="UTC"))
    )
    assert (found["accuracy"], found["macro_f1"]) == pytest.approx(
        by_the_minute(labels, labelled.recognise().instances, 7)
    )
    assert (found["n"], found["folds"]) == (3 * 1440, 1)
    assert found["majority"]["accuracy"] < 0.5
    assert "True ↓" in labelled.report().read_text(encoding="utf-8")


def test_leaving_a_day_out_scores_every_day_once(labelled):
    found = labelled.evaluate(split="day", start="2024-04-02", end="2024-04-05")
    assert (found.folds, found.n) == (3, 3 * 1440)


def test_a_learned_model_is_never_scored_on_its_own_labels(labelled, run):
    labelled.learn(end="2024-04-10")
    assert labelled.evaluate(model="learned-1", split="day", end="2024-04-11").n == 1440
    outcome = run("evaluate", "--model", "learned-1", "--to", "2024-04-10")
    assert outcome.code == 2
    assert "would flatter" in outcome.err


def test_leaving_a_subject_out(workspace, data):
    workspace.ingest(*sorted(data.glob("casas_adlnormal/p0[1-6].t?")))
    found = workspace.evaluate(split="subject")
    assert found.folds == 6
    assert found.accuracy > found.majority["accuracy"] + 0.3


def test_learned_rules_beat_the_forest_on_a_real_home(workspace, data):
    workspace.ingest(data / "ordonez/OrdonezB_Sensors.txt", data / "ordonez/OrdonezB_ADLs.txt")
    assert workspace.evaluate().macro_f1 > 0.656


@pytest.mark.parametrize(
    ("method", "window"), [("rules", "activity"), ("svm", "6events"), ("evidence", "statistical"), ("ann", "activity")]
)
def test_each_recogniser_takes_other_windows(labelled, method, window):
    found = labelled.evaluate(method=method, window=window)
    assert found.macro_f1 > found.majority["macro_f1"] + 0.2


def test_windows_by_events_and_by_activity(labelled):
    (home,) = labelled.homes()
    (recording,), labels = home.recordings, home.bound_labels["start", "end"].to_numpy()
    counted = Segmentation("events", events=7).cut(recording)
    assert counted.start.tolist() == sorted(set(recording.stream.time[::7]))
    assert set(labels[1:-1, 0]) <= set(Segmentation("activity").at(*labels.T).cut(recording).start)
    assert (counted.start[1:] == counted.end[:-1]).all()


def test_shared_rules_name_no_sensor_and_transfer_to_an_unseen_home(workspace, tmp_path):
    for seed in range(3):
        home = Simulation(days=5, seed=seed)
        home.readings.write_csv(tmp_path / f"r{seed}.csv")
        home.labels.write_csv(tmp_path / f"l{seed}.csv")
        workspace.ingest(tmp_path / f"r{seed}.csv", tmp_path / f"l{seed}.csv", home=f"h{seed}")
    found = workspace.evaluate(split="home")
    assert (found.folds, found.accuracy > 0.85, found.majority["accuracy"] < 0.5) == (3, True, True)
    (shared,) = workspace.learn(shared=True)
    assert "b-some" not in shared.path.read_text()
    assert [each["name"] for each in workspace.recognise().models] == [shared.name]
